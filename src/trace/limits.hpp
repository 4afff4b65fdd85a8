#pragma once
// The limits of the precision that the code being traced will run in.

#include <limits>
#include <shoal/trace/trace.hpp>

namespace shoal {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

inline bool in_single() { return traced_precision() == Precision::Single; }

// The largest relative error of one rounding.
inline double roundoff() { return in_single() ? 0x1p-24 : 0x1p-53; }

inline double smallest_normal() {
  return in_single() ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min();
}

inline double largest_finite() {
  return in_single() ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
}

}  // namespace shoal
