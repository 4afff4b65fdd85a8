#pragma once
// Joining and cutting Vectors. Each result is a snapshot.

#include <shoal/trace/vector.hpp>
#include <vector>

namespace shoal {

inline Vector joined(const Vector& first, const Vector& second) {
  std::vector<Real> all(first.begin(), first.end());
  all.insert(all.end(), second.begin(), second.end());
  return all;
}

// `count` elements from `first`.
inline Vector part(const Vector& values, std::size_t first, std::size_t count) {
  return std::vector<Real>(values.begin() + first, values.begin() + first + count);
}

}  // namespace shoal
