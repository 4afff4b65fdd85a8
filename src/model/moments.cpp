#include "model/moments.hpp"

#include <algorithm>
#include <shoal/trace/math.hpp>

#include "trace/marks.hpp"

namespace shoal::detail {
namespace {

constexpr double gap_tolerance = 1e-3;  // as a share of the gap: for times written with few decimals

// The passes of other loops are for the elements of an array, for individuals, or for tries at one draw.
bool steps_through_time(const Passage& passage, std::size_t begin, const SlotSet& timed, const SlotSet& varying) {
  const Instruction& header = passage.code[begin];
  const Slot control = passage.control_of(begin);
  if (timed[control]) return true;
  if (header.op == Op::BeginUntil || varying[control]) return false;
  SlotSet pass = passage.no_slots();
  pass[header.out] = true;
  pass = passage.downstream(std::move(pass), [&](std::size_t place) { return !begins_region(passage.code[place].op); });
  const auto indexes = [&](const Instruction& at) {
    return (at.op == Op::Load || at.op == Op::Store || at.op == Op::Lookup) &&
           (pass[at.in[0]] || (at.op == Op::Lookup && pass[at.in[1]]));
  };
  return std::none_of(&header, &passage.code[header.index], indexes);
}

}  // namespace

MomentInMove place_in_move(const Moment& moment, const Moment* outside, const Real& from, const Real& gap) {
  const bool nested = moment.outer != outside;
  const MomentInMove around = nested ? place_in_move(*moment.outer, outside, from, gap) : MomentInMove{0, true};
  const Crossing& crossing = moment.crossing;
  const Real length = nested ? moment.outer->length : gap;
  const Bool spans = abs(crossing.gap - length) <= gap_tolerance * length && around.known;
  if (!crossing.has_start) return {around.elapsed + moment.elapsed, spans};
  const Real offset = crossing.start - from, slack = gap_tolerance * gap;
  const Bool within = offset >= -slack && offset + crossing.gap <= gap + slack;
  return {select(spans, around.elapsed, offset) + moment.elapsed, spans || within};
}

void keep_moment_rules(TapePlace start, const std::vector<Slot>& row, const std::vector<Slot>& times) {
  const Passage passage(start);
  SlotSet varying = passage.no_slots(), timed = passage.no_slots();
  std::fill_n(varying.begin(), start.slot, true);
  for (const Slot slot : row) varying[slot] = false;
  for (const Slot slot : times) timed[slot] = true;
  varying = passage.varying(std::move(varying));
  timed = passage.downstream(std::move(timed));

  const auto in_time_loop = [&](std::size_t place) {
    for (std::size_t begin = 0; begin < place; ++begin) {
      const Instruction& header = passage.code[begin];
      const bool encloses = begins_region(header.op) && header.op != Op::BeginBranch && header.index > place;
      if (encloses && steps_through_time(passage, begin, timed, varying)) return true;
    }
    return false;
  };
  passage.erase();
  Rerecording again(passage);
  again.record_invariants(varying, [&](std::size_t place) {
    const Instruction& at = passage.code[place];
    if (at.op != Op::Check || varying[at.in[0]]) return;
    if (has_mark(at, Mark::RowRule) || (has_mark(at, Mark::InLoop) && in_time_loop(place))) {
      again.record(again.renamed(at));
    }
  });
}

}  // namespace shoal::detail
