#pragma once
/// \file
/// \ingroup distributions
/// The library's random numbers, for plain C++.

#include <array>
#include <cstdint>

namespace shoal {

/// The random numbers of one particle at one point of a run. They depend only on the key and the address, so results
/// repeat with the seed on any number of threads. It is also a generator for `<random>`:
/// `std::poisson_distribution<int>(3)(random)`.
class RandomStream {
 public:
  using result_type = std::uint64_t;  ///< 64 random bits.

  /// The Philox4x32-10 blocks with this key and the counters (`address`, 0), (`address`, 1) and so on.
  RandomStream(const std::array<std::uint32_t, 2>& key, const std::array<std::uint32_t, 3>& address)
      : key_(key), counter_{address[0], address[1], address[2], 0} {}

  static constexpr result_type min() { return 0; }           ///< The least result.
  static constexpr result_type max() { return UINT64_MAX; }  ///< The greatest result.
  result_type operator()();                                  ///< The next 64 bits, such as a simulator's seed.

  double uniform();  ///< A uniform draw, strictly inside (0, 1).
  double normal();   ///< A draw from Normal(0, 1).

 private:
  std::array<std::uint32_t, 4> next_block();

  std::array<std::uint32_t, 2> key_;
  std::array<std::uint32_t, 4> counter_;
  result_type spare_ = 0;
  bool has_spare_ = false;
};

}  // namespace shoal
