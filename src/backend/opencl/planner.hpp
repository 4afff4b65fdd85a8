#pragma once
// The kernels that run between two ticks of large filters, and the buffers that they leave for the next.

#include <map>

#include "backend/common/slice.hpp"
#include "backend/opencl/geometry.hpp"
#include "backend/opencl/script_buffer.hpp"

namespace shoal::opencl {

class Planner {
 public:
  // For a slice, `whole` is its filter's particles.
  Planner(const Queue& queue, Precision precision, const Shape& shape, std::size_t whole = 0);

  // Sets `sums[0]` and `blocks` from log weights.
  void weigh(const ByteBuffer& log_weights);

  // Call this once before a script's plan() calls. `tile` is the number of children that one work-group of `advance`
  // moves, or 0 if only the counts of children are wanted.
  void prepare(const ScriptBuffer& script_buffer, Resampler resampler, std::size_t children, std::size_t tile);

  // Concludes the tick before `tick`, and plans this one's resampling from `sums[side]`, if it `may_resample`.
  void plan(std::uint32_t tick, std::size_t side, bool may_resample);

  // For a slice, these two take the place of plan().
  std::optional<Slice::Sums> sum_over_ranks(Slice& slice, const std::function<bool()>& faulted);
  void plan_slice(std::uint32_t tick) { plan_(tick); }

  // Swaps the sides of the double buffers, so that after an odd number of ticks the current values are on side 0.
  void swap_sides(bool blocks_too);

  // find_parents() finds each child's parent from the counts in `sums[0]`, and gather() copies those parents' columns.
  void find_parents(const ByteBuffer& parents);
  void gather(const ByteBuffer& parents, const ByteBuffer& from, const ByteBuffer& to, std::size_t rows);

  std::array<ByteBuffer, 2> sums;
  ByteBuffer blocks, plans, first_blocks;
  ByteBuffer child_offsets;  // for a scheme that counts children: see counts.cl
  ByteBuffer other_blocks;   // groups that make their own plans read one side of the blocks as they write the other

 private:
  struct Scheme {
    Program program;
    Geometry geometry;
    Kernel total_residuals, draw_spacings, scan_totals, place_blocks, count_children;
  };
  void prepare_scheme(const ScriptBuffer& script_buffer, Resampler resampler, std::size_t tile);

  Queue queue_;
  Precision precision_;
  Shape shape_;
  Geometry geometry_;
  Program program_;
  std::uint32_t parts_, children_ = 0;
  Kernel weigh_, plan_;
  std::optional<Kernel> subtotal_;
  std::map<Resampler, Scheme> schemes_;
  Resampler resampler_ = Resampler::Systematic;
  Scheme* scheme_ = nullptr;  // of this script, if it needs one
  ByteBuffer subtotals_, block_parts_, more_spacings_, totals_, wholes_, starts_, scales_, block_parents_;
};

// Sizes a launch for own_place(), with `groups` for each filter.
inline Kernel& over_filters(Kernel& kernel, std::size_t filters, std::size_t groups, const Geometry& geometry) {
  return kernel.over_grid({groups, filters, 1}, {geometry.group, 1, 1});
}

// Makes `buffer` hold at least `bytes`, without keeping its contents.
void reserve(ByteBuffer& buffer, const Device& device, std::uint64_t bytes);

}  // namespace shoal::opencl
