#pragma once
// Tapes and graphs as text, for people and for the compiler's tests.

#include <string>

#include "compiler/graph.hpp"

namespace shoal {

// A line for each instruction. Variables are s0, s1...
std::string print(const Tape& tape);

// A line for each node that the stage reaches, after the host's programs. Values are numbered as they first appear, so
// that the text does not depend on what the passes threw away. Once marked, one that varies among particles is v0, and
// one that they share is u0.
std::string print(const Graph& graph);

// The tape, and its graph after the pass of that name, or after every pass if the name is "all".
// Throws an InputError that lists the passes if there is no such pass.
std::string print_compilation(const Tape& tape, const std::string& pass);

}  // namespace shoal
