#pragma once
// Vectorised steps of the weighted histograms from which quantiles are found: see backend/common/histogram.inl.

#include "backend/cpu/simd/math.hpp"

namespace shoal::cpu {
namespace {

template <class real>
SHOAL_INLINE void prefetch_next_tile(const real* current) {
  __builtin_prefetch(current + max_tile, 0, 2);
}

template <class real>
real largest_of(const real* values, size_t count) {
  Vec<real> tops = splat<Vec<real>>(values[0]);
  size_t i = 0;
  for (; i + width<real> <= count; i += width<real>) tops = greater(tops, load(values + i));
  real top = reduce(tops, greater)[0];
  for (; i < count; ++i) top = greater(top, values[i]);
  return top;
}

template <class real>
void scale_weights(real* masses, const real* log_weights, const histogram::Scale& scale, size_t count) {
  using V = Vec<real>;
  const V top = splat<V>(static_cast<real>(scale.top)), factor = splat<V>(static_cast<real>(scale.factor));
  map_groups(masses, log_weights, count, [&](const Group<V>& x) SHOAL_LAMBDA {
    const Group<V> weights =
        exp2_of_weight(each([&](V y) SHOAL_LAMBDA { return (y - top) * Weights<real>::log2_e; }, x));
    return each([&](V weight) SHOAL_LAMBDA { return weight * factor; }, weights);
  });
}

// Finds each value's bin, as histogram::bin_of() does; a NaN gets an extra bin. Returns whether any value is not a
// whole number.
template <class real>
bool find_bins(Word<real>* bins, const real* values, const histogram::Window& window, size_t count) {
  using V = Vec<real>;
  using Key = std::make_signed_t<Word<real>>;
  using Keys = Vec<Key>;
  const Keys gap = splat<Keys>(window.gap), origin = splat<Keys>(window.origin), last = splat<Keys>(window.last);
  const Bits<V> of_nans = splat<Bits<V>>(window.bins);
  const auto shift = static_cast<int>(window.shift);
  V fractions = {};
  for (size_t i = 0; i < count; i += width<real>) {
    prefetch_next_tile(values + i);
    V x = load(values + i);
    if (count - i < width<real>) [[unlikely]] {
      x = iota<V>() < static_cast<real>(static_cast<int>(count - i)) ? x : V{};
    }
    const Keys magnitude = greater(as<Keys>(abs(x)) - gap, Keys{});
    const Keys place = lesser(greater(as<Keys>(x) < 0 ? -magnitude : magnitude, origin), last);
    store(bins + i, x == x ? (as<Bits<V>>(place) - as<Bits<V>>(origin)) >> shift : of_nans);  // NOLINT
    fractions = greater(x - floor(x), fractions);
  }
  return nonzero_lanes(fractions) != 0;
}

template <class real>
size_t find_between(uint32_t* places, const real* values, real low, real high, size_t count) {
  using V = Vec<real>;
  size_t found = 0;
  for (size_t i = 0; i < count; i += unrolled * width<real>) {
    uint64_t mask = 0;
    SHOAL_UNROLL for (size_t k = 0; k < unrolled; ++k) {
      prefetch_next_tile(values + i + k * width<real>);
      const V x = load(values + i + k * width<real>);
      mask |= uint64_t{equal_lanes(lesser(greater(x, splat<V>(low)), splat<V>(high)), x)} << (k * width<real>);
    }
    for (; mask != 0; mask &= mask - 1) places[found++] = i + __builtin_ctzll(mask);
  }
  while (found > 0 && places[found - 1] >= count) --found;
  return found;
}

}  // namespace
}  // namespace shoal::cpu
