#include "compiler/spread/tape_survey.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "compiler/graph.hpp"
#include "trace/recorder.hpp"
#include "trace/work_array.hpp"

namespace shoal {

TapeSurvey::TapeSurvey(const Tape& tape)
    : tape_(tape),
      needed_(tape.instructions.size()),
      work_arrays_(tape.declared_at.size()),
      sources_(tape.declared_at.size(), Source::Row),
      arrays_(tape.declared_at.size(), none),
      writers_(tape.declared_at.size()),
      constants_(tape.declared_at.size(), NAN),
      filter_inputs_(tape.arrays.size()) {
  find_needed();
  find_sources();
  find_constants();
  find_filter_inputs();
}

std::vector<Slot> TapeSurvey::elements(Slot variable) const {
  return arrays_[variable] == none ? std::vector{variable} : tape_.arrays[arrays_[variable]];
}

// Flags the instructions that a result or a check depends on. A loop may read a variable before it writes it, so the
// backward scan repeats until nothing changes.
void TapeSurvey::find_needed() {
  std::vector<bool> read(tape_.declared_at.size());
  for (bool changed = true; std::exchange(changed, false);) {
    for (std::size_t place = needed_.size(); place-- > 0;) {
      const Instruction& at = tape_.instructions[place];
      const auto is_read = [&](Slot slot) { return read[slot]; };
      const bool needed = at.op == Op::Store ? std::ranges::any_of(tape_.arrays[at.index], is_read)
                                             : at.out == none || begins_region(at.op) || read[at.out];
      if (needed_[place] || !needed) continue;
      needed_[place] = changed = true;
      for_each_written(tape_, at, [&](Slot slot) { ++writers_[slot]; });
      for (const Slot slot : at.in) {
        if (slot != none) read[slot] = true;
      }
      if (!uses_array(at)) continue;
      for (const Slot slot : tape_.arrays[at.index]) read[slot] = true, arrays_[slot] = at.index;
      if (work_array_size(at) > 0) work_arrays_[tape_.arrays[at.index][0]] = true;
    }
  }
}

// Finds what each variable depends on. A variable can be computed again if only pure operations write it, and none of
// them lies in a branch or loop that begins after it is declared. All the elements of an array count as depending on
// what any of them does.
void TapeSurvey::find_sources() {
  for (bool changed = true; std::exchange(changed, false);) {
    const auto raise = [&](Slot slot, Source source) {
      Source& known = sources_[variable_of(slot)];
      if (known < source) known = source, changed = true;
    };
    std::vector<std::size_t> open = {0};
    for (std::size_t place = 0; place < needed_.size(); ++place) {
      const Instruction& at = tape_.instructions[place];
      if (begins_region(at.op)) open.push_back(place);
      if (at.op == Op::End) open.pop_back();
      if (!needed_[place] || begins_region(at.op)) continue;
      if (writes_array(at.op)) raise(tape_.arrays[at.index][0], Source::Particle);
      if (at.out == none) continue;
      if (at.op == Op::FilterValue) raise(at.out, Source::Filter);
      if (at.op == Op::Load) raise(at.out, sources_[tape_.arrays[at.index][0]]);
      if ((always_varies(at.op) && at.op != Op::Load) || tape_.declared_at[at.out] < open.back()) {
        raise(at.out, Source::Particle);
      }
      for (const Slot slot : at.in) {
        if (slot != none) raise(at.out, sources_[variable_of(slot)]);
      }
    }
  }
  for (Slot slot = 0; slot < sources_.size(); ++slot) sources_[slot] = sources_[variable_of(slot)];
}

// Evaluates an instruction, if it is the only one to write its variable and `values` has all of its operands.
std::optional<double> TapeSurvey::value_of(const Instruction& at, const std::vector<double>& values) const {
  if (at.out == none || writers_[at.out] != 1) return std::nullopt;
  if (at.op == Op::Constant) return at.value;
  const bool copies = at.op == Op::Copy || at.op == Op::Guard;
  if (!copies && !is_arithmetic(at.op) && at.op != Op::Lookup) return std::nullopt;
  std::array<double, 3> in = {};
  for (int k = 0; k < (copies ? 1 : arity(at.op)); ++k) {
    if (in[k] = values[at.in[k]]; std::isnan(in[k])) return std::nullopt;
  }
  if (at.op == Op::Lookup) return entry_of(tape_.tables[at.index], in[0], in[1]);
  return copies ? in[0] : evaluate(at.op, in[0], in[1], in[2]);
}

void TapeSurvey::find_constants() {
  for (const Instruction& at : tape_.instructions) {
    if (const std::optional<double> value = value_of(at, constants_)) constants_[at.out] = *value;
  }
}

// An array counts only if it holds the same inputs wherever it is read.
void TapeSurvey::find_filter_inputs() {
  std::vector<std::uint32_t> inputs(tape_.declared_at.size(), none);
  std::vector<bool> read(tape_.arrays.size());
  for (std::size_t place = 0; place < needed_.size(); ++place) {
    const Instruction& at = tape_.instructions[place];
    if (!needed_[place] || at.out == none) continue;
    if (at.op == Op::Load && sources_[tape_.arrays[at.index][0]] == Source::Filter) {
      std::vector<std::uint32_t> own;
      for (const Slot slot : tape_.arrays[at.index]) own.push_back(inputs[slot]);
      if (std::ranges::count(own, none) > 0 || (read[at.index] && own != filter_inputs_[at.index])) own.clear();
      filter_inputs_[at.index] = std::move(own), read[at.index] = true;
    }
    inputs[at.out] = at.op == Op::FilterValue ? at.index : at.op == Op::Copy ? inputs[at.in[0]] : none;
  }
}

void TapeSurvey::store_computed_arrays(std::size_t size) {
  for (std::size_t array = 0; array < tape_.arrays.size(); ++array) {
    const std::vector<Slot>& slots = tape_.arrays[array];
    const bool computed = sources_[slots[0]] == Source::Filter && filter_inputs_[array].empty();
    if (computed && arrays_[slots[0]] == array && slots.size() == size) sources_[slots[0]] = Source::Particle;
  }
  find_sources();
}

bool TapeSurvey::all_equal_pass(std::size_t begin, std::size_t count, const std::vector<Slot>& positions) const {
  const Instruction& header = tape_.instructions[begin];
  std::vector<double> values = constants_;
  values[header.out] = 0;
  std::vector<const Instruction*> by_pass;
  for (std::size_t place = begin + 1; place < header.index; ++place) {
    const Instruction& at = tape_.instructions[place];
    const std::optional<double> value = value_of(at, values);
    if (!value || !std::isnan(constants_[at.out])) continue;
    values[at.out] = *value;
    by_pass.push_back(&at);
  }
  for (std::size_t number = 0; number < count; ++number) {
    const double pass = values[header.out] = static_cast<double>(number);
    for (const Instruction* at : by_pass) values[at->out] = value_of(*at, values).value_or(NAN);
    if (!std::ranges::all_of(positions, [&](Slot slot) { return values[slot] == pass; })) return false;
  }
  return true;
}

bool TapeSurvey::has_independent_passes(std::size_t begin, std::size_t count) const {
  const Instruction& header = tape_.instructions[begin];
  if (header.op != Op::BeginCounted || constants_[header.in[0]] != static_cast<double>(count)) return false;
  const auto is_outer = [&](Slot slot) { return slot != none && tape_.declared_at[slot] < begin; };
  std::set<std::uint32_t> changed;
  for (std::size_t place = begin + 1; place < header.index; ++place) {
    const Instruction& at = tape_.instructions[place];
    if (!needed_[place]) continue;
    if (is_outer(at.out)) return false;
    if (!writes_array(at.op) || !is_outer(tape_.arrays[at.index][0])) continue;
    if (at.op == Op::Call || tape_.arrays[at.index].size() != count) return false;
    changed.insert(at.index);
  }
  std::vector<Slot> positions;
  for (std::size_t place = begin + 1; place <= header.index; ++place) {
    const Instruction& at = tape_.instructions[place];
    if (!needed_[place]) continue;
    if (std::ranges::any_of(at.in, [&](Slot slot) { return slot != none && changed.contains(arrays_[slot]); })) {
      return false;
    }
    if (uses_array(at) && changed.contains(at.index)) positions.push_back(at.in[0]);
  }
  return all_equal_pass(begin, count, positions);
}

}  // namespace shoal
