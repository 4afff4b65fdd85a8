// Attributes a tape's instructions to lines of the user's model.

#include "trace/tape.hpp"

namespace shoal {

std::vector<std::string> source_lines(const Tape& tape) {
  const std::vector<Instruction>& all = tape.instructions;
  const auto users_line = [&](double message) -> std::string {
    const auto index = static_cast<std::size_t>(message);
    return index < tape.messages.size() && tape.messages[index].in_users_code ? tape.messages[index].where : "";
  };
  std::vector<std::string> loops(all.size());  // Each loop's line, at the index of its End.
  for (const Instruction& at : all) {
    if (at.op == Op::BeginCounted || at.op == Op::BeginUntil) loops[at.index] = users_line(at.value);
  }
  std::vector<std::string> lines(all.size());
  std::string line;
  for (std::size_t place = all.size(); place-- > 0;) {
    const Instruction& at = all[place];
    const std::string own = at.op == Op::Guard || at.op == Op::Check ? users_line(at.index)
                            : begins_region(at.op)                   ? loops[at.index]
                                                                     : loops[place];
    lines[place] = line = own.empty() ? line : own;
  }
  return lines;
}

}  // namespace shoal
