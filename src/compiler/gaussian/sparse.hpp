#pragma once
// Traced linear algebra that records nothing for the entries that are known, while tracing, to be 0. The compiler
// cannot drop a product with 0, since the other factor may be NaN.

#include <vector>

#include "trace/recorder.hpp"

namespace shoal {

// A value on the tape, or a known 0. Unlike a Real it is no variable: C++ assignment records nothing, so one that must
// be carried out of a branch or a loop has to go through a Real.
class SparseReal {
 public:
  SparseReal() = default;
  SparseReal(const Real& value);  // copies the value that it has at this point

  bool is_zero() const { return slot_ == none; }
  Real real() const;

 private:
  Slot slot_ = none;
};

SparseReal operator-(const SparseReal& a);
SparseReal operator+(const SparseReal& a, const SparseReal& b);
SparseReal operator-(const SparseReal& a, const SparseReal& b);
SparseReal operator*(const SparseReal& a, const SparseReal& b);
SparseReal select_sparse(const Bool& condition, const SparseReal& chosen, const SparseReal& other);

// A row of any length, which is 0 past the entries that it holds.
class SparseRow {
 public:
  static SparseRow unit(std::size_t place);

  std::size_t size() const { return entries_.size(); }
  SparseReal operator[](std::size_t place) const { return place < size() ? entries_[place] : SparseReal(); }
  void set(std::size_t place, const SparseReal& value);
  // Adds `scale` times `other`.
  void add(const SparseReal& scale, const SparseRow& other);
  std::size_t nonzeros() const;
  SparseRow part(std::size_t first, std::size_t last) const;

 private:
  std::vector<SparseReal> entries_;  // the last is never a known 0
};

std::size_t longest_row(const std::vector<SparseRow>& rows);

SparseReal inner_product(const SparseRow& a, const SparseRow& b);

// The sum of the rows, each times its weight.
SparseRow combine_rows(const SparseRow& weights, const std::vector<SparseRow>& rows);

// A W A' = L D L', where L is lower triangular with ones on its diagonal, and W and D are diagonal.
struct UnitTriangular {
  std::vector<SparseRow> lower;
  SparseRow diagonal;
};

// Factors A W A' without forming it, by weighted modified Gram-Schmidt on the rows of A (Thornton and Bierman 1975).
// The weights must be of one sign; without any, W is the identity. A may have any rank.
UnitTriangular orthogonalise(std::vector<SparseRow> rows, const SparseRow* weights = nullptr);

// The lower triangular L with L L' = A A'.
std::vector<SparseRow> triangular_factor(const std::vector<SparseRow>& rows);

// 1 / sqrt(x), or 0 if x is too small to invert.
Real inverse_root_or_zero(const Real& x);

}  // namespace shoal
