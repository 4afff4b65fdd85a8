#pragma once
// Machine code for chains. It computes the very numbers that simd/chain.hpp interprets, but keeps a chain's values in
// registers, where the interpreter can hold only one.

#include <memory>
#include <shoal/backend/cpu/backend.hpp>

#include "backend/cpu/native/formula.hpp"

namespace shoal::cpu {

// The most operations in one generated loop. A longer loop would not fit the processor's cache of decoded instructions.
inline constexpr std::size_t longest_generated_chain = 256;
// The most operations in a stage that gets machine code. More would not fit the second-level cache, whereas the
// interpreter's instructions are much smaller.
inline constexpr std::size_t longest_generated_listing = 1 << 15;

class ChainGenerator {
 public:
  virtual ~ChainGenerator() = default;

  // Generates a function that does what Kernels::chain does, with the Tile as its only argument. Returns its offset in
  // the code.
  virtual std::uint32_t add(const Formulas& chain) = 0;

  // Returns the generated code in executable memory, or null if the operating system forbids that.
  virtual std::shared_ptr<const std::byte> finish() = 0;
};

// The generator for an instruction set, or null if it has none.
std::unique_ptr<ChainGenerator> chain_generator(InstructionSet instructions, Precision precision);

}  // namespace shoal::cpu
