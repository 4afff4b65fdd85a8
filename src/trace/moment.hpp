#pragma once
// Where in its gap the substep or solver stage that is being traced lies, so that a covariate can be read there.

#include <shoal/trace/real.hpp>
#include <utility>

namespace shoal {

// The stretch of time that substeps() or a solver was asked to cross.
struct Crossing {
  Real start, gap;
  bool has_start;  // otherwise `start` is 0
};

// While one lives, the code being traced is `elapsed` into a crossing, in a step of `length`.
class Moment {
 public:
  Moment(const Crossing& crossing, const Real& elapsed, const Real& length)
      : crossing(crossing), elapsed(elapsed), length(length), outer(std::exchange(innermost_, this)) {}
  Moment(const Moment&) = delete;
  Moment& operator=(const Moment&) = delete;
  ~Moment() { innermost_ = outer; }

  static const Moment* current() { return innermost_; }

  const Crossing& crossing;
  const Real elapsed, length;
  const Moment* const outer;

 private:
  static inline thread_local const Moment* innermost_ = nullptr;
};

}  // namespace shoal
