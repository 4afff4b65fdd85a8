#pragma once
// A backend notes only that a particle failed some check, which costs it almost nothing. The cause is found here.

#include "backend/common/compiled_plan.hpp"

namespace shoal {

struct Fault {
  std::size_t tick = 0, filter = 0;
  std::uint32_t particle = 0, parent = 0;
  double log_weight = 0;        // as Trace::log_weight() gave it
  std::vector<double> columns;  // the parent's, as the tick began
  std::size_t origin = 0;       // in a slice, the place of its first particle, from which `particle` counts
};

// Replays the particle on the host, and throws the ParticleError that words what it met.
[[noreturn]] void raise(const Fault& fault, const CompiledPlan& compiled, const Script& script);

// The error for a particle in a batch of `filters`, and its cause again.
ParticleError particle_error(const std::string& cause, std::size_t step, std::size_t filter, std::size_t particle,
                             std::size_t filters);
std::string cause_of(const ParticleError& error);

}  // namespace shoal
