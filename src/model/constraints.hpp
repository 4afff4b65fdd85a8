#pragma once
// For each kind of support, the map from unconstrained coordinates to the values in it, and back. The table in
// transform.hpp lists the maps.

#include <shoal/distribution/distribution.hpp>

namespace shoal::detail {

// Accumulates the log Jacobian, and whether every parameter can be told apart from its bounds.
struct Change {
  Real log_jacobian = 0;
  Bool resolved = true;
};

bool is_unbounded(const Support& support);

// The number of unconstrained coordinates that `size` values have.
inline std::size_t coordinate_count(Support::Kind kind, std::size_t size) {
  return kind == Support::Kind::Simplex ? size - 1 : size;
}

// Maps unconstrained `coordinates` to values in the support. It adds the log Jacobian to `change`.
Vector constrained(const Vector& coordinates, const Support& support, Change& change);

// Maps `values` in the support to unconstrained coordinates, which are finite even at a bound.
Vector unconstrained(const Vector& values, const Support& support);

// For each value, 1 if it is strictly inside the support and 0 if not.
Vector strictly_inside(const Vector& values, const Support& support);

}  // namespace shoal::detail
