#pragma once
// What the printers of a plan's graphs share: see plan_printer.hpp.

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

}  // namespace shoal::opencl
