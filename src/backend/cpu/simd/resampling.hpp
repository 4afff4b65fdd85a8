#pragma once
// Systematic resampling in vectors: finds the parents from the running sums, with no branch that depends on a weight.

#include "backend/cpu/simd/vector.hpp"

namespace shoal::cpu {
namespace {

constexpr size_t even_lanes(size_t i) { return 2 * i; }

SHOAL_INLINE U64s multiply_high(U64s a, U64s b) {
  const U64s a_high = a >> 32, b_high = b >> 32;
  const U64s cross = multiply_low_halves(a_high, b) + (multiply_low_halves(a, b) >> 32);
  const U64s middle = multiply_low_halves(a, b_high) + (cross & UINT32_MAX);
  return multiply_low_halves(a_high, b_high) + (cross >> 32) + (middle >> 32);
}

// multiply_high(word << 32, b), in two products and not four. It serves single precision, whose sums have 32 bits.
SHOAL_INLINE U64s scaled_word(U64s word, U64s b) {
  return multiply_low_halves(word, b >> 32) + (multiply_low_halves(word, b) >> 32);
}

// Weights::children_through for a vector of particles, without the cap at the block's last child.
SHOAL_INLINE U32s children_through(const uint32_t* sums, const BlockOffspring& offspring) {
  const auto ends = [&](U64s sum) SHOAL_LAMBDA {
    return (offspring.start + scaled_word(sum, splat<U64s>(offspring.slope))) >> offspring.fraction_bits;
  };
  const U64s pairs = as<U64s>(load(sums));
  return as<U32s>(ends(pairs) | ends(pairs >> 32) << 32);
}

SHOAL_INLINE U32s children_through(const uint64_t* sums, const BlockOffspring& offspring) {
  const auto ends = [&](U64s sum) SHOAL_LAMBDA {
    const U64s high = multiply_high(sum << offspring.alignment, splat<U64s>(offspring.slope));
    return as<U32s>((offspring.start + high) >> offspring.fraction_bits);
  };
  return shuffle<even_lanes>(ends(load(sums)), ends(load(sums + width<uint64_t>)));
}

// Each parent writes its number where its children would begin. A parent with no children is overwritten by the next.
template <class real>
void mark_first_children(uint32_t* marks, uint32_t first, uint32_t count, const Word<real>* running_sums,
                         const BlockOffspring& given) {
  const BlockOffspring offspring = given;
  const U32s low = splat<U32s>(first), high = splat<U32s>(lesser(offspring.end, first + count));
  alignas(SHOAL_VECTOR_BYTES) uint32_t begins[block_size];
  for (size_t i = 0; i < offspring.parents; i += width<uint32_t>) {
    for (size_t k = 0; k < width<uint32_t>; k += width<real>) prefetch_ahead(running_sums + i + k);
    store(begins + i, greater(lesser(children_through(running_sums + i, offspring), high), low) - low);
  }
  marks[greater(static_cast<uint32_t>(offspring.start >> offspring.fraction_bits), first) - first] =
      offspring.first_parent;
  const uint32_t second = offspring.first_parent + 1;
#pragma GCC unroll 8
  for (uint32_t i = 0; i < offspring.parents; ++i) marks[begins[i]] = second + i;
}

// Turns the marks into each child's parent by a running maximum. The last parent is repeated to the end of its vector.
inline void spread_marks(uint32_t* marks, size_t count) {
  marks[count] = 0;
  U32s before = {};
  for (size_t i = 0; i < count; i += width<uint32_t>) {
    const U32s through = scan(load(marks + i), greater);
    store(marks + i, greater(before, through));
    before = greater(before, splat_last(through));
  }
}

}  // namespace
}  // namespace shoal::cpu
