#pragma once
// Compiles the arithmetic that all backends share (weights.inl, moments.inl and schemes.inl) for the host, as the
// static members of Weights<float> and Weights<double>. The OpenCL backend puts the same files into its kernels.

#include <cstddef>
#include <cstdint>

namespace shoal {

template <class real>
struct Weights {
  using uint = std::uint32_t;
  using ulong = std::uint64_t;

// Always inlined, since the CPU backend compiles this for several instruction sets.
#define SHARED [[gnu::always_inline]] static inline
#define REAL(single, wide) (sizeof(real) == 4 ? static_cast<real>(single) : static_cast<real>(wide))

  SHARED uint clz(ulong x) { return x == 0 ? 64 : __builtin_clzll(x); }
  SHARED uint mul_hi(uint a, uint b) { return static_cast<uint>(ulong{a} * b >> 32); }
  SHARED ulong mul_hi(ulong a, ulong b) { return static_cast<ulong>(static_cast<__uint128_t>(a) * b >> 64); }
  SHARED real ceil(real x) { return static_cast<real>(__builtin_ceil(x)); }
  SHARED real log(real x) { return static_cast<real>(__builtin_log(x)); }
  SHARED real fmin(real a, real b) { return a < b ? a : b; }
  SHARED real fmax(real a, real b) { return a > b ? a : b; }
  SHARED float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
  SHARED double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }

#include "backend/common/weights.inl"
// The files below use the definitions in weights.inl, so they must follow it.
#include "backend/common/moments.inl"
#include "backend/common/schemes.inl"

  static constexpr real log2_e = LOG2_E;
};

inline constexpr std::size_t block_size = BLOCK_SIZE;

#undef SHARED
#undef REAL
#undef LOG2_E
#undef ALIGNED_BITS
#undef BLOCK_SIZE

}  // namespace shoal
