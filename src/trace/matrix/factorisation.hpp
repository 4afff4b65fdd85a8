#pragma once
// The Cholesky factorisation without error checks. It reports what it found, so that each caller can word its own
// errors.

#include <cmath>
#include <shoal/trace/matrix.hpp>

namespace shoal {

inline constexpr const char* semi_definite_rule =
    " must be finite and positive semi-definite, with a least pivot above 0, or 0 in a column of zeros";

// What a factorisation finds out about its matrix.
struct Definiteness {
  Real asymmetry = 0;  // The largest difference between a(i, j) and a(j, i) that is more than rounding.
  Real least_pivot = INFINITY;
  Bool semi_definite = true, definite = true;
};

// The tolerances by which a factorisation judges its matrix. Each function updates `facts`. `scale` is the geometric
// mean of the two diagonal elements in an element's row and column.
struct PivotRules {
  explicit PivotRules(std::size_t size);

  // Whether `pivot` is positive beyond rounding, compared with the diagonal `element` that it came from.
  Bool pivot(const Real& pivot, const Real& element, Definiteness& facts) const;
  // In a semi-definite matrix, the remainder `left` of an element below a zero pivot must be 0 too.
  void below_pivot(const Real& left, const Bool& positive, const Real& scale, Definiteness& facts) const;
  // An element must equal its mirror image across the diagonal.
  void mirrored(const Real& element, const Real& mirror, const Real& scale, Definiteness& facts) const;

  // A relative pivot below `negligible` counts as 0. `slack` is much wider, because a computed covariance is wrong by
  // far more than one rounding and must not be refused for that.
  double negligible, slack;
};

// The factorisation of a small matrix, recorded element by element.
struct Factorisation : Definiteness {
  explicit Factorisation(const Matrix& square);

  Matrix lower;  // A pivot that is 0 to rounding leaves a column of zeros.
};

}  // namespace shoal
