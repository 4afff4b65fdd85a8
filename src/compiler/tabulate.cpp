// The tabulate pass. A loop over a table of data has work that depends only on the table's row: the checks of an
// observation, its log factorial, a transformed covariate. The host does that work once for the whole table.

#include <algorithm>
#include <map>
#include <numeric>

#include "compiler/passes.hpp"

namespace shoal {
namespace {

// A table's index, and the node that gives the row.
using TableRow = std::pair<std::uint32_t, Id>;
constexpr TableRow no_row = {none, none};

// For each node, the table row that it is computed from. It is `no_row` unless the node depends only on constants and
// on the entries of one row, which is the same row for all particles.
std::vector<TableRow> rows_behind(const Graph& graph) {
  std::vector<TableRow> rows(graph.nodes.size(), no_row);
  for (Id id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph[id];
    if (node.op == Op::Lookup && !node.varying && graph[node.in[1]].op == Op::Constant) {
      rows[id] = {node.index, node.in[0]};
    }
    if (!is_arithmetic(node.op)) continue;
    const auto constant = [&](Id operand) { return operand == none || graph[operand].op == Op::Constant; };
    const auto* const first = std::ranges::find_if_not(node.in, constant);
    const auto agrees = [&](Id operand) { return constant(operand) || rows[operand] == rows[*first]; };
    if (first != node.in.end() && std::ranges::all_of(node.in, agrees)) rows[id] = rows[*first];
  }
  return rows;
}

using Results = std::map<TableRow, std::vector<Id>>;

// The host's program that computes `results` from the entries of one row.
Prologue row_program(const Graph& graph, const std::vector<Id>& results) {
  return prologue_for(graph, results, [&](Id id) -> std::optional<std::uint32_t> {
    if (graph[id].op != Op::Lookup) return std::nullopt;
    return static_cast<std::uint32_t>(graph[graph[id].in[1]].value);
  });
}

Node constant_node(double value) { return {.op = Op::Constant, .value = value, .integer = true}; }

// Replaces by a constant each condition that has the same value in every row of its table.
void settle_conditions(Graph& graph) {
  const std::vector<TableRow> rows = rows_behind(graph);
  Results conditions;
  for_nodes(graph, 0, [&](Id id) {
    if (rows[id] != no_row && is_condition(graph[id].op)) conditions[rows[id]].push_back(id);
  });
  for (const auto& [row, ids] : conditions) {
    constexpr std::size_t rows_at_once = 1024;
    const Table& table = graph.tables[row.first];
    const Prologue program = row_program(graph, ids);
    std::vector<double> values(rows_at_once * ids.size()), holding(ids.size());
    for (std::size_t first = 0; first < table.rows(); first += rows_at_once) {
      const std::size_t count = std::min(rows_at_once, table.rows() - first);
      program.run(count, &table.values()[first * table.columns()], table.columns(), values.data(), ids.size());
      for (std::size_t r = 0; r < count; ++r) {
        for (std::size_t k = 0; k < ids.size(); ++k) holding[k] += values[r * ids.size() + k];
      }
    }
    for (std::size_t k = 0; k < ids.size(); ++k) {
      const bool always = holding[k] == static_cast<double>(table.rows());
      if (always || holding[k] == 0) graph.nodes[ids[k]] = constant_node(always ? 1 : 0);
    }
  }
}

// Removes the selects and checks that constant conditions decide.
void follow_constants(Graph& graph) {
  std::vector<Id> same(graph.nodes.size());
  std::iota(same.begin(), same.end(), 0);
  const auto known = [&](Id id) { return graph[id].op == Op::Constant; };
  const auto holds = [&](Id id) { return graph[id].value != 0; };
  for (Id id = 0; id < graph.nodes.size(); ++id) {
    for_operands(graph, id, [&](Id& operand) { operand = same[operand]; });
    const Op op = graph[id].op;
    const auto [a, b, c] = graph[id].in;
    if (op == Op::Select && known(a)) same[id] = holds(a) ? b : c;
    if (op != Op::And && op != Op::Or) continue;
    if (known(a)) same[id] = holds(a) == (op == Op::Or) ? a : b;
    if (known(b)) same[id] = holds(b) == (op == Op::Or) ? b : a;
  }
  const auto needless = [&](Id id) {
    const auto [valid, needed, shown] = graph[id].in;
    return known(id) ||
           (graph[id].op == Op::Check && ((known(valid) && holds(valid)) || (known(needed) && !holds(needed))));
  };
  for (Region& region : graph.regions) std::erase_if(region.body, needless);
}

// Computes, for every row, the values that the rest of the graph reads, and replaces them by Lookups in a new table.
void look_up_results(Graph& graph) {
  const std::vector<TableRow> rows = rows_behind(graph);
  std::vector<bool> seen(graph.nodes.size());
  Results results;
  for_nodes(graph, 0, [&](Id id) {
    // The index that a Lookup reads at is tabulated too, because its range was checked in the host's precision.
    if (rows[id] != no_row && graph[id].op != Op::Lookup) return;
    for_operands(graph, id, [&](Id operand) {
      if (rows[operand] == no_row || graph[operand].op == Op::Lookup || seen[operand]) return;
      seen[operand] = true;
      results[rows[operand]].push_back(operand);
    });
  });
  for (const auto& [row, ids] : results) {
    const Table table = graph.tables[row.first];
    std::vector<double> values(table.rows() * ids.size());
    row_program(graph, ids).run(table.rows(), table.values().data(), table.columns(), values.data(), ids.size());
    const auto index = static_cast<std::uint32_t>(graph.tables.size());
    graph.tables.emplace_back(std::move(values), ids.size());
    for (std::size_t k = 0; k < ids.size(); ++k) {
      const auto column = static_cast<Id>(graph.nodes.size());
      graph.nodes.push_back(constant_node(static_cast<double>(k)));
      graph.nodes[ids[k]] = {
          .op = Op::Lookup, .in = {row.second, column, none}, .index = index, .origin = graph[ids[k]].origin};
    }
  }
}

}  // namespace

void tabulate(Graph& graph) {
  if (graph.tables.empty()) return;
  mark_varying(graph);
  settle_conditions(graph);
  follow_constants(graph);
  remove_dead_code(graph);
  look_up_results(graph);
  remove_dead_code(graph);
  // Fewer nodes may vary after this pass, so they are marked again later.
  for (Node& node : graph.nodes) node.varying = false;
}

}  // namespace shoal
