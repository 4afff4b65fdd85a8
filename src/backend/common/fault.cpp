#include "backend/common/fault.hpp"

#include <fmt/core.h>

#include <cmath>

#include "compiler/interpreter.hpp"

namespace shoal {

std::string fault_message(const Tape& tape, const ParticleOutputs& out) {
  const std::optional<ParticleOutputs::Fault>& fault = out.fault;
  if (!fault) {
    return "a check failed on the device but passes on the host, so a value is within rounding of a limit: "
           "run in double precision, or on the CPU, to see which";
  }
  const Message& message = tape.messages[fault->message];
  std::string text = message.text;
  if (!out.thrown.empty()) {
    text += ": " + out.thrown;
  } else if (fault->shown) {
    const double shown = *fault->shown;
    text += std::isnan(shown)                     ? ", but it is NaN"
            : tape.precision == Precision::Single ? fmt::format(", but it is {}", static_cast<float>(shown))
                                                  : fmt::format(", but it is {}", shown);
  }
  return message.where.empty() ? text : fmt::format("{} ({})", text, message.where);
}

void raise(const Fault& fault, const CompiledPlan& compiled, const Script& script) {
  const Tick& tick = script.ticks[fault.tick];
  const std::size_t data_set = script.data_sets.empty() ? 0 : script.data_sets[fault.filter];
  const double* row = script.rows.data() + (data_set * script.ticks.size() + fault.tick) * script.row_inputs;
  const double* own = script.filters.data() + fault.filter * script.filter_inputs;
  const auto recall = [&](std::size_t column, std::size_t slot, std::size_t particle) {
    const std::size_t owner = fault.filter / history_sharers(script, {.filters = script.streams.size()});
    return script.history->read(column, slot).at(owner * script.history->shape.particles + particle - fault.origin);
  };
  const ParticleInputs inputs = {.particle = static_cast<std::uint32_t>(fault.origin + fault.particle),
                                 .parent = fault.parent,
                                 .step = tick.step,
                                 .substream = tick.substream,
                                 .key = stream_key(script.seed, script.streams[fault.filter]),
                                 .log_weight = fault.log_weight,
                                 .columns = fault.columns,
                                 .filter_inputs = {own, own + script.filter_inputs},
                                 .row_inputs = {row, row + script.row_inputs},
                                 .recall = recall};
  const Tape& tape = *compiled.plan.stages[tick.stage].tape;
  throw particle_error(fault_message(tape, interpret(compile(tape, Purpose::Explain), inputs)), tick.step, fault.filter,
                       inputs.particle, script.streams.size());
}

ParticleError particle_error(const std::string& cause, std::size_t step, std::size_t filter, std::size_t particle,
                             std::size_t filters) {
  const std::string which = filters > 1 ? fmt::format("filter {}, ", filter) : "";
  return {fmt::format("{}step {}, particle {}: {}", which, step, particle, cause), step, filter, particle};
}

std::string cause_of(const ParticleError& error) {
  const std::string message = error.what();
  return message.substr(message.find(": ") + 2);
}

}  // namespace shoal
