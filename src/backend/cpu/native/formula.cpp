#include "backend/cpu/native/formula.hpp"

#include <cmath>
#include <unordered_map>

namespace shoal::cpu {
namespace {

using Value = std::uint32_t;

Test negation(Test test) {
  (test.all.size() == 1 ? test.all[0].negated : test.negated) ^= true;
  return test;
}

class FormulaWriter {
 public:
  FormulaWriter(std::span<const TileOp> links, const Listing& listing, const std::function<Value(Value)>& address_of)
      : listing_(listing), address_of_(address_of) {
    std::unordered_map<Value, std::size_t> writers;
    std::vector<std::size_t> reads(links.size());
    for (std::size_t at = 0; at < links.size(); ++at) {
      for (const Value value : links[at].in) {
        if (const auto writer = writers.find(value); writer != writers.end()) ++reads[writer->second];
      }
      if (links[at].out[0] != none) writers[links[at].out[0]] = at;
    }
    for (std::size_t at = 0; at < links.size(); ++at) {
      const Value out = links[at].out[0];
      const bool stored = out != none && writers.at(out) == at && address_of(out) != none;
      add(links[at], reads[at] == 1 && !stored);
      if (stored) formulas.list.push_back({.act = Act::Store, .in = {term(out), none, none}, .place = address_of(out)});
    }
  }

  Formulas formulas;

 private:
  Term new_term(Formulas::Source source = {}) {
    formulas.terms.push_back(source);
    return static_cast<Term>(formulas.terms.size() - 1);
  }

  Term term(Value value) {
    if (value == none) return none;
    if (const auto waiting = tests_.extract(value)) return terms_[value] = as_number(waiting.mapped());
    if (const auto known = terms_.find(value); known != terms_.end()) return known->second;
    const bool never_nan = listing_.constants.contains(value) && !std::isnan(listing_.scalars[value]);
    return terms_[value] = new_term({address_of_(value), !is_varying(value), never_nan});
  }

  Term define(Formula formula) {
    formula.out = new_term();
    return formulas.list.emplace_back(std::move(formula)).out;
  }

  Term as_number(const Test& test) {
    return define({.act = Act::Select, .in = {term(listing_.one), term(listing_.zero), none}, .test = test});
  }

  Test is_true(Term number) { return {{{Act::NotEqual, number, term(listing_.zero)}}}; }

  Test test(Value condition) {
    const auto waiting = tests_.extract(condition);
    return waiting ? waiting.mapped() : is_true(term(condition));
  }

  Test both(const Test& a, const Test& b) {
    Test joined;
    for (const Test* part : {&a, &b}) {
      for (const Comparison& one : (part->negated ? is_true(as_number(*part)) : *part).all) joined.all.push_back(one);
    }
    return joined;
  }

  Test compared(Act act, Value a, Value b) { return {{{act, term(a), term(b)}}}; }

  Test condition_of(const TileOp& link) {
    const auto [a, b, c] = link.in;
    if (link.op == Op::Not) return negation(test(b));
    if (!is_logic(link.op)) return compared(link.act, a, b);
    const Test first = test(a), second = test(b);
    return link.op == Op::And ? both(first, second) : negation(both(negation(first), negation(second)));
  }

  Test requirement_of(const TileOp& link) {
    const auto [a, b, c] = link.in;
    // For a plain Check, `b` is the condition. A scalar `a` only repeats `c`, which says whether the check applies.
    if (link.op == Op::Check && !is_varying(a)) return test(b);
    if (link.act == Act::RequireFinite) {
      return {{{Act::Less, define({.act = Act::Abs, .in = {term(a), none, none}}), term(listing_.infinity)}}};
    }
    return compared(link.act == Act::RequireLess    ? Act::Less
                    : link.act == Act::RequireEqual ? Act::Equal
                                                    : Act::LessEqual,
                    a, b);
  }

  void add(const TileOp& link, bool read_once) {
    const auto [a, b, c] = link.in;
    const Value out = link.out[0];
    if (link.act == Act::Output || link.act == Act::Weigh) {
      formulas.list.push_back({.act = link.act, .in = {term(a), none, none}, .place = link.index});
    } else if (out == none) {
      formulas.list.push_back({.act = Act::RequireEqual, .test = requirement_of(link), .place = c});
    } else if (is_condition(link.op)) {
      const Test condition = condition_of(link);
      if (read_once) tests_[out] = condition;
      if (!read_once) set(out, as_number(condition));
    } else if (link.act == Act::Select) {
      const std::array<Term, 3> arms = {term(b), term(c), none};
      set(out, define({.act = Act::Select, .in = arms, .test = test(a)}));
    } else {
      set(out, link.act == Act::Load ? term(a) : define({.act = link.act, .in = {term(a), term(b), term(c)}}));
    }
  }

  void set(Value value, Term to) { terms_[value] = to; }

  const Listing& listing_;
  const std::function<Value(Value)>& address_of_;
  std::unordered_map<Value, Term> terms_;
  std::unordered_map<Value, Test> tests_;  // conditions that wait for their only reader
};

}  // namespace

Formulas formulas_of(std::span<const TileOp> links, const Listing& listing,
                     const std::function<std::uint32_t(std::uint32_t)>& address_of) {
  return std::move(FormulaWriter(links, listing, address_of).formulas);
}

}  // namespace shoal::cpu
