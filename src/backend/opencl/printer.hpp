#pragma once
// A plan's graphs as OpenCL C: what kernels/tile.cl expects to follow kernels/stage.cl.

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

// A compiler's time grows faster than a function's length, so a longer stage is printed in parts. Its run must be 1.
inline constexpr std::size_t longest_whole_stage = 2500, longest_part = 1000;

// Each stage moves `run` neighbouring particles, which share their uniform work and their blocks of random words.
std::string print_stages(const CompiledPlan& program, const FilterWork& work, const PackedTables& tables,
                         std::size_t run);

}  // namespace shoal::opencl
