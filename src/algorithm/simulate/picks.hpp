#pragma once
// Systematic picks from weighted sources, in memory that does not grow with their number.

#include <cstdint>
#include <span>
#include <vector>

namespace shoal {

// They come in golden-ratio strides from a random start, so that the first few are a fair sample too.
class Picks {
 public:
  // Some weight must be above 0. `round` tells apart the picks of one seed.
  Picks(std::span<const double> weights, std::size_t count, std::uint64_t seed, std::uint32_t round);

  // Sets `values` to what the sources of the picks from `first` on have.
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
  std::vector<std::uint32_t> ends_;  // the points of the grid that fall to each source and those before it
  std::vector<std::size_t> guide_;   // the source of every 2^shift-th point
};

}  // namespace shoal
