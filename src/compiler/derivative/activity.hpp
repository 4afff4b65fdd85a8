#pragma once
// Activity analysis: finds the nodes and arrays of a graph that may have a nonzero derivative by the given leaves.

#include <set>

#include "compiler/graph.hpp"

namespace shoal {

struct Activity {
  Activity(const Graph& graph, const std::vector<Id>& leaves);

  std::vector<bool> nodes, arrays;  // Whether each is active: its derivative may be nonzero.
  // For each region, whether it is a loop that only accumulates: it adds to its active variables, and what it adds
  // depends on none of them.
  std::vector<bool> only_adds;
  // The active arrays whose elements must become separate variables: those that a loop stores into, and those read by a
  // loop that does more than accumulate.
  std::set<std::uint32_t> arrays_for_registers;
};

}  // namespace shoal
