#pragma once
// Reverse-mode differentiation of one region's body.

#include <tuple>

#include "compiler/derivative/replayed_graph.hpp"

namespace shoal {

// Part of a derivative. It counts only where its mask holds, and elsewhere may be anything: an arm that was not chosen
// passes its NaN down, to be dropped where it would meet a term that counts.
struct Term {
  Slot value;
  Mask mask = none;

  Real or_zero() const;
};

class Terms {
 public:
  void add(const Term& term);
  std::optional<Term> total() const;

 private:
  std::vector<Term> terms_;  // one for each mask
};

// Records the derivatives of node `of` by all that `region` reads, adding those by an array's elements into `arrays`.
class Sweep {
 public:
  Sweep(const ReplayedGraph& replayed, const Region& region, Id of, const Arrays& arrays);

  // Nothing, if it is always 0.
  std::optional<Term> by(Id id) const;

 private:
  void add(Id id, const Term& term);
  Mask where(Mask mask, Id condition, bool holds);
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

}  // namespace shoal
