#include "trace/matrix/factorisation.hpp"

#include <fmt/core.h>

#include <shoal/support/error.hpp>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>

#include "trace/derivative_scope.hpp"
#include "trace/limits.hpp"
#include "trace/matrix/blocked_cholesky.hpp"
#include "trace/matrix/loops.hpp"
#include "trace/overflow_scope.hpp"

namespace shoal {
namespace {

void check_system(const char* function, const Matrix& a, std::size_t equations) {
  if (a.rows() == a.columns() && a.rows() == equations) return;
  throw ModelError(fmt::format("{} needs a {} by {} matrix, but this one is {} by {}", function, equations, equations,
                               a.rows(), a.columns()));
}

// Swaps two rows for the particles where the condition holds.
void exchange_rows(Matrix& a, std::size_t first, std::size_t second, const Bool& where) {
  for (std::size_t j = 0; j < a.columns(); ++j) {
    const Real old = a(first, j);
    a(first, j) = select(where, a(second, j), old);
    a(second, j) = select(where, old, a(second, j));
  }
}

// Gaussian elimination with partial pivoting: makes `a` upper triangular, and applies the same row operations to `b`.
// Returns the sign of the permutation of the rows.
Real eliminate(Matrix& a, Matrix& b) {
  Real sign = 1;
  for (std::size_t k = 0; k < a.rows(); ++k) {
    for (std::size_t i = k + 1; i < a.rows(); ++i) {
      const Bool larger = abs(a(i, k)) > abs(a(k, k));
      exchange_rows(a, k, i, larger);
      exchange_rows(b, k, i, larger);
      sign = select(larger, -sign, sign);
    }
    for (std::size_t i = k + 1; i < a.rows(); ++i) {
      const Real multiple = select(a(k, k) == 0, 0, a(i, k) / a(k, k));
      for (std::size_t j = k + 1; j < a.columns(); ++j) a(i, j) -= multiple * a(k, j);
      for (std::size_t j = 0; j < b.columns(); ++j) b(i, j) -= multiple * b(k, j);
    }
  }
  return sign;
}

// If Gaussian elimination should be recorded as loops, gives the MatrixRule that computes the elements of `a`, and
// otherwise null. The estimate of the unrolled work is doubled to allow for the row exchanges.
SharedRule rule_for_elimination(const Matrix& a, const Matrix& b) {
  const std::size_t size = a.rows();
  return rule_for_loop(a, size * size * (size + 2 * b.columns()) / 2,
                       b.rows() * b.columns() <= most_unrolled ? b.elements() : Vector());
}

// Returns a 0 whose use is an error unless the matrix has a factor. Adding it to a result attaches the checks.
Real checked_factorisation(const Definiteness& facts, SourceLine where) {
  const Real symmetric = checked_number(
      0, facts.asymmetry == 0, "cholesky: the gap between mirrored elements must be 0", facts.asymmetry, where);
  return checked_number(symmetric, facts.semi_definite, std::string("cholesky: the matrix") + semi_definite_rule,
                        facts.least_pivot, where);
}

constexpr const char* pivot_rule =
    "solve: the matrix must not be singular, so each pivot must be a number other than 0";

}  // namespace

PivotRules::PivotRules(std::size_t size)
    : negligible(4 * static_cast<double>(size) * roundoff()), slack(std::sqrt(roundoff())) {}

Bool PivotRules::pivot(const Real& pivot, const Real& element, Definiteness& facts) const {
  Bool positive = pivot > negligible * element && pivot > 0;
  facts.definite = facts.definite && positive;
  facts.semi_definite = facts.semi_definite && pivot >= -slack * element && element >= 0 && pivot < infinity;
  facts.least_pivot = min(facts.least_pivot, pivot);
  return positive;
}

void PivotRules::below_pivot(const Real& left, const Bool& positive, const Real& scale, Definiteness& facts) const {
  facts.semi_definite = facts.semi_definite && (positive || abs(left) <= 4 * std::sqrt(negligible) * scale);
}

void PivotRules::mirrored(const Real& element, const Real& mirror, const Real& scale, Definiteness& facts) const {
  const Real gap = abs(element - mirror);
  facts.asymmetry = max(facts.asymmetry, select(gap <= 4 * slack * scale, 0, gap));
}

Factorisation::Factorisation(const Matrix& square) : lower(square.rows(), square.rows()) {
  const std::size_t size = square.rows();
  const PivotRules rules(size);
  for (std::size_t j = 0; j < size; ++j) {
    const auto remainder = [&](std::size_t i) {
      Real left = square(i, j);
      for (std::size_t k = 0; k < j; ++k) left -= lower(i, k) * lower(j, k);
      return left;
    };
    const Real pivot = remainder(j);
    const Bool positive = rules.pivot(pivot, square(j, j), *this);
    lower(j, j) = select(positive, sqrt(pivot), 0);
    const Real inverse = select(positive, 1 / sqrt(pivot), 0);
    for (std::size_t i = j + 1; i < size; ++i) {
      const Real left = remainder(i);
      const Real scale = sqrt(abs(square(i, i))) * sqrt(abs(square(j, j)));
      lower(i, j) = left * inverse;
      rules.below_pivot(left, positive, scale, *this);
      rules.mirrored(square(i, j), square(j, i), scale, *this);
    }
  }
}

Matrix cholesky(const Matrix& a, SourceLine where) {
  check_system("cholesky()", a, a.rows());
  if (const SharedRule rule = differentiating() ? nullptr : rule_for_cholesky(a)) {
    const BlockedCholesky parts(*rule);
    const SharedRule lower = parts.lower();
    if (lower->constants) return *lower->constants;
    const auto checked_zero = std::make_shared<const Real>(checked_factorisation(parts.facts, where));
    const auto element = [=](const Real& i, const Real& j) { return (*lower)(i, j) + *checked_zero; };
    return MatrixRule::matrix(std::make_shared<const MatrixRule>(a.rows(), a.rows(), element, true));
  }
  check_unrolled("cholesky()", a.rows() * a.rows() * a.rows() / 6);
  const Factorisation parts(a);
  return parts.lower + Matrix(a.rows(), a.rows(), checked_factorisation(parts, where));
}

// Forward substitution. It multiplies by the reciprocal of the diagonal, so that the host does the divisions if all
// particles share the matrix.
Vector solve_lower(const Matrix& lower, const Vector& b) {
  check_system("solve_lower()", lower, b.size());
  if (const SharedRule rule = rule_for_loop(lower, b.size() * b.size() / 2, b)) {
    const WorkArray solution(b);
    solve_lower_in_place(*rule, solution);
    return solution.values();
  }
  Vector x = b;
  for (std::size_t i = 0; i < x.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) x[i] -= lower(i, j) * x[j];
    x[i] *= 1 / lower(i, i);
  }
  return x;
}

