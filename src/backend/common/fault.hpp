#pragma once
// Wording the error when a particle fails a check. A backend notes only which particle failed, since that costs it
// almost nothing. The particle is then run again on the host, by the reference interpreter, to find the cause.

#include "backend/common/compiled_plan.hpp"

namespace shoal {

// What a backend knows of a particle that failed.
struct Fault {
  std::size_t tick = 0, filter = 0;
  std::uint32_t particle = 0, parent = 0;
  double log_weight = 0;        // What Trace::log_weight() gave it.
  std::vector<double> columns;  // Its parent's columns as the tick began.
  std::size_t origin = 0;       // The index of a slice's first particle, from which `particle` counts.
};

// Replays the particle on the host, and throws the ParticleError that says which check it failed.
[[noreturn]] void raise(const Fault& fault, const CompiledPlan& compiled, const Script& script);

// The message and line of the check that the interpreter found to fail.
std::string fault_message(const Tape& tape, const struct ParticleOutputs& out);

// particle_error() puts the step, filter and particle before `cause`, and cause_of() takes them off again.
ParticleError particle_error(const std::string& cause, std::size_t step, std::size_t filter, std::size_t particle,
                             std::size_t filters);
std::string cause_of(const ParticleError& error);

}  // namespace shoal
