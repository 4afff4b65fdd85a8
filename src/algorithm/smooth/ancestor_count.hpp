#pragma once
// The effective number of distinct particles behind a smoothed row: 1 over the chance that two draws share an ancestor.

#include <shoal/engine/sampler.hpp>

namespace shoal {

// The count is exact for up to `most_counted` particles. For more, it is estimated from a sample that is copied to the
// host, and is large enough for an error of a few percent at most.
class AncestorCount {
 public:
  static constexpr std::size_t most_counted = 1 << 15;

  // In both functions, `column` holds the index of each particle's ancestor.
  // This one is for paths, which have equal weights and are independent of each other.
  double of_paths(const Sampler& paths, std::size_t column);
  // This one is for a weighted filter whose ESS is `ess`. `tick` fixes the random numbers that draw the sample.
  double of_filter(Sampler& filter, std::size_t column, const Tick& tick, double ess);

 private:
  double sum_of_squares(std::size_t particles, std::span<const double> places, std::span<const double> weights = {});

  std::vector<double> shares_;  // the weight of each ancestor's descendants; all 0 between calls
  std::unique_ptr<Population> sample_;
};

}  // namespace shoal
