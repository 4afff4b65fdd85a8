#pragma once
// Cholesky's factorisation with no checks, and what a caller needs to word its own.

#include <cmath>
#include <shoal/trace/matrix.hpp>

namespace shoal {

inline constexpr const char* semi_definite_rule =
    " must be finite and positive semi-definite, with a least pivot above 0, or 0 in a column of zeros";

// What a factorisation finds out about its matrix.
struct Definiteness {
  Real asymmetry = 0;  // the largest gap between mirrored elements, of those beyond rounding
  Real least_pivot = INFINITY;
  Bool semi_definite = true, definite = true;
};

// How it judges each number. `scale` is the geometric mean of the diagonal elements in an element's row and column.
struct PivotRules {
  explicit PivotRules(std::size_t size);

  // Whether it is positive beyond rounding, given the element that it came from.
  Bool pivot(const Real& pivot, const Real& element, Definiteness& facts) const;
  // What is left of an element below a pivot must be 0 if the pivot is.
  void below_pivot(const Real& left, const Bool& positive, const Real& scale, Definiteness& facts) const;
  void mirrored(const Real& element, const Real& mirror, const Real& scale, Definiteness& facts) const;

  // A covariance that was computed is wrong by far more than one rounding, and must not be refused for that.
  double negligible, slack;
};

// Element by element.
struct Factorisation : Definiteness {
  explicit Factorisation(const Matrix& square);

  Matrix lower;  // a pivot that is 0 to rounding leaves a column of zeros
};

}  // namespace shoal
