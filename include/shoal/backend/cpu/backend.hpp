#pragma once
/// \file
/// \ingroup backends
/// The backend that runs on the CPU's cores.

#include <shoal/backend/common/backend.hpp>

namespace shoal {

/// The vector instructions that the CPU backend uses. Results agree between them to rounding, not bit for bit.
enum class InstructionSet {
  Baseline,  ///< What every processor of the architecture has.
  Avx2,      ///< x86-64 with AVX2 and FMA.
  Avx512     ///< x86-64 with AVX-512 F, DQ, BW and VL.
};

/// The instruction sets that this processor can run, the fastest last.
std::vector<InstructionSet> instruction_sets();

/// SIMD code on up to `threads` of TBB's threads; 0 means every core that the process may use. The count never changes
/// a result's bits. It uses the fastest instruction set, or the one that the environment variable
/// `SHOAL_INSTRUCTION_SET` names: `baseline`, `avx2` or `avx512`.
std::shared_ptr<const Backend> cpu_backend(Precision precision, std::size_t threads = 0);

/// The CPU backend with a chosen instruction set. \throws InputError if this processor lacks it.
std::shared_ptr<const Backend> cpu_backend(Precision precision, std::size_t threads, InstructionSet instructions);

}  // namespace shoal
