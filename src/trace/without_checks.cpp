#include "trace/without_checks.hpp"

#include "trace/recorder.hpp"

namespace shoal {

void without_checks(const std::function<void()>& body) {
  Recorder& recorder = Recorder::current("without_checks()");
  const Real always = 1;
  const Slot valid = recorder.read(always);
  std::vector<Instruction>& instructions = recorder.tape().instructions;
  const std::size_t first = instructions.size();
  body();
  for (Instruction& instruction : std::span(instructions).subspan(first)) {
    if (instruction.op == Op::Check) instruction.in[0] = valid;
    if (instruction.op == Op::Guard) instruction.in[1] = valid;
  }
}

}  // namespace shoal
