#pragma once
// Writes a graph back onto the current tape, with each loop carrying its derivatives.

#include "compiler/derivative/replayed_graph.hpp"

namespace shoal {

// A branch becomes selects, so that the sweep back finds every value in scope. The outputs are left to the caller.
ReplayedGraph replay(const Tape& source, const Graph& graph, const Activity& active, SourceLine where);

}  // namespace shoal
