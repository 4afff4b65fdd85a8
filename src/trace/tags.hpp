#pragma once
// Labels on a tape's instructions. The compiler ignores them; passes over a model's tape use them to learn what a value
// stands for.

#include "trace/recorder.hpp"

namespace shoal {

// Held in the `value` of a Copy, Guard or Check, which is otherwise unused.
enum class Tag {
  Count = 1,    // A draw from a distribution of whole numbers.
  RowTime,      // the result of time()
  SubstepTime,  // the time at which a substep starts
  SolverTime,   // a time at which a solver evaluates its dynamics
  ProbeTime,    // the time from which time_to_switch() looks ahead
  Covariate,    // an interpolated input
  Density,      // the result of log_density()
  Tail,         // the result of log_cdf() or log_survival()
  Scored,       // the observation that a draw() scores
  Factor,       // a Guard on the argument of factor()
  Reported,     // a Derived, which is NaN if it reads a missing observation
  Law,          // a Guard on a value that may read no missing observation; it shows whether the value is needed
  RowRule,      // a Check that the host makes of each row before the run
  InLoop        // a Check that fails if a loop around it steps through time
};

inline double value_of(Tag tag) { return static_cast<double>(tag); }

inline bool has_tag(const Instruction& at, Tag tag) {
  return (at.op == Op::Copy || at.op == Op::Guard || at.op == Op::Check) && at.value == value_of(tag);
}

// `x` itself.
inline Real tagged(const Real& x, Tag tag) {
  Recorder* recorder = Recorder::active();
  if (recorder == nullptr) return x;
  return recorder->value({.op = Op::Copy, .in = {recorder->read(x), none, none}, .value = value_of(tag)});
}

}  // namespace shoal
