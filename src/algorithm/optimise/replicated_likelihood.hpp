#pragma once
// The log-likelihoods that a search for the maximum compares and reports, each from replicated filters with no
// perturbations, or from one evaluation where the likelihood is exact.

#include <shoal/engine/run_driver.hpp>

#include "algorithm/common/pooled_likelihood.hpp"
#include "algorithm/optimise/likelihood_surface.hpp"

namespace shoal::fit {

class ReplicatedLikelihood {
 public:
  static constexpr std::size_t particle_factor = 5;  // Its filters have this many times the particles of a search.
  static constexpr std::size_t most_tries = 50;      // To find a start. Those tries take the first rounds.
  static constexpr double notable_gap = 0.5;         // A difference of log-likelihoods that is large enough to matter.

  ReplicatedLikelihood(std::size_t replicates, RunDriver& driver) : replicates_(replicates), driver_(driver) {}

  // The log-likelihood of each point, with its standard error. `parameters` is [point][unit][parameter].
  std::vector<PooledLikelihood> operator()(const std::vector<double>& parameters);
  // From each `group` consecutive points, the parameters of the one with the highest estimate. That estimate is biased
  // upward by the selection, so it is not returned.
  static std::vector<double> best_of(const std::vector<double>& parameters,
                                     const std::vector<PooledLikelihood>& estimates, std::size_t group);

  std::unique_ptr<LikelihoodSurface> surface;  // It must be set before the first call.

 private:
  std::size_t replicates_;
  RunDriver& driver_;
  std::uint32_t round_ = 2 * most_tries;
};

}  // namespace shoal::fit
