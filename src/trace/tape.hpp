#pragma once
// The tape: a trace exactly as it was recorded, before any simplification. It is a list of instructions over numbered
// variables, called slots. A region is a branch or a loop, from its Begin instruction to its End.

#include <array>
#include <cstdint>
#include <functional>
#include <shoal/support/precision.hpp>
#include <shoal/trace/vector.hpp>
#include <span>
#include <string>
#include <vector>

#include "trace/op.hpp"

namespace shoal {

using Slot = std::uint32_t;
inline constexpr std::uint32_t none = UINT32_MAX;

struct Instruction {
  Op op = Op::Constant;
  Slot out = none;
  std::array<Slot, 3> in = {none, none, none};
  std::uint32_t index = 0;
  // Its meaning depends on the operation: a Constant's number, the index of a loop's message for too many passes, a
  // Tag, or a WorkArray's size.
  double value = 0;
};

struct Message {
  std::string text;
  std::string where;
  bool in_users_code = false;  // The line is the user's, and not the library's.
};

// A C++ function that works on one particle's array. It never throws: it returns the message of any exception.
using HostCall = std::function<std::string(std::span<double>)>;

struct Tape {
  Precision precision = Precision::Double;
  std::vector<Instruction> instructions;
  std::vector<std::uint32_t> declared_at;  // For each variable, the index of the instruction that declares it.
  std::vector<std::vector<Slot>> arrays;   // The variables of each Vector that is indexed at run time.
  std::vector<Table> tables;
  std::vector<Message> messages;
  std::vector<HostCall> calls;  // Indexed by array, for the arrays that a Call names.
};

// For each instruction, a line of the user's code, or an empty text. An overloaded operator cannot know its caller's
// line, so arithmetic takes the line of the next draw, factor or other call that has one, or else of its loop.
std::vector<std::string> source_lines(const Tape& tape);

}  // namespace shoal
