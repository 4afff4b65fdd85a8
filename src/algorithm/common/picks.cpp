#include "algorithm/common/picks.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "algorithm/common/indices.hpp"
#include "compiler/philox.hpp"

namespace shoal {

Picks::Picks(std::span<const double> weights, std::size_t count, std::uint64_t seed, std::uint32_t round)
    : count_(count), ends_(weights.size()) {
  const auto [offset, turn] =
      uniform_pair(philox({0, round, 0, 0}, stream_key(seed, UINT64_MAX)), 0, Precision::Double);
  const auto points = static_cast<double>(count);
  start_ = static_cast<std::uint64_t>(turn * points);
  stride_ = static_cast<std::uint64_t>(points / std::numbers::phi);
  while (std::gcd(stride_, count_) != 1) ++stride_;

  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  double through = 0;
  for (std::size_t source = 0; source < weights.size(); ++source) {
    through += weights[source];
    const double end = through < total ? std::floor(through / total * points + offset) : points;
    ends_[source] = static_cast<std::uint32_t>(std::min(end, points));
  }

  // A guide table (Chen and Asau 1974) with several entries for each source, so that a search seldom has to go further.
  while (count_ >> shift_ > std::max<std::size_t>(weights.size(), 1 << 17)) ++shift_;
  guide_.resize(((count_ - 1) >> shift_) + 1);
  for (std::size_t k = 0, source = 0; k < guide_.size(); ++k) {
    while (ends_[source] <= k << shift_) ++source;
    guide_[k] = source;
  }
}

std::vector<std::size_t> picked_indices(std::span<const double> weights, std::size_t count, std::uint64_t seed,
                                        std::uint32_t round) {
  std::vector<std::size_t> picked(count);
  Picks(weights, count, seed, round).take<std::size_t>(consecutive(weights.size()), 0, picked);
  return picked;
}

}  // namespace shoal
