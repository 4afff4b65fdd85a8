#pragma once

#include <shoal/trace/control.hpp>

namespace shoal {

// Runs a long body at each position of a vector. A few are written out, so that what their arguments share is still
// hoisted; many make a loop, so that the kernel stays small.
inline void for_each_position(std::size_t count, const std::function<void(const Real&)>& body) {
  if (count > 8) return repeat(static_cast<double>(count), body);
  for (std::size_t i = 0; i < count; ++i) body(static_cast<double>(i));
}

}  // namespace shoal
