#pragma once
// A job compiles the same tape more than once, to judge its cost and to run it, and a program may run the same job many
// times. So recent graphs are kept, under a digest of their tapes.

#include <optional>

#include "compiler/graph.hpp"
#include "support/recent_values.hpp"

namespace shoal {

// A digest of the whole of a tape. There is none if it calls C++ functions, since those cannot be compared.
std::optional<CacheKey> key_of(const Tape& tape);

// Roughly the memory that a graph takes.
std::size_t bytes_in(const Graph& graph);

// The graph that `compile` made of this tape for this purpose, now or earlier.
Graph cached_graph(const Tape& tape, Purpose purpose, const std::function<Graph()>& compile);

}  // namespace shoal
