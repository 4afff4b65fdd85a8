#include "compiler/derivative/tape_extractor.hpp"

#include <set>
#include <shoal/support/error.hpp>
#include <span>

namespace shoal {

TapeExtractor::TapeExtractor(Recorder& recorder)
    : recorder_(recorder),
      first_instruction_(recorder.tape().instructions.size()),
      first_array_(recorder.tape().arrays.size()),
      first_slot_(static_cast<Slot>(recorder.tape().declared_at.size())) {}

Tape TapeExtractor::cut(const std::vector<Slot>& results, SourceLine where) {
  Tape& whole = recorder_.tape();
  const auto stretch = std::span(whole.instructions).subspan(first_instruction_);
  std::set<Slot> touched, changed;
  const auto note = [&](Slot slot, bool written) {
    if (slot < first_slot_) touched.insert(slot);
    if (slot < first_slot_ && written) changed.insert(slot);
  };
  for (const Slot slot : results) note(slot, false);
  for (const Instruction& instruction : stretch) {
    if (is_result(instruction.op)) {
      throw ModelError(where.text() + ": a function that sets a stage's outputs cannot be differentiated");
    }
    if (instruction.op == Op::Call) {
      throw ModelError(where.text() + ": a function that calls plain C++ cannot be differentiated");
    }
    note(instruction.out, true);
    for (const Slot slot : instruction.in) note(slot, false);
    if (instruction.op != Op::Load && instruction.op != Op::Store) continue;
    for (const Slot slot : whole.arrays[instruction.index]) note(slot, instruction.op == Op::Store);
  }

  Tape part = {.precision = whole.precision,
               .declared_at = std::vector<std::uint32_t>(first_slot_),
               .arrays = whole.arrays,
               .tables = whole.tables};
  const auto moved = [&](std::size_t place) {
    return static_cast<std::uint32_t>(place - first_instruction_ + touched.size());
  };
  for (const Slot slot : touched) {
    part.instructions.push_back({.op = Op::Column, .out = slot, .index = outer_variable | slot});
  }
  for (Instruction instruction : stretch) {
    if (begins_region(instruction.op)) instruction.index = moved(instruction.index);
    part.instructions.push_back(instruction);
  }
  for (Slot slot = first_slot_; slot < whole.declared_at.size(); ++slot) {
    part.declared_at.push_back(moved(whole.declared_at[slot]));
  }
  const auto output = [&](Slot slot, std::uint32_t column) {
    part.instructions.push_back({.op = Op::Output, .in = {slot, none, none}, .index = column});
  };
  for (std::uint32_t k = 0; k < results.size(); ++k) output(results[k], k);
  for (const Slot slot : changed) output(slot, outer_variable | slot);

  whole.instructions.resize(first_instruction_);
  whole.arrays.resize(first_array_);
  recorder_.expire_from(first_slot_);
  return part;
}

}  // namespace shoal
