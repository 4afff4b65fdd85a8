#pragma once
// The normal distributions that scale the moves, fitted to equally weighted particles.

#include <cstddef>
#include <span>
#include <vector>

namespace shoal::tempering {

// A larger block is scaled by its sds alone, since a full factor costs more than the model and is poorly estimated.
inline constexpr std::size_t largest_dense_block = 100;

// How many numbers Scales::factor has.
constexpr std::size_t factor_size(std::size_t size) {
  return size > largest_dense_block ? size : size * (size + 1) / 2;
}

// Clamps the values that lie far outside the bulk, so that a few from a heavy tail do not set the scale, and returns
// the sd. That is positive and finite even if the values are all the same.
double trim_and_scale(std::span<double> values);

// For each island, the mean and then the Cholesky factor of the `block` of `columns`, which are
// [column][island][particle].
//
// An island's normal is fitted to the other islands. One that is fitted to the very particles that it moves finds them
// too typical and draws them inward, which biases the evidence by about d^2 / N a stage.
std::vector<std::vector<double>> fit_normals(const std::vector<std::vector<double>>& columns,
                                             std::span<const double> sds, std::span<const std::size_t> block,
                                             std::size_t islands);

}  // namespace shoal::tempering
