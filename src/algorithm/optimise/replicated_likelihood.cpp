// Pooling replicated filters into estimates of the log-likelihood.

#include "algorithm/optimise/replicated_likelihood.hpp"

#include <algorithm>

namespace shoal::fit {

ReplicatedLikelihood::ReplicatedLikelihood(const ParameterSpace& space, const If2Options& options,
                                           std::size_t particles, RunDriver& driver, const RunOptions& run)
    : filters(space, design_of(options, options.starts * space.units(), particle_factor * particles), run),
      space_(space),
      replicates_(options.replicates),
      driver_(driver) {}

std::vector<PooledLikelihood> ReplicatedLikelihood::operator()(const std::vector<double>& parameters) {
  const std::size_t cells = parameters.size() / space_.parameters();
  filters.resize(cells, filters.particles());
  std::vector<double> all(cells * replicates_);
  for (std::size_t r = 0; r < replicates_; ++r) {
    const std::vector<double> values = filters.log_likelihoods(parameters, {}, round_++);
    for (std::size_t cell = 0; cell < cells; ++cell) all[cell * replicates_ + r] = values[cell];
    driver_.report({"replicates", r + 1, replicates_});
    driver_.throw_if_stopped();
  }
  std::vector<PooledLikelihood> estimates(cells / space_.units());
  for (std::size_t cell = 0; cell < cells; ++cell) {
    estimates[cell / space_.units()] += PooledLikelihood({&all[cell * replicates_], replicates_});
  }
  return estimates;
}

std::vector<double> ReplicatedLikelihood::best_of(const std::vector<double>& parameters,
                                                  const std::vector<PooledLikelihood>& estimates,
                                                  std::size_t group) const {
  const std::size_t size = space_.units() * space_.parameters();
  std::vector<double> chosen;
  for (const PooledLikelihood* first = estimates.data(); first != estimates.data() + estimates.size(); first += group) {
    const auto best = std::ranges::max_element(first, first + group, {}, &PooledLikelihood::value) - estimates.data();
    chosen.insert(chosen.end(), &parameters[best * size], &parameters[best * size] + size);
  }
  return chosen;
}

}  // namespace shoal::fit
