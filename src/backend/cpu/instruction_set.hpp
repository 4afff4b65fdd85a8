#pragma once
// Chooses the instruction set, such as AVX2, whose vectorised functions the CPU backend runs.

#include <shoal/backend/cpu/backend.hpp>

#include "backend/cpu/kernels.hpp"

namespace shoal::cpu {

std::string name_of(InstructionSet instructions);
const KernelSet& kernels_of(InstructionSet instructions);

// The instruction set that an environment variable names, or else the fastest that the processor has.
InstructionSet default_instruction_set();

}  // namespace shoal::cpu
