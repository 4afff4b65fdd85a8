#pragma once
// Adds nodes to a graph. Each is simplified, merged with an equal node if there is one, and placed in the outermost
// region where it can be computed.

#include <boost/unordered/unordered_flat_map.hpp>
#include <optional>
#include <tuple>

#include "compiler/graph.hpp"

namespace shoal {

// What a value depends on, as a set of bits: the filter's inputs (its parameters), the row's, both, or anything else.
// The host computes the values that depend on only the filter or only the row.
enum Dependence : std::uint8_t { on_nothing = 0, on_filter = 1, on_row = 2, on_both = 3, on_anything = 7 };

// What a node depends on besides its operands.
constexpr Dependence own_dependence(Op op) {
  if (op == Op::Constant || op == Op::Lookup || is_arithmetic(op)) return on_nothing;
  return op == Op::FilterValue ? on_filter : op == Op::RowValue ? on_row : on_anything;
}

class Builder {
 public:
  explicit Builder(Precision precision);

  Id constant(double value);
  Id arithmetic(Op op, Id a, Id b = none, Id c = none);
  Id lookup(std::uint32_t table, Id row, Id column);
  Id pure(Node node);       // Adds a node without effects, which may be merged with an equal one and moved outward.
  Id pinned(Node node);     // Adds a node to the end of the current region. It is never merged or moved.
  Id unlisted(Node node);   // Adds a node whose value another node sets, so that no region's body lists it.
  Id pass(double largest);  // Adds the current loop's Pass, which is at most `largest`.

  // Moves a Check in front of the current region, if that is a counted loop and the Check is the same in every pass.
  // Returns whether it did.
  bool hoist_check(Node check);

  void open(Region::Kind kind);
  std::uint32_t close();  // Returns the closed region's index. The caller then adds a Region node for it.

  // A node's value, if it is a constant.
  std::optional<double> value_of(Id id) const;
  bool is(Id id, double value) const { return value_of(id) == value; }
  Dependence dependence(Id id) const { return facts_[id].dependence; }
  std::uint32_t home(Id id) const { return facts_[id].region; }  // The region that computes the node.
  std::uint32_t current() const { return open_.back(); }
  Region& region() { return graph.regions[current()]; }

  Graph graph;
  std::uint32_t origin = 0;  // The index of the tape instruction that new nodes come from.

 private:
  struct Facts {
    Dependence dependence;
    std::uint32_t region;
    double low = 0, high = 0;  // The range of an integer node.
  };
  // Nodes that agree in operation, operands, index and the bits of their constant have the same value.
  using Key = std::tuple<Op, std::array<Id, 3>, std::uint32_t, std::uint64_t>;

  Id add(const Node& node, Dependence dependence, std::uint32_t region);
  std::uint32_t place(const Node& node, Dependence dependence) const;
  void bound(Id id);
  Id simplified(Op op, Id a, Id b, Id c);
  Id simplified_power(Id base, double exponent);
  Id compared_by_bounds(Op op, Id a, Id b);

  std::vector<Facts> facts_;
  std::vector<std::uint32_t> open_;   // The open regions, outermost first.
  std::vector<std::uint32_t> depth_;  // For each region, its index in `open_`, or `none` once it is closed.
  boost::unordered_flat_map<Key, Id> known_;
};

}  // namespace shoal
