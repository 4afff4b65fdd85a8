#pragma once
// A switch on time is a point at which traced code jumps or bends because of the time, as with `t >= 0.8`, `floor(t)`
// or the knots of an interpolated covariate. These functions find the switches by reading the tape.

#include <optional>

#include "trace/tags.hpp"
#include "trace/tape_segment.hpp"

namespace shoal {

// Rewrites the code since `start` so that a time within `slack` of a switch counts as exactly at the switch, as it
// would be without rounding error. The times are the values with the tag `time` that are at most `depth` regions deep.
// `changing` lists the earlier tape variables that must not be taken for constants.
void snap_to_switches(TapePlace start, Tag time, std::size_t depth, const std::function<Real()>& slack,
                      const std::vector<Slot>& changing = {});

// Records the time until the next switch in `dynamics`, which is infinity if none lies ahead. Returns nothing if the
// code has no switch at all. `dynamics` must tag its times as ProbeTime. It is traced on copies of `state`, and then
// removed from the tape. A switch that depends on the state is not found.
//
// An adaptive solver, whose substeps may be long, gives `fallback_step`. The centre of a pulse such as exp(-square(t -
// 10)) then counts as a switch too, and the result is at most `fallback_step` if there is a jump whose time cannot be
// computed.
std::optional<Real> time_to_switch(const std::function<Vector(const Vector&)>& dynamics, const Vector& state,
                                   const std::optional<Real>& fallback_step);

}  // namespace shoal
