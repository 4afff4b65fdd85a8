#pragma once
// Dead-code removal on a very long tape. A large matrix is filled element by element, and then read by a loop that
// computes the elements itself. The instructions that filled it are dropped, so that they do not count toward the limit
// on operations.

#include "trace/tape.hpp"

namespace shoal {

// If there are very many instructions from `first` on, drops the arithmetic among them whose results nothing reads.
// Their branches and loops must all have ended. Variables numbered below `first_slot` count as read, since later code
// may read them.
void prune(Tape& tape, std::size_t first = 0, Slot first_slot = 0);

}  // namespace shoal
