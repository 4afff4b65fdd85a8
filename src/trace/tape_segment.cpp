#include "trace/tape_segment.hpp"

#include <algorithm>
#include <utility>

namespace shoal {
namespace {

// Grows a set of tape variables by calling `sweep(has, add)` until it adds no more. One call is not enough, since a
// loop may carry a value back to an earlier instruction.
template <class Sweep>
SlotSet fixed_point(SlotSet slots, Sweep sweep) {
  bool changed = true;
  const auto has = [&](Slot slot) { return slot != none && slots[slot]; };
  const auto add = [&](Slot slot) {
    if (slot != none && !slots[slot]) slots[slot] = changed = true;
  };
  while (std::exchange(changed, false)) sweep(has, add);
  return slots;
}

}  // namespace

TapePlace tape_end() {
  const Tape& tape = Recorder::current("a loop or a solver").tape();
  return {tape.instructions.size(), static_cast<Slot>(tape.declared_at.size())};
}

TapeSegment::TapeSegment(TapePlace start) : start_(start), writes_(tape_end().slot) {
  const Tape& tape = Recorder::active()->tape();
  code.assign(tape.instructions.begin() + static_cast<std::ptrdiff_t>(start.instruction), tape.instructions.end());
  std::size_t depth = 0;
  for (Instruction& at : code) {
    if (at.op == Op::End) --depth;
    depths.push_back(depth);
    if (begins_region(at.op)) ++depth, at.index -= static_cast<std::uint32_t>(start.instruction);
    for_each_written(tape, at, [&](Slot slot) { ++writes_[slot]; });
  }
}

SlotSet TapeSegment::set_of(const std::vector<Slot>& slots) const {
  SlotSet set = no_slots();
  for (const Slot slot : slots) set[slot] = true;
  return set;
}

const Instruction& TapeSegment::definition(Slot slot) const {
  return code[Recorder::active()->tape().declared_at[slot] - start_.instruction];
}

std::vector<Slot> TapeSegment::array_of(const Instruction& at) const {
  return at.op == Op::Load || writes_array(at.op) ? Recorder::active()->tape().arrays[at.index] : std::vector<Slot>();
}

Slot TapeSegment::control_of(std::size_t begin) const {
  return code[code[begin].op == Op::BeginUntil ? code[begin].index : begin].in[0];
}

std::vector<Slot> TapeSegment::assigned_in(std::size_t begin) const {
  std::vector<Slot> slots;
  const auto note = [&](Slot slot) {
    if (slot < code[begin].out) slots.push_back(slot);  // Variables are numbered in order of declaration.
  };
  const Tape& tape = Recorder::active()->tape();
  for (std::size_t at = begin + 1; at < code[begin].index; ++at) for_each_written(tape, code[at], note);
  std::ranges::sort(slots);
  slots.erase(std::unique(slots.begin(), slots.end()), slots.end());
  return slots;
}

SlotSet TapeSegment::downstream(SlotSet slots, const Filter& follows) const {
  return fixed_point(std::move(slots), [&](const auto& has, const auto& add) {
    for (std::size_t place = 0; place < code.size(); ++place) {
      const Instruction& at = code[place];
      if (follows && !follows(place)) continue;
      if (begins_region(at.op)) {
        if (!has(control_of(place))) continue;
        add(at.out);
        std::ranges::for_each(assigned_in(place), add);
        continue;
      }
      const std::vector<Slot> array = array_of(at);
      const bool reads = at.op == Op::Guard ? has(at.in[0]) : std::ranges::any_of(at.in, has);
      if (!reads && (at.op == Op::Store || std::ranges::none_of(array, has))) continue;
      for_each_written(Recorder::active()->tape(), at, add);
    }
  });
}

SlotSet TapeSegment::varying(SlotSet slots) const {
  for (const Instruction& at : code) {
    if (is_draw(at.op) || (at.out != none && !is_inner(at.out))) slots[at.out] = true;
    if (!writes_array(at.op)) continue;
    for (const Slot slot : array_of(at)) slots[slot] = true;
  }
  return downstream(std::move(slots));
}

SlotSet TapeSegment::upstream(SlotSet slots) const {
  return fixed_point(std::move(slots), [&](const auto& has, const auto& add) {
    for (std::size_t place = code.size(); place-- > 0;) {
      const Instruction& at = code[place];
      if (begins_region(at.op)) {
        if (!has(control_of(place)) && std::ranges::any_of(assigned_in(place), has)) add(control_of(place));
        continue;
      }
      const std::vector<Slot> array = array_of(at);
      if (writes_array(at.op) ? std::ranges::none_of(array, has) : !has(at.out)) continue;
      add(at.in[0]);
      if (at.op != Op::Guard) std::ranges::for_each(at.in, add);
      if (at.op != Op::Store) std::ranges::for_each(array, add);
    }
  });
}

void TapeSegment::erase() const {
  Recorder::active()->tape().instructions.resize(start_.instruction);
  Recorder::active()->expire_from(start_.slot);
}

Rerecording::Rerecording(const TapeSegment& segment, const Rerecording* outer)
    : segment_(segment), outer_(outer), recorder_(*Recorder::active()) {}

Slot Rerecording::name(Slot old) const {
  if (old == none || !segment_.is_inner(old)) return old;
  const auto found = names_.find(old);
  return found != names_.end() || outer_ == nullptr ? names_.at(old) : outer_->name(old);
}

Real Rerecording::value(Slot old) const { return read_slot(name(old)); }

Instruction Rerecording::renamed(Instruction at) {
  for (Slot& operand : at.in) operand = name(operand);
  std::vector<Slot> array = segment_.array_of(at);
  if (array.empty() || !segment_.is_inner(array[0])) return at;
  Tape& tape = recorder_.tape();
  const auto [known, added] = arrays_.emplace(at.index, static_cast<std::uint32_t>(tape.arrays.size()));
  if (added) {
    // A tape variable may belong to only one array, so a nested Rerecording makes its array from copies.
    for (Slot& slot : array) slot = outer_ == nullptr ? name(slot) : recorder_.read(value(slot));
    tape.arrays.push_back(std::move(array));
  }
  if (at.op == Op::Call) {
    tape.calls.resize(std::max(tape.calls.size(), tape.arrays.size()));
    tape.calls[known->second] = tape.calls[at.index];
  }
  at.index = known->second;
  if (outer_ != nullptr) arrays_.erase(known);  // The copies expire with the current region.
  return at;
}

void Rerecording::record(Instruction at) {
  if (at.out != none && segment_.is_inner(at.out) && !names_.contains(at.out)) {
    names_[at.out] = recorder_.read(recorder_.value(at));
    return;
  }
  at.out = name(at.out);
  recorder_.statement(at);
}

void Rerecording::assign(Slot old, const Real& value) {
  record({.op = Op::Copy, .out = old, .in = {recorder_.read(value), none, none}});
}

void Rerecording::record_unchecked(const Instruction& at) {
  record(renamed(at.op == Op::Guard ? Instruction{.op = Op::Copy, .out = at.out, .in = {at.in[0], none, none}} : at));
}

void Rerecording::record_region(std::size_t begin, const std::function<void()>& body, Slot count) {
  Instruction header = segment_.code[begin];
  header.in[0] = count != none ? count : name(header.in[0]);
  const auto whole = [&](const Real& pass) {
    names_[header.out] = recorder_.read(pass);
    body();
    return name(segment_.code[header.index].in[0]);
  };
  recorder_.record_region(header, whole, {});
}

void Rerecording::record_invariants(const SlotSet& varying, const Visitor& visit) {
  record_invariants(0, segment_.code.size(), varying, visit);
}

void Rerecording::record_invariants(std::size_t first, std::size_t last, const SlotSet& varying, const Visitor& visit) {
  for (std::size_t place = first; place < last; ++place) {
    const Instruction& at = segment_.code[place];
    if (!begins_region(at.op)) {
      if (at.out != none && !varying[at.out]) record_unchecked(at);
      visit(place);
      continue;
    }
    const auto body = [&] { record_invariants(place + 1, at.index, varying, visit); };
    varying[segment_.control_of(place)] ? body() : record_region(place, body);
    place = at.index;
  }
}

}  // namespace shoal
