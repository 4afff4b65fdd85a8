#pragma once
// Prints a plan's graphs as OpenCL C. The text goes between kernels/stage.cl and kernels/tile.cl.

#include <string>

#include "backend/opencl/filter_work.hpp"

namespace shoal::opencl {

// The tables of every stage in one array. Rows are padded so that a device can read four entries at once.
struct PackedTables {
  explicit PackedTables(const CompiledPlan& program);

  static std::size_t stride(const Table& table) { return padded_columns(table.columns()); }

  std::vector<double> values;
  std::vector<std::vector<std::size_t>> starts;  // [stage][table]
};

// A driver's compile time grows faster than a function's length, so a stage of more operations than this is printed as
// several functions. Such a stage moves one particle at a time.
inline constexpr std::size_t longest_whole_stage = 2500, longest_part = 1000;

// Prints all of a plan's stages. One call of a stage moves `run` neighbouring particles, so that the values and random
// words that they have in common are computed once.
std::string print_stages(const CompiledPlan& program, const FilterWork& work, const PackedTables& tables,
                         std::size_t run);

}  // namespace shoal::opencl
