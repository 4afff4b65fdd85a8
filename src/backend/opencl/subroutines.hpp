#pragma once
// A model that draws many counts holds the same sampler many times. Such branches are printed once, as subroutines,
// which keeps the kernel in the instruction cache and shortens its build.

#include <functional>
#include <map>

#include "backend/opencl/printer.hpp"

namespace shoal::opencl {

struct Subroutines {
  struct Call {
    std::size_t subroutine = 0;
    std::vector<Id> arguments;
  };
  using Calls = std::map<const Region*, Call>;

  std::vector<Calls> calls;          // by stage
  std::vector<std::size_t> lengths;  // by stage, with each call counted as one operation
  std::string text;
};

Subroutines find_subroutines(const CompiledPlan& program, const FilterWork& work, const PackedTables& tables);

// The number of operations that are printed for a node, counting a subroutine's call as one.
std::size_t length_of(const Graph& graph, const Subroutines::Calls& calls, Id id);

// How many values a branch's subroutine returns; a struct may not be empty.
inline std::size_t outcome_size(const Region& branch) { return std::max<std::size_t>(branch.carried.size(), 1); }

// Prints the function stage_N(). If the stage is long, the functions that it is split into come first.
std::string print_stage(const CompiledPlan& program, std::size_t stage, const FilterWork& work,
                        const PackedTables& tables, const Subroutines& subroutines, std::size_t run);

// As print_stage(), for a stage that is long and repeats its work: see rolled_stage.hpp. It adds to `tables`, and gives
// nothing for any other stage.
std::optional<std::string> print_rolled_stage(const CompiledPlan& program, std::size_t stage, const FilterWork& work,
                                              PackedTables& tables, const Subroutines& subroutines);

// A subroutine that runs a branch's body.
struct PrintedBranch {
  std::string text;           // its parameters and body
  std::vector<Id> arguments;  // the values to pass to it
};

// Returns a function that prints one of the stage's branches. Inner branches that are already in `subroutines` are
// printed as calls.
std::function<PrintedBranch(const Region&)> branch_printer(const CompiledPlan& program, std::size_t stage,
                                                           const FilterWork& work, const PackedTables& tables,
                                                           const Subroutines& subroutines);

}  // namespace shoal::opencl
