// The hoist pass. It builds the graph again with a new Builder, which moves each node out of as many loops and branches
// as it can.

#include <shoal/trace/control.hpp>

#include "compiler/passes.hpp"

namespace shoal {
namespace {

class Rebuilder {
 public:
  Rebuilder(const Graph& old, Purpose purpose)
      : builder(old.precision), old_(old), purpose_(purpose), renamed_(old.nodes.size(), none) {
    builder.graph.array_sizes = old.array_sizes;
    builder.graph.tables = old.tables;
    builder.graph.calls = old.calls;
    builder.graph.shared_arrays = old.shared_arrays;
    copy_body(old.regions[0]);
  }

  Builder builder;

 private:
  // The new node for an old one. Nodes are copied on demand, because the condition under which a check is needed may be
  // listed after the check.
  Id copy(Id id) {
    if (id == none) return none;
    if (renamed_[id] != none) return renamed_[id];
    Node node = {.op = old_[id].op, .in = old_[id].in, .index = old_[id].index};
    for (Id& operand : node.in) operand = copy(operand);
    builder.origin = old_[id].origin;
    return renamed_[id] = node.op == Op::Constant ? builder.constant(old_[id].value) : add(node);
  }

  Id add(const Node& node) {
    const auto [a, b, c] = node.in;
    if (is_arithmetic(node.op)) return builder.arithmetic(node.op, a, b, c);
    if (node.op == Op::Lookup) return builder.lookup(node.index, a, b);
    if (node.op == Op::Check) {
      add_check(builder, purpose_, node);
      return none;
    }
    const bool stays = is_statement(node.op) || is_ordered(node.op) || is_draw(node.op) || node.op == Op::Recall;
    return stays ? builder.pinned(node) : builder.pure(node);
  }

  void copy_body(const Region& region) {
    for (const Id id : region.body) {
      if (old_[id].op == Op::Region) {
        copy_region(old_[id]);
      } else {
        copy(id);
      }
    }
  }

  void copy_region(const Node& statement) {
    const Region& region = old_.regions[statement.index];
    const Id control = region.kind == Region::Kind::Until ? none : copy(region.control);
    std::vector<Carried> carried;
    for (const Carried& variable : region.carried) carried.push_back({.initial = copy(variable.initial)});
    builder.open(region.kind);
    builder.region().control = control;
    builder.origin = statement.origin;
    for (std::size_t k = 0; k < carried.size() && region.kind != Region::Kind::Branch; ++k) {
      renamed_[region.carried[k].inside] = carried[k].inside = builder.unlisted({.op = Op::Carried});
    }
    if (region.pass != none) {
      renamed_[region.pass] = builder.region().pass = builder.pass(builder.value_of(control).value_or(max_repeats) - 1);
    }
    copy_body(region);
    for (std::size_t k = 0; k < carried.size(); ++k) carried[k].next = copy(region.carried[k].next);
    builder.region().control = copy(region.control);

    const std::uint32_t index = builder.close();
    builder.origin = statement.origin;
    const Id copied = builder.pinned({.op = Op::Region, .index = index});
    for (std::size_t k = 0; k < carried.size(); ++k) {
      renamed_[region.carried[k].result] = carried[k].result =
          builder.unlisted({.op = Op::Carried, .in = {copied, none, none}});
    }
    builder.graph.regions[index].carried = carried;
  }

  const Graph& old_;
  Purpose purpose_;
  std::vector<Id> renamed_;
};

}  // namespace

Builder hoist(const Graph& graph, Purpose purpose) { return std::move(Rebuilder(graph, purpose).builder); }

}  // namespace shoal
