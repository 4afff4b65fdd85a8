#include "compiler/derivative/sweep.hpp"

#include <algorithm>
#include <cmath>

namespace shoal {

Real Term::or_zero() const { return mask == none ? read_slot(value) : select(condition_in(mask), read_slot(value), 0); }

void Terms::add(const Term& term) {
  const auto same = std::ranges::find(terms_, term.mask, &Term::mask);
  if (same == terms_.end()) return terms_.push_back(term);
  same->value = new_variable(read_slot(same->value) + read_slot(term.value));
}

std::optional<Term> Terms::total() const {
  if (terms_.empty()) return std::nullopt;
  if (terms_.size() == 1) return terms_[0];
  Real sum = 0;
  Bool counts = false;
  bool always = false;
  for (const Term& term : terms_) {
    sum += term.or_zero();
    always = always || term.mask == none;
    if (!always) counts = counts || condition_in(term.mask);
  }
  return Term{new_variable(sum), always ? none : new_variable(counts)};
}

Sweep::Sweep(const ReplayedGraph& replayed, const Region& region, Id of, const Arrays& arrays)
    : replayed_(replayed), graph_(replayed.graph), region_(region), arrays_(arrays) {
  add(of, {new_variable(1)});
  through_body(region, none);
}

std::optional<Term> Sweep::by(Id id) const {
  const auto found = terms_.find(id);
  return found == terms_.end() ? std::nullopt : found->second.total();
}

void Sweep::add(Id id, const Term& term) {
  if (replayed_.active.nodes[id]) terms_[id].add(term);
}

// The condition that `mask` holds and `condition` equals `holds`. The results are cached, because two terms of a
// derivative that have the very same mask can be added without a select.
Mask Sweep::where(Mask mask, Id condition, bool holds) {
  const auto [known, fresh] = masks_.try_emplace({mask, condition, holds});
  if (fresh) known->second = narrowed(mask, holds ? replayed_.condition(condition) : !replayed_.condition(condition));
  return known->second;
}

void Sweep::through_body(const Region& region, Mask reached) {
  for (auto id = region.body.rbegin(); id != region.body.rend(); ++id) {
    const Node& node = graph_[*id];
    if (node.op == Op::Store) {
      through_store(node, reached);
    } else if (node.op == Op::Region && graph_.regions[node.index].kind == Region::Kind::Branch) {
      through_branch(graph_.regions[node.index], reached);
    } else if (node.op == Op::Region) {
      through_loop(replayed_.loops.at(node.index));
    } else if (const std::optional<Term> term = by(*id); term && node.op == Op::Load) {
      const Array& array = arrays_.at(node.index);
      const Real position = replayed_[node.in[0]];
      array.store(position, array.load(position) + term->or_zero());
    } else if (term && is_arithmetic(node.op)) {
      through_arithmetic(*id, *term);
    }
  }
}

// Whether a product is a coefficient from outside the loop times a column of finite data, as in a regression. Finite
// data cannot turn 0 into NaN, so all such coefficients can share one select in each pass.
bool Sweep::is_coefficient_of_data(Id operand, Id factor) const {
  const Node& lookup = graph_[factor];
  if (lookup.op != Op::Lookup || graph_[lookup.in[1]].op != Op::Constant) return false;
  const Table& table = graph_.tables[lookup.index];
  for (auto i = static_cast<std::size_t>(graph_[lookup.in[1]].value); i < table.values().size(); i += table.columns()) {
    if (!std::isfinite(table.values()[i])) return false;
  }
  return std::ranges::binary_search(region_.captured, operand);
}

void Sweep::through_arithmetic(Id id, const Term& term) {
  const Node& node = graph_[id];
  if (node.op == Op::Select) {
    add(node.in[1], {term.value, where(term.mask, node.in[0], true)});
    add(node.in[2], {term.value, where(term.mask, node.in[0], false)});
    return;
  }
  const std::array<Real, 3> in = {replayed_[node.in[0]], replayed_[node.in[1]], replayed_[node.in[2]]};
  for (int k = 0; k < arity(node.op); ++k) {
    if (!replayed_.active.nodes[node.in[k]]) continue;
    if (node.op == Op::Mul && is_coefficient_of_data(node.in[k], node.in[1 - k])) {
      add(node.in[k], {new_variable(term.or_zero() * in[1 - k])});
      continue;
    }
    const Mask mask = node.op == Op::Max   ? narrowed(term.mask, !(in[k] < in[1 - k]))
                      : node.op == Op::Min ? narrowed(term.mask, !(in[k] > in[1 - k]))
                                           : term.mask;
    add(node.in[k], {new_variable(chain_rule(node.op, k, read_slot(term.value), in, replayed_[id])), mask});
  }
}

void Sweep::through_store(const Node& store, Mask reached) {
  if (!replayed_.active.arrays[store.index]) return;
  const Array& array = arrays_.at(store.index);
  const Real position = replayed_[store.in[0]], g = array.load(position);
  add(store.in[1], {new_variable(g), narrowed(reached, g != 0)});
  array.store(position, reached == none ? Real(0) : select(condition_in(reached), 0, g));
}

void Sweep::through_branch(const Region& branch, Mask reached) {
  for (const Carried& variable : branch.carried) {
    if (const std::optional<Term> term = by(variable.result)) {
      add(variable.next, {term->value, where(term->mask, branch.control, true)});
      add(variable.initial, {term->value, where(term->mask, branch.control, false)});
    }
  }
  through_body(branch, where(reached, branch.control, true));
}

// Applies the chain rule across a whole loop. Where the loop's derivative by an input is 0, that term is left out: an
// input that no pass used may come from an arm of a select that gives NaN.
void Sweep::through_loop(const Sensitivity& loop) {
  for (const Sensitivity::Row& row : loop.rows) {
    const std::optional<Term> term = by(row.variable.result);
    if (!term) continue;
    const auto times = [&](Slot slope) {
      return Term{new_variable(read_slot(term->value) * read_slot(slope)), narrowed(term->mask, read_slot(slope) != 0)};
    };
    for (std::size_t k = 0; k < loop.inputs.size(); ++k) {
      if (row.by_input[k] != none) add(loop.inputs[k], times(row.by_input[k]));
    }
    for (const auto& [array, slopes] : row.by_array) {
      for (std::size_t i = 0; i < slopes.slots().size(); ++i) {
        const Slot element = arrays_.at(array).slots()[i];
        assign(element, read_slot(element) + times(slopes.slots()[i]).or_zero());
      }
    }
  }
}

}  // namespace shoal
