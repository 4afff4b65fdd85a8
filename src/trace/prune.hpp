#pragma once
// A large matrix is filled element by element, and then read by a loop that computes the elements itself. What filled
// it is dropped from the tape, so that it does not count toward the limit on operations.

#include "trace/tape.hpp"

namespace shoal {

// If the instructions from `first` on are very many, drops the arithmetic among them whose results nothing reads.
// Their branches and loops must all have ended. Slots below `first_slot` may yet be read.
void prune(Tape& tape, std::size_t first = 0, Slot first_slot = 0);

}  // namespace shoal
