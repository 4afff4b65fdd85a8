#pragma once
// Arithmetic that is the same for all of a filter's particles, but depends on both its parameters and the row, such as
// a seasonal rate. A separate kernel computes it once for each filter, tick and pass of a loop, and the stage reads the
// results. Otherwise every work-item would repeat it, and hold the results in registers.

#include <map>

#include "backend/common/compiled_plan.hpp"

namespace shoal::opencl {

struct FilterWork {
  // Where a result is stored: its index among the tick's results or, unless `pass` is `none`, among each pass's.
  struct Place {
    std::size_t column;
    Id pass;
  };
  struct OfStage {
    std::vector<bool> moved;      // for each node, whether the separate kernel computes it
    std::vector<Id> nodes;        // the moved nodes and all their inputs, in order
    std::map<Id, Id> passes;      // for each of `nodes`, the Pass that it depends on, or `none`
    std::map<Id, Place> results;  // the moved nodes that the stage reads
  };

  explicit FilterWork(const CompiledPlan& program);

  bool empty() const { return tick_width + pass_width == 0; }
  // The number of results for one filter and tick: `tick_width` of them, and then `pass_width` for each pass.
  std::size_t size(std::size_t passes) const { return tick_width + passes * pass_width; }
  // How many work-items share the work of one filter and tick.
  std::size_t workers() const { return pass_width == 0 ? 1 : 8; }

  std::vector<OfStage> stages;
  std::size_t tick_width = 0, pass_width = 0;  // the results for each tick and each pass, padded to multiples of 4
};

}  // namespace shoal::opencl
