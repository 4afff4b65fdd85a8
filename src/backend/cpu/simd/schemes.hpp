#pragma once
// The arithmetic of backend/common/schemes.inl for a block of parents, with no branch that depends on a weight.

#include "backend/cpu/simd/random.hpp"
#include "backend/cpu/simd/resampling.hpp"

namespace shoal::cpu {
namespace {

using I32s = Vec<std::int32_t>;

SHOAL_INLINE U32s narrowed(U64s first, U64s second) { return shuffle<even_lanes>(as<U32s>(first), as<U32s>(second)); }

// The number of lanes to process for a block: its parents, rounded up to a multiple of `granule`. The extra lanes
// repeat the last parent's position.
SHOAL_INLINE size_t lanes_for(const BlockParents& block_parents) {
  return (block_parents.parents + granule - 1) / granule * granule;
}

// For each parent, finds how far its position lies past the block's start, and stores place(that distance) in `out`.
template <class Sum, class Place>
SHOAL_INLINE void set_places(uint64_t* out, const Sum* sums, uint64_t block_slope, const BlockParents& block_parents,
                             Place place) {
  const U64s slope = splat<U64s>(block_slope);
  const uint32_t alignment = block_parents.alignment;
  const size_t lanes = lanes_for(block_parents);
  for (size_t i = 0; i < lanes; i += width<Sum>) {
    prefetch_ahead(sums + i);
    if constexpr (sizeof(Sum) == 4) {
      const U32s own = load(sums + i);
      store(out + i, place(scaled_word(as<U64s>(zip<0>(own, own)), slope)));
      store(out + i + width<uint64_t>, place(scaled_word(as<U64s>(zip<1>(own, own)), slope)));
    } else {
      store(out + i, place(multiply_high(load(sums + i) << alignment, slope)));
    }
  }
  for (size_t i = block_parents.parents; i < lanes; ++i) out[i] = out[i - 1];
}

// Computes Weights::position_through() for every parent of a block.
template <class Sum>
SHOAL_INLINE void set_positions(uint64_t* out, const Sum* sums, const BlockParents& block_parents) {
  const U64s start = splat<U64s>(block_parents.start), end = splat<U64s>(block_parents.next_start);
  set_places(out, sums, block_parents.slope, block_parents,
             [&](U64s along) SHOAL_LAMBDA { return lesser(start + along, end); });
}

// Calls visit(i, residuals) for each vector of parents, once `distances` are set.
template <class Sum, class Visit>
SHOAL_INLINE void for_residuals(uint64_t* distances, const Sum* sums, const BlockParents& block_parents, Visit visit) {
  set_places(distances, sums, block_parents.gap_slope, block_parents, [](U64s along) SHOAL_LAMBDA { return along; });
  U32s earlier = {};
  for (size_t i = 0, lanes = lanes_for(block_parents); i < lanes; i += width<uint32_t>) {
    const U32s own = narrowed(load(distances + i), load(distances + i + width<uint64_t>));
    visit(i, (own - shuffle<raised<1, width<uint32_t>>>(earlier, own)) & uint32_t{Weights<float>::RESIDUAL_MASK});
    earlier = own;
  }
}

template <class real>
Residuals total_residuals(const Word<real>* running_sums, const BlockParents& block_parents) {
  alignas(SHOAL_VECTOR_BYTES) uint64_t distances[block_size];
  U32s sums = {};
  for_residuals(distances, running_sums, block_parents,
                [&](size_t, U32s residuals) SHOAL_LAMBDA { sums += residuals; });
  const uint32_t total = reduce(sums, plus)[0];
  return {Weights<real>::whole_parts(distances[block_parents.parents - 1], total), total};
}

// Splits each parent's expected number of children into a whole part and a residual, and sets the running sums of both.
template <class Sum>
SHOAL_INLINE void split_gaps(uint32_t* wholes, uint32_t* residuals, const Sum* sums,
                             const BlockParents& block_parents) {
  constexpr int bits = Weights<float>::RESIDUAL_BITS;
  alignas(SHOAL_VECTOR_BYTES) uint64_t distances[block_size];
  const U32s earlier_wholes = splat<U32s>(block_parents.earlier_wholes);
  U32s before = {};
  for_residuals(distances, sums, block_parents, [&](size_t i, U32s own) SHOAL_LAMBDA {
    const U32s within = scan(own, plus), through = before + within;
    const U32s reached = narrowed(load(distances + i) >> bits, load(distances + i + width<uint64_t>) >> bits);
    store(residuals + i, through);
    store(wholes + i, earlier_wholes + reached - (through >> bits));
    before += splat_last(within);
  });
}

// For stratified resampling: adds to each of `ends` the number of points below that parent's position, as
// Weights::strata_below() does.
[[gnu::noinline]] inline void add_strata(uint32_t* ends, const uint64_t* positions, size_t lanes,
                                         const Points& points) {
  constexpr size_t together = 2 * interleaved;
  const uint32_t fraction_bits = points.fraction_bits;
  uint64_t keys[10];
  SHOAL_UNROLL for (uint32_t round = 0; round < 10; ++round) {
    keys[round] = static_cast<uint32_t>(points.grid_bits) + round * 0x9E3779B9;
  }
  const U64s counter = splat<U64s>(points.grid_bits >> 32);
  for (size_t i = 0; i < lanes; i += together * width<uint64_t>) {
    U64s first[together], second[together];
    SHOAL_UNROLL for (size_t k = 0; k < together; ++k) {
      first[k] = load(positions + i + k * width<uint64_t>) >> (fraction_bits + 1), second[k] = counter;
    }
    SHOAL_UNROLL for (const uint64_t key : keys) {
      SHOAL_UNROLL for (size_t k = 0; k < together; ++k) {
        const U64s product = multiply_low_halves(first[k], splat<U64s>(0xD256D193));
        first[k] = high_halves(product) ^ second[k] ^ key, second[k] = product;
      }
    }
    const auto below = [&](size_t k) SHOAL_LAMBDA {
      const U64s position = load(positions + i + k * width<uint64_t>);
      const U64s word = (position & (uint64_t{1} << fraction_bits)) != 0 ? second[k] : first[k];
      return (position + ((word << 32 >> (64 - fraction_bits)) & ~uint64_t{63})) >> fraction_bits;
    };
    SHOAL_UNROLL for (size_t k = 0; k < together; k += 2) {
      uint32_t* const own = ends + i + k * width<uint64_t>;
      store(own, load(own) + narrowed(below(k), below(k + 1)));
    }
  }
}

SHOAL_INLINE I32s permuted(I32s x, I32s places) {
#if SHOAL_VECTOR_BYTES == 64
  return as<I32s>(_mm512_permutexvar_epi32(as<__m512i>(places), as<__m512i>(x)));
#elif SHOAL_VECTOR_BYTES == 32
  return as<I32s>(_mm256_permutevar8x32_epi32(as<__m256i>(x), as<__m256i>(places)));
#else
  return I32s{x[places[0]], x[places[1]], x[places[2]], x[places[3]]};
#endif
}

// For each of `values`, counts how many of one vector of sorted `points`, each plus `start`, are at most that value. It
// first compares with the last point of each quarter, since a bisection's steps would wait for each other.
SHOAL_INLINE I32s ranks_among(const uint32_t* points, uint32_t start, I32s values) {
  constexpr int quarter = width<uint32_t> / 4;
  const I32s lowered = as<I32s>(as<U32s>(values) - start), all = as<I32s>(load(points));
  I32s rank = {};
  SHOAL_UNROLL for (int k = quarter; k < 4 * quarter; k += quarter) {
    rank = splat<I32s>(static_cast<int>(points[k - 1])) <= lowered ? splat<I32s>(k) : rank;
  }
  SHOAL_UNROLL for (int step = quarter / 2; step > 0; step /= 2) {
    rank = permuted(all, rank + (step - 1)) <= lowered ? rank + step : rank;
  }
  return splat<I32s>(static_cast<int>(points[4 * quarter - 1])) <= lowered ? splat<I32s>(4 * quarter) : rank;
}

// Adds to each ends[i] the number of points that are at most reached[i], which must be less than `base` + 2^30. `known`
// points are at most `base`. The two sorted lists are merged a vector at a time.
[[gnu::noinline]] inline uint32_t add_points(uint32_t* ends, const uint64_t* reached, size_t lanes, uint64_t base,
                                             uint32_t known, const Points& points) {
  constexpr size_t step = width<uint32_t>;
  alignas(SHOAL_VECTOR_BYTES) std::int32_t offsets[block_size], counts[block_size];
  for (size_t i = 0; i < lanes; i += step) {
    const U32s low = narrowed(load(reached + i), load(reached + i + width<uint64_t>));
    store(offsets + i, as<I32s>(low - static_cast<uint32_t>(base)));
  }
  const uint32_t* const within = points.within;
  const uint64_t* const starts = points.starts;
  const size_t count = points.count;
  size_t point = lesser(known, points.count - 1) / step * step;
  U32s found = splat<U32s>(static_cast<uint32_t>(point));
  for (size_t i = 0; i < lanes;) {
    const auto start = static_cast<uint32_t>(starts[point / block_size] - base);
    found += as<U32s>(ranks_among(within + point, start, load(offsets + i)));
    store(counts + i, as<I32s>(found));
    const auto last_point = static_cast<std::int32_t>(within[point + step - 1] + start);
    const size_t more = -static_cast<size_t>((last_point <= offsets[i + step - 1]) & (point + step < count));
    const U32s stays = splat<U32s>(static_cast<uint32_t>(more));
    found = (found & stays) | (static_cast<uint32_t>(point) & ~stays);
    point += step & more, i += step & ~more;
  }
  const U32s most = splat<U32s>(points.count);
  for (size_t i = 0; i < lanes; i += step) store(ends + i, load(ends + i) + lesser(as<U32s>(load(counts + i)), most));
  return lesser(static_cast<uint32_t>(counts[lanes - 1]), points.count);
}

// Counts by bisection the points that are at most `reached`. The count is known to be at least `low`.
inline uint32_t search_points(const Points& points, uint64_t reached, uint32_t low) {
  for (uint32_t high = points.count; low < high;) {
    const uint32_t middle = low + (high - low) / 2;
    if (points.starts[middle / block_size] + points.within[middle] <= reached) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

template <class real>
uint32_t count_children(Word<real>* running_sums, const BlockParents& block_parents, const Points& points,
                        uint32_t known) {
  alignas(SHOAL_VECTOR_BYTES) uint64_t positions[block_size];
  alignas(SHOAL_VECTOR_BYTES) uint32_t ends[block_size], residuals[block_size];
  const size_t lanes = lanes_for(block_parents);
  if (points.residual) {
    split_gaps(ends, residuals, running_sums, block_parents);
    set_positions(positions, residuals, block_parents);
  } else {
    for (size_t i = 0; i < lanes; i += width<uint32_t>) store(ends + i, U32s{});
    set_positions(positions, running_sums, block_parents);
  }

  if (points.count == 0) {
    known = 0;
  } else if (points.kind == Points::Stratified) {
    add_strata(ends, positions, lanes, points);
  } else if (points.kind == Points::Systematic) {
    for (size_t i = 0; i < lanes; ++i) ends[i] = static_cast<uint32_t>(positions[i] >> points.fraction_bits);
  } else {
    const uint32_t fraction = points.fraction_bits;
    const uint64_t base = block_parents.start >> fraction;
    for (size_t i = 0; fraction > 0 && i < lanes; i += width<uint64_t>)
      store(positions + i, load(positions + i) >> fraction);
    if (known == unknown_points) known = search_points(points, base, 0);
    if (positions[lanes - 1] - base < 1 << 30) {
      known = add_points(ends, positions, lanes, base, known, points);
    } else {  // the block has thousands of children, so a search for each parent costs little
      for (size_t i = 0; i < lanes; ++i) ends[i] += known = search_points(points, positions[i], known);
    }
  }
  auto* const counts = reinterpret_cast<uint32_t*>(running_sums);
  const U32s children = splat<U32s>(points.children);
  for (size_t i = 0; i < lanes; i += width<uint32_t>) store(counts + i, lesser(load(ends + i), children));
  return known;
}

// Draws the exponential spacings of multinomial resampling, as Weights::whole_spacing() defines them. It sets their
// running sums within each block, and each block's total.
inline void draw_spacings(uint32_t* within, uint64_t* totals, const Draws<float>& draws, size_t count) {
  alignas(SHOAL_VECTOR_BYTES) float uniforms[max_tile], scratch[2 * max_tile];
  Draws<float> own = draws;
  own.out[0] = uniforms;
  draw_shared(own, scratch, count);
  map_groups(uniforms, uniforms, count, [](const Group<Floats>& u) SHOAL_LAMBDA { return log_of_normal(u); });
  for (size_t first = 0; first < count; first += block_size) {
    U32s before = {};
    for (size_t i = first; i < lesser(first + block_size, count); i += width<uint32_t>) {
      const Floats spacing = load(uniforms + i) * (Weights<float>::log2_e * -0x1p18F);
      const U32s through = scan(as<U32s>(__builtin_convertvector(spacing, I32s)) + 1, plus);
      store(within + i, before + through);
      before += splat_last(through);
    }
    totals[first / block_size] = before[0];
  }
}

// As mark_first_children(), for a block whose children are counted, and start at `begin`.
inline void mark_counted(uint32_t* marks, uint32_t first, uint32_t count, const uint32_t* counts, uint32_t begin,
                         uint32_t first_parent, uint32_t parents) {
  const U32s low = splat<U32s>(first), high = splat<U32s>(first + count);
  alignas(SHOAL_VECTOR_BYTES) uint32_t begins[block_size];
  for (size_t i = 0; i < parents; i += width<uint32_t>) {
    store(begins + i, greater(lesser(load(counts + i), high), low) - low);
  }
  marks[greater(begin, first) - first] = first_parent;
#pragma GCC unroll 8
  for (uint32_t i = 0; i < parents; ++i) marks[begins[i]] = first_parent + 1 + i;
}

}  // namespace
}  // namespace shoal::cpu
