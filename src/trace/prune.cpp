#include "trace/prune.hpp"

#include <utility>

namespace shoal {
namespace {

constexpr std::size_t least_pruned_instructions = 100'000;

bool only_gives_a_value(Op op) {
  return is_arithmetic(op) || op == Op::Constant || op == Op::Copy || op == Op::Guard || op == Op::Lookup;
}

// Flags the instructions whose results are needed. A loop may read a variable before it writes it, so the backward scan
// repeats until nothing changes.
std::vector<bool> needed_instructions(const Tape& tape, std::size_t first, Slot first_slot) {
  std::vector<bool> needed(tape.instructions.size()), read(tape.declared_at.size()), arrays(tape.arrays.size());
  std::fill_n(read.begin(), first_slot, true);
  for (bool changed = true; std::exchange(changed, false);) {
    for (std::size_t at = needed.size(); at-- > first;) {
      const Instruction& instruction = tape.instructions[at];
      if (needed[at] || (only_gives_a_value(instruction.op) && !read[instruction.out])) continue;
      needed[at] = changed = true;
      for (const Slot slot : instruction.in) {
        if (slot != none) read[slot] = true;
      }
      if ((instruction.op != Op::Load && !writes_array(instruction.op)) || arrays[instruction.index]) continue;
      arrays[instruction.index] = true;
      for (const Slot slot : tape.arrays[instruction.index]) read[slot] = true;
    }
  }
  return needed;
}

}  // namespace

void prune(Tape& tape, std::size_t first, Slot first_slot) {
  std::vector<Instruction>& instructions = tape.instructions;
  if (instructions.size() - first < least_pruned_instructions) return;
  const std::vector<bool> needed = needed_instructions(tape, first, first_slot);
  std::vector<std::uint32_t> moved_to(instructions.size() - first + 1);
  auto kept = static_cast<std::uint32_t>(first);
  for (std::size_t at = first; at < instructions.size(); ++at) {
    moved_to[at - first] = kept;
    if (needed[at]) instructions[kept++] = instructions[at];
  }
  moved_to.back() = kept;
  instructions.resize(kept);
  for (std::size_t at = first; at < kept; ++at) {
    if (begins_region(instructions[at].op)) instructions[at].index = moved_to[instructions[at].index - first];
  }
  for (std::size_t slot = first_slot; slot < tape.declared_at.size(); ++slot) {
    std::uint32_t& place = tape.declared_at[slot];
    if (place >= first) place = moved_to[std::min(place - first, moved_to.size() - 1)];
  }
  if (first == 0) instructions.shrink_to_fit();
}

}  // namespace shoal
