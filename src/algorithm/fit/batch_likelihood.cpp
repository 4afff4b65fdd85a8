// Likelihood estimates from a batch of filters, and the handling of filters that fail.

#include "algorithm/fit/batch_likelihood.hpp"

#include <fmt/core.h>

namespace shoal::fit {

void FailedFilters::run_skipping_failures(Sampler& filters, Flags skip, std::uint64_t stream,
                                          const std::function<void()>& run) {
  while (true) {
    restart(filters, stream);
    pass_by(filters, skip);
    try {
      return run();
    } catch (const ParticleError& error) {
      skip.resize(filters.options().filters);
      skip[error.filter] = 1;
      if (count++ == 0) first = describe(error, filters);
    }
  }
}

std::string FailedFilters::describe(const ParticleError& error, const Sampler& filters) const {
  const std::size_t stride = filters.filter_inputs().size() / filters.options().filters;
  return fmt::format("with {}, {}", space_.describe(&filters.filter_inputs()[error.filter * stride]), error.what());
}

void FailedFilters::warn(std::vector<std::string>& warnings) const {
  if (count == 0) return;
  warnings.push_back(fmt::format(
      "{} filters failed a check and were given a likelihood of 0, which is right only if the data rules out their "
      "parameters; the first was {}",
      count, first));
}

std::vector<double> FilterLikelihood::log_likelihoods(const std::vector<double>& parameters, const Flags& skip,
                                                      std::uint32_t round) {
  batch.set_parameters(parameters);
  failures.run_skipping_failures(batch.sampler(), skip, first_stream(round) + first_cell_,
                                 [this] { batch.advance(SIZE_MAX, false); });
  return batch.log_likelihoods();
}

void FilterLikelihood::resize(std::size_t cells, std::size_t particles) {
  const SamplerOptions& size = batch.sampler().options();
  if (cells != size.filters || particles != size.particles) batch = batch.resized(cells, particles);
}

}  // namespace shoal::fit
