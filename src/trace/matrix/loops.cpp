#include "trace/matrix/loops.hpp"

#include <fmt/core.h>

#include <shoal/support/error.hpp>
#include <shoal/trace/math.hpp>
#include <shoal/trace/trace.hpp>

#include "trace/derivative_scope.hpp"
#include "trace/matrix/rule.hpp"

namespace shoal {
namespace {

// A product computes this many rows together, so that they share each load of the right-hand factor.
constexpr std::size_t rows_at_once = 8;

// Calls store(i, sum over k of a(i, k) x(k)) for each row i.
void multiply_column(const MatrixRule& a, const std::function<Real(const Real&)>& x,
                     const std::function<void(const Real&, const Real&)>& store) {
  const auto some_rows = [&](const Real& first, std::size_t count) {
    Vector totals(count);
    for_each_index(static_cast<double>(a.columns), [&](const Real& k) {
      const Real factor = x(k);
      for (std::size_t r = 0; r < count; ++r) totals[r] += a(first + static_cast<double>(r), k) * factor;
    });
    for (std::size_t r = 0; r < count; ++r) store(first + static_cast<double>(r), totals[r]);
  };
  const std::size_t groups = a.rows / rows_at_once, rest = a.rows % rows_at_once;
  for_each_index(static_cast<double>(groups),
                 [&](const Real& group) { some_rows(group * static_cast<double>(rows_at_once), rows_at_once); });
  if (rest > 0) some_rows(static_cast<double>(a.rows - rest), rest);
}

}  // namespace

SharedRule rule_for_loop(const Matrix& a, std::size_t products, const Vector& other) {
  if (products <= most_unrolled || Recorder::active() == nullptr || differentiating()) return nullptr;
  SharedRule rule = MatrixRule::of(a);
  const bool fits_unrolled = products <= most_unrolled_if_shared;
  // A loop does not pay if the matrix stores an element for every few products, or if the host can do all the work.
  if (fits_unrolled && (4 * rule->held > products || !(rule->varies || varies(other)))) return nullptr;
  return rule;
}

void check_unrolled(const char* operation, std::size_t products) {
  if (!differentiating() || 2 * products <= max_operations) return;
  throw ModelError(fmt::format(
      "{} of so large a matrix cannot be differentiated; the density of a MultivariateNormal can, at any size",
      operation));
}

SharedRule rule_of_array(const WorkArray& array, std::size_t rows, std::size_t columns) {
  const auto element = [array, width = static_cast<double>(columns)](const Real& i, const Real& j) {
    return array[i * width + j];
  };
  return std::make_shared<const MatrixRule>(rows, columns, element, true);
}

Vector looped_product(const MatrixRule& a, const Vector& x) {
  const WorkArray in(x), out(a.rows);
  multiply_column(
      a, [&](const Real& k) { return in[k]; }, [&](const Real& i, const Real& total) { out.set(i, total); });
  return out.values();
}

SharedRule looped_product(const MatrixRule& a, const MatrixRule& b) {
  const WorkArray out(a.rows * b.columns);
  const auto width = static_cast<double>(b.columns);
  for_each_index(width, [&](const Real& j) {
    multiply_column(
        a, [&](const Real& k) { return b(k, j); },
        [&](const Real& i, const Real& total) { out.set(i * width + j, total); });
  });
  return rule_of_array(out, a.rows, b.columns);
}

void solve_lower_in_place(const MatrixRule& lower, const WorkArray& x) {
  for_each_index(static_cast<double>(lower.rows), [&](const Real& i) {
    Real left = x[i];
    for_each_index(i, [&](const Real& j) { left -= lower(i, j) * x[j]; });
    x.set(i, left / lower(i, i));
  });
}

void solve_upper_in_place(const MatrixRule& upper, const WorkArray& x) {
  const auto size = static_cast<double>(upper.rows);
  for_each_index(size, [&](const Real& done) {
    const Real i = (size - 1) - done;
    Real left = x[i];
    for_each_index(done, [&](const Real& later) { left -= upper(i, i + 1 + later) * x[i + 1 + later]; });
    x.set(i, left / upper(i, i));
  });
}

LoopedElimination::LoopedElimination(const MatrixRule& a, const MatrixRule* b)
    : least_pivot(INFINITY),
      size_(static_cast<double>(a.rows)),
      sides_(b != nullptr ? static_cast<double>(b->columns) : 0),
      width_(size_ + sides_),
      rows_(static_cast<std::size_t>(size_ * width_)) {
  for_each_index(size_, [&](const Real& i) {
    for_each_index(size_, [&](const Real& j) { rows_.set(i * width_ + j, a(i, j)); });
    if (b != nullptr) for_each_index(sides_, [&](const Real& j) { rows_.set(i * width_ + size_ + j, (*b)(i, j)); });
  });
  for_each_index(size_, [&](const Real& k) {
    const Real diagonal = k * width_ + k, below = (size_ - 1) - k, right = (width_ - 1) - k;
    Real chosen = diagonal, pivot = rows_[diagonal];
    for_each_index(below, [&](const Real& i) {
      const Real place = diagonal + (i + 1) * width_, other = rows_[place];
      const Bool larger = abs(other) > abs(pivot);
      chosen = select(larger, place, chosen), pivot = select(larger, other, pivot);
    });
    for_each_index(right + 1, [&](const Real& j) {
      const Real displaced = rows_[diagonal + j];
      rows_.set(diagonal + j, rows_[chosen + j]);
      rows_.set(chosen + j, displaced);
    });
    determinant *= select(chosen == diagonal, pivot, -pivot);
    least_pivot = select(abs(pivot) >= least_pivot || isnan(least_pivot), least_pivot, abs(pivot));
    for_each_index(below, [&](const Real& i) {
      const Real start = diagonal + (i + 1) * width_, multiple = select(pivot == 0, 0, rows_[start] / pivot);
      for_each_index(right, [&](const Real& j) {
        rows_.set(start + 1 + j, rows_[start + 1 + j] - multiple * rows_[diagonal + 1 + j]);
      });
    });
  });
}

SharedRule LoopedElimination::solution(const Real& checked_zero) const {
  const auto size = static_cast<std::size_t>(size_), sides = static_cast<std::size_t>(sides_);
  const SharedRule upper = rule_of_array(rows_, size, size + sides);
  const WorkArray column(size), out(size * sides);
  for_each_index(sides_, [&](const Real& j) {
    for_each_index(size_, [&](const Real& i) { column.set(i, (*upper)(i, size_ + j)); });
    solve_upper_in_place(*upper, column);
    for_each_index(size_, [&](const Real& i) { out.set(i * sides_ + j, column[i] + checked_zero); });
  });
  return rule_of_array(out, size, sides);
}

}  // namespace shoal
