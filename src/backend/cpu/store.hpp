#pragma once
// The memory layout of a batch of filters on the CPU.

#include <shoal/backend/common/backend.hpp>

#include "backend/cpu/host.hpp"
#include "backend/cpu/kernels.hpp"

namespace shoal::cpu {

// Each filter is double-buffered: a tick reads one side and writes the other, since any child may read any parent. A
// side has the columns, the running sums of the weights and the blocks' totals. With one row of log weights, that makes
// 2 d + 3 numbers for a particle of d columns.
template <class real>
class Store {
 public:
  struct alignas(64) State {
    Tally tally;
    std::uint8_t side = 0;
    bool quantised = false;  // whether the running sums and blocks match the log weights
  };

  static double bytes_for(const Shape& shape) {
    const double rows = 2.0 * shape.columns + 3, blocks = block_stride_for(shape.particles);
    return shape.filters *
           (rows * stride_for(shape.particles) * sizeof(real) + blocks * sizeof(BlockWeights<real>) + sizeof(State));
  }

  // If the filter is split among ranks, each row ends with `room` extra entries, for copies of parents from other
  // ranks.
  explicit Store(const Shape& shape, std::shared_ptr<Slice> slice = {}, std::size_t room = 0)
      : shape(shape),
        slice(std::move(slice)),
        stride(stride_for(shape.particles + room)),
        block_count(blocks_in(shape.particles)),
        size(shape.filters * (2 * shape.columns + 3) * stride + granule),
        states(shape.filters),
        numbers_(allocate<real>(size)),
        blocks_(allocate<BlockWeights<real>>(shape.filters * block_stride_for(shape.particles))) {}

  real* log_weights(std::size_t filter) const { return numbers_.get() + filter * (2 * shape.columns + 3) * stride; }
  real* columns(std::size_t filter, std::size_t side) const {
    return log_weights(filter) + (3 + side * shape.columns) * stride;
  }
  Word<real>* running_sums(std::size_t filter, std::size_t side) const {
    return reinterpret_cast<Word<real>*>(log_weights(filter) + (1 + side) * stride);
  }
  BlockWeights<real>* blocks(std::size_t filter, std::size_t side) const {
    return blocks_.get() + filter * block_stride_for(shape.particles) + side * block_count;
  }

  const Shape shape;
  const std::shared_ptr<Slice> slice;  // null for whole filters
  const std::size_t stride, block_count;
  const std::size_t size;  // the count of numbers in all the rows, which start at log_weights(0)
  std::vector<State> states;
  std::vector<std::uint32_t> parents;  // empty until a script asks for them

 private:
  static std::size_t blocks_in(std::size_t particles) { return (particles + block_size - 1) / block_size; }

  // The number of BlockWeights that are stored for each filter: two for each block, rounded up to whole cache lines.
  static std::size_t block_stride_for(std::size_t particles) { return (2 * blocks_in(particles) + 7) / 8 * 8; }

  // The padded length of a row. A long row is an odd multiple of `granule`, so that rows do not compete for the same
  // sets of the cache.
  static std::size_t stride_for(std::size_t particles) {
    const std::size_t granules = (particles + granule - 1) / granule;
    return (granules >= 64 ? granules | 1 : granules) * granule;
  }

  Memory<real> numbers_;
  Memory<BlockWeights<real>> blocks_;
};

}  // namespace shoal::cpu
