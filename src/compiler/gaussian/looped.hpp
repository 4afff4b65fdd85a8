#pragma once
// The steps of a Kalman filter whose work grows as the cube of the number of variables, recorded as loops over a
// particle's memory. They are slower than the same steps recorded entry by entry, but their code grows only as the
// square.

#include "compiler/gaussian/joint_normal.hpp"

namespace shoal {

// A step that takes more multiplications than this is recorded as loops.
inline constexpr std::size_t most_unrolled_products = 30'000;

// The matrix product of `weights` and `rows`: combine_rows() for each row of `weights`, recorded as loops.
std::vector<SparseRow> looped_combinations(const std::vector<SparseRow>& weights, const std::vector<SparseRow>& rows);

// The lower triangular L with L L' = A A', as triangular_factor() gives it, but recorded as loops.
std::vector<SparseRow> looped_triangular_factor(const std::vector<SparseRow>& rows);

// Does what JointNormal::weigh() does for a sum of squares, but is recorded as loops.
Real looped_weigh(JointNormal& normal, const std::vector<QuadraticForm::Square>& squares);

}  // namespace shoal
