// Runs one rank's slice of a filter on an OpenCL device: see backend/common/slice.hpp. The running sums stay on the
// device. The host reads only a few totals, and the blocks whose children belong to other ranks.

#include "backend/common/slice.hpp"

#include <bit>

#include "backend/opencl/population.hpp"

namespace shoal::opencl {

class DevicePopulation::SliceParents final : public ParentReader {
 public:
  explicit SliceParents(const DevicePopulation& own) : own_(own), planner_(*own.planner_) {}

  void read_plans(const ChildGrid&, std::size_t first, std::span<BlockPlan> plans) const override {
    own_.queue.read_bytes(planner_.plans, first * sizeof(BlockPlan), plans.data(), plans.size_bytes());
  }

  void read_particles(std::size_t first, std::size_t count, std::byte* rows) const override {
    const std::size_t size = bytes_of(own_.precision), row = count * size;
    for (std::size_t k = 0; k < own_.shape.columns; ++k) {
      own_.queue.read_bytes(own_.rows_of(k).buffer, (own_.row_of(k, 0) * padded(own_.shape.particles) + first) * size,
                            rows + (1 + k) * row, row, Blocking::No);
    }
    own_.queue.read_bytes(planner_.sums[0], first * size, rows, row);
  }

 private:
  const DevicePopulation& own_;
  const Planner& planner_;
};

std::optional<Slice::Sums> Planner::sum_over_ranks(Slice& slice, const std::function<bool()>& faulted) {
  std::vector<std::array<std::uint64_t, 4>> parts(parts_);
  Slice::Sums own = {};
  const auto sum = [&](double least) {
    if (precision_ == Precision::Double) {
      (*subtotal_)(least);
    } else {
      (*subtotal_)(static_cast<float>(least));
    }
    queue_.read_bytes(subtotals_, 0, parts.data(), parts.size() * sizeof parts[0]);
    own = {precision_ == Precision::Double ? std::bit_cast<double>(parts[0][2])
                                           : std::bit_cast<float>(static_cast<std::uint32_t>(parts[0][2])),
           0, 0};
    for (const auto& part : parts) own.mass += part[0], own.squares += part[1];
    return own;
  };
  const std::optional<Slice::Sums> all = slice.sum_over_ranks(sum, faulted);
  const Slice::Sums totals = all.value_or(own);
  plan_.set("others", std::array<std::uint64_t, 4>{totals.mass - own.mass, totals.squares - own.squares,
                                                   slice.mass_before(), slice.first});
  return all;
}

void MomentMerger::merge(Slice& slice, const CompiledPlan& program, const Script& script, std::size_t first_tick,
                         std::size_t ticks) {
  const std::uint64_t jobs = ticks * monitors_;
  const ByteBuffer *from = &partials, *to = &merged_;
  auto count = static_cast<std::uint32_t>(padded(shape_.particles) / block_size);
  std::size_t blocks = 1;
  for (; blocks * layout::MERGED_AT_ONCE <= slice.unit; blocks *= layout::MERGED_AT_ONCE, std::swap(from, to)) {
    const auto left = static_cast<std::uint32_t>(groups_for(count, layout::MERGED_AT_ONCE));
    merge_.over_items(jobs * left, local_size_)(jobs, count, *from, *to, std::uint64_t{0});
    count = left;
  }
  std::vector<std::byte> bytes(jobs * count * layout::MOMENT_SIZE * bytes_of(precision_));
  merge_.queue().read_bytes(*from, 0, bytes.data(), bytes.size());
  for (std::size_t job = 0; job < jobs; ++job) {
    if (job % monitors_ >= program.plan.stages[script.ticks[first_tick + job / monitors_].stage].monitored.size())
      continue;
    for (std::size_t k = job * count; k < (job + 1) * count; ++k) {
      const auto part = [&](std::size_t which) {
        return load_real(bytes.data(), k * layout::MOMENT_SIZE + which, precision_);
      };
      slice.add_moments(first_tick * monitors_ + job, std::countr_zero(blocks),
                        {part(0), part(1), part(2), part(3), part(4)});
    }
  }
}

// Runs a script on this rank's slice. After each tick the running sums of the weights are in `sums[0]`, and the columns
// are in `columns_[side_]`.
void DevicePopulation::launch_slice(Launcher& launcher, const Script& script, const PhiloxKey& key, std::size_t stretch,
                                    bool merges) {
  if (tallies_[0].collapsed_at) return;
  Planner& planner = summed_up();
  const Resampler resampler = launcher.program->plan.resampler;
  planner.prepare(script_buffer_, resampler, slice_->whole, launcher.geometry.tile());
  const std::size_t ticks = script.ticks.size();
  for (std::size_t turn = 0; turn < std::min<std::size_t>(2, ticks); ++turn) bind_tiles(launcher, turn, script);
  std::size_t tick = 0, merged = 0;
  for (;; ++tick) {
    script_buffer_.receive_statuses(Blocking::No);
    const std::optional<Slice::Sums> sums = planner.sum_over_ranks(*slice_, [&] { return script_buffer_.faulted(0); });
    if (sums || script_buffer_.faulted(0)) planner.plan_slice(static_cast<std::uint32_t>(tick));
    if (!sums) return;
    const bool ends = tick == ticks || sums->mass == 0;
    if (merges && tick > merged && (ends || tick % stretch == 0)) {
      merger_->merge(*slice_, *launcher.program, script, merged, tick - merged);
      merged = tick;
    }
    if (ends) return;

    const double threshold = script.ticks[tick].threshold;
    const bool by_ess = threshold > resample_never && threshold < resample_always;
    if (by_ess) script_buffer_.receive_statuses(Blocking::Yes);
    const RemoteParents& remote_parents = slice_->remote_parents();
    if (by_ess ? script_buffer_.resampled_last(0) : threshold >= resample_always) {
      slice_->exchange_parents(SliceParents(*this), resampler, script.ticks[tick], key);
      const auto upload = [&](ByteBuffer& buffer, std::span<const std::byte> bytes) {
        if (buffer.bytes() < bytes.size()) buffer = ByteBuffer(queue.device(), bytes.size() + bytes.size() / 2);
        if (!bytes.empty()) queue.write_bytes(buffer, 0, bytes.data(), bytes.size(), Blocking::No);
      };
      upload(remote_values_, remote_parents.values);
      upload(remote_ends_, std::as_bytes(std::span(remote_parents.ends)));
    }
    const std::array<std::uint32_t, 4> slice = {static_cast<std::uint32_t>(slice_->first),
                                                static_cast<std::uint32_t>(remote_parents.ends.size()),
                                                remote_parents.own_first, remote_parents.own_last};
    if (tick % stretch == 0) launch_filter_work(launcher, script, tick, stretch);
    launcher.kernels[tick % 2](static_cast<std::uint32_t>(tick), static_cast<std::uint32_t>(tick % stretch), slice,
                               remote_values_, remote_ends_);
    side_ ^= 1;
    std::swap(planner.sums[0], planner.sums[1]);
  }
}

void DevicePopulation::resample_slice(DevicePopulation& from, Resampler resampler, const Tick& tick,
                                      const PhiloxKey& key) {
  Planner& planner = *from.planner_;
  planner.prepare(from.script_buffer_, resampler, slice_->whole, 0);
  const bool alive = planner.sum_over_ranks(*from.slice_, [] { return false; }).value().mass != 0;
  planner.plan_slice(0);
  if (alive && !from.tallies_[0].collapsed_at)
    from.slice_->resample_into(*this, *slice_, SliceParents(from), resampler, tick, key);
}

}  // namespace shoal::opencl
