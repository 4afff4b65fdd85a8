#pragma once

#include <shoal/algorithm/tempering/static_target.hpp>

namespace shoal {

// The factor of some Scales, as a matrix that is diagonal or lower triangular. A large one is taken in bands of rows,
// each as a loop: written out, its products would be most of a move's code, and of the time that a GPU takes to compile
// it.
class ScaleFactor {
 public:
  explicit ScaleFactor(const Scales& scales);

  Vector times(const Vector& x) const { return product(x, false); }
  Vector transposed_times(const Vector& x) const { return product(x, true); }
  Vector solve(Vector x) const;

 private:
  struct Range {
    std::size_t first, end;
  };

  Real at(std::size_t row, std::size_t column) const;
  Vector product(const Vector& x, bool transposed) const;
  Vector block_times(Range rows, Range columns, const Vector& x, bool transposed) const;

  const Vector& entries_;
  std::size_t size_;
  bool diagonal_;
  std::size_t band_;  // in rows; all of them, if the factor is small
};

}  // namespace shoal
