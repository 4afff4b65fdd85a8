#pragma once
// Work that a filter's particles share, but that depends on both its parameters and the row, such as a seasonal rate.
// A kernel of its own does it once for each filter, tick and tabulated pass, and the stage reads the results. Otherwise
// every work-item would repeat it, and hold the results in registers.

#include <map>

#include "backend/common/compiled_plan.hpp"

namespace shoal::opencl {

struct FilterWork {
  // Where a result lies: among a tick's, or among those of each pass of a loop.
  struct Place {
    std::size_t column;
    Id pass;
  };
  struct OfStage {
    std::vector<bool> moved;      // by node: the stage does not compute it
    std::vector<Id> nodes;        // those, and all that they are made from, in order
    std::map<Id, Id> passes;      // for each of `nodes`, the Pass that it depends on, or `none`
    std::map<Id, Place> results;  // those that the stage reads
  };

  explicit FilterWork(const CompiledPlan& program);

  bool empty() const { return tick_width + pass_width == 0; }
  // The numbers for one filter and tick: the tick's own, and then a row for each pass.
  std::size_t size(std::size_t passes) const { return tick_width + passes * pass_width; }
  // The work-items that take one filter and tick.
  std::size_t workers() const { return pass_width == 0 ? 1 : 8; }

  std::vector<OfStage> stages;
  std::size_t tick_width = 0, pass_width = 0;  // multiples of 4
};

}  // namespace shoal::opencl
