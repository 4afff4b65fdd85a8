// compile(), which runs the passes in order, and the small passes: dead-code removal, fusing and marking what varies.

#include <set>
#include <utility>

#include "compiler/graph_cache.hpp"
#include "compiler/passes.hpp"
#include "support/prompt_stop.hpp"

namespace shoal {
namespace {

// Removes the Guards (values with an attached check), by making their readers read the plain value. The checks have
// already been added as separate statements.
void bypass_guards(Graph& graph) {
  for (Id id = 0; id < graph.nodes.size(); ++id) {
    for_operands(graph, id, [&](Id& operand) {
      while (graph[operand].op == Op::Guard) operand = graph[operand].in[0];
    });
  }
}

void remove_repeated_checks(Graph& graph) {
  for (Region& region : graph.regions) {
    std::set<std::array<Id, 3>> seen;
    std::erase_if(region.body, [&](Id id) { return graph[id].op == Op::Check && !seen.insert(graph[id].in).second; });
  }
}

// Finds the nodes that the stage's results and checks depend on.
class Liveness {
 public:
  explicit Liveness(Graph& graph)
      : graph_(graph), live_(graph.nodes.size()), also_(graph.nodes.size()), stores_(graph.array_sizes.size()) {
    link(0, none);
    while (!pending_.empty()) {
      const Id id = pending_.back();
      pending_.pop_back();
      for (const Id operand : graph[id].in) mark(operand);
      for (const Id other : also_[id]) mark(other);
      if (graph[id].op != Op::Load) continue;
      for (const Id store : std::exchange(stores_[graph[id].index], {})) mark(store);
    }
  }

  bool operator()(Id id) const { return id != none && live_[id]; }

 private:
  void mark(Id id) {
    if (id == none || live_[id]) return;
    live_[id] = true;
    pending_.push_back(id);
  }

  // Notes what each node of a region needs besides its operands, and marks the region's results and checks as live.
  void link(std::uint32_t index, Id statement) {
    const Region& region = graph_.regions[index];
    if (statement != none) also_[statement].push_back(region.control);
    for (const Carried& variable : region.carried) {
      if (variable.inside != none) also_[variable.inside] = {variable.initial, variable.next};
      also_[variable.result] = {variable.initial, variable.next};
    }
    for (const Id id : region.body) {
      const Op op = graph_[id].op;
      also_[id].push_back(statement);
      if (op == Op::Region) link(graph_[id].index, id);
      if (writes_array(op)) stores_[graph_[id].index].push_back(id);
      if (is_result(op) || op == Op::Check) mark(id);
    }
  }

  Graph& graph_;
  std::vector<bool> live_;
  std::vector<std::vector<Id>> also_, stores_;
  std::vector<Id> pending_;
};

}  // namespace

void remove_dead_code(Graph& graph) {
  const Liveness live(graph);
  std::vector<std::uint32_t> sizes(graph.array_sizes.size());
  for (Region& region : graph.regions) {
    std::erase_if(region.body, [&](Id id) { return !live(id); });
    std::erase_if(region.carried, [&](const Carried& x) { return !live(x.inside) && !live(x.result); });
    for (const Id id : region.body) {
      if (graph[id].op == Op::Load) sizes[graph[id].index] = graph.array_sizes[graph[id].index];
    }
  }
  graph.array_sizes = sizes;
}

// Fuses a product into an addition or subtraction that is its only use, and a square root into its reciprocal likewise.
// Devices are told not to fuse anything themselves, so this pass alone decides the rounding.
void fuse_multiplies(Graph& graph) {
  std::vector<std::uint32_t> uses(graph.nodes.size()), home(graph.nodes.size(), none);
  for_nodes(graph, 0, [&](Id id) { for_operands(graph, id, [&](Id operand) { ++uses[operand]; }); });
  for (std::uint32_t region = 0; region < graph.regions.size(); ++region) {
    for (const Id id : graph.regions[region].body) {
      home[id] = region;
      Node& node = graph.nodes[id];
      if (const auto [over, root, unused] = node.in; node.op == Op::Div && graph[root].op == Op::Sqrt) {
        const bool reciprocal = graph[over].op == Op::Constant && graph[over].value == 1;
        if (reciprocal && uses[root] == 1) node.op = Op::Rsqrt, node.in = graph[root].in;
      }
      if ((node.op != Op::Add && node.op != Op::Sub) || node.integer) continue;
      for (const int side : {1, 0}) {
        const Id product = node.in[side], other = node.in[1 - side];
        if (graph[product].op != Op::Mul || uses[product] != 1 || home[product] != region) continue;
        if (graph[product].integer || graph[product].varying != node.varying) continue;
        node.op = node.op == Op::Add ? Op::Fma : side == 0 ? Op::Fms : Op::Fnma;
        node.in = {graph[product].in[0], graph[product].in[1], other};
        break;
      }
    }
  }
}

void mark_varying(Graph& graph) {
  bool changed = true;
  const auto set = [&](Id id, bool varying) {
    if (id == none || !varying || graph[id].varying) return;
    graph.nodes[id].varying = changed = true;
  };
  while (std::exchange(changed, false)) {
    for_nodes(graph, 0, [&](Id id) {
      const Op op = graph[id].op;
      if (op != Op::Region) {
        set(id, always_varies(op));
        for_operands(graph, id, [&](Id operand) { set(id, graph[operand].varying); });
        return;
      }
      Region& region = graph.regions[graph[id].index];
      region.divergent = graph[region.control].varying;
      for (const Carried& variable : region.carried) {
        const bool varying = graph[variable.initial].varying || graph[variable.next].varying;
        set(variable.inside, varying);
        set(variable.result, varying || region.divergent);
      }
    });
  }
}

Builder simplify(const Tape& tape, Purpose purpose, const std::vector<bool>& in_registers) {
  Builder builder = lower(tape, purpose, in_registers);
  bypass_guards(builder.graph);
  remove_repeated_checks(builder.graph);
  remove_dead_code(builder.graph);
  return builder;
}

namespace {

Graph run_passes(const Tape& tape, Purpose purpose, const PassObserver& observer) {
  const auto show = [&](const char* pass, const Graph& graph) {
    PromptStop::check();
    if (observer) observer(pass, graph);
  };
  const Graph lowered = simplify(tape, purpose, std::vector<bool>(tape.arrays.size())).graph;
  show("lower", lowered);
  Builder builder = hoist(lowered, purpose);
  Graph& graph = builder.graph;
  remove_repeated_checks(graph);
  if (purpose == Purpose::Run) merge_host_checks(builder);
  remove_dead_code(graph);
  show("hoist", graph);
  tabulate(graph);
  show("tabulate", graph);
  move_to_host(graph, purpose);
  show("move_to_host", graph);
  mark_varying(graph);
  fuse_multiplies(graph);
  remove_dead_code(graph);
  show("fuse", graph);
  assign_draws(graph);
  schedule(graph, purpose);
  show("schedule", graph);
  return std::move(graph);
}

}  // namespace

Graph compile(const Tape& tape, Purpose purpose, const PassObserver& observer) {
  if (observer) return run_passes(tape, purpose, observer);
  return cached_graph(tape, purpose, [&] { return run_passes(tape, purpose, {}); });
}

}  // namespace shoal
