#pragma once
// What in a graph has a derivative by the chosen leaves.

#include <set>

#include "compiler/graph.hpp"

namespace shoal {

struct Activity {
  Activity(const Graph& graph, const std::vector<Id>& leaves);

  std::vector<bool> nodes, arrays;
  // By region: a loop that only adds to its active variables, and adds what depends on none of them.
  std::vector<bool> only_adds;
  // Active arrays that a loop changes, or that one reads which does more than add. Their elements must be variables.
  std::set<std::uint32_t> arrays_for_registers;
};

}  // namespace shoal
