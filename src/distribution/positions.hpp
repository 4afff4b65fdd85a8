#pragma once
// A loop over the elements of a vector that is unrolled only when it is short.

#include <shoal/trace/control.hpp>

namespace shoal {

// Runs a long `body` for each index below `count`. A few indices are unrolled, so that the compiler can still share
// work between them. More become a loop, so that the kernel stays small.
inline void for_each_position(std::size_t count, const std::function<void(const Real&)>& body) {
  if (count > 8) return repeat(static_cast<double>(count), body);
  for (std::size_t i = 0; i < count; ++i) body(static_cast<double>(i));
}

}  // namespace shoal
