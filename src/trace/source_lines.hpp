#pragma once
// Attributes a tape's instructions to lines of the user's model.

#include "trace/tape.hpp"

namespace shoal {

// For each instruction, a line of the user's code, or an empty text. An overloaded operator cannot know its caller's
// line, so arithmetic takes the line of the next draw, factor or other call that has one, or else of its loop.
std::vector<std::string> source_lines(const Tape& tape);

}  // namespace shoal
