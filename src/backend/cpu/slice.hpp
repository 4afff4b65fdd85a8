#pragma once
// How a CPU population trades parents with other ranks, when it holds one slice of a filter. See
// backend/common/slice.hpp.

#include <algorithm>
#include <cstring>

#include "backend/common/slice.hpp"
#include "backend/cpu/counter.hpp"

namespace shoal::cpu {

template <class real>
class SliceParents final : public ParentReader {
 public:
  SliceParents(const Summed<real>& weights, const real* columns, std::size_t column_count, std::size_t stride)
      : weights_(weights), columns_(columns), column_count_(column_count), stride_(stride) {}

  void read_plans(const ChildGrid& placing, std::size_t first, std::span<BlockPlan> plans) const override {
    const typename Weights<real>::Grid grid = {placing.grid.ratio, placing.grid.lead, placing.grid.fraction_bits};
    for (BlockPlan& plan : plans) {
      plan = {placing.position(weights_.before(first)),
              first * block_size < weights_.particles ? weights_.slope(grid, first) : 0};
      ++first;
    }
  }

  void read_particles(std::size_t first, std::size_t count, std::byte* rows) const override {
    const std::size_t row = count * sizeof(real);
    std::memcpy(rows, weights_.running_sums + first, row);
    for (std::size_t k = 0; k < column_count_; ++k)
      std::memcpy(rows + (1 + k) * row, columns_ + k * stride_ + first, row);
  }

 private:
  Summed<real> weights_;
  const real* columns_;
  std::size_t column_count_, stride_;
};

// For those of `count` children from `first` whose parents live on other ranks: copies each such parent into the
// columns, at places from `room` on, and points its children at the copy.
template <class real>
void seat_guests(const Slice& slice, std::size_t first, std::size_t count, std::uint32_t* parents, real* columns,
                 std::size_t stride, std::size_t room) {
  const RemoteParents& guests = slice.remote_parents();
  const auto* values = reinterpret_cast<const real*>(guests.values.data());
  const auto seat = [&](std::size_t begin, std::size_t end) {
    if (begin >= end) return;
    const std::size_t eldest = guests.of(begin), number = guests.of(end - 1) + 1 - eldest;
    for (std::size_t child = begin, guest = eldest; child < end; ++child) {
      guest += guests.ends[guest] <= child ? 1 : 0;
      parents[child - first] = static_cast<std::uint32_t>(room + guest - eldest);
    }
    for (std::size_t k = 0; k < slice.columns; ++k) {
      std::copy_n(values + k * guests.ends.size() + eldest, number, columns + k * stride + room);
    }
    room += number;
  };
  seat(first, std::min<std::size_t>(first + count, guests.own_first));
  seat(std::max<std::size_t>(first, guests.own_last), first + count);
}

}  // namespace shoal::cpu
