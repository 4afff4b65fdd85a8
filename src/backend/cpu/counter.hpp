#pragma once
// The resampling schemes that first count each parent's children: stratified, multinomial and residual (see
// backend/common/schemes.inl). The cumulative counts overwrite the start of each block's running sums.

#include <shoal/backend/common/plan.hpp>

#include "backend/cpu/kernels.hpp"
#include "backend/cpu/team.hpp"
#include "compiler/philox.hpp"

namespace shoal::cpu {

// The first of [first, last) for which `reached` holds, or `last`.
template <class Reached>
std::size_t bisect(std::size_t first, std::size_t last, Reached reached) {
  while (first < last) {
    const std::size_t middle = (first + last) / 2;
    if (reached(middle)) {
      last = middle;
    } else {
      first = middle + 1;
    }
  }
  return first;
}

// The summed weights of a filter, or of this rank's slice of one. Sums are kept for each block, and for each section of
// 2^section_shift blocks.
template <class real>
struct Summed {
  using W = Weights<real>;

  // The mass before a block. The block after the last may be named too, for the total.
  std::uint64_t before(std::size_t block) const {
    return block * block_size < particles ? mass_before[block >> section_shift] + blocks[block].mass_before
                                          : mass_through;
  }
  std::uint64_t slope(const typename W::Grid& grid, std::size_t block) const {
    return W::block_slope(grid, blocks[block].total, W::block_depth(blocks[block].exponent, largest), whole);
  }

  Word<real>* running_sums;
  const BlockWeights<real>* blocks;
  const std::uint64_t* mass_before;  // by section
  std::size_t section_shift;
  std::uint32_t particles, whole;    // the particles on this rank, and on all ranks
  std::uint64_t mass_through, mass;  // the mass on this rank and earlier ones, and on all ranks
  real largest;
};

template <class real>
class Counter {
 public:
  // Allocates what count() needs. No other method allocates.
  void prepare(const Kernels<real>& kernels, Resampler resampler, std::size_t particles, std::size_t children);
  // Counts every parent's children. `idle` is the unused half of the double-buffered running sums, which it may
  // overwrite.
  void count(Team& team, const Summed<real>& weights, Word<real>* idle, const Tick& tick, const PhiloxKey& key);
  // Finds the parents of `count` children from `first`. It may overwrite `granule` entries past the last parent.
  void find_parents(std::size_t first, std::size_t count, std::uint32_t* parents) const;
  // The number of children of a parent and of all the parents before it.
  std::uint32_t children_through(std::size_t parent) const {
    return counts_of(parent / block_size)[parent % block_size];
  }

 private:
  using W = Weights<real>;

  template <class Work>
  void for_runs(Team& team, std::size_t blocks, const Work& work);
  std::uint64_t start_of(std::size_t block) const;
  BlockParents parents_of_block(std::size_t block) const;
  BlockParents among_points(std::size_t block) const;
  const std::uint32_t* counts_of(std::size_t block) const {
    return reinterpret_cast<const std::uint32_t*>(weights_.running_sums + block * block_size);
  }
  std::uint64_t split_residuals(Team& team);
  std::uint64_t draw_points(Team& team, std::uint32_t* spacings, const Tick& tick, const PhiloxKey& key);

  const Kernels<real>* kernels_ = nullptr;
  std::size_t blocks_ = 0;
  Summed<real> weights_ = {};
  typename W::Grid grid_ = {}, point_grid_ = {};
  std::uint64_t offset_ = 0;  // added to a parent's position before the points below it are counted
  Points points_ = {};
  Scratch<Residuals> residuals_;          // the sums over all earlier blocks, for each block
  Scratch<std::uint32_t> ends_;           // the children of each block and those before it
  Scratch<std::uint32_t> more_spacings_;  // room for the spacings when there are more children than parents
  Scratch<std::uint64_t> spacing_starts_;
};

}  // namespace shoal::cpu
