#pragma once
// The parts of an SMC sampler over the parameters that SMC^2 and the starting population of the chains share: weights
// under a likelihood that is raised to a growing power, resampling, and the choice of moves.

#include "algorithm/fit/metropolis_chains.hpp"

namespace shoal::fit {

// The parameter particles' weights when a likelihood is raised to `power`. `logs` are the log weights, and `shares` the
// normalised weights.
struct TemperedWeights {
  TemperedWeights(std::vector<double> log_weights, double power);

  // The weights at a higher power of these log-likelihoods.
  TemperedWeights at(double higher_power, std::span<const double> log_likelihoods) const;
  // The weights at the highest power, up to 1, at which `ess` is at least `lowest_ess`.
  TemperedWeights raised(std::span<const double> log_likelihoods, double lowest_ess) const;

  void serialize(Archive& archive);

  double power;
  std::vector<double> logs, shares;
  double log_mean = -INFINITY, ess = NAN;  // The log of the mean weight, and the ESS as a share of the particles.
};

// Systematic resampling of the parameter particles.
class ParameterResampler {
 public:
  explicit ParameterResampler(std::uint64_t seed);

  // Each particle's parent, in rising order.
  std::vector<std::size_t> parents(const TemperedWeights& weights, std::uint32_t round);

 private:
  HostFunction offsets_;
};

// The next move of resampled particles, given how the moves of some blocks have fared since. An independence move is
// tried first, and a random walk unless that did well. After that it is whichever has travelled further.
Move next_move(std::span<const ParameterBlock> blocks);

}  // namespace shoal::fit
