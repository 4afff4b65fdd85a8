#include "backend/opencl/filter_work.hpp"

#include "backend/opencl/rolled_stage.hpp"
#include "compiler/passes.hpp"

namespace shoal::opencl {
namespace {

// Shared work that costs less than `least_cost` additions stays in the stage, since an extra launch would cost more.
// The estimate assumes that a loop makes `guessed_passes` passes.
constexpr double least_cost = 40, guessed_passes = 8;
// The shared work is printed in full, so a stage that may be rolled keeps it if it has more operations than this.
constexpr std::size_t longest_beside_rolled = 1000;

struct Facts {
  bool shared = false, by_filter = false;
  Id pass = none;
};

std::vector<Facts> facts_of(const Graph& graph) {
  std::vector<Facts> facts(graph.nodes.size());
  for (Id id = 0; id < facts.size(); ++id) facts[id].shared = graph[id].op == Op::Constant;
  for_nodes(graph, 0, [&](Id id) {
    if (graph[id].op == Op::PassValue) facts[graph[id].in[0]] = {true, false, graph[id].in[0]};
  });
  for_nodes(graph, 0, [&](Id id) {
    const Node& node = graph[id];
    const bool reads_filter =
        node.op == Op::FilterValue || (node.op == Op::SharedLoad && !graph.shared_arrays[node.index].per_row);
    Facts own = {own_dependence(node.op) != on_anything || node.op == Op::PassValue || node.op == Op::SharedLoad,
                 reads_filter};
    for (const Id operand : node.in) {
      if (operand == none) continue;
      const Facts& other = facts[operand];
      own.shared &= other.shared && (own.pass == none || other.pass == none || own.pass == other.pass);
      own.by_filter |= other.by_filter;
      if (other.pass != none) own.pass = other.pass;
    }
    facts[id] = own;
  });
  return facts;
}

FilterWork::OfStage work_of(const Graph& graph, std::size_t most_operations) {
  const std::vector<Facts> facts = facts_of(graph);
  FilterWork::OfStage work = {std::vector<bool>(graph.nodes.size())};
  std::vector<Id> order;
  double cost = 0;
  for_nodes(graph, 0, [&](Id id) {
    order.push_back(id);
    work.moved[id] = facts[id].shared && facts[id].by_filter && is_arithmetic(graph[id].op);
    if (work.moved[id]) cost += cost_of(graph[id].op) * (facts[id].pass == none ? 1 : guessed_passes);
  });
  const auto operations = static_cast<std::size_t>(std::ranges::count(work.moved, true));
  if (cost < least_cost || operations > most_operations) return {std::vector<bool>(graph.nodes.size())};

  std::size_t tick_columns = 0, pass_columns = 0;
  for (const Id id : order) {
    if (work.moved[id]) continue;
    for_operands(graph, id, [&](Id operand) {
      if (!work.moved[operand] || work.results.contains(operand)) return;
      const Id pass = facts[operand].pass;
      work.results[operand] = {pass == none ? tick_columns++ : pass_columns++, pass};
    });
  }
  std::vector<bool> wanted = work.moved;
  for (auto id = order.rbegin(); id != order.rend(); ++id) {
    if (wanted[*id]) for_operands(graph, *id, [&](Id operand) { wanted[operand] = true; });
  }
  for (const Id id : order) {
    if (wanted[id]) work.passes[work.nodes.emplace_back(id)] = facts[id].pass;
  }
  return work;
}

}  // namespace

FilterWork::FilterWork(const CompiledPlan& program) {
  for (const Graph& graph : program.graphs) {
    const std::size_t most_operations = may_be_rolled(program, stages.size()) ? longest_beside_rolled : SIZE_MAX;
    for (const auto& [id, place] : stages.emplace_back(work_of(graph, most_operations)).results) {
      std::size_t& width = place.pass == none ? tick_width : pass_width;
      width = std::max(width, place.column / 4 * 4 + 4);
    }
  }
}

}  // namespace shoal::opencl
