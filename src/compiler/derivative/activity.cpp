#include "compiler/derivative/activity.hpp"

#include <utility>

#include "compiler/passes.hpp"

namespace shoal {
namespace {

// What is known of a derivative without running the code.
enum class Slope : std::uint8_t { Zero, One, Other };

Slope either(Slope a, Slope b) { return a == b ? a : Slope::Other; }

// Works forward through a graph, to find which derivatives are always 0 or always 1.
class Slopes {
 public:
  explicit Slopes(const Graph& graph)
      : nodes(graph.nodes.size(), Slope::Zero), arrays(graph.array_sizes.size()), graph_(graph) {}

  void run(const Region& region) {
    for (const Id id : region.body) {
      const Node& node = graph_[id];
      if (node.op == Op::Region) run_nested(graph_.regions[node.index]);
      if (node.op == Op::Load && arrays[node.index]) nodes[id] = Slope::Other;
      if (node.op == Op::Store && of(node.in[1]) != Slope::Zero && !arrays[node.index]) {
        arrays[node.index] = true;
        ++active_arrays_;
      }
      if (is_arithmetic(node.op)) nodes[id] = of_arithmetic(node);
    }
  }

  std::vector<Slope> nodes;
  std::vector<bool> arrays;

 private:
  Slope of(Id id) const { return id == none ? Slope::Zero : nodes[id]; }

  Slope of_arithmetic(const Node& node) const {
    const Slope a = of(node.in[0]), b = of(node.in[1]), c = of(node.in[2]);
    if (is_condition(node.op) || is_rounding(node.op)) return Slope::Zero;
    if (node.op == Op::Select) return either(b, c);
    if ((node.op == Op::Add || node.op == Op::Sub) && b == Slope::Zero) return a;
    if (node.op == Op::Add && a == Slope::Zero) return b;
    return a == Slope::Zero && b == Slope::Zero && c == Slope::Zero ? Slope::Zero : Slope::Other;
  }

  void run_nested(const Region& region) {
    const bool loop = region.kind != Region::Kind::Branch;
    for (const Carried& variable : region.carried) nodes[variable.result] = of(variable.initial);
    for (bool changed = true; std::exchange(changed, false);) {
      for (const Carried& variable : region.carried) {
        if (loop) nodes[variable.inside] = of(variable.result);
      }
      const int known = active_arrays_;
      run(region);
      for (const Carried& variable : region.carried) {
        const Slope slope = either(of(variable.result), of(variable.next));
        changed |= std::exchange(nodes[variable.result], slope) != slope;
      }
      changed = loop && (changed || known != active_arrays_);
    }
  }

  const Graph& graph_;
  int active_arrays_ = 0;
};

bool loop_only_adds(const Graph& graph, const Region& loop, const std::vector<bool>& active) {
  for (const Carried& source : loop.carried) {
    if (!active[source.inside]) continue;
    Slopes slopes(graph);
    slopes.nodes[source.inside] = Slope::One;
    slopes.run(loop);
    for (const Carried& variable : loop.carried) {
      if (slopes.nodes[variable.next] != (&variable == &source ? Slope::One : Slope::Zero)) return false;
    }
  }
  return true;
}

}  // namespace

Activity::Activity(const Graph& graph, const std::vector<Id>& leaves) : only_adds(graph.regions.size()) {
  Slopes slopes(graph);
  for (const Id leaf : leaves) slopes.nodes[leaf] = Slope::Other;
  slopes.run(graph.regions[0]);
  for (const Slope slope : slopes.nodes) nodes.push_back(slope != Slope::Zero);
  arrays = slopes.arrays;

  for_nodes(graph, 0, [&](Id id) {
    const std::uint32_t index = graph[id].index;
    if (graph[id].op != Op::Region || graph.regions[index].kind == Region::Kind::Branch) return;
    only_adds[index] = loop_only_adds(graph, graph.regions[index], nodes);
    for_nodes(graph, index, [&](Id inner) {
      const Node& node = graph[inner];
      const bool needs_registers = node.op == Op::Store || (node.op == Op::Load && !only_adds[index]);
      if (needs_registers && arrays[node.index]) arrays_for_registers.insert(node.index);
    });
  });
}

}  // namespace shoal
