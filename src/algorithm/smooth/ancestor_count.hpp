#pragma once
// The effective number of different ancestors behind a row: 1 over the chance that two draws have the same one.

#include <shoal/engine/sampler.hpp>

namespace shoal {

// It is exact for up to `most_counted` particles. Of more, only a sample comes to the host, in which so many pairs
// share an ancestor that the error is a few percent at most.
class AncestorCount {
 public:
  static constexpr std::size_t most_counted = 1 << 15;

  // `column` has each particle's ancestor, as a place below the number of particles.
  // Paths have equal weights, and are independent of each other.
  double of_paths(const Sampler& paths, std::size_t column);
  // `tick` addresses the sample's draws, and `ess` is that of the filter's weights.
  double of_filter(Sampler& filter, std::size_t column, const Tick& tick, double ess);

 private:
  double sum_of_squares(std::size_t particles, std::span<const double> places, std::span<const double> weights = {});

  std::vector<double> shares_;  // by place, and all 0 between calls
  std::unique_ptr<Population> sample_;
};

}  // namespace shoal
