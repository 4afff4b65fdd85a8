#pragma once
// Which of the compiled tables of kernels to run.

#include <shoal/backend/cpu/backend.hpp>

#include "backend/cpu/kernels.hpp"

namespace shoal::cpu {

std::string name_of(InstructionSet instructions);
const KernelSet& kernels_of(InstructionSet instructions);

// The one that the environment names, or else the fastest.
InstructionSet default_instruction_set();

}  // namespace shoal::cpu
