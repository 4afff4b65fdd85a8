#pragma once
// Where in its gap the substep or solver stage that is being traced lies, so that a covariate can be read there.

#include <shoal/trace/real.hpp>
#include <utility>

namespace shoal {

// The stretch of time that substeps() or a solver was asked to cross.
struct TimeInterval {
  Real start, gap;
  bool has_start;  // otherwise `start` is 0
};

// While one lives, the code being traced is `elapsed` into a crossing, in a step of `length`.
class SubstepScope {
 public:
  SubstepScope(const TimeInterval& interval, const Real& elapsed, const Real& length)
      : interval(interval), elapsed(elapsed), length(length), outer(std::exchange(innermost_, this)) {}
  SubstepScope(const SubstepScope&) = delete;
  SubstepScope& operator=(const SubstepScope&) = delete;
  ~SubstepScope() { innermost_ = outer; }

  static const SubstepScope* current() { return innermost_; }

  const TimeInterval& interval;
  const Real elapsed, length;
  const SubstepScope* const outer;

 private:
  static inline thread_local const SubstepScope* innermost_ = nullptr;
};

}  // namespace shoal
