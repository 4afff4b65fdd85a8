#pragma once
// The interpreter for the instructions of link.hpp. The accumulator is an array of vectors that the compiler keeps in
// registers, so nothing here may call a function or index that array by a variable.

#include "backend/cpu/simd/vector.hpp"

namespace shoal::cpu {
namespace {

template <Act act, class V>
SHOAL_INLINE V computed(V a, V b, V c) {
  const V one = splat<V>(1), zero = {};
  if constexpr (act == Act::Load) return a;
  if constexpr (act == Act::Abs) return abs(a);
  if constexpr (act == Act::Sqrt) return sqrt(a);
  if constexpr (act == Act::Floor) return floor(a);
  if constexpr (act == Act::Add) return a + b;
  if constexpr (act == Act::Sub) return a - b;
  if constexpr (act == Act::Mul) return a * b;
  if constexpr (act == Act::Div) return a / b;
  if constexpr (act == Act::Min) return a == a ? lesser(a, b) : a;   // NOLINT(misc-redundant-expression)
  if constexpr (act == Act::Max) return a == a ? greater(a, b) : a;  // NOLINT(misc-redundant-expression)
  if constexpr (act == Act::Less) return a < b ? one : zero;
  if constexpr (act == Act::LessEqual) return a <= b ? one : zero;
  if constexpr (act == Act::Equal) return a == b ? one : zero;
  if constexpr (act == Act::NotEqual) return a != b ? one : zero;
  if constexpr (act == Act::Fma) return fma(a, b, c);
  if constexpr (act == Act::Fms) return fma(a, b, -c);
  if constexpr (act == Act::Fnma) return fma(-a, b, c);
  if constexpr (act == Act::Select) return a != 0 ? b : c;
  // For a check, c counts the vectors that have passed in each lane. It goes up by 1 where the check holds, and the
  // result is 0 where it fails.
  if constexpr (act == Act::RequireLess) return a < b ? c + one : zero;
  if constexpr (act == Act::RequireLessEqual) return a <= b ? c + one : zero;
  if constexpr (act == Act::RequireEqual) return a == b ? c + one : zero;
  if constexpr (act == Act::RequireFinite) return abs(a) < infinity<V> ? c + one : zero;
}

template <Place place, class real>
struct Operand {
  using V = Vec<real>;
  const real* slot;
  V scalar;

  SHOAL_INLINE Operand(const real* scalars, const real* slots, uint32_t at)
      : slot(slots + at), scalar(place == Place::S ? splat<V>(scalars[at]) : V{}) {}

  SHOAL_INLINE V operator()(V accumulator, size_t k) const {
    return place == Place::A ? accumulator : place == Place::V ? load(slot + k * width<real>) : scalar;
  }
};

// Runs one instruction on n vectors. For each lane, `sound` counts the vectors before the first that failed a check.
template <Act act, Place pa, Place pb, Place pc, class real, size_t n>
SHOAL_INLINE void run_link(Vec<real> (&accumulator)[n], Vec<real>& sound, const Link& link, const Tile<real>& tile,
                           const real* scalars, real* slots, size_t first) {
  if constexpr (act == Act::Store || act == Act::Output || act == Act::Weigh) {
    real* to = act == Act::Store    ? slots + link.a
               : act == Act::Output ? tile.outputs + link.a * tile.column_stride + first
                                    : tile.log_factors + first;
    SHOAL_UNROLL for (size_t k = 0; k < n; ++k) {
      if constexpr (act == Act::Output) prefetch_ahead(to + k * width<real>);
      store(to + k * width<real>, accumulator[k]);
    }
  } else if constexpr (act == Act::AddScaled) {
    real* const sum = slots + link.a;
    const Vec<real> factor = splat<Vec<real>>(scalars[link.b]);
    SHOAL_UNROLL for (size_t k = 0; k < n; ++k) {
      store(sum + k * width<real>, fma(factor, accumulator[k], load(sum + k * width<real>)));
    }
  } else {
    const Operand<pa, real> a(scalars, slots, link.a);
    const Operand<pb, real> b(scalars, slots, link.b);
    if constexpr (act >= Act::RequireLess) {
      if (scalars[link.c] == 0) return;
      Vec<real> run = {};
      SHOAL_UNROLL for (size_t j = 1; j <= n; ++j) {
        run = computed<act>(a(accumulator[n - j], n - j), b(accumulator[n - j], n - j), run);
      }
      sound = lesser(sound, run);
    } else {
      const Operand<pc, real> c(scalars, slots, link.c);
      SHOAL_UNROLL for (size_t k = 0; k < n; ++k) {
        accumulator[k] = computed<act>(a(accumulator[k], k), b(accumulator[k], k), c(accumulator[k], k));
      }
    }
  }
}

// Runs the chain for n vectors at a time, from lane `first` to `last` or past it. Returns the first lane that failed.
template <size_t n, class real>
[[gnu::noinline]] size_t run_chunks(const Link* links, const Tile<real>& tile, size_t first, size_t last) {
  using V = Vec<real>;
  const real* const scalars = tile.memory;
  V accumulator[n] = {};
  for (; first < last; first += n * width<real>) {
    real* const slots = tile.memory + first;
    V sound = splat<V>(n);
    for (const Link* link = links;; ++link) {
      switch (link->kind) {
#define SHOAL_CASE(act, a, b, c)                                                                              \
  case LinkKind::act##a##b##c:                                                                                \
    run_link<Act::act, Place::a, Place::b, Place::c>(accumulator, sound, *link, tile, scalars, slots, first); \
    continue;
        SHOAL_LINKS(SHOAL_CASE)
#undef SHOAL_CASE
        case LinkKind::End: break;
        default: __builtin_unreachable();
      }
      break;
    }
    if (nonzero_lanes(sound - splat<V>(n)) != 0) {
      return first + static_cast<size_t>(reduce(sound * splat<V>(width<real>) + iota<V>(), lesser)[0]);
    }
  }
  return SIZE_MAX;
}

template <class real>
size_t run_chain(const Link* links, const Tile<real>& tile) {
  // The accumulator takes half of the registers. A rare branch has few lanes, so AVX-512 also has a form with a short
  // accumulator.
  if constexpr (SHOAL_VECTOR_BYTES < 64) {
    return run_chunks<8>(links, tile, 0, tile.count);
  } else {
    constexpr size_t long_chunk = 16 * width<real>, short_chunk = 4 * width<real>;
    const size_t in_long = (tile.count + short_chunk - 1) / long_chunk * long_chunk;
    const size_t failed = in_long > 0 ? run_chunks<16>(links, tile, 0, in_long) : SIZE_MAX;
    return failed == SIZE_MAX && in_long < tile.count ? run_chunks<4>(links, tile, in_long, tile.count) : failed;
  }
}

}  // namespace
}  // namespace shoal::cpu
