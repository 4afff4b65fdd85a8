// Extracts a Prologue from a graph, and runs it on the host.

#include <algorithm>
#include <map>

#include "compiler/passes.hpp"

namespace shoal {

Prologue prologue_for(const Graph& graph, const std::vector<Id>& results, const InputOf& input_of) {
  const auto input = [&](Id id) { return input_of ? input_of(id) : std::nullopt; };
  std::map<Id, Id> renamed;
  for (std::vector<Id> pending = results; !pending.empty();) {
    const Id id = pending.back();
    pending.pop_back();
    if (id == none || !renamed.emplace(id, none).second || input(id)) continue;
    pending.insert(pending.end(), graph[id].in.begin(), graph[id].in.end());
  }
  Prologue prologue;
  // Constants go first. Every other node already has a lower id than the nodes that read it.
  for (const bool constants : {true, false}) {
    for (auto& [id, name] : renamed) {
      if ((graph[id].op == Op::Constant) != constants) continue;
      Node node = graph[id];
      if (const auto place = input(id)) node = {.op = Op::RowValue, .index = *place};
      for (Id& operand : node.in) operand = operand == none ? none : renamed.at(operand);
      if (node.op == Op::FilterValue || node.op == Op::RowValue) {
        prologue.inputs = std::max<std::size_t>(prologue.inputs, node.index + 1);
      }
      if (node.op == Op::Lookup && prologue.tables.empty()) prologue.tables = graph.tables;
      name = static_cast<Id>(prologue.nodes.size());
      prologue.nodes.push_back(node);
    }
  }
  for (const Id id : results) prologue.results.push_back(renamed.at(id));
  return prologue;
}

void Prologue::run(std::size_t count, const double* in, std::size_t in_stride, double* out,
                   std::size_t out_stride) const {
  // A batch has thousands of rows, so each node is evaluated for up to 64 rows at a time.
  if (results.empty()) return;
  const std::size_t width = std::min<std::size_t>(count, 64);
  std::vector<double> values((nodes.size() + 1) * width);
  const auto row_of = [&](std::size_t id) { return &values[std::min(id, nodes.size()) * width]; };
  for (std::size_t first = 0; first < count; first += width) {
    const std::size_t rows = std::min(width, count - first);
    for (std::size_t id = 0; id < nodes.size(); ++id) {
      const Node& node = nodes[id];
      double* const own = row_of(id);
      if (is_arithmetic(node.op)) {
        evaluate(node.op, rows, own, row_of(node.in[0]), row_of(node.in[1]), row_of(node.in[2]));
      } else if (node.op == Op::Lookup) {
        const double *const table_rows = row_of(node.in[0]), *const columns = row_of(node.in[1]);
        const Table& table = tables[node.index];
        for (std::size_t row = 0; row < rows; ++row) own[row] = entry_of(table, table_rows[row], columns[row]);
      } else if (node.op != Op::Constant) {
        for (std::size_t row = 0; row < rows; ++row) own[row] = in[(first + row) * in_stride + node.index];
      } else if (first == 0) {
        std::fill_n(own, width, node.value);
      }
    }
    for (std::size_t k = 0; k < results.size(); ++k) {
      const double* const result = row_of(results[k]);
      for (std::size_t row = 0; row < rows; ++row) out[(first + row) * out_stride + k] = result[row];
    }
  }
}

}  // namespace shoal
