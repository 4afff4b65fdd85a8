#pragma once
// Switches on time, such as `t >= 0.8`, `floor(t)` or a covariate's knots, which can be read from the tape.

#include <optional>

#include "trace/tags.hpp"
#include "trace/tape_segment.hpp"

namespace shoal {

// Rewrites the code since `start` so that a time within `slack` of a switch counts as exactly at it, as it would be but
// for rounding. The times are the values marked `time` at most `depth` regions deep. `changing` are slots from before
// that must not be taken for constants.
void snap_to_switches(TapePlace start, Tag time, std::size_t depth, const std::function<Real()>& slack,
                      const std::vector<Slot>& changing = {});

// How long it is until `dynamics` next jumps or bends because of the time: infinity if it never does, and nothing if it
// has no switch at all. It must mark its times as ProbeTime, and is given copies of `state`. Nothing else of it is left
// on the tape. A switch that depends on the state is not seen.
//
// A solver whose steps may be long gives `blind_step`. The centre of a bell such as exp(-square(t - 10)) then counts as
// a switch, and the answer is at most that step if there is a jump whose time cannot be worked out.
std::optional<Real> time_to_switch(const std::function<Vector(const Vector&)>& dynamics, const Vector& state,
                                   const std::optional<Real>& fallback_step);

}  // namespace shoal
