#pragma once
// From log weights to the whole numbers of backend/common/weights.inl, and to the moments of
// backend/common/moments.inl.

#include "backend/cpu/simd/math.hpp"

namespace shoal::cpu {
namespace {

template <class V, class Combine>
SHOAL_INLINE Lane<V> total_of(const V (&x)[unrolled], Combine combine) {
  return reduce(combine(combine(x[0], x[1]), combine(x[2], x[3])), combine)[0];
}

// Calls visit(k, i) for each vector of a block, where i is its first particle and k cycles through 0 to 3.
template <class real, class Visit>
SHOAL_INLINE void for_vectors(size_t block, size_t count, Visit visit) {
  const size_t last = lesser(count, (block + 1) * block_size);
  for (size_t i = block * block_size; i < last; i += unrolled * width<real>) {
    SHOAL_UNROLL for (size_t k = 0; k < unrolled; ++k) visit(k, i + k * width<real>);
  }
}

// Stores the log weights and finds each block's largest. Padding gets no weight.
template <class real, class LogWeight>
SHOAL_INLINE void set_log_weights(real* out, real* tops, size_t count, LogWeight log_weight) {
  using V = Vec<real>;
  const V nothing = splat<V>(-infinity<V>);
  for (size_t block = 0; block * block_size < count; ++block) {
    V top[unrolled] = {nothing, nothing, nothing, nothing};
    for_vectors<real>(block, count, [&](size_t k, size_t i) SHOAL_LAMBDA {
      V x = log_weight(i);
      if (i + width < real >> count) [[unlikely]] {
        x = iota<V>() < static_cast<real>(static_cast<int>(count - i)) ? x : nothing;
      }
      prefetch_ahead(out + i);
      store(out + i, x);
      top[k] = greater(top[k], x);
    });
    tops[block] = total_of(top, greater);
  }
}

template <class real>
real quantise(const Reweighing<real>& job) {
  using V = Vec<real>;
  using W = Weights<real>;
  const auto [old, level, factors, log_weights, weights, running_sums, blocks, count, particles] = job;
  real tops[max_tile / block_size];
  set_log_weights(log_weights, tops, count, [old = old, level = level, factors = factors](size_t i) SHOAL_LAMBDA {
    const V start = old != nullptr ? load(old + i) - level : V{};
    return factors != nullptr ? start + load(factors + i) : start;
  });

  const V offset = splat<V>(W::rounding_offset(particles));
  real largest = -infinity<V>;
  for (size_t block = 0; block * block_size < count; ++block) {
    const real exponent = W::block_exponent(tops[block]), top = exponent > -infinity<V> ? tops[block] : 0;
    const V remainder = splat<V>(W::block_remainder(top, exponent));
    const size_t first = block * block_size;
    map_groups(weights + first, log_weights + first, lesser(count - first, block_size),
               [&](const Group<V>& x) SHOAL_LAMBDA {
                 return exp2_of_weight(
                     each([&](V y) SHOAL_LAMBDA { return fma(y - top, splat<V>(W::log2_e), remainder); }, x));
               });
    blocks[block].exponent = exponent;
    largest = greater(largest, exponent);
  }
  for (size_t block = 0; block * block_size < count; ++block) {
    V squares[unrolled] = {};
    Bits<V> before = {};
    for_vectors<real>(block, count, [&, to = weights, sums = running_sums](size_t k, size_t i) SHOAL_LAMBDA {
      const V raised = load(to + i) + offset, weight = raised - offset;
      const Bits<V> through = scan(as<Bits<V>>(raised) - as<Bits<V>>(offset), plus);
      store(to + i, weight);
      prefetch_ahead(sums + i);
      store(sums + i, before + through);
      before += splat_last(through);
      squares[k] = fma(weight, weight, squares[k]);
    });
    blocks[block].total = W::aligned(before[0], particles);
    blocks[block].squares = total_of(squares, plus);
  }
  return largest;
}

template <class real>
Masses sum_up(BlockWeights<real>* blocks, size_t count, real largest, uint32_t particles) {
  using W = Weights<real>;
  Masses sums = {0, 0};
  for (BlockWeights<real>* block = blocks; block < blocks + count; ++block) {
    const uint32_t depth = W::block_depth(block->exponent, largest);
    block->mass_before = sums.mass;
    sums.mass += W::block_mass(block->total, depth, particles);
    sums.squares += W::block_squares(block->squares, depth, particles);
  }
  return sums;
}

// Finds the weighted mean and variance of `values` in each block. A particle of zero weight is ignored, even if its
// value is NaN.
template <class real>
void block_moments(typename Weights<real>::Moments* out, const real* values, const Reweighing<real>& job) {
  using V = Vec<real>;
  const real* const weights = job.weights;
  const size_t count = job.count;
  for (size_t block = 0; block * block_size < count; ++block) {
    V sums[unrolled] = {};
    for_vectors<real>(block, count, [&](size_t k, size_t i) SHOAL_LAMBDA {
      const V weight = load(weights + i), value = load(values + i);
      sums[k] = weight > 0 ? fma(weight, value, sums[k]) : sums[k];
    });
    const real weight = static_cast<real>(job.blocks[block].total) * static_cast<real>(0x1p-55);
    out[block].weight = weight;
    out[block].centre = weight > 0 ? total_of(sums, plus) / weight : 0;
  }
  for (size_t block = 0; block * block_size < count; ++block) {
    const real centre = out[block].centre;
    V first[unrolled] = {}, second[unrolled] = {};
    for_vectors<real>(block, count, [&](size_t k, size_t i) SHOAL_LAMBDA {
      const V weight = load(weights + i), value = load(values + i);
      const V gap = weight > 0 ? value - centre : V{}, term = weight * gap;
      first[k] += term;
      second[k] = fma(term, gap, second[k]);
    });
    out[block] = Weights<real>::block_moments(job.blocks[block].exponent, out[block].weight, centre,
                                              total_of(first, plus), total_of(second, plus));
  }
}

template <class real>
void merge_moments(typename Weights<real>::Moments* moments, size_t count, size_t stride) {
  for (size_t gap = 1; gap < count; gap *= 2) {
    for (size_t i = 0; i + gap < count; i += 2 * gap) {
      moments[i * stride] = Weights<real>::merged(moments[i * stride], moments[(i + gap) * stride]);
    }
  }
}

}  // namespace
}  // namespace shoal::cpu
