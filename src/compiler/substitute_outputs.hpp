#pragma once
// Rewrites a stage for comparing two backends, so that a rounding difference in one output does not spread to the
// outputs that are computed from it.

#include "trace/tape.hpp"

namespace shoal {

// The same stage, except that after computing and writing column k, it continues with the value of column `given` + k.
// The tape is returned unchanged if that would alter its draws.
Tape with_outputs_substituted(const Tape& tape, std::uint32_t given);

}  // namespace shoal
