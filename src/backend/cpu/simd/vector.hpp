#pragma once
// The compiler's vector types, and intrinsics for the few operations that it would otherwise compile badly.

#if defined(__x86_64__)
#if SHOAL_VECTOR_BYTES == 16
#include <emmintrin.h>
#else
#pragma GCC diagnostic push
#if !defined(__clang__)  // GCC 12 warns of its own placeholders (bug 105593)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#endif
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include <utility>

#include "backend/cpu/kernels.hpp"

#define SHOAL_INLINE [[gnu::always_inline]] inline
#define SHOAL_LAMBDA __attribute__((always_inline))
#define SHOAL_UNROLL _Pragma("GCC unroll 16")

namespace shoal::cpu {
namespace {

using std::size_t, std::uint32_t, std::uint64_t;

template <class T>
struct VectorOf {
  typedef T Type __attribute__((vector_size(SHOAL_VECTOR_BYTES)));  // NOLINT(modernize-use-using)
  typedef T Loose
      __attribute__((vector_size(SHOAL_VECTOR_BYTES), aligned(4), may_alias));  // NOLINT(modernize-use-using)
};
template <class T>
using Vec = typename VectorOf<T>::Type;
using Floats = Vec<float>;
using Doubles = Vec<double>;
using U32s = Vec<uint32_t>;
using U64s = Vec<uint64_t>;

template <class V>
using Lane = std::remove_cvref_t<decltype(V{}[0])>;
template <class V>
using Bits = Vec<Word<Lane<V>>>;
template <class V>
constexpr bool is_single = sizeof(Lane<V>) == 4;
template <class T>
constexpr size_t width = SHOAL_VECTOR_BYTES / sizeof(T);
template <class V>
constexpr int mantissa_bits = is_single<V> ? 23 : 52;
template <class V>
constexpr Lane<V> infinity = __builtin_inff();

template <class To, class From>
SHOAL_INLINE To as(From x) {
  return __builtin_bit_cast(To, x);
}

template <class T>
SHOAL_INLINE Vec<T> load(const T* from) {
  return *reinterpret_cast<const typename VectorOf<T>::Loose*>(from);
}

template <class T>
SHOAL_INLINE void store(T* to, Vec<T> x) {
  *reinterpret_cast<typename VectorOf<T>::Loose*>(to) = x;
}

template <class V>
SHOAL_INLINE V splat(Lane<V> x) {
  return x - V{};  // unlike a sum, this keeps the sign of a zero
}

// Prefetches the cache line that the next tile will want. The hardware prefetcher loses the pattern between phases.
template <class T>
SHOAL_INLINE void prefetch_ahead(const T* current) {
  __builtin_prefetch(reinterpret_cast<const char*>(current) + 4096, 0, 2);
}

// Loops take this many vectors at a time, so that their chains of latency overlap.
constexpr size_t unrolled = 4;

// Four vectors. A long formula is applied to all four one step at a time, so that their latencies overlap.
template <class V>
struct Group {
  V a, b, c, d;
};

template <class Function, class V, class... More>
SHOAL_INLINE Group<V> each(Function function, const Group<V>& x, const More&... more) {
  return {function(x.a, more.a...), function(x.b, more.b...), function(x.c, more.c...), function(x.d, more.d...)};
}

template <class T>
SHOAL_INLINE Group<Vec<T>> load_group(const T* from) {
  return {load(from), load(from + width<T>), load(from + 2 * width<T>), load(from + 3 * width<T>)};
}

template <class T>
SHOAL_INLINE void store_group(T* to, const Group<Vec<T>>& x) {
  store(to, x.a), store(to + width<T>, x.b), store(to + 2 * width<T>, x.c), store(to + 3 * width<T>, x.d);
}

template <class T, class Function>
SHOAL_INLINE void map_groups(T* out, const T* in, size_t count, Function function) {
  for (size_t i = 0; i < count; i += unrolled * width<T>) store_group(out + i, function(load_group(in + i)));
}

// A constant that differs between the precisions.
template <class V>
SHOAL_INLINE V pick(float single, double wide) {
  return splat<V>(is_single<V> ? single : static_cast<Lane<V>>(wide));
}

// The vector 0, 1, 2, ...
template <class V>
SHOAL_INLINE V iota() {
  return []<size_t... i>(std::index_sequence<i...>) SHOAL_LAMBDA { return V{static_cast<Lane<V>>(i)...}; }
  (std::make_index_sequence<width<Lane<V>>>());
}

// Lane i of the result is lane Source(i) of a followed by b.
template <auto Source, class V>
SHOAL_INLINE V shuffle(V a, V b) {
  return [&]<size_t... i>(std::index_sequence<i...>) SHOAL_LAMBDA {
    return __builtin_shufflevector(a, b, Source(i)...);
  }
  (std::make_index_sequence<width<Lane<V>>>());
}

template <size_t half, size_t n>
constexpr size_t zipped(size_t i) {
  return half * n / 2 + i / 2 + i % 2 * n;
}
template <size_t by, size_t n>
constexpr size_t raised(size_t i) {
  return n + i - by;
}
template <size_t by>
constexpr size_t swapped(size_t i) {
  return i ^ by;
}
template <size_t n>
constexpr size_t last_lane(size_t) {
  return n - 1;
}

// Interleaves a and b as a0 b0 a1 b1..., and gives the first or the second half of that sequence.
template <size_t half, class V>
SHOAL_INLINE V zip(V a, V b) {
  return shuffle<zipped<half, width<Lane<V>>>>(a, b);
}

template <class V>
SHOAL_INLINE V splat_last(V x) {
  return shuffle<last_lane<width<Lane<V>>>>(x, x);
}

// An inclusive prefix scan across the lanes, for an operation whose identity is 0.
template <size_t by = 1, class V, class Combine>
SHOAL_INLINE V scan(V x, Combine combine) {
  if constexpr (by == width<Lane<V>>) {
    return x;
  } else {
    return scan<2 * by>(combine(x, shuffle<raised<by, width<Lane<V>>>>(V{}, x)), combine);
  }
}

// Combines all the lanes of x, and gives the result in every lane.
template <size_t by = 1, class V, class Combine>
SHOAL_INLINE V reduce(V x, Combine combine) {
  if constexpr (by == width<Lane<V>>) {
    return x;
  } else {
    return reduce<2 * by>(combine(x, shuffle<swapped<by>>(x, x)), combine);
  }
}

constexpr auto plus = [](auto a, auto b) SHOAL_LAMBDA { return a + b; };
constexpr auto times = [](auto a, auto b) SHOAL_LAMBDA { return a * b; };
// The minimum and the maximum. Both give b if either operand is NaN.
constexpr auto lesser = []<class V>(V a, V b) SHOAL_LAMBDA -> V {
#if SHOAL_VECTOR_BYTES == 64
  if constexpr (std::is_same_v<V, Floats>) return _mm512_min_ps(a, b);
  if constexpr (std::is_same_v<V, Doubles>) return _mm512_min_pd(a, b);
#elif SHOAL_VECTOR_BYTES == 32
  if constexpr (std::is_same_v<V, Floats>) return _mm256_min_ps(a, b);
  if constexpr (std::is_same_v<V, Doubles>) return _mm256_min_pd(a, b);
#endif
  return a < b ? a : b;
};
constexpr auto greater = []<class V>(V a, V b) SHOAL_LAMBDA -> V {
#if SHOAL_VECTOR_BYTES == 64
  if constexpr (std::is_same_v<V, Floats>) return _mm512_max_ps(a, b);
  if constexpr (std::is_same_v<V, Doubles>) return _mm512_max_pd(a, b);
#elif SHOAL_VECTOR_BYTES == 32
  if constexpr (std::is_same_v<V, Floats>) return _mm256_max_ps(a, b);
  if constexpr (std::is_same_v<V, Doubles>) return _mm256_max_pd(a, b);
#endif
  return a > b ? a : b;
};

template <class V>
SHOAL_INLINE Bits<V> sign_of(V x) {
  return as<Bits<V>>(x) & as<Bits<V>>(splat<V>(-0.0));
}

template <class V>
SHOAL_INLINE V abs(V x) {
  return as<V>(as<Bits<V>>(x) & ~as<Bits<V>>(splat<V>(-0.0)));
}

// A magnitude with the sign of x.
template <class V>
SHOAL_INLINE V signed_as(V magnitude, V x) {
  return as<V>(as<Bits<V>>(magnitude) | sign_of(x));
}

#if SHOAL_VECTOR_BYTES == 64
SHOAL_INLINE Floats fma(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
SHOAL_INLINE Doubles fma(Doubles a, Doubles b, Doubles c) { return _mm512_fmadd_pd(a, b, c); }
SHOAL_INLINE Floats sqrt(Floats x) { return _mm512_sqrt_ps(x); }
SHOAL_INLINE Doubles sqrt(Doubles x) { return _mm512_sqrt_pd(x); }
SHOAL_INLINE Floats floor(Floats x) { return _mm512_floor_ps(x); }
SHOAL_INLINE Doubles floor(Doubles x) { return _mm512_floor_pd(x); }
SHOAL_INLINE U64s multiply_low_halves(U64s a, U64s b) {
  return as<U64s>(_mm512_mul_epu32(as<__m512i>(a), as<__m512i>(b)));
}
SHOAL_INLINE unsigned nonzero_lanes(Floats x) { return _mm512_cmpneq_ps_mask(x, Floats{}); }
SHOAL_INLINE unsigned nonzero_lanes(Doubles x) { return _mm512_cmpneq_pd_mask(x, Doubles{}); }
SHOAL_INLINE unsigned equal_lanes(Floats a, Floats b) { return _mm512_cmpeq_ps_mask(a, b); }
SHOAL_INLINE unsigned equal_lanes(Doubles a, Doubles b) { return _mm512_cmpeq_pd_mask(a, b); }
#elif SHOAL_VECTOR_BYTES == 32
SHOAL_INLINE Floats fma(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
SHOAL_INLINE Doubles fma(Doubles a, Doubles b, Doubles c) { return _mm256_fmadd_pd(a, b, c); }
SHOAL_INLINE Floats sqrt(Floats x) { return _mm256_sqrt_ps(x); }
SHOAL_INLINE Doubles sqrt(Doubles x) { return _mm256_sqrt_pd(x); }
SHOAL_INLINE Floats floor(Floats x) { return _mm256_floor_ps(x); }
SHOAL_INLINE Doubles floor(Doubles x) { return _mm256_floor_pd(x); }
SHOAL_INLINE U64s multiply_low_halves(U64s a, U64s b) {
  return as<U64s>(_mm256_mul_epu32(as<__m256i>(a), as<__m256i>(b)));
}
SHOAL_INLINE unsigned nonzero_lanes(Floats x) { return _mm256_movemask_ps(as<Floats>(x != 0)); }
SHOAL_INLINE unsigned nonzero_lanes(Doubles x) { return _mm256_movemask_pd(as<Doubles>(x != 0)); }
SHOAL_INLINE unsigned equal_lanes(Floats a, Floats b) { return _mm256_movemask_ps(as<Floats>(a == b)); }
SHOAL_INLINE unsigned equal_lanes(Doubles a, Doubles b) { return _mm256_movemask_pd(as<Doubles>(a == b)); }
#elif defined(__aarch64__)
SHOAL_INLINE Floats fma(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
SHOAL_INLINE Doubles fma(Doubles a, Doubles b, Doubles c) { return vfmaq_f64(c, a, b); }
SHOAL_INLINE Floats sqrt(Floats x) { return vsqrtq_f32(x); }
SHOAL_INLINE Doubles sqrt(Doubles x) { return vsqrtq_f64(x); }
SHOAL_INLINE Floats floor(Floats x) { return vrndmq_f32(x); }
SHOAL_INLINE Doubles floor(Doubles x) { return vrndmq_f64(x); }
SHOAL_INLINE U64s multiply_low_halves(U64s a, U64s b) { return vmull_u32(vmovn_u64(a), vmovn_u64(b)); }
SHOAL_INLINE unsigned equal_lanes(Floats a, Floats b) { return vaddvq_u32(as<U32s>(a == b) & U32s{1, 2, 4, 8}); }
SHOAL_INLINE unsigned equal_lanes(Doubles a, Doubles b) { return vaddvq_u64(as<U64s>(a == b) & U64s{1, 2}); }
SHOAL_INLINE unsigned nonzero_lanes(Floats x) { return equal_lanes(x, Floats{}) ^ 15; }
SHOAL_INLINE unsigned nonzero_lanes(Doubles x) { return equal_lanes(x, Doubles{}) ^ 3; }
#else
template <class V>
SHOAL_INLINE V fma(V a, V b, V c) {
#if defined(__FP_FAST_FMA)
  SHOAL_UNROLL for (size_t i = 0; i < width<Lane<V>>; ++i) a[i] = Weights<Lane<V>>::fma(a[i], b[i], c[i]);
  return a;
#else
  return a * b + c;
#endif
}

template <class V>
SHOAL_INLINE V sqrt(V x) {
  SHOAL_UNROLL for (size_t i = 0; i < width<Lane<V>>; ++i) {
    x[i] = is_single<V> ? __builtin_sqrtf(x[i]) : __builtin_sqrt(x[i]);
  }
  return x;
}

template <class V>
SHOAL_INLINE V floor(V x) {
  const V whole = pick<V>(0x1p23F, 0x1p52), nearest = abs(x) < whole ? signed_as(abs(x) + whole - whole, x) : x;
  return nearest > x ? nearest - 1 : nearest;
}

SHOAL_INLINE U64s multiply_low_halves(U64s a, U64s b) {
#if defined(__x86_64__)
  return as<U64s>(_mm_mul_epu32(as<__m128i>(a), as<__m128i>(b)));
#else
  return (a & UINT32_MAX) * (b & UINT32_MAX);
#endif
}

template <class V>
SHOAL_INLINE unsigned nonzero_lanes(V x) {
  unsigned mask = 0;
  SHOAL_UNROLL for (size_t i = 0; i < width<Lane<V>>; ++i) mask |= (x[i] != 0 ? 1U : 0U) << i;
  return mask;
}

template <class V>
SHOAL_INLINE unsigned equal_lanes(V a, V b) {
  return nonzero_lanes(a == b);
}
#endif

}  // namespace
}  // namespace shoal::cpu
