#include "model/row_needs.hpp"

#include <fmt/core.h>

#include "compiler/interpreter.hpp"
#include "compiler/passes.hpp"

namespace shoal::detail {

RowRules::RowRules(const Tape& tape) : messages_(tape.messages) {
  Graph graph = compile(tape, Purpose::Explain);
  bool checks = false;
  for_nodes(graph, 0, [&](Id id) { checks |= graph[id].op == Op::Check; });
  if (checks) graph_ = std::move(graph);
}

std::optional<std::string> RowRules::broken_by(std::vector<double> row) const {
  const auto fault = graph_ ? interpret(*graph_, {.row_inputs = std::move(row)}).fault : std::nullopt;
  if (!fault) return std::nullopt;
  const Message& message = messages_[fault->message];
  return message.where.empty() ? message.text : fmt::format("{} ({})", message.text, message.where);
}

std::vector<double> RowRules::read_of(const std::vector<double>& row) const {
  if (!graph_ || !graph_->pass_tables.empty()) return row;
  std::vector<double> values(graph_->per_row.results.size());
  graph_->per_row.run(1, row.data(), 0, values.data(), 0);
  return values;
}

}  // namespace shoal::detail
