// Checks the invariants of a graph that the passes and backends rely on.

#include <fmt/core.h>

#include <stdexcept>

#include "compiler/passes.hpp"

namespace shoal {
namespace {

// Before scheduling, a value must only belong to a region that encloses its reader. After scheduling, it must also come
// before its reader.
class Verifier {
 public:
  explicit Verifier(const Graph& graph)
      : graph_(graph), scheduled_(graph.operations > 0), visible_(graph.nodes.size()) {}

  void check_region(const Region& region) {
    std::vector<Id> own;
    const auto define = [&](Id id) {
      if (id == none) return;
      expect(!visible_[id], id, "is defined twice");
      visible_[own.emplace_back(id)] = true;
    };
    const auto define_values_of = [&](Id id) {
      const Node& node = graph_[id];
      define(id);
      if (node.op == Op::Random) std::ranges::for_each(graph_.blocks.at(node.index).draws, define);
      if (node.op != Op::Region) return;
      for (const Carried& variable : graph_.regions.at(node.index).carried) define(variable.result);
    };
    define(region.pass);
    for (const Carried& variable : region.carried) define(variable.inside);
    if (!scheduled_) std::ranges::for_each(region.body, define_values_of);
    for (const Id id : region.body) {
      check_node(id);
      if (scheduled_) define_values_of(id);
    }
    for (const Carried& variable : region.carried) check_read(variable.result, variable.next);
    if (region.kind == Region::Kind::Until) check_read(region.control, region.control);
    for (const Id id : own) visible_[id] = false;
  }

 private:
  void expect(bool holds, Id id, const char* fault) const {
    if (!holds) throw std::logic_error(fmt::format("node {} ({}) {}", id, name_of(graph_[id].op), fault));
  }

  void check_read(Id reader, Id id) const {
    expect(id < graph_.nodes.size(), reader, "lacks an operand");
    expect(graph_[id].op == Op::Constant || visible_[id], reader, "reads a value that is not defined there");
    expect(!is_statement(graph_[id].op), reader, "reads a statement");
    expect(!scheduled_ || !graph_[id].varying || graph_[reader].varying, reader, "is shared, but reads what varies");
  }

  bool index_is_in_range(const Node& node) const {
    switch (node.op) {
      case Op::Lookup: return node.index < graph_.tables.size();
      case Op::SharedLoad: return node.index < graph_.shared_arrays.size();
      case Op::Load:
      case Op::Store: return node.index < graph_.array_sizes.size() && graph_.array_sizes[node.index] > 0;
      case Op::FilterValue: return !scheduled_ || node.index < graph_.per_filter.results.size();
      case Op::RowValue: return !scheduled_ || node.index < graph_.per_row.results.size();
      case Op::PassValue: {
        const Node& pass = graph_[node.in[0]];
        return pass.op == Op::Pass && pass.index < graph_.pass_tables.size() &&
               node.index < graph_.pass_tables[pass.index].per_pass.results.size();
      }
      default: return true;
    }
  }

  void check_node(Id id) {
    const Node& node = graph_[id];
    expect(!is_tape_only(node.op), id, "belongs on a tape");
    expect(node.op != Op::Constant && node.op != Op::Carried && node.op != Op::Pass, id, "must not be listed");
    for (int k = 0; k < static_cast<int>(node.in.size()); ++k) {
      const bool optional = node.op == Op::Check && k == 2;
      expect(k < arity(node.op) || node.in[k] == none, id, "has too many operands");
      if (k < arity(node.op) && !(optional && node.in[k] == none)) check_read(id, node.in[k]);
    }
    expect(index_is_in_range(node), id, "has an index out of range");
    if (node.op != Op::Region) return;
    const Region& nested = graph_.regions.at(node.index);
    if (nested.kind != Region::Kind::Until) check_read(nested.control, nested.control);
    expect(!scheduled_ || nested.divergent == graph_[nested.control].varying, id, "is wrongly marked divergent");
    for (const Carried& variable : nested.carried) check_read(variable.result, variable.initial);
    check_region(nested);
  }

  const Graph& graph_;
  bool scheduled_;
  std::vector<bool> visible_;
};

}  // namespace

void verify(const Graph& graph) { Verifier(graph).check_region(graph.regions[0]); }

}  // namespace shoal
