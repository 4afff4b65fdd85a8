#pragma once
// Traced products and solves with the Cholesky factor that scales a move.

#include <shoal/algorithm/tempering/static_target.hpp>

namespace shoal {

// Scales::factor as a matrix, which is diagonal or lower triangular. A large one is handled in bands of rows, with a
// loop for each band. Unrolled, its products would be most of a move's code, and of the time that a GPU takes to
// compile it.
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
  Vector submatrix_times(Range rows, Range columns, const Vector& x, bool transposed) const;

  const Vector& entries_;
  std::size_t size_;
  bool diagonal_;
  std::size_t band_;  // in rows; all of them, if the factor is small
};

}  // namespace shoal
