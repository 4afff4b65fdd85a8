#pragma once
// Moving values between lanes: for branches and loops, and from parents to children.

#include "backend/cpu/simd/vector.hpp"

namespace shoal::cpu {
namespace {

template <class real>
void count_up(real* out, size_t first, bool words, size_t count) {
  using V = Vec<real>;
  for (size_t i = 0; i < count; i += width<real>) {
    const Bits<V> numbers = iota<Bits<V>>() + static_cast<Word<real>>(first + i);
    store(out + i, words ? as<V>(numbers) : __builtin_convertvector(numbers, V));
  }
}

// For each 8-bit mask, the positions of its set bits. Entry 8 holds the number of them.
struct SetLanes {
  std::uint8_t of[256][9] = {};

  constexpr SetLanes() {
    for (unsigned mask = 0; mask < 256; ++mask) {
      for (std::uint8_t lane = 0; lane < 8; ++lane) {
        if ((mask >> lane & 1) != 0) of[mask][of[mask][8]++] = lane;
      }
    }
  }
};

template <class real>
void select_lanes(Selection& selection, const real* conditions, bool wanted, size_t count) {
  constexpr unsigned all = (1U << width<real>)-1;
  constexpr size_t vectors = SHOAL_VECTOR_BYTES == 64 ? width<uint32_t> / width<real> : 1, size = vectors * width<real>;
  size_t found = 0;
  for (size_t i = 0; i < count; i += size) {
    unsigned mask = 0;
    SHOAL_UNROLL for (size_t k = 0; k < size; k += width<real>) {
      mask |= (nonzero_lanes(load(conditions + i + k)) ^ (wanted ? 0 : all)) << k;
    }
    if (count - i < size) mask &= (1U << (count - i)) - 1;
#if SHOAL_VECTOR_BYTES == 64
    SHOAL_UNROLL for (size_t k = 0; k < size; k += width<real>) selection.masks[(i + k) / width<real>] =
        mask >> k & all;
    const U32s lanes = iota<U32s>() + static_cast<uint32_t>(i);
    store(selection.lanes + found, as<U32s>(_mm512_mask_compress_epi32(as<__m512i>(lanes), mask, as<__m512i>(lanes))));
    found += __builtin_popcount(mask);
#else
    static constexpr SetLanes set;
    U32s lanes;
    SHOAL_UNROLL for (size_t k = 0; k < width<uint32_t>; ++k) lanes[k] = set.of[mask][k];
    store(selection.lanes + found, lanes + static_cast<uint32_t>(i));
    found += set.of[mask][8];
#endif
  }
  selection.among = count;
  selection.count = found;
}

#if SHOAL_VECTOR_BYTES == 64
SHOAL_INLINE Floats compress(unsigned mask, Floats x) { return _mm512_mask_compress_ps(x, mask, x); }
SHOAL_INLINE Doubles compress(unsigned mask, Doubles x) { return _mm512_mask_compress_pd(x, mask, x); }
SHOAL_INLINE Floats expand(Floats rest, unsigned mask, Floats x) { return _mm512_mask_expand_ps(rest, mask, x); }
SHOAL_INLINE Doubles expand(Doubles rest, unsigned mask, Doubles x) { return _mm512_mask_expand_pd(rest, mask, x); }

// Whether it is quicker to pass over every vector than to move the lanes one by one.
template <class real>
SHOAL_INLINE bool is_dense(const Selection& selection) {
  return selection.count * width<real> > 2 * selection.among;
}
#endif

template <class real>
void pack(real* out, const real* in, const Selection& selection) {
  const size_t count = selection.count;
  size_t done = 0;
#if SHOAL_VECTOR_BYTES == 64
  for (size_t k = 0, last = is_dense<real>(selection) ? selection.among : 0; k * width<real> < last; ++k) {
    const unsigned mask = selection.masks[k];
    store(out + done, compress(mask, load(in + k * width<real>)));
    done += __builtin_popcount(mask);
  }
#endif
  for (; done < count; ++done) out[done] = in[selection.lanes[done]];
  // The lanes after the last are set to 0. Old values there could be denormals, which are very slow on some processors.
  constexpr size_t padding = SHOAL_VECTOR_BYTES == 64 ? 4 : 8;
  SHOAL_UNROLL for (size_t k = 0; k < padding; ++k) store(out + count + k * width<real>, Vec<real>{});
}

template <class real>
void unpack(real* out, const real* in, const Selection& selection) {
  const size_t count = selection.count;
  size_t done = 0;
#if SHOAL_VECTOR_BYTES == 64
  for (size_t k = 0, last = is_dense<real>(selection) ? selection.among : 0; k * width<real> < last; ++k) {
    const unsigned mask = selection.masks[k];
    store(out + k * width<real>, expand(load(out + k * width<real>), mask, load(in + done)));
    done += __builtin_popcount(mask);
  }
#endif
  for (; done < count; ++done) out[selection.lanes[done]] = in[done];
}

template <class real>
void gather(real* out, const real* in, const uint32_t* indices, size_t count) {
  if (indices == nullptr) {
    for (size_t i = 0; i < count; i += width<real>) {
      prefetch_ahead(in + i);
      store(out + i, load(in + i));
    }
    return;
  }
  for (size_t i = 0; i < count; i += width<real>) {
    prefetch_ahead(in + indices[0] + i);
#if SHOAL_VECTOR_BYTES == 64
    // Neighbours' parents are nearly always close together, and a shuffle is many times quicker than a gather.
    const real* near = in + indices[i];
    if constexpr (sizeof(real) == 4) {
      const auto offsets = as<__m512i>(load(indices + i) - indices[i]);
      if (_mm512_cmpge_epu32_mask(offsets, _mm512_set1_epi32(32)) == 0) {
        store(out + i, _mm512_permutex2var_ps(load(near), offsets, load(near + 16)));
        continue;
      }
    } else {
      const U64s wide = as<U64s>(_mm512_cvtepu32_epi64(_mm256_loadu_epi32(indices + i)));
      const auto offsets = as<__m512i>(wide - indices[i]);
      if (_mm512_cmpge_epu64_mask(offsets, _mm512_set1_epi64(16)) == 0) {
        store(out + i, _mm512_permutex2var_pd(load(near), offsets, load(near + 8)));
        continue;
      }
    }
#endif
    SHOAL_UNROLL for (size_t k = 0; k < width<real>; ++k) out[i + k] = in[indices[i + k]];
  }
}

// Reads a row of the history at given positions. All the indices are computed first, so that the reads follow each
// other closely and their cache misses overlap.
template <class real>
void recall(real* out, const real* row, size_t size, const real* positions, real origin, size_t count) {
  using V = Vec<real>;
  Word<real> places[max_tile];
  const Bits<V> last = splat<Bits<V>>(size - 1);
  for (size_t i = 0; i < count; i += width<real>) {
    const V held = lesser(greater(load(positions + i) - origin, V{}), splat<V>(0x1p32 - 256));
    const Bits<V> whole = is_single<V> ? __builtin_convertvector(held, Bits<V>)
                                       : as<Bits<V>>(floor(held) + splat<V>(0x1p52)) & UINT32_MAX;
    store(places + i, lesser(whole, last));
  }
  SHOAL_UNROLL for (size_t i = 0; i < count; ++i) out[i] = row[places[i]];
}

// Reads one entry of a table for each lane. Indices are computed in double precision, as a table may have more than
// 2^24 entries.
template <class real>
void look_up(real* out, const Lookups<real>& job, size_t count) {
  typedef real Narrow
      __attribute__((vector_size(width<double> * sizeof(real)), aligned(4), may_alias));  // NOLINT(modernize-use-using)
  const auto widened = [](const real* values, bool varies, size_t i) SHOAL_LAMBDA {
    return varies ? __builtin_convertvector(*reinterpret_cast<const Narrow*>(values + i), Doubles)
                  : splat<Doubles>(*values);
  };
  uint64_t places[max_tile];
  const Doubles last = splat<Doubles>(static_cast<double>(job.size - 1));
  for (size_t i = 0; i < count; i += width<double>) {
    const Doubles place = widened(job.rows, job.rows_vary, i) * static_cast<double>(job.width) +
                          widened(job.columns, job.columns_vary, i);
    store(places + i, as<U64s>(lesser(greater(place, Doubles{}), last) + 0x1p52) & ((uint64_t{1} << 52) - 1));
  }
  const double* const table = job.table;
  SHOAL_UNROLL for (size_t i = 0; i < count; ++i) out[i] = static_cast<real>(table[places[i]]);
}

}  // namespace
}  // namespace shoal::cpu
