#pragma once
// The address of every draw, and how its random words become numbers. Backends must agree with this.
//
// A filter's key comes from the seed and its stream. A block of four words is Philox4x32-10 of that key and the counter
// (particle, step, substream << 24 | site, iteration). The substream tells apart the ticks of one step, the site is the
// block's number within the stage, and the iteration counts the passes of a loop. No generator keeps a state, so a draw
// never depends on what ran before it.

#include <array>
#include <cstdint>
#include <shoal/support/precision.hpp>

namespace shoal {

using PhiloxKey = std::array<std::uint32_t, 2>;
using PhiloxWords = std::array<std::uint32_t, 4>;

PhiloxWords philox(const PhiloxWords& counter, const PhiloxKey& key);

// The random word that places the point of one stratum in stratified resampling: see backend/common/schemes.inl.
std::uint32_t stratum_word(std::uint64_t grid_bits, std::uint32_t stratum);

PhiloxKey stream_key(std::uint64_t seed, std::uint64_t stream);

// The third word of a counter. A graph's sites are below resampling_site, and the resampler uses those from there up.
constexpr std::uint32_t site_word(std::uint32_t substream, std::uint32_t site) { return substream << 24 | site; }
inline constexpr std::uint32_t resampling_site = 0xFFFF00;

// Pair number `pair` of a block, as uniforms strictly inside (0, 1). Only single precision has a pair 1.
//  single: from one word w,            min((w / 2 + 1/2) 2^-31, 1 - 2^-24), with w / 2 rounded to a float
//  double: from words (low, high) = x, (x / 2^12 + 1/2) 2^-52
std::array<double, 2> uniform_pair(const PhiloxWords& words, int pair, Precision precision);

// The same words as normals, by Box and Muller: sqrt(-2 log u) (cos a, sin a), where u is the pair's first uniform and
// a / pi is the second word as a signed fraction (single), or 2 v - 1 for the second uniform v (double).
std::array<double, 2> normal_pair(const PhiloxWords& words, int pair, Precision precision);

}  // namespace shoal
