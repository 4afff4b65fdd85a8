#pragma once
// The moves of one stage: scaling them from the particles, tuning their steps, and judging when they have done enough.

#include "algorithm/tempering/steps.hpp"

namespace shoal::tempering {

struct Moved {
  Records records;  // of the last tick
  std::size_t moves = 0;
  bool resampled = false;
  double acceptance = NAN;
  double unmoved = 0;  // the share of particles that are where they began
  // If the moves ran out first: the coordinate, or after them the log-likelihood, that was furthest from mixing.
  std::optional<std::size_t> unmixed;
};

class Mover {
 public:
  Mover(const StaticTarget& target, const SampleOptions& options, Steps& steps)
      : target_(target), options_(options), steps_(steps) {}

  // `after_tick` is for showing progress.
  Moved move(const Tempered& at, bool resamples, double next_rise, const std::function<void()>& after_tick);

 private:
  double pooled_mean(const Records& records, std::size_t monitor) const;
  std::vector<std::size_t> places_to_fit(std::vector<std::size_t>& islands) const;
  std::vector<double> fit();
  void tune(const Records& records);
  std::size_t most_moves() const;

  const StaticTarget& target_;
  const SampleOptions& options_;
  Steps& steps_;
  std::optional<Sampler> sketch_;  // as many particles as a fit needs, which is all that the host reads
};

}  // namespace shoal::tempering
