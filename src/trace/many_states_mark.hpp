#pragma once
// Marks a stage as one that repeats the same work for each of many states, as those of the block and ensemble filters
// do. The mark changes how the stage is compiled, and not what it means:
//
// - the lower pass unrolls its light loops however long they are, so that no particle needs a copy of its arrays;
// - the OpenCL backend prints each repeated run of statements once, so that the kernel does not grow with the states.

#include <algorithm>

#include "trace/recorder.hpp"

namespace shoal {

// The mark is a Check that always passes, with a `value` that no Tag has.
inline constexpr double many_states_value = -1;

inline void mark_many_states() {
  Recorder& recorder = Recorder::current("mark_many_states()");
  recorder.outermost_statement({.op = Op::Check,
                                .in = {recorder.read(1), none, none},
                                .index = recorder.message("", SourceLine("", 0)),
                                .value = many_states_value});
}

inline bool is_many_states_mark(const Instruction& at) { return at.op == Op::Check && at.value == many_states_value; }

inline bool has_many_states(const Tape& tape) { return std::ranges::any_of(tape.instructions, is_many_states_mark); }

}  // namespace shoal
