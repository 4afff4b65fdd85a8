#include "model/sum_terms.hpp"

#include <algorithm>
#include <utility>

#include "model/sources.hpp"
#include "trace/tags.hpp"

namespace shoal {
namespace {

SlotSet with_copies(const TapeSegment& segment, const std::vector<Slot>& originals) {
  SlotSet slots = segment.set_of(originals);
  for (const Instruction& at : segment.code) {
    if (at.op == Op::Copy && at.value == 0 && slots[at.in[0]] && !segment.is_reassigned(at.out)) slots[at.out] = true;
  }
  return slots;
}

unsigned negated_parts(unsigned parts) {
  return (parts & SumTerms::other) | ((parts & SumTerms::logarithm) != 0 ? SumTerms::minus_logarithm : 0) |
         ((parts & SumTerms::minus_logarithm) != 0 ? SumTerms::logarithm : 0);
}

}  // namespace

SumTerms::SumTerms(const TapeSegment& segment, const RowSlots& row)
    : observed(with_copies(segment, row.observed)),
      previous(with_copies(segment, row.previous)),
      summed(segment.no_slots()),
      parts(summed.size()) {
  SlotSet outer = segment.no_slots(), sources = segment.no_slots();
  for (Slot slot = 0; slot < outer.size() && !segment.is_inner(slot); ++slot) outer[slot] = true, parts[slot] = other;
  for (const Slot slot : row.others) outer[slot] = false;
  for (const auto* slots : {&row.observed, &row.previous}) {
    for (const Slot slot : *slots) outer[slot] = false, sources[slot] = true;
  }
  varying = segment.varying(std::move(outer));
  exposed = segment.downstream(std::move(sources), [&](std::size_t place) {
    const Instruction& at = segment.code[place];
    const bool settled = has_tag(at, Tag::Scored) || has_tag(at, Tag::Factor) || has_tag(at, Tag::Law);
    return !settled && (asks_missing(at) || !tests_missing(at));
  });
  for (const Instruction& at : segment.code) {
    if (at.out != none) parts[at.out] |= parts_of(at);
  }

  bool changed = true;
  const auto add = [&](Slot slot) {
    if (is_exposed(slot) && !summed[slot]) summed[slot] = changed = true;
  };
  while (std::exchange(changed, false)) {
    for (auto at = segment.code.rbegin(); at != segment.code.rend(); ++at) {
      if (has_tag(*at, Tag::Factor)) add(at->in[0]);
      if (at->op == Op::Store && summed[segment.array_of(*at)[0]]) add(at->in[1]);
      if (at->out == none || !summed[at->out] || has_tag(*at, Tag::Density) || has_tag(*at, Tag::Tail)) continue;
      switch (at->op) {
        case Op::Add:
        case Op::Sub: add(at->in[1]); [[fallthrough]];
        case Op::Neg:
        case Op::Copy:
        case Op::Guard: add(at->in[0]); break;
        case Op::Select: add(at->in[1]), add(at->in[2]); break;
        case Op::Load: std::ranges::for_each(segment.array_of(*at), add); break;
        default: add(scaled_by(*at));
      }
    }
  }
}

unsigned SumTerms::parts_of(const Instruction& at) const {
  const auto of = [&](int k) -> unsigned { return parts[at.in[k]]; };
  if (has_tag(at, Tag::Density)) return 0;
  if (has_tag(at, Tag::Tail)) return logarithm;
  switch (at.op) {
    case Op::Constant: return at.value != 0 ? other : 0;
    case Op::Copy:
    case Op::Guard: return of(0);
    case Op::Neg: return negated_parts(of(0));
    case Op::Add: return of(0) | of(1);
    case Op::Sub: return of(0) | negated_parts(of(1));
    case Op::Select: return of(1) | of(2);
    case Op::Mul:
    case Op::Div: return of(0) == 0 || of(1) == 0 ? 0 : of(0) == other ? of(1) : of(0);
    case Op::Log:
    case Op::Log1p:
    case Op::Log1pExp:
    case Op::Lgamma: return logarithm;
    default: return other;
  }
}

bool SumTerms::tests_missing(const Instruction& at) const {
  return asks_missing(at) || (at.op == Op::NotEqual && at.in[0] == at.in[1] && !varying[at.in[0]]);
}

Slot SumTerms::scaled_by(const Instruction& at) const {
  if (at.op != Op::Mul && at.op != Op::Div) return none;
  return !is_exposed(at.in[1]) ? at.in[0] : at.op == Op::Mul && !is_exposed(at.in[0]) ? at.in[1] : none;
}

}  // namespace shoal
