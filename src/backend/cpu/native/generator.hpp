#pragma once
// Machine code for chains. It computes the very numbers that simd/chain.hpp interprets, but keeps a chain's values in
// registers, where the interpreter can hold only one.

#include <memory>
#include <shoal/backend/cpu/backend.hpp>

#include "backend/cpu/native/formula.hpp"

namespace shoal::cpu {

// The most links in one generated loop. A longer one would not fit the processor's cache of decoded instructions.
inline constexpr std::size_t longest_generated_chain = 256;
// The most operations in a stage that gets machine code. More would not fit the second-level cache, and the
// interpreter's links are much smaller.
inline constexpr std::size_t longest_generated_listing = 1 << 15;

class ChainGenerator {
 public:
  virtual ~ChainGenerator() = default;

  // Adds a function like Kernels::chain, whose only argument is the Tile. Returns its place in the code.
  virtual std::uint32_t add(const Formulas& chain) = 0;

  // The code, ready to call; null if the operating system lets no program make code.
  virtual std::shared_ptr<const std::byte> finish() = 0;
};

// The generator for an instruction set, or null if it has none.
std::unique_ptr<ChainGenerator> chain_generator(InstructionSet instructions, Precision precision);

}  // namespace shoal::cpu
