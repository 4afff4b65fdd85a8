#include "compiler/gaussian/looped.hpp"

#include <algorithm>
#include <shoal/trace/math.hpp>

#include "trace/work_array.hpp"

namespace shoal {
namespace {

// A matrix that is stored in each particle's memory. It starts as the given rows, padded with zeros.
class StoredRows {
 public:
  StoredRows(const std::vector<SparseRow>& rows, std::size_t columns)
      : columns_(static_cast<double>(columns)), entries_(rows.size() * columns) {
    for_each_index(static_cast<double>(rows.size() * columns), [&](const Real& place) { entries_.set(place, 0); });
    for (std::size_t i = 0; i < rows.size(); ++i) {
      for (std::size_t j = 0; j < std::min(rows[i].size(), columns); ++j) {
        if (!rows[i][j].is_zero()) entries_.set(static_cast<double>(i * columns + j), rows[i][j].real());
      }
    }
  }

  Real operator()(const Real& i, const Real& j) const { return entries_[i * columns_ + j]; }
  void set(const Real& i, const Real& j, const Real& value) const { entries_.set(i * columns_ + j, value); }
  SparseRow row(std::size_t i, std::size_t size) const {
    SparseRow values;
    for (std::size_t j = 0; j < size; ++j)
      values.set(j, entries_[static_cast<double>(i) * columns_ + static_cast<double>(j)]);
    return values;
  }

 private:
  double columns_;
  WorkArray entries_;
};

Real looped_sum(std::size_t count, const std::function<Real(const Real&)>& term) {
  Real total = 0;
  for_each_index(static_cast<double>(count), [&](const Real& k) { total += term(k); });
  return total;
}

}  // namespace

std::vector<SparseRow> looped_combinations(const std::vector<SparseRow>& weights, const std::vector<SparseRow>& rows) {
  const std::size_t columns = longest_row(rows), terms = longest_row(weights);
  const StoredRows a(weights, terms), b(rows, columns), product(std::vector<SparseRow>(weights.size()), columns);
  for_each_index(static_cast<double>(weights.size()), [&](const Real& i) {
    for_each_index(static_cast<double>(columns), [&](const Real& j) {
      product.set(i, j, looped_sum(terms, [&](const Real& k) { return a(i, k) * b(k, j); }));
    });
  });
  std::vector<SparseRow> result;
  for (const SparseRow& row : weights) {
    std::size_t size = 0;
    for (std::size_t k = 0; k < row.size(); ++k) size = std::max(size, row[k].is_zero() ? 0 : rows[k].size());
    result.push_back(product.row(result.size(), size));
  }
  return result;
}

std::vector<SparseRow> looped_triangular_factor(const std::vector<SparseRow>& rows) {
  const std::size_t columns = longest_row(rows);
  const auto count = static_cast<double>(rows.size());
  const StoredRows a(rows, columns), lower(std::vector<SparseRow>(rows.size()), rows.size());
  const auto product = [&](const Real& i, const Real& k) {
    return looped_sum(columns, [&](const Real& j) { return a(i, j) * a(k, j); });
  };
  for_each_index(count, [&](const Real& i) {
    const Real pivot = product(i, i), inverse = inverse_root_or_zero(pivot);
    lower.set(i, i, pivot * inverse);
    for_each_index(count - 1 - i, [&](const Real& later) {
      const Real k = i + 1 + later, entry = product(i, k) * inverse, share = entry * inverse;
      lower.set(k, i, entry);
      for_each_index(static_cast<double>(columns), [&](const Real& j) { a.set(k, j, a(k, j) - share * a(i, j)); });
    });
  });
  std::vector<SparseRow> result;
  while (result.size() < rows.size()) result.push_back(lower.row(result.size(), result.size() + 1));
  return result;
}

Real looped_weigh(JointNormal& normal, const std::vector<QuadraticForm::Square>& squares) {
  const std::size_t size = normal.size(), columns = normal.columns();
  std::vector<SparseRow> measurements;  // each has its slopes, its value and its precision
  for (const QuadraticForm::Square& square : squares) {
    const AffineForm base = masked_base(square);
    SparseRow& row = measurements.emplace_back(base.slopes);
    row.set(size, base.value), row.set(size + 1, Real(-2) * square.weight);
  }
  const auto count = static_cast<double>(size), last_column = static_cast<double>(columns - 1);
  const StoredRows given(measurements, size + 2), factor(normal.factor, columns), mean({normal.mean}, size);
  const WorkArray covariances(size);
  Real total = 0;
  for_each_index(static_cast<double>(squares.size()), [&](const Real& m) {
    const Real precision = given(m, count + 1);
    Real variance = 1;
    for_each_index(count, [&](const Real& i) { covariances.set(i, 0); });
    for_each_index(last_column + 1, [&](const Real& pass) {
      const Real j = last_column - pass,
                 loading = looped_sum(size, [&](const Real&i) { return given(m, i) * factor(i, j); });
      const Real after = variance + precision * square(loading), inverse = 1 / (sqrt(variance) * sqrt(after));
      for_each_index(count, [&](const Real& i) {
        const Real entry = factor(i, j), covariance = covariances[i];
        factor.set(i, j, (variance * inverse) * entry - (precision * loading * inverse) * covariance);
        covariances.set(i, covariance + loading * entry);
      });
      variance = after;
    });
    const Real residual = given(m, count) + looped_sum(size, [&](const Real& i) { return given(m, i) * mean(0, i); });
    const Real pull = precision * residual / checked_innovation_variance(variance);
    for_each_index(count, [&](const Real& i) { mean.set(0, i, mean(0, i) - pull * covariances[i]); });
    total -= 0.5 * (log(variance) + pull * residual);
  });
  normal.mean = mean.row(0, size);
  for (std::size_t i = 0; i < size; ++i) normal.factor[i] = factor.row(i, normal.factor[i].size());
  return total;
}

}  // namespace shoal
