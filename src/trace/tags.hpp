#pragma once
// Tags on a tape's instructions. The compiler ignores them. The passes that rewrite a model's tape use them to learn
// what a value stands for.

#include "trace/recorder.hpp"

namespace shoal {

// A tag is stored in the `value` of a Copy, Guard or Check, which has no other use there.
enum class Tag {
  Count = 1,    // A draw from a distribution of whole numbers.
  RowTime,      // The result of time().
  SubstepTime,  // The time at which a substep starts.
  SolverTime,   // A time at which a solver evaluates its dynamics.
  ProbeTime,    // The time from which time_to_switch() looks ahead.
  Covariate,    // An interpolated input.
  Density,      // The result of log_density().
  Tail,         // The result of log_cdf() or log_survival().
  Scored,       // The observation whose density a draw() evaluates.
  Factor,       // A Guard on the argument of factor().
  Reported,     // A Derived value, which becomes NaN if it reads a missing observation.
  // A Guard on a value that must not read a missing observation. Its third operand says whether the value is needed.
  Law,
  DrawnTerm,   // A Guard on the log density that a draw() adds. Its third operand is computed from the observations.
  FactorTerm,  // A Guard on what factor() adds, which is its third operand too.
  RowRule,     // A Check that the host makes of each row before the run.
  InLoop       // A Check that applies only if a loop around it steps through time.
};

inline double value_of(Tag tag) { return static_cast<double>(tag); }

inline bool has_tag(const Instruction& at, Tag tag) {
  return (at.op == Op::Copy || at.op == Op::Guard || at.op == Op::Check) && at.value == value_of(tag);
}

// Returns a copy of `x` that carries the tag.
inline Real tagged(const Real& x, Tag tag) {
  Recorder* recorder = Recorder::active();
  if (recorder == nullptr) return x;
  return recorder->value({.op = Op::Copy, .in = {recorder->read(x), none, none}, .value = value_of(tag)});
}

}  // namespace shoal
