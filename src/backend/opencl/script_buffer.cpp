#include "backend/opencl/script_buffer.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "backend/opencl/storage.hpp"

namespace shoal::opencl {

using namespace layout;

namespace {

constexpr std::uint32_t no_particle = UINT32_MAX;

void pack_ticks(const Script& script, const std::vector<bool>& weighs, std::uint32_t* to) {
  for (std::size_t t = 0; t < script.ticks.size(); ++t, to += TICK_SIZE) {
    const Tick& tick = script.ticks[t];
    const bool last = t + 1 == script.ticks.size();
    const std::uint64_t bits = tick.uniform ? grid_bits(tick, {}) : 0;
    to[TICK_STAGE] = tick.stage;
    to[TICK_STEP] = tick.step;
    to[TICK_SITE] = site_word(tick.substream, 0);
    to[TICK_FLAGS] = (tick.neutral || !weighs[tick.stage] ? NEUTRAL : 0) | (tick.uniform ? FIXED_GRID : 0) |
                     (last || script.ticks[t + 1].threshold < resample_always ? STORES_LOG_WEIGHTS : 0) |
                     (last && script.keep_parents ? STORES_PARENTS : 0);
    to[TICK_GRID_BITS] = static_cast<std::uint32_t>(bits);
    to[TICK_GRID_BITS + 1] = static_cast<std::uint32_t>(bits >> 32);
  }
}

}  // namespace

void ScriptBuffer::lay_out(const Script& script, const BoundScript& bound) {
  const std::size_t real = bytes_of(precision_), word = sizeof(std::uint32_t);
  const std::size_t records = script.record ? ticks_ * shape_.filters : 0;
  end_ = 0;
  const auto next = [&](std::size_t bytes) { return std::exchange(end_, end_ + (bytes + 127) / 128 * 128); };
  sections_[FILTER_VALUES_AT] = next(bound.filter_values.size() * real);
  sections_[ROW_VALUES_AT] = next(bound.rows->values.size() * real);
  sections_[THRESHOLDS_AT] = next(ticks_ * real);
  sections_[TICKS_AT] = next(ticks_ * TICK_SIZE * word);
  sections_[FILTERS_AT] = next(shape_.filters * FILTER_SIZE * word);
  sections_[STATUSES_AT] = next(shape_.filters * STATUS_SIZE * word);
  sections_[TALLIES_AT] = next(shape_.filters * TALLY_SIZE * real);
  inputs_end_ = end_;
  sections_[RECORDS_AT] = records == 0 ? 0 : next(records * RECORD_SIZE * real);
  moments_start_ = next(records * monitors_ * MOMENT_SIZE * real);
  if (buffer_.bytes() < end_) {
    buffer_ = ByteBuffer(queue_.device(), end_);
    bytes_.resize(end_);
  }
}

void ScriptBuffer::send(const Script& script, const BoundScript& bound, const std::vector<bool>& weighs,
                        std::size_t monitors, const std::vector<Tally>& tallies) {
  ticks_ = script.ticks.size();
  monitors_ = monitors;
  lay_out(script, bound);
  store_reals(bound.filter_values, precision_, section<void>(FILTER_VALUES_AT));
  store_reals(bound.rows->values, precision_, section<void>(ROW_VALUES_AT));
  pack_ticks(script, weighs, section<std::uint32_t>(TICKS_AT));
  std::vector<double> reals;
  for (const Tick& tick : script.ticks) reals.push_back(tick.threshold);
  store_reals(reals, precision_, section<void>(THRESHOLDS_AT));

  reals.assign(shape_.filters * TALLY_SIZE, 0);
  for (std::size_t filter = 0; filter < shape_.filters; ++filter) {
    std::uint32_t* own = section<std::uint32_t>(FILTERS_AT) + filter * FILTER_SIZE;
    std::ranges::copy(bound.keys[filter], own + FILTER_KEY);
    own[FILTER_DATA_SET] = script.data_sets.empty() ? 0 : script.data_sets[filter];
    own[FILTER_LIVE] = !tallies[filter].collapsed_at;
    std::uint32_t* status = section<std::uint32_t>(STATUSES_AT) + filter * STATUS_SIZE;
    status[STATUS_RESAMPLES] = 0;
    status[STATUS_HALT] = tallies[filter].collapsed_at ? COLLAPSED : RUNNING;
    status[STATUS_HALT_TICK] = status[STATUS_FAULT_PARTICLE] = status[STATUS_FAULT_PARENT] = no_particle;
    std::ranges::copy(tallies[filter].log_z_parts, &reals[filter * TALLY_SIZE + TALLY_HIGH]);
  }
  store_reals(reals, precision_, section<void>(TALLIES_AT));
  queue_.write_bytes(buffer_, 0, bytes_.data(), inputs_end_, Blocking::No);
}

std::size_t ScriptBuffer::bind(Kernel& kernel, std::size_t first) const {
  const auto count = [](std::size_t n) { return static_cast<std::uint32_t>(n); };
  kernel.set(first, buffer_).set(first + 1, buffer_).set(first + 2, sections_).set(first + 3, count(ticks_));
  kernel.set(first + 4, count(shape_.filters)).set(first + 5, count(shape_.particles));
  return first + 6;
}

std::uint64_t ScriptBuffer::moments_at(std::size_t tick) const {
  return moments_start_ + tick * shape_.filters * monitors_ * MOMENT_SIZE * bytes_of(precision_);
}

void ScriptBuffer::receive() {
  queue_.read_bytes(buffer_, sections_[STATUSES_AT], section<void>(STATUSES_AT), end_ - sections_[STATUSES_AT]);
}

void ScriptBuffer::receive_statuses(Blocking blocking) {
  queue_.read_bytes(buffer_, sections_[STATUSES_AT], section<void>(STATUSES_AT),
                    sections_[TALLIES_AT] - sections_[STATUSES_AT], blocking);
}

std::uint32_t ScriptBuffer::status(std::size_t filter, std::size_t field) const {
  return reinterpret_cast<const std::uint32_t*>(section(STATUSES_AT))[filter * STATUS_SIZE + field];
}

double ScriptBuffer::shift(std::size_t filter) const {
  return load_real(section(TALLIES_AT), filter * TALLY_SIZE + TALLY_SHIFT, precision_);
}

void ScriptBuffer::update(std::vector<Tally>& tallies, const Script& script) const {
  for (std::size_t filter = 0; filter < shape_.filters; ++filter) {
    Tally& tally = tallies[filter];
    if (tally.collapsed_at) continue;
    if (status(filter, STATUS_HALT) == COLLAPSED)
      tally.collapsed_at = script.ticks[status(filter, STATUS_HALT_TICK)].step;
    const auto copy_parts = [&](const auto* all) {
      std::copy_n(all + filter * TALLY_SIZE + TALLY_HIGH, 3, tally.log_z_parts.begin());
    };
    if (precision_ == Precision::Double) copy_parts(reinterpret_cast<const double*>(section(TALLIES_AT)));
    if (precision_ == Precision::Single) copy_parts(reinterpret_cast<const float*>(section(TALLIES_AT)));
  }
}

void ScriptBuffer::fill(Records& records, const CompiledPlan& program, const Script& script) const {
  for (std::size_t tick = 0, at = 0; tick < ticks_ && script.record; ++tick) {
    const std::size_t monitors = program.plan.stages[script.ticks[tick].stage].monitored.size();
    for (std::size_t filter = 0; filter < shape_.filters; ++filter, ++at) {
      const std::uint32_t halted_at = status(filter, STATUS_HALT_TICK);
      if (halted_at == tick) records.entries[at] = {-INFINITY, 0, resampled_last(filter)};
      if (status(filter, STATUS_HALT) != RUNNING && (halted_at == no_particle || halted_at <= tick)) continue;
      const auto field = [&](std::size_t k) {
        return load_real(section(RECORDS_AT), at * RECORD_SIZE + k, precision_);
      };
      records.entries[at] = {field(RECORD_INCREMENT), field(RECORD_ESS), field(RECORD_RESAMPLED) != 0};
      for (std::size_t monitor = at * monitors_; monitor < at * monitors_ + monitors; ++monitor) {
        const auto part = [&](std::size_t k) {
          return load_real(&bytes_[moments_start_], monitor * MOMENT_SIZE + k, precision_);
        };
        records.moments[monitor] = {part(MOMENT_CENTRE) + part(MOMENT_OFFSET), std::sqrt(part(MOMENT_VARIANCE))};
      }
    }
  }
}

std::optional<Fault> ScriptBuffer::fault() const {
  std::optional<Fault> earliest;
  for (std::size_t filter = 0; filter < shape_.filters; ++filter) {
    const std::uint32_t tick = status(filter, STATUS_HALT_TICK);
    if (status(filter, STATUS_HALT) != FAULTED || (earliest && earliest->tick <= tick)) continue;
    earliest = {tick, filter, status(filter, STATUS_FAULT_PARTICLE), status(filter, STATUS_FAULT_PARENT)};
  }
  return earliest;
}

}  // namespace shoal::opencl
