// Finds running counts: variables that have whole numbers added to them. Such a variable stops changing once it is so
// large that the precision cannot represent an increase of 1.

#include "trace/recorder.hpp"

#include <cmath>
#include <span>

#include "trace/tags.hpp"

namespace shoal {
namespace {

// The kinds of term that a value may be a sum of, as bits. RunningCount is an OldValue plus a WholeStep.
enum Summand : unsigned { OldValue = 1, WholeStep = 2, RunningCount = 4 };

unsigned summands_of(const Instruction& at, const Tape& tape, const std::vector<unsigned>& known) {
  switch (at.op) {
    case Op::Constant: return at.value != 0 && at.value == std::floor(at.value) ? WholeStep : 0U;
    case Op::Copy: return has_tag(at, Tag::Count) ? WholeStep : known[at.in[0]];
    case Op::Guard:
    case Op::Neg: return known[at.in[0]];
    case Op::Min:
    case Op::Max: return known[at.in[0]] | known[at.in[1]];
    case Op::Select: return known[at.in[1]] | known[at.in[2]];
    case Op::Add:
    case Op::Sub: {
      const unsigned a = known[at.in[0]], b = known[at.in[1]];
      const auto steps = [](unsigned from, unsigned by) { return (from & OldValue) != 0 && (by & WholeStep) != 0; };
      return a | b | (steps(a, b) || steps(b, a) ? RunningCount : 0U);
    }
    case Op::Load: {
      unsigned any = 0;
      for (const Slot slot : tape.arrays[at.index]) any |= known[slot];
      return any;
    }
    default: return is_condition(at.op) || is_rounding(at.op) ? WholeStep : 0U;
  }
}

}  // namespace

std::vector<bool> running_counts(const std::vector<Slot>& variables, std::size_t since) {
  const Tape& tape = Recorder::current("a model's method").tape();
  std::vector<unsigned> known(tape.declared_at.size());
  for (const Slot slot : variables) known[slot] = OldValue;
  int depth = 0;
  for (const Instruction& at : std::span(tape.instructions).subspan(since)) {
    depth += begins_region(at.op) ? 1 : at.op == Op::End ? -1 : 0;
    if (at.op == Op::Store) {
      for (const Slot slot : tape.arrays[at.index]) known[slot] |= known[at.in[1]];
    } else if (at.out != none) {
      known[at.out] = summands_of(at, tape, known) | (depth > 0 ? known[at.out] : 0);
    }
  }
  std::vector<bool> found;
  found.reserve(variables.size());
  for (const Slot slot : variables) found.push_back((known[slot] & RunningCount) != 0);
  return found;
}

}  // namespace shoal
