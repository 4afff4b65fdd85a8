#include "backend/cpu/instruction_set.hpp"

#include <cstdlib>

namespace shoal {

std::vector<InstructionSet> instruction_sets() {
  std::vector<InstructionSet> sets = {InstructionSet::Baseline};
#if defined(__x86_64__)
  // The compiler's tests of the processor also check that the operating system saves the wide registers.
  __builtin_cpu_init();
  if (!(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi") &&
        __builtin_cpu_supports("bmi2"))) {
    return sets;
  }
  sets.push_back(InstructionSet::Avx2);
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512vl")) {
    sets.push_back(InstructionSet::Avx512);
  }
#endif
  return sets;
}

namespace cpu {

constexpr std::array<const char*, 3> instruction_set_names = {"baseline", "avx2", "avx512"};

std::string name_of(InstructionSet instructions) {
  return instruction_set_names.at(static_cast<std::size_t>(instructions));
}

const KernelSet& kernels_of([[maybe_unused]] InstructionSet instructions) {
#if defined(__x86_64__)
  if (instructions == InstructionSet::Avx512) return avx512_kernels;
  if (instructions == InstructionSet::Avx2) return avx2_kernels;
#endif
  return baseline_kernels;
}

InstructionSet default_instruction_set() {
  const char* chosen = std::getenv("SHOAL_INSTRUCTION_SET");
  if (chosen == nullptr || *chosen == 0) return instruction_sets().back();
  for (std::size_t k = 0; k < instruction_set_names.size(); ++k) {
    if (std::string(chosen) == instruction_set_names[k]) return static_cast<InstructionSet>(k);
  }
  throw InputError("SHOAL_INSTRUCTION_SET must be baseline, avx2 or avx512, but it is " + std::string(chosen));
}

}  // namespace cpu
}  // namespace shoal
