#pragma once
// What the adaptive solvers of differential equations share: the splitting of a gap at switches, and the control of the
// length of substeps. A solver supplies only its formula for one substep.

#include <optional>
#include <shoal/trace/integrate.hpp>
#include <shoal/trace/math.hpp>

#include "trace/substep_scope.hpp"
#include "trace/tags.hpp"

namespace shoal {

// Wraps dynamics f(x) as f(t, x), which ignores the time.
template <class Result>
std::function<Result(const Real&, const Vector&)> timeless(const std::function<Result(const Vector&)>& field) {
  return [&field](const Real&, const Vector& x) { return field(x); };
}

// A part of a time interval within which the dynamics are smooth in the time.
struct Piece {
  // Evaluates the dynamics at `offset` from the piece's beginning. The time is kept `margin` inside both ends, so that
  // rounding never puts it on the other side of a jump.
  template <class Field>
  auto evaluate(const Field& field, const Real& offset, const Vector& x) const {
    const Real elapsed = begin + (margin ? clamp(offset, *margin, length - *margin) : offset);
    const SubstepScope substep(interval, tagged(elapsed, Tag::SolverTime), 0);
    return field(tagged(interval.start + elapsed, Tag::SolverTime), x);
  }

  const TimeInterval& interval;
  Real begin, length;
  std::optional<Real> margin;  // Set only if the dynamics have switches on time.
};

// A substep to be tried. It starts `done` of the way through its piece, and covers a further `share` of it.
struct TrialSubstep {
  Real length() const { return piece.length * share; }
  // The time from the piece's beginning to a `fraction` of the way through the substep.
  Real offset(double fraction) const { return piece.length * (done + fraction * share); }

  const TimedVectorField& slope;
  const Piece& piece;
  Real done, share;
  Vector state, first_slope;  // At the substep's start.
  SourceLine where;
};

struct SubstepResult {
  Vector state, last_slope;  // At the substep's end.
  Vector error;              // An estimate of the error in `state`.
};

struct AdaptiveMethod {
  const char* name;
  const char* failure;  // What may be wrong with a system on which it runs out of substeps.
  int error_order;      // The power of a substep's length to which its estimated error is proportional.
  SubstepResult (*attempt)(const TrialSubstep&);
};

Vector solve_adaptively(const AdaptiveMethod& method, const TimedVectorField& slope, const Vector& x,
                        const TimeInterval& interval, const StepControl& control, SourceLine where);

}  // namespace shoal
