#pragma once
// Tapes and graphs as text, for people and for the compiler's tests.

#include <string>

#include "compiler/graph.hpp"

namespace shoal {

// A line for each instruction. Variables are s0, s1...
std::string print(const Tape& tape);

// A line for each live node, after the host's programs. Values are numbered as they first appear, so that the text does
// not depend on what the passes removed. A value is named v0, v1... if mark_varying() has found that it varies between
// particles, and otherwise u0, u1...
std::string print(const Graph& graph);

// The tape, and its graph after the pass of that name, or after every pass if the name is "all".
// Throws an InputError that lists the passes if there is no such pass.
std::string print_compilation(const Tape& tape, const std::string& pass);

}  // namespace shoal
