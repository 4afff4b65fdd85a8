// Rewrites a stage for comparing two backends, so that a rounding difference in one output does not spread to the
// outputs that are computed from it.

#include "compiler/passes.hpp"

#include <algorithm>
#include <map>

#include "compiler/graph.hpp"
#include "trace/recorder.hpp"

namespace shoal {
namespace {

// Where a value is first computed. The tape variable `slot` holds it after instruction number `place`, which is outside
// any branch or loop.
struct Origin {
  std::size_t place;
  Slot slot;
};

// Lists the instructions that write each tape variable. A write inside a branch or loop counts as being at its End.
class Writes {
 public:
  explicit Writes(const Tape& tape) : tape_(tape), by_slot_(tape.declared_at.size()) {
    std::size_t end = 0;  // The End of the outermost region around the instruction.
    for (std::size_t at = 0; at < tape.instructions.size(); ++at) {
      const Instruction& instruction = tape.instructions[at];
      if (at >= end && begins_region(instruction.op)) end = instruction.index;
      for_each_written(tape, instruction, [&](Slot slot) { by_slot_[slot].push_back(std::max(at, end)); });
    }
  }

  // Follows copies back to find where the value was computed that the variable `slot` holds before instruction
  // `before`.
  Origin origin(Slot slot, std::size_t before) const {
    for (;;) {
      const std::size_t place = *std::prev(std::ranges::lower_bound(by_slot_[slot], before));
      const Instruction& instruction = tape_.instructions[place];
      if (instruction.op != Op::Copy && instruction.op != Op::Guard) return {place, slot};
      slot = instruction.in[0];
      before = place;
    }
  }

 private:
  const Tape& tape_;
  std::vector<std::vector<std::size_t>> by_slot_;
};

// Whether two tapes share random blocks in the same way. A substituted column varies between particles, so a loop that
// it controls becomes divergent and stops sharing blocks.
bool draws_alike(const Tape& a, const Tape& b) {
  return std::ranges::equal(compile(a).blocks, compile(b).blocks, {}, &RandomBlock::shared, &RandomBlock::shared);
}

}  // namespace

Tape with_outputs_substituted(const Tape& tape, std::uint32_t given) {
  const Writes writes(tape);
  std::map<std::size_t, std::vector<Instruction>> added;  // Keyed by the instruction that they follow.
  std::vector<bool> moved(tape.instructions.size());
  for (std::size_t at = 0; at < tape.instructions.size(); ++at) {
    const Instruction& output = tape.instructions[at];
    if (output.op != Op::Output) continue;
    const auto [place, slot] = writes.origin(output.in[0], at);
    const Op source = tape.instructions[place].op;
    if (is_given(source)) continue;
    moved[at] = true;
    std::vector<Instruction>& own = added[place];
    own.insert(own.begin(), {.op = Op::Output, .in = {slot, none, none}, .index = output.index});
    own.push_back({.op = Op::Column, .out = slot, .index = given + output.index});
  }

  Tape substituted = tape;
  substituted.instructions.clear();
  std::vector<std::uint32_t> places;
  for (std::size_t at = 0; at < tape.instructions.size(); ++at) {
    places.push_back(static_cast<std::uint32_t>(substituted.instructions.size()));
    if (!moved[at]) substituted.instructions.push_back(tape.instructions[at]);
    if (added.contains(at)) std::ranges::copy(added[at], std::back_inserter(substituted.instructions));
  }
  for (Instruction& instruction : substituted.instructions) {
    if (begins_region(instruction.op)) instruction.index = places[instruction.index];
  }
  for (std::uint32_t& place : substituted.declared_at) place = places[place];
  return draws_alike(tape, substituted) ? substituted : tape;
}

}  // namespace shoal
