#include "compiler/function_graph.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <shoal/support/error.hpp>
#include <span>

#include "compiler/derivative/tape_extractor.hpp"
#include "compiler/passes.hpp"
#include "trace/prune.hpp"

namespace shoal {

FunctionGraph::FunctionGraph(const std::function<Vector(const Vector&)>& function, const Vector& at) {
  Recorder& recorder = Recorder::current("an analysis of traced code");
  const Vector own = at;  // NOLINT(performance-unnecessary-copy-initialization): the function may read `at` otherwise
  point_ = slots_of(own);
  const std::size_t start = recorder.tape().instructions.size();
  TapeExtractor extractor(recorder);
  const std::vector<Slot> values = slots_of(function(own));
  if (std::ranges::count(std::span(recorder.tape().instructions).subspan(start), Op::Call, &Instruction::op) > 0) {
    throw ModelError("it calls plain C++, which shoal cannot look into");
  }
  tape = extractor.cut(values, SourceLine("", 0));
  tape.messages = recorder.tape().messages;
  prune(tape);
  results.resize(values.size());

  std::vector<bool> in_registers(tape.arrays.size());
  for (bool changed = true; std::exchange(changed, false);) {
    graph = simplify(tape, Purpose::Differentiate, in_registers).graph;
    index();
    for (const std::uint32_t array : arrays_with_gaussian_values()) {
      changed = changed || !in_registers[array];
      in_registers[array] = true;
    }
  }
}

void FunctionGraph::index() {
  inputs.assign(point_.size(), none);
  assigned.clear();
  order.clear();
  in_loop.assign(graph.nodes.size(), false);
  carried_.assign(graph.nodes.size(), {none, none});
  list_nodes(0, false);
  for (const Id id : graph.regions[0].body) {
    const Node& node = graph[id];
    const Slot slot = node.index & ~outer_variable;
    if (node.op == Op::Output && slot == node.index) results[node.index] = node.in[0];
    if (node.op == Op::Output && slot != node.index) assigned.emplace_back(slot, node.in[0]);
    if (node.op != Op::Column || slot == node.index) continue;
    if (const auto found = std::ranges::find(point_, slot); found != point_.end()) inputs[found - point_.begin()] = id;
  }
}

void FunctionGraph::list_nodes(std::uint32_t region, bool looped) {
  for (const Id id : graph.regions[region].body) {
    in_loop[id] = looped;
    if (!is_statement(graph[id].op)) order.push_back(id);
    if (graph[id].op != Op::Region) continue;
    const Region& inner = graph.regions[graph[id].index];
    for (const Carried& variable : inner.carried) {
      carried_[variable.result] = {variable.initial, variable.next};
      if (variable.inside == none) continue;
      carried_[variable.inside] = carried_[variable.result];
      order.push_back(variable.inside);
    }
    list_nodes(graph[id].index, looped || inner.kind != Region::Kind::Branch);
    for (const Carried& variable : inner.carried) order.push_back(variable.result);
  }
}

// The nodes that a node depends on. A product with the constant 0, as in a matrix that is written out in full, depends
// on none.
std::array<Id, 3> FunctionGraph::operands(Id id) const {
  const Node& node = graph[id];
  const auto is_zero = [&](Id operand) { return graph[operand].op == Op::Constant && graph[operand].value == 0; };
  if (node.op == Op::Carried) return {carried_[id][0], carried_[id][1], none};
  if (is_draw(node.op) || (node.op == Op::Mul && (is_zero(node.in[0]) || is_zero(node.in[1])))) {
    return {none, none, none};
  }
  return node.in;
}

std::vector<bool> FunctionGraph::downstream(const std::vector<Id>& sources) const {
  std::vector<bool> reached(graph.nodes.size()), arrays(graph.array_sizes.size());
  const auto has = [&](Id id) { return id != none && reached[id]; };
  bool changed = true;
  const auto add = [&](std::vector<bool>& flags, std::uint32_t place) {
    if (place != none && !flags[place]) flags[place] = changed = true;
  };
  for (const Id id : sources) add(reached, id);
  while (std::exchange(changed, false)) {
    for (const Id id : order) {
      if (std::ranges::any_of(operands(id), has) || (graph[id].op == Op::Load && arrays[graph[id].index])) {
        add(reached, id);
      }
    }
    for_nodes(graph, 0, [&](Id id) {
      const Node& node = graph[id];
      if (node.op == Op::Store && std::ranges::any_of(node.in, has)) add(arrays, node.index);
      if (node.op != Op::Region || !has(graph.regions[node.index].control)) return;
      for (const Carried& variable : graph.regions[node.index].carried) add(reached, variable.result);
      for_nodes(graph, node.index, [&](Id inner) {
        if (graph[inner].op == Op::Store) add(arrays, graph[inner].index);
      });
    });
  }
  return reached;
}

bool FunctionGraph::reads(std::size_t first, std::size_t count) const {
  const std::vector<bool> reached = downstream(std::vector(inputs.data() + first, inputs.data() + first + count));
  const auto has = [&](Id id) { return id != none && reached[id]; };
  bool found = std::ranges::any_of(results, has);
  for_nodes(graph, 0, [&](Id id) {
    found = found || (graph[id].op == Op::Check && std::ranges::any_of(graph[id].in, has)) ||
            (graph[id].op == Op::Region && has(graph.regions[graph[id].index].control));
  });
  return found;
}

std::vector<std::uint32_t> FunctionGraph::arrays_with_gaussian_values() const {
  std::vector<Id> sources = inputs;
  std::ranges::copy_if(order, std::back_inserter(sources), [&](Id id) { return graph[id].op == Op::Normal; });
  const std::vector<bool> reached = downstream(sources);
  std::vector<std::uint32_t> arrays;
  for_nodes(graph, 0, [&](Id id) {
    if (graph[id].op == Op::Store && reached[graph[id].in[1]]) arrays.push_back(graph[id].index);
  });
  return arrays;
}

// Only draws, densities and checks record their source line, so this looks for the nearest of them on the tape. An
// assignment to a variable from outside the function is taken as the end of a statement.
std::string FunctionGraph::line_of(Id id) const {
  std::string nearby;
  for (const std::ptrdiff_t direction : {1, -1}) {
    bool same_statement = true;
    for (std::ptrdiff_t place = graph[id].origin; place >= 0 && place < std::ssize(tape.instructions);
         place += direction) {
      const Instruction& at = tape.instructions[static_cast<std::size_t>(place)];
      if (at.out != none && tape.declared_at[at.out] == 0) same_statement = false;
      if (at.op != Op::Guard || !tape.messages[at.index].in_users_code) continue;
      if (same_statement) return fmt::format(" ({})", tape.messages[at.index].where);
      if (nearby.empty()) nearby = fmt::format(" (near {})", tape.messages[at.index].where);
      break;
    }
  }
  return nearby;
}

}  // namespace shoal
