#pragma once
// Products and solutions of large matrices, as loops whose code does not grow with the size. No derivative passes
// through them.

#include "trace/matrix/rule.hpp"
#include "trace/work_array.hpp"

namespace shoal {

// The rule of a matrix, if an operation of so many products on it and on `other` is to be a loop.
SharedRule rule_for_loop(const Matrix& a, std::size_t products, const Vector& other = {});

// Refuses at once an operation that is too long to differentiate, element by element.
void check_unrolled(const char* operation, std::size_t products);

// Of the elements of an array, row after row.
SharedRule rule_of_array(const WorkArray& array, std::size_t rows, std::size_t columns);

Vector looped_product(const MatrixRule& a, const Vector& x);
SharedRule looped_product(const MatrixRule& a, const MatrixRule& b);

// Each replaces the right-hand side in `x` by the solution, and reads only the matrix's own triangle.
void solve_lower_in_place(const MatrixRule& lower, const WorkArray& x);
void solve_upper_in_place(const MatrixRule& upper, const WorkArray& x);

// Gaussian elimination with partial pivoting, on `a` and any right-hand sides `b`.
class LoopedElimination {
 public:
  LoopedElimination(const MatrixRule& a, const MatrixRule* b);

  // The solution, with `nothing` added to each element.
  SharedRule solution(const Real& checked_zero) const;

  Real determinant = 1;
  Real least_pivot;  // in size; NaN if any is

 private:
  double size_, sides_, width_;
  WorkArray rows_;  // each row of `a`, and then of `b`
};

}  // namespace shoal
