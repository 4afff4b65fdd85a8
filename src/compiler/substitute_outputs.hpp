#pragma once
// For comparing backends: a stage in which one backend's rounding cannot spread from a column to what is made from it.

#include "trace/tape.hpp"

namespace shoal {

// The same stage, except that once it has computed and set column k, it goes on with column `given` + k in its place.
Tape with_outputs_substituted(const Tape& tape, std::uint32_t given);

}  // namespace shoal
