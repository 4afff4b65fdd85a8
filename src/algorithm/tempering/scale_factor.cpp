#include "algorithm/tempering/scale_factor.hpp"

#include <fmt/core.h>

#include <utility>

#include "trace/work_array.hpp"

namespace shoal {
namespace {

constexpr std::size_t largest_unrolled = 24, rows_in_a_band = 12;

}  // namespace

ScaleFactor::ScaleFactor(const Scales& scales)
    : entries_(scales.factor),
      size_(scales.coordinates.size()),
      diagonal_(entries_.size() == size_),
      band_(diagonal_ || size_ <= largest_unrolled ? size_ : rows_in_a_band) {
  if (size_ > 0 && (diagonal_ || entries_.size() == size_ * (size_ + 1) / 2)) return;
  throw InputError(fmt::format("the scales of {} coordinates cannot be {} numbers", size_, entries_.size()));
}

Real ScaleFactor::at(std::size_t row, std::size_t column) const {
  return column > row ? Real(0) : entries_[diagonal_ ? row : row * (row + 1) / 2 + column];
}

Vector ScaleFactor::submatrix_times(Range rows, Range columns, const Vector& x, bool transposed) const {
  const std::size_t height = rows.end - rows.first, width = columns.end - columns.first;
  Vector submatrix(height * width);
  for (std::size_t k = 0; k < submatrix.size(); ++k) {
    const std::size_t i = rows.first + k / width, j = columns.first + k % width;
    submatrix[k] = transposed ? at(j, i) : at(i, j);
  }
  const WorkArray results(height);
  for_each_index(static_cast<double>(height), [&](const Real& row) {
    const Real start = row * static_cast<double>(width);
    Vector sums(2);  // Two sums, so that a processor can work on both at once.
    for (std::size_t j = 0; j < width; ++j) {
      sums[j % 2] += std::as_const(submatrix)[start + static_cast<double>(j)] * x[columns.first + j];
    }
    results.set(row, sums[0] + sums[1]);
  });
  return results.values();
}

Vector ScaleFactor::product(const Vector& x, bool transposed) const {
  Vector result(size_);
  for (std::size_t i = 0; i < size_ && band_ == size_; ++i) {
    for (std::size_t j = diagonal_ ? i : 0; j <= i; ++j) result[transposed ? j : i] += at(i, j) * x[transposed ? i : j];
  }
  for (std::size_t first = 0; first < size_ && band_ < size_; first += band_) {
    const std::size_t end = std::min(first + band_, size_);
    const Vector part = submatrix_times({first, end}, transposed ? Range{first, size_} : Range{0, end}, x, transposed);
    for (std::size_t i = first; i < end; ++i) result[i] = part[i - first];
  }
  return result;
}

Vector ScaleFactor::solve(Vector x) const {
  for (std::size_t first = 0; first < size_; first += band_) {
    const std::size_t end = std::min(first + band_, size_);
    const Vector earlier = first > 0 ? submatrix_times({first, end}, {0, first}, x, false) : Vector(end);
    for (std::size_t i = first; i < end; ++i) {
      x[i] -= earlier[i - first];
      for (std::size_t j = diagonal_ ? i : first; j < i; ++j) x[i] -= at(i, j) * x[j];
      x[i] *= 1 / at(i, i);
    }
  }
  return x;
}

}  // namespace shoal
