#pragma once
// Prints a plan's graphs as OpenCL C. The text goes between kernels/stage.cl and kernels/tile.cl.

#include "backend/opencl/subroutines.hpp"

namespace shoal::opencl {

class PlanPrinter {
 public:
  // The arguments must outlive it.
  PlanPrinter(const CompiledPlan& program, const FilterWork& work);

  // Prints all of the stages. One call of a stage moves `run` neighbouring particles, so that the values and random
  // words that they have in common are computed once.
  std::string print(std::size_t run) const;
  // What the printed code reads from its buffer `tables`.
  const std::vector<double>& tables() const { return tables_.values; }

 private:
  const CompiledPlan& program_;
  const FilterWork& work_;
  PackedTables tables_;
  Subroutines subroutines_;
  std::vector<std::optional<std::string>> rolled_;  // The text of each stage that is rolled: see rolled_stage.hpp.
};

}  // namespace shoal::opencl
