#include "backend/opencl/moment_merger.hpp"

#include <algorithm>

#include "backend/common/weights.hpp"
#include "backend/opencl/planner.hpp"
#include "backend/opencl/source.hpp"
#include "backend/opencl/storage.hpp"

namespace shoal::opencl {
namespace {

constexpr std::size_t partial_bytes = 48 << 20;  // room for the blocks' moments; enough that merges are rare

}  // namespace

MomentMerger::MomentMerger(const Queue& queue, Precision precision, const Shape& shape)
    : precision_(precision),
      shape_(shape),
      program_(bookkeeping_program(queue.device(), precision, collective_geometry(queue.device(), shape.particles))),
      merge_(program_, "merge_moments", queue),
      keep_(program_, "keep_means", queue),
      local_size_(CLConfigure().local_size(1, constraints_of(merge_.info(), queue.device()), queue.device())) {}

std::size_t MomentMerger::prepare(std::size_t monitors, std::size_t ticks) {
  monitors_ = monitors;
  const std::size_t blocks = padded(shape_.particles) / block_size;
  const std::size_t level = shape_.filters * monitors * layout::MOMENT_SIZE * bytes_of(precision_);
  const std::size_t held = std::clamp<std::size_t>(partial_bytes / (level * blocks), 1, ticks);
  reserve(partials, merge_.queue().device(), held * level * blocks);
  reserve(merged_, merge_.queue().device(), held * level * groups_for(blocks, layout::MERGED_AT_ONCE));
  return held;
}

void MomentMerger::merge(const ScriptBuffer& script_buffer, std::size_t first_tick, std::size_t ticks) {
  const std::uint64_t jobs = ticks * shape_.filters * monitors_;
  const ByteBuffer *from = &partials, *to = &merged_;
  for (auto count = static_cast<std::uint32_t>(padded(shape_.particles) / block_size);; std::swap(from, to)) {
    const auto left = static_cast<std::uint32_t>(groups_for(count, layout::MERGED_AT_ONCE));
    merge_.over_items(jobs * left, local_size_);
    if (left == 1) return merge_(jobs, count, *from, script_buffer.buffer(), script_buffer.moments_at(first_tick));
    merge_(jobs, count, *from, *to, std::uint64_t{0});
    count = left;
  }
}

void MomentMerger::keep_means(const ScriptBuffer& script_buffer, const CompiledPlan& program, const Script& script,
                              std::size_t tick) {
  const Stage& stage = program.plan.stages[script.ticks[tick].stage];
  if (!stage.means || stage.monitored.empty()) return;
  const auto& history = static_cast<const DeviceHistory&>(*script.history);
  const std::uint64_t first_row = (stage.means->column * history.slots + stage.means->slot) * shape_.filters;
  keep_.over_items(stage.monitored.size() * shape_.filters, local_size_);
  keep_(narrowed(shape_.filters), narrowed(monitors_), narrowed(stage.monitored.size()), script_buffer.buffer(),
        script_buffer.moments_at(tick), history.rows.buffer, first_row, std::uint64_t{history.rows.stride});
}

}  // namespace shoal::opencl
