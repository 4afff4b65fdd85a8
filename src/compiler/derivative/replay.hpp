#pragma once
// Records a graph back onto the current tape. Each loop also updates the derivatives of its variables as it runs.

#include "compiler/derivative/replayed_graph.hpp"

namespace shoal {

// Branches become selects, so that every value is still in scope for the reverse sweep. Outputs are not recorded.
ReplayedGraph replay(const Tape& source, const Graph& graph, const Activity& active, SourceLine where);

}  // namespace shoal
