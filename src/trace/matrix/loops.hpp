#pragma once
// Products and linear solves of large matrices, recorded as loops so that the code does not grow with the size. They
// cannot be differentiated.

#include "trace/matrix/rule.hpp"
#include "trace/work_array.hpp"

namespace shoal {

// Decides whether an operation on `a` and `other`, which takes this many `products`, should be recorded as a loop. If
// so, it gives the MatrixRule that computes the elements of `a`, and otherwise null.
SharedRule rule_for_loop(const Matrix& a, std::size_t products, const Vector& other = {});

// A derivative needs the operation unrolled. This throws a ModelError early if it would then be too long.
void check_unrolled(const char* operation, std::size_t products);

// A MatrixRule that reads its elements from `array`, where they lie row after row.
SharedRule rule_of_array(const WorkArray& array, std::size_t rows, std::size_t columns);

Vector looped_product(const MatrixRule& a, const Vector& x);
SharedRule looped_product(const MatrixRule& a, const MatrixRule& b);

// Forward and back substitution. Each replaces the right-hand side in `x` by the solution, and reads only one triangle
// of the matrix.
void solve_lower_in_place(const MatrixRule& lower, const WorkArray& x);
void solve_upper_in_place(const MatrixRule& upper, const WorkArray& x);

// Gaussian elimination with partial pivoting, on `a` and any right-hand sides `b`.
class LoopedElimination {
 public:
  LoopedElimination(const MatrixRule& a, const MatrixRule* b);

  // The solution. `checked_zero` is added to each element, which attaches its checks.
  SharedRule solution(const Real& checked_zero) const;

  Real determinant = 1;
  Real least_pivot;  // The least absolute value of a pivot, or NaN if any is NaN.

 private:
  double size_, sides_, width_;
  WorkArray rows_;  // The augmented matrix [a b], row after row.
};

}  // namespace shoal
