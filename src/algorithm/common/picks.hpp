#pragma once
// Systematic resampling of `count` picks from weighted sources, in memory that does not grow with `count`.

#include <cstdint>
#include <span>
#include <vector>

namespace shoal {

// Systematic resampling lays an even grid of points over the cumulative weights. The picks visit those points from a
// random start, in strides of `count` over the golden ratio, so that the first few picks are a fair sample too.
class Picks {
 public:
  // Some weight must be above 0. Picks with the same seed and different `round`s are independent.
  Picks(std::span<const double> weights, std::size_t count, std::uint64_t seed, std::uint32_t round);

  // Fills `values` with the elements of `sources` that the picks from number `first` on have chosen.
  template <class T>
  void take(std::span<const T> sources, std::size_t first, std::span<T> values) const {
    std::uint64_t point = (start_ + first * stride_) % count_;
    for (T& value : values) {
      std::size_t source = guide_[point >> shift_];
      while (ends_[source] <= point) ++source;
      value = sources[source];
      point = point + stride_ < count_ ? point + stride_ : point + stride_ - count_;
    }
  }

 private:
  std::uint64_t count_, start_, stride_;
  unsigned shift_ = 0;
  std::vector<std::uint32_t> ends_;  // for each source, how many points fall to it and the sources before it
  std::vector<std::size_t> guide_;   // the source of every 2^shift-th point
};

// The places among `weights` of all `count` picks.
std::vector<std::size_t> picked_indices(std::span<const double> weights, std::size_t count, std::uint64_t seed,
                                        std::uint32_t round);

}  // namespace shoal
