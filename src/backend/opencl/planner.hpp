#pragma once
// The kernels that run between two ticks of large filters, and the buffers that they leave for the next.

#include <map>

#include "backend/common/slice.hpp"
#include "backend/opencl/geometry.hpp"
#include "backend/opencl/script_buffer.hpp"

namespace shoal::opencl {

class Planner {
 public:
  // If the filter is split among ranks, `whole` is its number of particles on all of them.
  Planner(const Queue& queue, Precision precision, const Shape& shape, std::size_t whole = 0);

  // Sets `sums[0]` and `blocks` from log weights.
  void weigh(const ByteBuffer& log_weights);

  // Call this once before a script's plan() calls. `tile` is the number of children that one work-group of `advance`
  // moves, or 0 if only the counts of children are wanted.
  void prepare(const ScriptBuffer& script_buffer, Resampler resampler, std::size_t children, std::size_t tile);

  // Records the result of the tick before `tick`. If `may_resample`, it then works out this tick's resampling from the
  // running sums in `sums[side]`.
  void plan(std::uint32_t tick, std::size_t side, bool may_resample);

  // A filter that is split among ranks calls these two methods instead of plan().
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
  ByteBuffer other_blocks;   // with Geometry::own_plans, a tick reads one of this and `blocks`, and writes the other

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
  Scheme* scheme_ = nullptr;  // the kernels that count children, if this script's resampler needs them
  ByteBuffer subtotals_, block_parts_, more_spacings_, totals_, wholes_, starts_, scales_, block_parents_;
};

// Sets a launch to `groups` work-groups for each filter, in the layout that own_place() in collectives.cl expects.
inline Kernel& over_filters(Kernel& kernel, std::size_t filters, std::size_t groups, const Geometry& geometry) {
  return kernel.over_grid({groups, filters, 1}, {geometry.group, 1, 1});
}

// Makes `buffer` hold at least `bytes`, without keeping its contents.
void reserve(ByteBuffer& buffer, const Device& device, std::uint64_t bytes);

}  // namespace shoal::opencl
