#pragma once
// Holds the blocks' moments for a stretch of ticks, and merges them into each filter's.

#include "backend/opencl/script_buffer.hpp"

namespace shoal::opencl {

class MomentMerger {
 public:
  MomentMerger(const Queue& queue, Precision precision, const Shape& shape);

  // Allocates `partials` for up to `ticks` ticks, and returns how many it holds.
  std::size_t prepare(std::size_t monitors, std::size_t ticks);

  // Merges the first `ticks` of `partials` into the script buffer, from `first_tick` on.
  void merge(const ScriptBuffer& script_buffer, std::size_t first_tick, std::size_t ticks);
  // Merges a slice's blocks as far as they form subtrees of the whole filter's tree, and hands the results to the
  // slice.
  void merge(Slice& slice, const CompiledPlan& program, const Script& script, std::size_t first_tick,
             std::size_t ticks);
  // Keeps the means of a tick that has just been merged in the history, if its stage asks for that.
  void keep_means(const ScriptBuffer& script_buffer, const CompiledPlan& program, const Script& script,
                  std::size_t tick);

  ByteBuffer partials;

 private:
  Precision precision_;
  Shape shape_;
  Program program_;
  Kernel merge_, keep_;
  ByteBuffer merged_;
  std::size_t monitors_ = 0, local_size_;
};

}  // namespace shoal::opencl
