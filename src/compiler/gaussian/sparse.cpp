#include "compiler/gaussian/sparse.hpp"

#include <algorithm>
#include <shoal/trace/math.hpp>

#include "compiler/derivative/replayed_graph.hpp"
#include "trace/limits.hpp"

namespace shoal {

SparseReal::SparseReal(const Real& value) : slot_(new_variable(value)) {}
Real SparseReal::real() const { return is_zero() ? Real(0) : read_slot(slot_); }

SparseReal operator-(const SparseReal& a) { return a.is_zero() ? a : SparseReal(-a.real()); }

SparseReal operator+(const SparseReal& a, const SparseReal& b) {
  return a.is_zero() ? b : b.is_zero() ? a : SparseReal(a.real() + b.real());
}

SparseReal operator-(const SparseReal& a, const SparseReal& b) {
  return a.is_zero() ? -b : b.is_zero() ? a : SparseReal(a.real() - b.real());
}

SparseReal operator*(const SparseReal& a, const SparseReal& b) {
  return a.is_zero() || b.is_zero() ? SparseReal() : SparseReal(a.real() * b.real());
}

SparseReal select_sparse(const Bool& condition, const SparseReal& chosen, const SparseReal& other) {
  return chosen.is_zero() && other.is_zero() ? chosen : SparseReal(select(condition, chosen.real(), other.real()));
}

SparseRow SparseRow::unit(std::size_t place) {
  SparseRow row;
  row.set(place, Real(1));
  return row;
}

void SparseRow::set(std::size_t place, const SparseReal& value) {
  entries_.resize(std::max(size(), place + 1));
  entries_[place] = value;
  while (!entries_.empty() && entries_.back().is_zero()) entries_.pop_back();
}

void SparseRow::add(const SparseReal& scale, const SparseRow& other) {
  if (scale.is_zero()) return;
  entries_.resize(std::max(size(), other.size()));
  for (std::size_t k = 0; k < other.size(); ++k) entries_[k] = entries_[k] + scale * other[k];
}

std::size_t SparseRow::nonzeros() const { return size() - std::ranges::count_if(entries_, &SparseReal::is_zero); }

std::size_t longest_row(const std::vector<SparseRow>& rows) {
  std::size_t longest = 0;
  for (const SparseRow& row : rows) longest = std::max(longest, row.size());
  return longest;
}

SparseRow SparseRow::part(std::size_t first, std::size_t last) const {
  SparseRow row;
  for (std::size_t k = std::min(last, size()); k-- > first;) row.set(k - first, entries_[k]);
  return row;
}

SparseReal inner_product(const SparseRow& a, const SparseRow& b) {
  SparseReal total;
  for (std::size_t k = 0; k < std::min(a.size(), b.size()); ++k) total = total + a[k] * b[k];
  return total;
}

SparseRow combine_rows(const SparseRow& weights, const std::vector<SparseRow>& rows) {
  SparseRow total;
  for (std::size_t k = 0; k < weights.size(); ++k) total.add(weights[k], rows.at(k));
  return total;
}

UnitTriangular orthogonalise(std::vector<SparseRow> rows, const SparseRow* weights) {
  UnitTriangular found = {.lower = std::vector<SparseRow>(rows.size())};
  for (std::size_t i = 0; i < rows.size(); ++i) {
    SparseRow weighted = rows[i];
    for (std::size_t j = 0; weights != nullptr && j < rows[i].size(); ++j) weighted.set(j, (*weights)[j] * rows[i][j]);
    const SparseReal pivot = inner_product(weighted, rows[i]);
    found.diagonal.set(i, pivot);
    found.lower[i].set(i, Real(1));
    const SparseReal inverse = select(abs(pivot.real()) < smallest_normal(), 0, 1 / pivot.real());
    for (std::size_t k = i + 1; k < rows.size(); ++k) {
      const SparseReal share = inner_product(weighted, rows[k]) * inverse;
      found.lower[k].set(i, share);
      rows[k].add(-share, rows[i]);
    }
  }
  return found;
}

std::vector<SparseRow> triangular_factor(const std::vector<SparseRow>& rows) {
  UnitTriangular parts = orthogonalise(rows);
  for (std::size_t j = 0; j < rows.size(); ++j) {
    const SparseReal root = parts.diagonal[j].is_zero() ? SparseReal() : SparseReal(sqrt(parts.diagonal[j].real()));
    for (std::size_t i = j; i < rows.size(); ++i) parts.lower[i].set(j, parts.lower[i][j] * root);
  }
  return parts.lower;
}

Real inverse_root_or_zero(const Real& x) { return select(x < smallest_normal(), 0, 1 / sqrt(x)); }

}  // namespace shoal
