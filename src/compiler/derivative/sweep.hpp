#pragma once
// Reverse-mode differentiation of one region's body.

#include <array>
#include <shoal/trace/real.hpp>
#include <tuple>

#include "compiler/derivative/replayed_graph.hpp"
#include "trace/op.hpp"

namespace shoal {

// One contribution to a derivative. It counts only where its mask holds, and may be anything elsewhere. So a NaN from
// the arm of a select that was not chosen is carried along, and dropped before it is added to a term that counts.
struct Term {
  Slot value;
  Mask mask = none;

  Real or_zero() const;
};

// The sum of the contributions to one node's derivative.
class Terms {
 public:
  void add(const Term& term);
  std::optional<Term> total() const;

 private:
  std::vector<Term> terms_;  // One term for each distinct mask.
};

// Records the derivatives of the node `of` by everything that `region` reads. Derivatives by the elements of an array
// are added into `arrays`.
class Sweep {
 public:
  Sweep(const ReplayedGraph& replayed, const Region& region, Id of, const Arrays& arrays);

  // The derivative by node `id`, or nothing if it is always 0.
  std::optional<Term> by(Id id) const;

 private:
  void add(Id id, const Term& term);
  Mask where(Mask mask, Id condition, bool holds);
  // Each of these passes derivatives backward through one kind of node. `reached` holds where the node would have run.
  void through_body(const Region& region, Mask reached);
  void through_arithmetic(Id id, const Term& term);
  void through_store(const Node& store, Mask reached);
  void through_branch(const Region& branch, Mask reached);
  void through_loop(const Sensitivity& loop);
  bool is_coefficient_of_data(Id operand, Id factor) const;

  const ReplayedGraph& replayed_;
  const Graph& graph_;
  const Region& region_;
  const Arrays& arrays_;
  std::map<Id, Terms> terms_;
  std::map<std::tuple<Mask, Id, bool>, Mask> masks_;
};

// For y = op(in), returns `g` times the derivative of y by operand number `which`.
Real chain_rule(Op op, int which, const Real& g, const std::array<Real, 3>& in, const Real& y);

// Records a graph onto the current tape, ready for a Sweep. Branches become selects, so that every value is still in
// scope afterwards. Outputs are not recorded.
ReplayedGraph replay(const Tape& source, const Graph& graph, const Activity& active, SourceLine where);

}  // namespace shoal
