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

// Looks at `count` children from `first`. Each parent of theirs that lives on another rank is copied into the columns,
// at indices from `room` on, and its children's entries in `parents` are set to the copy.
template <class real>
void adopt_remote_parents(const Slice& slice, std::size_t first, std::size_t count, std::uint32_t* parents,
                          real* columns, std::size_t stride, std::size_t room) {
  const RemoteParents& remote_parents = slice.remote_parents();
  const auto* values = reinterpret_cast<const real*>(remote_parents.values.data());
  const auto worker = [&](std::size_t begin, std::size_t end) {
    if (begin >= end) return;
    const std::size_t first_remote = remote_parents.of(begin), number = remote_parents.of(end - 1) + 1 - first_remote;
    for (std::size_t child = begin, remote = first_remote; child < end; ++child) {
      remote += remote_parents.ends[remote] <= child ? 1 : 0;
      parents[child - first] = static_cast<std::uint32_t>(room + remote - first_remote);
    }
    for (std::size_t k = 0; k < slice.columns; ++k) {
      std::copy_n(values + k * remote_parents.ends.size() + first_remote, number, columns + k * stride + room);
    }
    room += number;
  };
  worker(first, std::min<std::size_t>(first + count, remote_parents.own_first));
  worker(std::max<std::size_t>(first, remote_parents.own_last), first + count);
}

}  // namespace shoal::cpu
