// The LKJ distributions, after Lewandowski, Kurowicka and Joe, "Generating random correlation matrices based on vines
// and extended onion method" (2009).

#include <fmt/core.h>

#include <shoal/distribution/correlations.hpp>
#include <shoal/support/error.hpp>
#include <shoal/trace/math.hpp>

#include "distribution/gamma_sampler.hpp"
#include "distribution/limits.hpp"
#include "distribution/partial_correlations.hpp"
#include "distribution/special.hpp"
#include "trace/matrix/factorisation.hpp"

namespace shoal {
namespace {

// Calls `visit(row, column, index)` for each element below the diagonal, in order.
template <class Visit>
void for_each_below_diagonal(std::size_t rows, Visit visit) {
  for (std::size_t i = 1, k = 0; i < rows; ++i) {
    for (std::size_t j = 0; j < i; ++j) visit(i, j, k++);
  }
}

Matrix cholesky_of(Support::Kind kind, const Vector& elements) {
  return kind == Support::Kind::Correlations ? Factorisation(correlation_matrix(elements)).lower
                                             : correlation_cholesky(elements);
}

std::size_t at_least_two_rows(std::size_t rows, SourceLine where) {
  if (rows < 2) throw ModelError(where.text() + ": a correlation matrix needs at least 2 rows");
  return rows;
}

// Under LKJ, each partial correlation in a column is 2 B - 1, where B is beta with both shapes equal to this.
Real shape_in_column(std::size_t rows, std::size_t column, const Real& shape) {
  return shape + static_cast<double>(rows - 2 - column) / 2;
}

Vector lkj_draw(Support::Kind kind, std::size_t rows, const Real& shape) {
  Vector partials(rows * (rows - 1) / 2), complements(partials.size());
  for_each_below_diagonal(rows, [&](std::size_t, std::size_t j, std::size_t k) {
    const Vector shares = proportions_draw(Vector(2, shape_in_column(rows, j, shape)));
    partials[k] = shares[0] - shares[1];
    complements[k] = 4 * shares[0] * shares[1];
  });
  return from_partial_correlations(kind, partials, complements).elements;
}

Real lkj_log_density(Support::Kind kind, const Vector& elements, const Real& shape) {
  const Matrix lower = cholesky_of(kind, elements);
  Real total = 0;
  for (std::size_t i = 1; i < lower.rows(); ++i) {
    const auto later = static_cast<double>(lower.rows() - 1 - i);
    total += (2 * (shape - 1) + (kind == Support::Kind::Correlations ? 0 : later)) * log(lower(i, i));
    // Each partial correlation in column i - 1 has the constant 1 / B(1/2, b). It is written without the large terms of
    // the gamma functions, which cancel.
    const Real b = shape_in_column(lower.rows(), i - 1, shape);
    total += (later + 1) *
             (log_gamma_peak(b) - log_gamma_peak(b + 0.5) + b * log1p(0.5 / b) + (log(b + 0.5) - 1 - std::log(pi)) / 2);
  }
  return total;
}

}  // namespace

std::size_t rows_for_correlations(std::size_t size) {
  std::size_t rows = 1;
  while (rows * (rows - 1) / 2 < size) ++rows;
  if (rows * (rows - 1) / 2 == size) return rows;
  throw ModelError(fmt::format("no matrix has {} elements below its diagonal: one of K rows has K (K - 1) / 2", size));
}

Matrix correlation_matrix(const Vector& below_diagonal) {
  Matrix matrix = Matrix::diagonal(Vector(rows_for_correlations(below_diagonal.size()), 1));
  for_each_below_diagonal(matrix.rows(), [&](std::size_t i, std::size_t j, std::size_t k) {
    matrix(i, j) = matrix(j, i) = below_diagonal[k];
  });
  return matrix;
}

Matrix correlation_cholesky(const Vector& below_diagonal) {
  Matrix lower = Matrix::diagonal(Vector(rows_for_correlations(below_diagonal.size()), 1));
  for_each_below_diagonal(lower.rows(), [&](std::size_t i, std::size_t j, std::size_t k) {
    lower(i, j) = below_diagonal[k];
    lower(i, i) -= square(below_diagonal[k]);
  });
  for (std::size_t i = 1; i < lower.rows(); ++i) lower(i, i) = sqrt(lower(i, i));
  return lower;
}

Bool is_definite(Support::Kind kind, const Vector& elements) {
  if (kind == Support::Kind::Correlations) return Factorisation(correlation_matrix(elements)).definite;
  const Matrix lower = correlation_cholesky(elements);
  Bool definite = true;
  for (std::size_t i = 1; i < lower.rows(); ++i) definite = definite && lower(i, i) > 0;
  return definite;
}

FromPartials from_partial_correlations(Support::Kind kind, const Vector& partials, const Vector& complements) {
  const std::size_t rows = rows_for_correlations(partials.size());
  const double least_variance = 64 * static_cast<double>(rows) * roundoff();
  FromPartials result = {Vector(partials.size()), true};
  Matrix lower(rows, rows);
  Vector unexplained(rows, 1);  // For each row, the variance that the columns so far leave.
  for_each_below_diagonal(rows, [&](std::size_t i, std::size_t j, std::size_t k) {
    const Real left = unexplained[i] * complements[k];
    const Bool shrunk = left < least_variance;
    lower(i, j) = select(shrunk, copysign(sqrt(unexplained[i] - least_variance), partials[k]),
                         partials[k] * sqrt(unexplained[i]));
    unexplained[i] = max(left, least_variance);
    result.exact = result.exact && !shrunk;
    if (kind == Support::Kind::CholeskyCorrelations) {
      result.elements[k] = lower(i, j);
    } else {
      result.elements[k] = lower(i, j) * sqrt(unexplained[j]);
      for (std::size_t m = 0; m < j; ++m) result.elements[k] += lower(i, m) * lower(j, m);
    }
  });
  return result;
}

Vector to_partial_correlations(Support::Kind kind, const Vector& elements) {
  const Matrix lower = cholesky_of(kind, elements);
  Vector partials(elements.size()), unexplained(lower.rows(), 1);
  for_each_below_diagonal(lower.rows(), [&](std::size_t i, std::size_t j, std::size_t k) {
    partials[k] = lower(i, j) / sqrt(max(unexplained[i], roundoff()));
    unexplained[i] -= square(lower(i, j));
  });
  return partials;
}

LKJ::LKJ(std::size_t rows, const Real& shape, SourceLine where)
    : rows_(at_least_two_rows(rows, where)), shape_(shape) {}
Support LKJ::support() const { return {Support::Kind::Correlations, -1, 1}; }
void LKJ::check(Checks& checks) const { checks.positive("shape", shape_); }
Vector LKJ::sample() const { return lkj_draw(support().kind, rows_, shape_); }
Real LKJ::log_density(const Vector& x) const { return lkj_log_density(support().kind, x, shape_); }

LKJCholesky::LKJCholesky(std::size_t rows, const Real& shape, SourceLine where)
    : rows_(at_least_two_rows(rows, where)), shape_(shape) {}
Support LKJCholesky::support() const { return {Support::Kind::CholeskyCorrelations, -1, 1}; }
void LKJCholesky::check(Checks& checks) const { checks.positive("shape", shape_); }
Vector LKJCholesky::sample() const { return lkj_draw(support().kind, rows_, shape_); }
Real LKJCholesky::log_density(const Vector& x) const { return lkj_log_density(support().kind, x, shape_); }

}  // namespace shoal
