#pragma once
/// \file
/// \ingroup language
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

/// Records the operations on Reals that this thread makes during its lifetime. Its members give the inputs and outputs
/// of the stage that is being recorded.
class Trace {
 public:
  /// Starts recording code that will run in `precision`.
  explicit Trace(Precision precision);
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace();

  /// The particle's value in a column as the stage starts, after any resampling.
  Real column(std::size_t index);
  /// A number that all of a filter's particles share, such as a parameter. Arithmetic on these alone is done once on
  /// the host, in double precision.
  Real filter_input(std::size_t index);
  /// A number that changes from tick to tick, such as an observation. Arithmetic on these alone is done once on the
  /// host, in double precision.
  Real row_input(std::size_t index);
  /// The particle's index in its filter. Like parent() and recall(), it is exact up to 2^24 in single precision.
  Real particle();
  /// The index of the particle's ancestor, which is its own index unless the tick resampled.
  Real parent();
  /// The log weight that the particle starts with, scaled so that the mean weight is 1; 0 after resampling.
  Real log_weight();
  /// The value that a particle of the same filter wrote with keep(). `slot` and `particle` must be in range, and are
  /// not checked.
  Real recall(std::size_t column, const Real& slot, const Real& particle);

  /// Sets the particle's value in a column. A column that a stage does not set is undefined after it.
  void output(std::size_t index, const Real& value);
  /// Adds to the particle's log weight. Call it at most once. NaN and +infinity are errors.
  void weigh(const Real& log_factor);
  /// Writes a value into a column of the history, at the index `slot`. That must be in range, and a tick must not
  /// recall the slot that it keeps. Unlike output() and weigh(), it may be called in a branch or a loop.
  void keep(std::size_t column, const Real& slot, const Real& value);

  /// Ends the recording and returns the tape.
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

/// Whether a loop's body is being traced for the second time, which is done only to check that it records the same
/// operations. Code that counts things while tracing, such as draws, should not count them then.
bool retracing();

}  // namespace shoal
