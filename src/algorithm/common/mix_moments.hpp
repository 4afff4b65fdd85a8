#pragma once
// Building up the moments of a mixture, one component at a time.

#include <array>

#include "algorithm/common/angles.hpp"

namespace shoal {

// Makes the means and sds of `mixed` those of its mixture with `next`, which has the weight `share`.
inline void mix_moments(Estimates& mixed, const Estimates& next, double share, const std::optional<AngleRange>& range) {
  for (std::size_t row = 0; row < mixed.mean.size(); ++row) {
    const std::array<Records::Moments, 2> parts = {{{mixed.mean[row], mixed.sd[row]}, {next.mean[row], next.sd[row]}}};
    const Records::Moments both = pooled_moments(parts, std::array{1 - share, share}, range);
    mixed.mean[row] = both.mean, mixed.sd[row] = both.sd;
  }
}

}  // namespace shoal
