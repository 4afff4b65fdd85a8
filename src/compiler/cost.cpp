// Estimates the cost of running a graph for one particle.

#include "compiler/graph.hpp"

namespace shoal {
namespace {

constexpr double guessed_count = 8, guessed_attempts = 2;
// The assumed fraction of particles that take a divergent branch. It is smaller for a branch inside another, which is
// typically a sampler's rare slow path.
constexpr double share_in_branch = 0.5, share_in_inner_branch = 0.1;

double cost_in(const Graph& graph, const Region& region, std::span<const double> row_values, bool in_branch) {
  const bool splits = region.kind == Region::Kind::Branch && region.divergent;
  double total = 0;
  for (const Id id : region.body) {
    const Node& node = graph[id];
    total += node.op == Op::Region ? cost_in(graph, graph.regions[node.index], row_values, in_branch || splits)
                                   : cost_of(node.op);
  }
  if (region.kind == Region::Kind::Branch)
    return total * (!splits ? 1 : in_branch ? share_in_inner_branch : share_in_branch);
  if (region.kind == Region::Kind::Until) return total * guessed_attempts;
  const Node& count = graph[region.control];
  if (count.op == Op::RowValue && count.index < row_values.size()) return total * row_values[count.index];
  return total * (count.op == Op::Constant ? count.value : guessed_count);
}

}  // namespace

double cost_of(const Graph& graph, std::span<const double> row_values) {
  return cost_in(graph, graph.regions[0], row_values, false);
}

}  // namespace shoal
