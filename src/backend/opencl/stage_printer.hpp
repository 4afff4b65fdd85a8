#pragma once
// One stage's graph as OpenCL C.

#include <functional>

#include "backend/opencl/subroutines.hpp"

namespace shoal::opencl {

// The function stage_N(), after any that a long stage is split into.
std::string print_stage(const CompiledPlan& program, std::size_t stage, const FilterWork& work,
                        const PackedTables& tables, const Subroutines& subroutines, std::size_t run);

// A subroutine that runs a branch's body.
struct PrintedBranch {
  std::string text;           // its parameters and body
  std::vector<Id> arguments;  // to call it with
};

// Prints any of the stage's branches, with calls of those that are among `subroutines` by then.
std::function<PrintedBranch(const Region&)> branch_printer(const CompiledPlan& program, std::size_t stage,
                                                           const FilterWork& work, const PackedTables& tables,
                                                           const Subroutines& subroutines);

}  // namespace shoal::opencl
