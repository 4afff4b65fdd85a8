#include "model/covariate_times.hpp"

#include <algorithm>
#include <shoal/trace/math.hpp>

#include "trace/tags.hpp"

namespace shoal::detail {
namespace {

constexpr double gap_tolerance = 1e-3;  // Relative to the gap. It allows for times written with few decimals.

// Whether the loop at `begin` seems to step through time. It does if its count depends on the times, or if the count is
// fixed and the pass number indexes nothing. Other loops run over an array, over individuals, or over attempts at a
// draw.
bool steps_through_time(const TapeSegment& segment, std::size_t begin, const SlotSet& timed, const SlotSet& varying) {
  const Instruction& header = segment.code[begin];
  const Slot control = segment.control_of(begin);
  if (timed[control]) return true;
  if (header.op == Op::BeginUntil || varying[control]) return false;
  const auto is_plain = [&](std::size_t place) { return !begins_region(segment.code[place].op); };
  const SlotSet pass = segment.downstream(segment.set_of({header.out}), is_plain);
  const auto indexes = [&](const Instruction& at) {
    return (at.op == Op::Load || at.op == Op::Store || at.op == Op::Lookup) &&
           (pass[at.in[0]] || (at.op == Op::Lookup && pass[at.in[1]]));
  };
  return std::none_of(&header, &segment.code[header.index], indexes);
}

}  // namespace

TimeInMove time_in_move(const SubstepScope& substep, const SubstepScope* outside, const Real& from, const Real& gap) {
  const bool nested = substep.outer != outside;
  const TimeInMove around = nested ? time_in_move(*substep.outer, outside, from, gap) : TimeInMove{0, true};
  const TimeInterval& interval = substep.interval;
  const Real length = nested ? substep.outer->length : gap;
  const Bool spans = abs(interval.gap - length) <= gap_tolerance * length && around.known;
  if (!interval.has_start) return {around.elapsed + substep.elapsed, spans};
  const Real offset = interval.start - from, slack = gap_tolerance * gap;
  const Bool within = offset >= -slack && offset + interval.gap <= gap + slack;
  return {select(spans, around.elapsed, offset) + substep.elapsed, spans || within};
}

void keep_covariate_time_rules(TapePlace start, const std::vector<Slot>& row, const std::vector<Slot>& times) {
  const TapeSegment segment(start);
  SlotSet varying = segment.no_slots(), timed = segment.set_of(times);
  std::fill_n(varying.begin(), start.slot, true);
  for (const Slot slot : row) varying[slot] = false;

  varying = segment.varying(std::move(varying));
  timed = segment.downstream(std::move(timed));

  const auto in_time_loop = [&](std::size_t place) {
    for (std::size_t begin = 0; begin < place; ++begin) {
      const Instruction& header = segment.code[begin];
      const bool encloses = begins_region(header.op) && header.op != Op::BeginBranch && header.index > place;
      if (encloses && steps_through_time(segment, begin, timed, varying)) return true;
    }
    return false;
  };
  segment.erase();
  Rerecording again(segment);
  again.record_invariants(varying, [&](std::size_t place) {
    const Instruction& at = segment.code[place];
    if (at.op != Op::Check || varying[at.in[0]]) return;
    if (has_tag(at, Tag::RowRule) || (has_tag(at, Tag::InLoop) && in_time_loop(place))) {
      again.record(again.renamed(at));
    }
  });
}

}  // namespace shoal::detail
