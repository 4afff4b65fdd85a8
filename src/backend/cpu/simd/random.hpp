#pragma once
// Philox4x32-10 (Salmon et al. 2011) for a vector of counters, and its words as the numbers of compiler/philox.hpp.

#include "backend/cpu/simd/math.hpp"

namespace shoal::cpu {
namespace {

// A word is the low half of a 64-bit lane, which is what the multiplier takes; the high half is ignored.
struct Counters {
  U64s word[4];
};

// How many vectors of counters are worked on at once, to hide the latency of a round.
constexpr size_t interleaved = SHOAL_VECTOR_BYTES == 64 ? 4 : 2;

// The high half of each 64-bit lane. It is a shuffle, which more execution ports can do than a shift.
SHOAL_INLINE U64s high_halves(U64s x) { return as<U64s>(shuffle<swapped<1>>(as<U32s>(x), as<U32s>(x))); }

constexpr uint32_t key_increments[2] = {0x9E3779B9, 0xBB67AE85};  // added to the key after each round

// Philox's ten rounds. `key(round, vector, half)` gives half of a round's key: one number for all lanes, or a vector.
template <class Key>
SHOAL_INLINE void philox_rounds(Counters (&counters)[interleaved], Key key) {
  SHOAL_UNROLL for (uint32_t round = 0; round < 10; ++round) {
    SHOAL_UNROLL for (size_t v = 0; v < interleaved; ++v) {
      Counters& c = counters[v];
      const U64s first = multiply_low_halves(c.word[0], splat<U64s>(0xD2511F53));
      const U64s second = multiply_low_halves(c.word[2], splat<U64s>(0xCD9E8D57));
      c = {{high_halves(second) ^ c.word[1] ^ key(round, v, 0), second,
            high_halves(first) ^ c.word[3] ^ key(round, v, 1), first}};
    }
  }
}

SHOAL_INLINE U64s joined(U64s low, U64s high) { return (low & UINT32_MAX) | high << 32; }

template <class V>
SHOAL_INLINE U64s whole_numbers(V x) {
  if constexpr (is_single<V>) {
    return as<U64s>(__builtin_convertvector(x, Vec<std::int32_t>));
  } else {
    return as<U64s>(x + rounder<V>());
  }
}

// Fills each output of `draws` that is not null with raw random bits.
template <bool own_keys, class real>
[[gnu::noinline]] void draw_bits(const Draws<real>& draws, size_t count) {
  using V = Vec<real>;
  // A counter takes a 64-bit lane, so a vector of floats needs two vectors of counters: one for its even lanes, and one
  // for its odd lanes.
  constexpr size_t parts = 8 / sizeof(real), vectors = interleaved / parts;
  uint64_t keys[10][2];
  SHOAL_UNROLL for (uint32_t round = 0; round < 10; ++round) {
    keys[round][0] = draws.key[0] + round * key_increments[0];
    keys[round][1] = draws.key[1] + round * key_increments[1];
  }
  const U64s step = splat<U64s>(draws.step), site = splat<U64s>(draws.site);
  for (size_t first = 0; first < count; first += vectors * width<real>) {
    Counters counters[interleaved];
    SHOAL_UNROLL for (size_t v = 0; v < vectors; ++v) {
      const size_t i = first + v * width<real>;
      const U64s particles = draws.particles != nullptr
                                 ? as<U64s>(load(draws.particles + i))
                                 : as<U64s>(iota<Bits<V>>() + static_cast<Word<real>>(draws.first + i));
      const U64s iterations = draws.iterations != nullptr ? whole_numbers(load(draws.iterations + i))
                                                          : as<U64s>(splat<U32s>(draws.iteration));
      SHOAL_UNROLL for (size_t part = 0; part < parts; ++part) {
        counters[v * parts + part] = {{particles >> 32 * part, step, site, iterations >> 32 * part}};
      }
    }
    philox_rounds(counters, [&](uint32_t round, size_t v, size_t half) SHOAL_LAMBDA {
      if constexpr (own_keys) {
        const U64s own = as<U64s>(load(draws.keys[half] + first + v / parts * width<real>));
        return (own >> 32 * (v % parts)) + round * key_increments[half];
      } else {
        return keys[round][half];
      }
    });
    SHOAL_UNROLL for (size_t k = 0; k < 2 * parts; ++k) {
      if (draws.out[k] == nullptr) continue;
      SHOAL_UNROLL for (size_t v = 0; v < vectors; ++v) {
        const Counters* c = counters + v * parts;
        const U64s bits = parts == 2 ? joined(c[0].word[k], c[parts - 1].word[k])
                                     : joined(c->word[2 * k % 4], c->word[(2 * k + 1) % 4]);
        store(draws.out[k] + first + v * width<real>, as<V>(bits));
      }
    }
  }
}

SHOAL_INLINE Floats uniform_of(Floats bits) {
  const Floats whole = __builtin_convertvector(as<Vec<std::int32_t>>(as<U32s>(bits) >> 1), Floats);
  return lesser(fma(whole, splat<Floats>(0x1p-31F), splat<Floats>(0x1p-32F)), splat<Floats>(1 - 0x1p-24F));
}

SHOAL_INLINE Doubles uniform_of(Doubles bits) {
  return as<Doubles>(as<U64s>(bits) >> 12 | as<U64s>(splat<Doubles>(1))) - (1 - 0x1p-53);
}

SHOAL_INLINE Floats half_turns_of(Floats bits) {
  return __builtin_convertvector(as<Vec<std::int32_t>>(bits), Floats) * 0x1p-31F;
}

SHOAL_INLINE Doubles half_turns_of(Doubles bits) { return 2 * uniform_of(bits) - 1; }

// The Box-Muller transform, in place. It is two short loops, whose long chains of dependent instructions overlap better
// than one loop's would.
template <class real>
[[gnu::noinline]] void make_normals(real* first, real* second, size_t count) {
  using V = Vec<real>;
  map_groups(first, first, count, [](const Group<V>& bits) SHOAL_LAMBDA {
    return log_of_normal(each([](V x) SHOAL_LAMBDA { return uniform_of(x); }, bits));
  });
  const auto for_cosine = [](V turn) SHOAL_LAMBDA { return splat<V>(0.5) - abs(turn); };
  const auto for_sine = [](V turn) SHOAL_LAMBDA { return signed_as(lesser(abs(turn), 1 - abs(turn)), turn); };
  for (size_t i = 0; i < count; i += unrolled * width<real>) {
    const Group<V> radius = each([](V x) SHOAL_LAMBDA { return sqrt(-2 * x); }, load_group(first + i));
    const Group<V> turn = each([](V x) SHOAL_LAMBDA { return half_turns_of(x); }, load_group(second + i));
    store_group(first + i, each(times, radius, sin_pi(each(for_cosine, turn))));
    store_group(second + i, each(times, radius, sin_pi(each(for_sine, turn))));
  }
}

template <class real>
void draw(const Draws<real>& draws, size_t count) {
  draws.keys[0] != nullptr ? draw_bits<true>(draws, count) : draw_bits<false>(draws, count);
  for (size_t k = 0; k < 16 / sizeof(real); ++k) {
    real* const out = draws.out[k];
    if (out == nullptr) continue;
    if (!draws.normal[k / 2]) {
      for (size_t i = 0; i < count; i += width<real>) store(out + i, uniform_of(load(out + i)));
    } else if (k % 2 == 0) {
      make_normals(out, draws.out[k + 1], count);
    }
  }
}

template <class real>
void draw_shared(const Draws<real>& draws, real* scratch, size_t count) {
  using V = Vec<real>;
  constexpr size_t sharers = 16 / sizeof(real);
  Draws<real> blocks = draws;
  blocks.first /= sharers;
  for (size_t k = 0; k < sharers; ++k) blocks.out[k] = scratch + k * (max_tile / sharers + granule);
  draw(blocks, (count + sharers - 1) / sharers);

  const auto store_zipped = [](real* to, V a, V b) SHOAL_LAMBDA {
    store(to, zip<0>(a, b));
    store(to + width<real>, zip<1>(a, b));
  };
  for (size_t i = 0; i * sharers < count; i += width<real>) {
    real* const to = draws.out[0] + i * sharers;
    const V a = load(blocks.out[0] + i), b = load(blocks.out[1] + i);
    if constexpr (sharers == 2) {
      store_zipped(to, a, b);
    } else {
      const V c = load(blocks.out[2] + i), d = load(blocks.out[3] + i);
      store_zipped(to, zip<0>(a, c), zip<0>(b, d));
      store_zipped(to + 2 * width<real>, zip<1>(a, c), zip<1>(b, d));
    }
  }
}

}  // namespace
}  // namespace shoal::cpu
