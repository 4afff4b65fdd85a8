#pragma once
// Lets a stage treat a failed check as a weight of 0, where it would otherwise end the run.

#include "trace/recorder.hpp"

namespace shoal {

// In the stage being traced, a particle that fails any check, or whose log weight is NaN or +infinity, gets weight 0
// if the stage weighs at all. The stage keeps `earlier` in the history, plus `increment` if the particle failed. Call
// it at most once, outside any branch or loop. It is recorded as a Keep with a third operand, which the lower pass
// carries out.
inline void tally_failures(std::size_t column, const Real& slot, const Real& earlier, const Real& increment) {
  Recorder& recorder = Recorder::current("tally_failures()");
  recorder.outermost_statement({.op = Op::Keep,
                                .in = {recorder.read(slot), recorder.read(earlier), recorder.read(increment)},
                                .index = static_cast<std::uint32_t>(column)});
}

inline bool is_failure_tally(const Instruction& at) { return at.op == Op::Keep && at.in[2] != none; }

}  // namespace shoal
