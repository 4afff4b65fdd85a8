#pragma once
/// \file
/// Recording what one particle does in one stage. Models never need this; algorithms and distributions do.

#include <cstddef>
#include <memory>
#include <shoal/support/precision.hpp>
#include <shoal/trace/real.hpp>

namespace shoal {

struct Tape;
class Recorder;

/// The most operations that one trace may record, after its short loops are unrolled.
inline constexpr std::size_t max_operations = 500'000;

/// While one lives, this thread's Reals are recorded in it. Its members are the stage's inputs and outputs.
class Trace {
 public:
  /// Starts recording code that will run in `precision`.
  explicit Trace(Precision precision);
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace();

  /// The particle's value in a column as the stage starts, after any resampling.
  Real column(std::size_t index);
  /// A number that all of a filter's particles share. What depends on these alone is computed on the host, in double.
  Real filter_input(std::size_t index);
  /// A number that changes from tick to tick. What depends on these alone is computed on the host, in double.
  Real row_input(std::size_t index);
  /// The particle's place in its filter. Like parent() and recall(), exact to 2^24 in single precision.
  Real particle();
  /// The place that the particle's parent had: its own, unless the tick resampled.
  Real parent();
  /// The log weight that the particle starts with, scaled so that the mean weight is 1; 0 after resampling.
  Real log_weight();
  /// What a particle of the same filter kept in the history. `slot` and `particle` must be in range: nothing checks.
  Real recall(std::size_t column, const Real& slot, const Real& particle);

  /// Sets the particle's value in a column. A column that a stage does not set is undefined after it.
  void output(std::size_t index, const Real& value);
  /// Adds to the particle's log weight. Call it at most once. NaN and +infinity are errors.
  void weigh(const Real& log_factor);
  /// Writes a value into the history. `slot` must be in range, and a tick must not recall the slot that it keeps.
  void keep(std::size_t column, const Real& slot, const Real& value);

  /// What was recorded. Nothing may be recorded afterwards.
  std::shared_ptr<const Tape> finish();

 private:
  std::unique_ptr<Recorder> recorder_;
};

/// A fresh draw, uniform strictly inside (0, 1).
Real standard_uniform();

/// A fresh draw from Normal(0, 1).
Real standard_normal();

/// The precision that the code being traced will run in; double outside a trace.
Precision traced_precision();

/// How many branches and loops enclose the code being traced.
std::size_t nesting_depth();

/// Whether a loop's body is being traced a second time, only to see that it records the same. Code that keeps its own
/// notes while tracing (what has been drawn, say) should not note anything then.
bool retracing();

}  // namespace shoal
