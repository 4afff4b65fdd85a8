#include "backend/cpu/instruction_set.hpp"

#include "support/enum_names.hpp"
#include "support/environment.hpp"

namespace shoal {

std::vector<InstructionSet> instruction_sets() {
  std::vector<InstructionSet> sets = {InstructionSet::Baseline};
#if defined(__x86_64__)
  // The compiler's tests of the processor also check that the operating system saves the wide registers.
  __builtin_cpu_init();
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi") &&
                    __builtin_cpu_supports("bmi2");
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  if (avx2) sets.push_back(InstructionSet::Avx2);
  if (avx2 && avx512) sets.push_back(InstructionSet::Avx512);
#endif
  return sets;
}

namespace cpu {

constexpr EnumNames<InstructionSet, 3> instruction_set_names = {"instruction set (SHOAL_INSTRUCTION_SET)",
                                                                {"baseline", "avx2", "avx512"}};

std::string name_of(InstructionSet instructions) { return instruction_set_names[instructions]; }

const KernelSet& kernels_of([[maybe_unused]] InstructionSet instructions) {
#if defined(__x86_64__)
  if (instructions == InstructionSet::Avx512) return avx512_kernels;
  if (instructions == InstructionSet::Avx2) return avx2_kernels;
#endif
  return baseline_kernels;
}

InstructionSet default_instruction_set() {
  const std::string chosen = environment("SHOAL_INSTRUCTION_SET");
  return chosen.empty() ? instruction_sets().back() : instruction_set_names.parse(chosen);
}

}  // namespace cpu
}  // namespace shoal
