// Pooling replicated filters into estimates of the log-likelihood.

#include "algorithm/optimise/replicated_likelihood.hpp"

#include <algorithm>

namespace shoal::fit {

std::vector<PooledLikelihood> ReplicatedLikelihood::operator()(const std::vector<double>& parameters) {
  const std::size_t units = surface->space.units(), cells = parameters.size() / surface->space.parameters();
  const std::size_t replicates = surface->is_exact() ? 1 : replicates_;
  // A few filters would leave most of a device idle, so several replicates of them run as one batch.
  constexpr std::size_t least_filters = 16;
  const std::size_t together = (least_filters + cells - 1) / cells;
  std::vector<double> all(cells * replicates);
  for (std::size_t done = 0; done < replicates;) {
    const std::size_t count = std::min(together, replicates - done);
    const std::vector<double> values = surface->at(repeated(parameters, count), {.round = round_++, .warns = true});
    for (std::size_t at = 0; at < values.size(); ++at) all[at % cells * replicates + done + at / cells] = values[at];
    done += count;
    driver_.report({"replicates", done, replicates});
    driver_.throw_if_stopped();
  }
  std::vector<PooledLikelihood> estimates(cells / units);
  for (std::size_t cell = 0; cell < cells; ++cell) {
    PooledLikelihood own({&all[cell * replicates], replicates});
    if (surface->is_exact()) own.variance = own.bias = 0;
    estimates[cell / units] += own;
  }
  return estimates;
}

std::vector<double> ReplicatedLikelihood::best_of(const std::vector<double>& parameters,
                                                  const std::vector<PooledLikelihood>& estimates, std::size_t group) {
  const std::size_t size = parameters.size() / estimates.size();
  std::vector<double> chosen;
  for (const PooledLikelihood* first = estimates.data(); first != estimates.data() + estimates.size(); first += group) {
    const auto best = std::ranges::max_element(first, first + group, {}, &PooledLikelihood::value) - estimates.data();
    chosen.insert(chosen.end(), &parameters[best * size], &parameters[best * size] + size);
  }
  return chosen;
}

}  // namespace shoal::fit
