#include "expr/graph.hpp"

namespace shoal {
namespace {

constexpr double guessed_count = 8, guessed_attempts = 2;

double cost_in(const Graph& graph, const Region& region) {
  double total = 0;
  for (const Id id : region.body) {
    const Op op = graph[id].op;
    total += op == Op::Region ? cost_in(graph, graph.regions[graph[id].index]) : cost_of(op);
  }
  if (region.kind == Region::Kind::Branch) return total;
  if (region.kind == Region::Kind::Until) return total * guessed_attempts;
  return total * (graph[region.control].op == Op::Constant ? graph[region.control].value : guessed_count);
}

}  // namespace

double cost_of(const Graph& graph) { return cost_in(graph, graph.regions[0]); }

}  // namespace shoal
