#pragma once
// Compiles histogram.inl and families.inl for the host, and adds the host's helpers for them. Masses are whole numbers,
// so the parts of a population add up to the same result in any order.
// The CPU backend compiles this file once for each instruction set, so it may hold only plain data and functions that
// are always inlined: see cpu/kernels.hpp.

#include <cstdint>

namespace shoal::histogram {

using ulong = std::uint64_t;
static_assert(sizeof(long) == sizeof(ulong));

#define SHARED [[gnu::always_inline]] static inline
SHARED ulong mul_hi(ulong a, ulong b) { return static_cast<ulong>(static_cast<__uint128_t>(a) * b >> 64); }
#include "backend/common/families.inl"
#include "backend/common/histogram.inl"

template <class real>
SHARED long key_of(real x) {
  if constexpr (sizeof(real) == 4) {
    const auto bits = __builtin_bit_cast(std::int32_t, x);
    return bits < 0 ? -(bits & INT32_MAX) : bits;
  } else {
    const auto bits = __builtin_bit_cast(std::int64_t, x);
    return bits < 0 ? -(bits & INT64_MAX) : bits;
  }
}

template <class real>
SHARED real value_of(long key) {
  const long bits = key < 0 ? -key : key;
  if constexpr (sizeof(real) == 4) {
    return __builtin_copysignf(__builtin_bit_cast(float, static_cast<std::int32_t>(bits)), key < 0 ? -1 : 1);
  } else {
    return __builtin_copysign(__builtin_bit_cast(double, bits), key < 0 ? -1 : 1);
  }
}

inline constexpr long most_bins = 2048;

// A Window whose `high` is this key includes every value, even NaN. No other window includes NaN.
inline constexpr long any_key = INT64_MAX;

// Counts a particle that lies in the window, and lists its key and mass if there is room. It does not add to any bin.
// `findings` holds the results of all windows.
SHARED void list_member(const Window& window, ulong* findings, long key, ulong mass) {
  ulong* const found = findings + window.at;
  found[FOUND_ONES] |= key;
  found[FOUND_ZEROS] |= ~key;
  const ulong place = found[FOUND_COUNT]++;
  if (place >= static_cast<ulong>(window.capacity)) return;
  findings[members_at(window) + 2 * place] = key;
  findings[members_at(window) + 2 * place + 1] = mass;
}
#undef SHARED

// How one filter's weights become masses: a mass is the whole part of exp(log weight - top) * factor. A factor of 0
// leaves the filter out.
struct Scale {
  double top, factor;
};

}  // namespace shoal::histogram
