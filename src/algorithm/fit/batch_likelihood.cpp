// Likelihood estimates from a batch of filters, and the handling of filters that fail.

#include "algorithm/fit/batch_likelihood.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/erase.hpp>

#include "algorithm/common/indices.hpp"

namespace shoal::fit {
namespace {

const double* parameters_of(std::size_t filter, const Sampler& filters) {
  return filters.filter_inputs().data() + filter * (filters.filter_inputs().size() / filters.options().filters);
}

}  // namespace

std::vector<double> BatchLikelihood::replicated(const std::vector<double>& parameters, std::size_t replicates,
                                                std::uint32_t round) {
  std::vector<double> all;
  for (std::uint32_t r = 0; r < replicates; ++r) {
    std::ranges::copy(log_likelihoods(parameters, {}, round + r), std::back_inserter(all));
  }
  return all;
}

// A run stops at its first failure. Where there are many, they are sought in ever smaller parts of the batch, so that
// the whole of it is not run again for each.
std::map<std::size_t, std::string> FailedFilters::run_apart_from_failures(Sampler& filters, Flags skip,
                                                                          const std::function<void()>& run) const {
  constexpr std::size_t few_filters = 8;
  const std::size_t all = filters.options().filters;
  skip.resize(all);
  std::map<std::size_t, std::string> found;
  const auto passes = [&](std::size_t begin, std::size_t end) {
    Flags others(all, 1);
    std::copy(skip.data() + begin, skip.data() + end, others.data() + begin);
    filters.reset();
    pass_by(filters, others);
    try {
      run();
      return true;
    } catch (const ParticleError& error) {
      skip[error.filter] = 1;
      found[error.filter] = space_.is_on_a_bound(parameters_of(error.filter, filters)) ? "" : describe(error, filters);
      return false;
    }
  };
  const std::function<void(std::size_t, std::size_t)> search = [&](std::size_t begin, std::size_t end) {
    while (!passes(begin, end)) {
      if (end - begin <= few_filters) continue;
      search(begin, (begin + end) / 2);
      return search((begin + end) / 2, end);
    }
  };
  while (!passes(0, all)) {
    if (found.size() > 1 && all > few_filters) search(0, all);
  }
  return found;
}

void FailedFilters::run_skipping_failures(Sampler& filters, Flags skip, std::uint64_t stream,
                                          const std::function<void()>& run) {
  filters.set_streams(consecutive(filters.options().filters, stream));
  for (const auto& [filter, description] : run_apart_from_failures(filters, std::move(skip), run))
    add(filter, description);
}

void FailedFilters::add(std::size_t cell, const std::string& description) {
  if (description.empty()) return;
  ++count;
  if (first.empty() && (remote.empty() || remote[cell] == 0)) first = description;
}

// A filter's place in its batch means nothing to the user, and may depend on the number of threads.
std::string FailedFilters::describe(const ParticleError& error, const Sampler& filters) const {
  return fmt::format(
      "with {}, {}", space_.describe(parameters_of(error.filter, filters)),
      boost::algorithm::erase_first_copy(std::string(error.what()), fmt::format("filter {}, ", error.filter)));
}

void FailedFilters::warn(std::vector<std::string>& warnings) const {
  if (first.empty()) return;
  warnings.push_back(fmt::format(
      "{} filters failed a check and were given a likelihood of 0, which is right only if the data rules out their "
      "parameters; one was {}",
      count, first));
}

std::vector<double> FilterLikelihood::log_likelihoods(const std::vector<double>& parameters, const Flags& skip,
                                                      std::uint32_t round) {
  batch.set_parameters(parameters);
  failures.run_skipping_failures(batch.sampler(), skip, first_stream(round),
                                 [this] { batch.advance(SIZE_MAX, false); });
  return batch.log_likelihoods();
}

void FilterLikelihood::resize(std::size_t cells, std::size_t particles) {
  const SamplerOptions& size = batch.sampler().options();
  if (cells != size.filters || particles != size.particles) batch = batch.resized(cells, particles);
}

}  // namespace shoal::fit
