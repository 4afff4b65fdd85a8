#pragma once
// Tells traced code which substep or solver evaluation it is in, so that a covariate can be interpolated to that time.

#include <shoal/trace/real.hpp>
#include <utility>

namespace shoal {

// The interval of time that substeps() or a solver was asked to cover.
struct TimeInterval {
  Real start, gap;
  bool has_start;  // Whether the caller gave a start. If not, `start` is 0.
};

// While one exists, the code being traced is `elapsed` into `interval`, in a substep of `length`. Scopes nest.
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
