#pragma once
// The MCMC moves of one stage: scaling them from the particles, tuning their step sizes, and judging when to stop.

#include "algorithm/tempering/steps.hpp"

namespace shoal::tempering {

struct MoveOutcome {
  Records records;  // of the last tick
  std::size_t moves = 0;
  bool resampled = false;
  double acceptance = NAN;
  double unmoved = 0;  // the share of particles that are where they began
  // If the moves reached their limit before mixing, the coordinate that was furthest from it. The number after the last
  // coordinate stands for the log-likelihood.
  std::optional<std::size_t> unmixed;
};

class Mover {
 public:
  Mover(const StaticTarget& target, const SampleOptions& options, TracedSteps& steps)
      : target_(target), options_(options), steps_(steps) {}

  // Whether a stage ends after a few moves, mixed or not, unless some particles are stuck. That suits a pilot, which
  // need only find the posterior.
  bool hurried = false;

  // Moves the particles until they have mixed. `resamples` and `next_rise` are as in MoveRequest, and `after_tick` is
  // for showing progress.
  MoveOutcome move(const TemperedRows& at, bool resamples, double next_rise, const std::function<void()>& after_tick);

 private:
  double pooled_mean(const Records& records, std::size_t monitor) const;
  std::vector<std::size_t> places_to_fit(std::vector<std::size_t>& islands) const;
  std::vector<double> fit();
  void tune(const Records& records);
  std::size_t most_moves() const;
  std::size_t hurried_moves() const;
  std::size_t varied_moves() const;

  const StaticTarget& target_;
  const SampleOptions& options_;
  TracedSteps& steps_;
  std::optional<Sampler> subsample_;  // Just enough particles to fit the scales. The host reads only these.
};

}  // namespace shoal::tempering
