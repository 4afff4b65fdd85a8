#include "trace/matrix/definitions.hpp"

#include <algorithm>

#include "trace/derivative_scope.hpp"

namespace shoal {

Definitions::Definitions(const Tape& tape)
    : tape_(tape), latest_(tape.declared_at.size(), none), derivative_(DerivativeScope::start().value_or(0)) {
  all_.reserve(tape.instructions.size());
  std::size_t closed_until = 0;  // The End of the outermost finished branch or loop seen so far.
  for (const Instruction& instruction : tape.instructions) {
    const std::size_t at = all_.size();
    // While a loop's body is retraced, its first recording is skipped, so that both tracings find the same definitions.
    if (Recorder::active()->is_being_retraced(at)) {
      all_.emplace_back();
      continue;
    }
    if (begins_region(instruction.op)) {
      closed_until = std::max<std::size_t>(closed_until, instruction.index);
      if (instruction.index == 0 && instruction.op != Op::BeginBranch) open_loops_.push_back(at);
    }
    all_.push_back(define(instruction, at, at >= closed_until));
    for_each_written(tape, instruction, [&](Slot slot) { latest_[slot] = static_cast<std::uint32_t>(at); });
  }
}

bool Definitions::reaches(std::size_t definition, std::size_t use) const {
  const auto between = [&](std::size_t start) { return definition < start && start <= use; };
  return !between(derivative_) && std::ranges::none_of(open_loops_, between);
}

std::optional<std::size_t> Definitions::loop_after(std::size_t definition) const {
  const auto loop = std::ranges::upper_bound(open_loops_, definition);
  return definition < derivative_ || loop == open_loops_.end() ? std::nullopt : std::optional(*loop);
}

Definitions::Definition Definitions::define(const Instruction& instruction, std::size_t at, bool certain) {
  const Op op = instruction.op;
  if (op == Op::Constant) return {.constant = instruction.value, .is_constant = certain};
  const bool pure = is_arithmetic(op) || op == Op::Copy || op == Op::Guard || op == Op::Lookup;
  Definition found = {.varies = !certain || !(pure || op == Op::FilterValue || op == Op::RowValue)};
  std::array<std::optional<double>, 3> known = {0, 0, 0};
  for (std::size_t k = 0; k < known.size(); ++k) {
    if (instruction.in.at(k) == none) continue;
    const std::uint32_t place = found.operands.at(k) = latest_[instruction.in.at(k)];
    known.at(k).reset();
    if (place == none) continue;
    Definition& operand = all_[place];
    if (operand.uses < UINT8_MAX) ++operand.uses;
    found.varies = found.varies || operand.varies;
    if (operand.is_constant && reaches(place, at)) known.at(k) = operand.constant;
  }
  // A tagged instruction must stay on the tape for the passes that look for it, so it is not folded into a formula.
  const bool labelled =
      instruction.value != 0 || (op == Op::Copy && (instruction.index != 0 || instruction.in[1] != none));
  if (!certain || !pure || labelled) return found;
  const auto [a, b, c] = known;
  found.is_formula = is_arithmetic(op) || op == Op::Copy || (op == Op::Guard && b == 1);
  if (!a || !b || !c || !(found.is_formula || op == Op::Lookup)) return found;
  found.is_constant = true;
  if (op == Op::Lookup) {
    const Table& table = tape_.tables[instruction.index];
    found.constant = table.values().at(static_cast<std::size_t>(*a) * table.columns() + static_cast<std::size_t>(*b));
  } else {
    found.constant = is_arithmetic(op) ? evaluate(op, *a, *b, *c) : *a;
  }
  return found;
}

}  // namespace shoal
