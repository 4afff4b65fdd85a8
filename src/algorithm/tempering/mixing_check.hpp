#pragma once
// Judging whether the moves of sample() keep up with the rises in temperature. If they do not, the run starts again
// with shorter rises, and in the end warns of what is left.

#include "algorithm/tempering/evidence.hpp"
#include "algorithm/tempering/mover.hpp"

namespace shoal::tempering {

struct MixingCheck {
  // The share of the particles that a rise lets the ESS fall to. Each restart makes the rises about a quarter as long.
  double ess_share() const;
  // The error of one stage's log mean weight, if the particles were independent.
  double noise() const;
  // Takes note of the moves of a stage, of which `path` has already been told.
  void note(const MoveOutcome& moved, const PathIntegral& path, const SampleStage& stage);
  // `finished` says whether the particles have reached the posterior, which took this many `stages`.
  bool calls_for_restart(const Sampler& sampler, std::size_t stages, bool finished) const;
  // The standard error of the product of the mean weights, widened by its `shortfall` if that has been large.
  double widened(double standard_error, const IslandMean& shortfall) const;
  // Adds warnings. `shortfall` is that of the reported evidence, and `unmoved` is the share of the particles that the
  // last stage left where they were.
  void warn(SampleResult& result, const StaticTarget& target, const IslandMean& shortfall, double unmoved) const;

  const SampleOptions& options;
  double particles;  // over all islands
  std::size_t restarts = 0;
  bool fell_short = false;           // whether some stage since the last start had a large PathIntegral shortfall
  std::vector<std::size_t> unmixed;  // MoveOutcome::unmixed of each stage that had one
};

}  // namespace shoal::tempering
