#include "compiler/philox.hpp"

#define R123_USE_SSE 0  // Leaves out the x86 intrinsics that Random123's other generators use.
#define R123_USE_AES_NI 0
#include <Random123/philox.h>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace shoal {

PhiloxWords philox(const PhiloxWords& counter, const PhiloxKey& key) {
  const philox4x32_ctr_t in = {{counter[0], counter[1], counter[2], counter[3]}};
  const philox4x32_key_t k = {{key[0], key[1]}};
  const philox4x32_ctr_t out = philox4x32(in, k);
  return {out.v[0], out.v[1], out.v[2], out.v[3]};
}

std::uint32_t stratum_word(std::uint64_t grid_bits, std::uint32_t stratum) {
  const philox2x32_ctr_t counter = {{stratum / 2, static_cast<std::uint32_t>(grid_bits >> 32)}};
  const philox2x32_key_t key = {{static_cast<std::uint32_t>(grid_bits)}};
  return philox2x32(counter, key).v[stratum % 2];
}

[[gnu::flatten]] PhiloxKey stream_key(std::uint64_t seed, std::uint64_t stream) {
  const auto low = [](std::uint64_t x) { return static_cast<std::uint32_t>(x); };
  const PhiloxWords words = philox({low(stream), low(stream >> 32), 0, 0}, {low(seed), low(seed >> 32)});
  return {words[0], words[1]};
}

std::array<double, 2> uniform_pair(const PhiloxWords& words, int pair, Precision precision) {
  const auto uniform = [&](int k) -> double {
    if (precision == Precision::Single) {
      return std::min(static_cast<float>(words[2 * pair + k] >> 1) * 0x1p-31F + 0x1p-32F, 1 - 0x1p-24F);
    }
    const std::uint64_t bits = std::uint64_t{words[2 * k + 1]} << 32 | words[2 * k];
    return (static_cast<double>(bits >> 12) + 0.5) * 0x1p-52;
  };
  return {uniform(0), uniform(1)};
}

std::array<double, 2> normal_pair(const PhiloxWords& words, int pair, Precision precision) {
  const auto [u, v] = uniform_pair(words, pair, precision);
  const double half_turns = precision == Precision::Single
                                ? static_cast<float>(static_cast<std::int32_t>(words[2 * pair + 1])) * 0x1p-31
                                : 2 * v - 1;
  const double radius = std::sqrt(-2 * std::log(u)), angle = std::numbers::pi * half_turns;
  return {radius * std::cos(angle), radius * std::sin(angle)};
}

}  // namespace shoal
