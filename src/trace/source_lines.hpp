#pragma once

#include "trace/tape.hpp"

namespace shoal {

// For each instruction, the line of the user's code that it is put down to, or an empty text. An operator cannot know
// its caller's line, so arithmetic belongs to the next draw, factor or other call that does, or else to its loop.
std::vector<std::string> source_lines(const Tape& tape);

}  // namespace shoal
