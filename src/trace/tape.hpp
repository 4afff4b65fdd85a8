#pragma once
// A trace as it was recorded: statements in order, over variables called slots. Nothing is simplified yet.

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
  double value = 0;  // a constant; for a loop, the message of its limit
};

struct Message {
  std::string text;
  std::string where;
  bool in_users_code = false;  // and not in the library's
};

// Works on one particle's array. It gives the message of any exception, and never throws.
using HostCall = std::function<std::string(std::span<double>)>;

struct Tape {
  Precision precision = Precision::Double;
  std::vector<Instruction> instructions;
  std::vector<std::uint32_t> declared_at;  // by slot, the number of instructions before it existed
  std::vector<std::vector<Slot>> arrays;   // the slots of each Vector that a Position indexed
  std::vector<Table> tables;
  std::vector<Message> messages;
  std::vector<HostCall> calls;  // by array, for those that a Call names
};

}  // namespace shoal