Vector solve_upper(const Matrix& upper, const Vector& b) {
  check_system("solve_upper()", upper, b.size());
  if (const SharedRule rule = rule_for_loop(upper, b.size() * b.size() / 2, b)) {
    const WorkArray solution(b);
    solve_upper_in_place(*rule, solution);
    return solution.values();
  }
  Vector x = b;
  for (std::size_t i = x.size(); i-- > 0;) {
    for (std::size_t j = i + 1; j < x.size(); ++j) x[i] -= upper(i, j) * x[j];
    x[i] *= 1 / upper(i, i);
  }
  return x;
}

Matrix solve(const Matrix& a, const Matrix& b, SourceLine where) {
  check_system("solve()", a, b.rows());
  if (const SharedRule rule = rule_for_elimination(a, b)) {
    const LoopedElimination parts(*rule, MatrixRule::of(b).get());
    return MatrixRule::matrix(parts.solution(checked(0, parts.least_pivot > 0, pivot_rule, parts.least_pivot, where)));
  }
  check_unrolled("solve()", a.rows() * a.rows() * a.rows() / 3);
  Matrix upper = a, x = b;
  eliminate(upper, x);
  for (std::size_t k = 0; k < upper.rows(); ++k) {
    upper(k, k) = checked(upper(k, k), abs(upper(k, k)) > 0, pivot_rule, upper(k, k), where);
  }
  for (std::size_t j = 0; j < x.columns(); ++j) {
    const Vector column = solve_upper(upper, x.column(j));
    for (std::size_t i = 0; i < x.rows(); ++i) x(i, j) = column[i];
  }
  return x;
}

Vector solve(const Matrix& a, const Vector& b, SourceLine where) { return solve(a, outer(b, {1}), where).column(0); }

Matrix inverse(const Matrix& a, SourceLine where) { return solve(a, Matrix::identity(a.rows()), where); }

Real determinant(const Matrix& a) {
  check_system("determinant()", a, a.rows());
  if (const SharedRule rule = rule_for_elimination(a, {})) return LoopedElimination(*rule, nullptr).determinant;
  check_unrolled("determinant()", a.rows() * a.rows() * a.rows() / 3);
  Matrix upper = a, no_sides(a.rows(), 0);
  Real product = eliminate(upper, no_sides);
  for (std::size_t k = 0; k < upper.rows(); ++k) product *= upper(k, k);
  return product;
}

}  // namespace shoal
