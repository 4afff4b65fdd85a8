#pragma once
// Joins and cuts Vectors. Each result is a copy, which later changes to the original do not affect.

#include <shoal/trace/vector.hpp>
#include <vector>

namespace shoal {

inline Vector joined(const Vector& first, const Vector& second) {
  std::vector<Real> all(first.begin(), first.end());
  all.insert(all.end(), second.begin(), second.end());
  return all;
}

// A copy of `count` elements, starting at `first`.
inline Vector part(const Vector& values, std::size_t first, std::size_t count) {
  return std::vector<Real>(values.begin() + first, values.begin() + first + count);
}

}  // namespace shoal
