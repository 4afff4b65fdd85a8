#include "backend/opencl/population.hpp"

#include <algorithm>
#include <utility>

#include "backend/opencl/geometry.hpp"
#include "backend/opencl/source.hpp"

namespace shoal::opencl {
namespace {

constexpr std::size_t longest_stretch = 4096;
constexpr std::size_t launchers_kept = 16;
constexpr std::size_t filter_work_bytes = 16 << 20;

// How many ticks one launch may run. A GPU that also drives a display kills a launch after about 2 seconds. The limit
// on work below takes the slowest GPUs about a quarter of a second and the fastest a few milliseconds, which still
// dwarfs the cost of a launch.
std::size_t ticks_in_a_launch(const Device& device, const DevicePlan& program, const Script& script,
                              const BoundScript& bound, const Shape& shape, const Geometry& geometry) {
  constexpr double most_work_of_a_unit = 5e8, cost_of_weighing = 60;
  const std::size_t each = geometry.lanes != 0 ? geometry.group : padded(shape.particles);
  const std::size_t groups = geometry.lanes != 0 ? groups_for(shape.filters * geometry.lanes, each) : shape.filters;
  const auto particles = static_cast<double>(groups_for(groups, device.compute_units()) * each);
  // The last tick's row tells how many substeps there are.
  const std::size_t width = program.row_values.width, data_set = script.data_sets.empty() ? 0 : script.data_sets[0];
  const auto row = std::span(bound.rows->values).subspan(((data_set + 1) * script.ticks.size() - 1) * width, width);
  const double cost = std::max(program.workload.cost, cost_of(program.graphs[script.ticks.back().stage], row));
  const double ticks = most_work_of_a_unit / (particles * (cost + cost_of_weighing));
  return static_cast<std::size_t>(std::clamp<double>(ticks, 1, longest_stretch));
}

const DeviceHistory* history_of(const Script& script, const Device& device, Precision precision) {
  if (script.history == nullptr) return nullptr;
  const auto* history = dynamic_cast<const DeviceHistory*>(script.history);
  if (history == nullptr || history->queue.device() != device || history->precision != precision) {
    throw InputError("the history belongs to another backend");
  }
  return history;
}

}  // namespace

DevicePopulation::DevicePopulation(const Device& device, Precision precision, const Shape& shape, Profiling profiling,
                                   std::shared_ptr<Slice> slice)
    : Population(shape),
      queue(device, profiling),
      precision(precision),
      log_weights_(device, precision, shape.filters, shape.particles),
      script_buffer_(queue, precision, shape),
      slice_(std::move(slice)) {
  for (auto& side : columns_) {
    for (const std::size_t bank : {0, 1}) {
      side[bank] = DeviceRows(device, precision, columns_in(bank) * shape.filters, shape.particles);
    }
  }
  clear();
}

void DevicePopulation::clear() {
  for (const auto& side : columns_) {
    for (const DeviceRows& bank : side) queue.clear(bank.buffer);
  }
  DevicePopulation::reset();
}

void DevicePopulation::reset() {
  queue.clear(log_weights_.buffer);
  tallies_.assign(shape.filters, {});
  summed_ = false;
}

DevicePopulation::Launcher& DevicePopulation::launcher_for(const CompiledPlan& program, bool follows_families) {
  const auto found = std::ranges::find_if(launchers_, [&](const Launcher& known) {
    return known.program.get() == &program && !(follows_families && known.geometry.resident);
  });
  if (found != launchers_.end()) {
    launchers_.splice(launchers_.begin(), launchers_, found);
    return launchers_.front();
  }
  const auto* own = dynamic_cast<const DevicePlan*>(&program);
  if (own == nullptr || own->device != queue.device() || own->workload.precision != precision) {
    throw InputError("the plan was compiled by another backend");
  }
  Geometry geometry;
  const auto build = [&](const Device& lesser) {
    geometry = own->geometry(shape, lesser).sliced(slice_ ? slice_->whole : 0);
    geometry.resident &= !follows_families;  // following families reads the counts between ticks
    return built(queue.device(), own->source(geometry), stage_registers(own->workload, geometry));
  };
  std::optional<Program> last_built;
  within_kernel_limits(queue.device(), [&](const Device& lesser) { return last_built.emplace(build(lesser)); });
  const Program code = last_built ? *last_built : build(queue.device());
  const auto kernel = [&] {
    Kernel made(code, geometry.lanes != 0 ? "packed_filters" : geometry.resident ? "resident" : "advance", queue);
    if (geometry.lanes != 0) {
      made.over_groups(groups_for(shape.filters * geometry.lanes, geometry.group), geometry.group);
    } else if (geometry.resident) {
      made.over_groups(shape.filters, geometry.group);
    } else {
      over_filters(made, shape.filters, groups_for(shape.particles, geometry.tile()) + geometry.own_plans, geometry);
    }
    return made;
  };
  if (launchers_.size() == launchers_kept) launchers_.pop_back();
  Launcher& made = launchers_.emplace_front(Launcher{own->shared_from_this(), geometry, {kernel(), kernel()}});
  if (!own->filter_work.empty()) made.filter_work.emplace(code, "share_filter_work", queue);
  return made;
}

// Sets a kernel's arguments from SCRIPT_ARGUMENTS to TICK_ARGUMENTS, and returns the index of the next argument.
std::size_t DevicePopulation::bind(Kernel& kernel, std::size_t side, const DevicePlan& program, const Script& script) {
  const DeviceHistory* history = history_of(script, queue.device(), precision);
  const ByteBuffer nothing;
  std::size_t next = script_buffer_.bind(kernel, 2);
  for (const std::size_t which : {side, 1 - side}) {
    for (const DeviceRows& bank : columns_[which]) kernel.set(next++, bank.buffer);
  }
  for (const ByteBuffer* buffer :
       {&program.table_buffer, history != nullptr ? &history->rows.buffer : &nothing,
        &std::as_const(log_weights_).buffer, &std::as_const(parents_),
        merger_ ? &std::as_const(*merger_).partials : &nothing, &std::as_const(filter_work_)}) {
    kernel.set(next++, *buffer);
  }
  using Sizes = std::array<std::uint64_t, 4>;
  kernel.set(next, Sizes{history != nullptr ? history->rows.stride : 0, history != nullptr ? history->slots : 0,
                         filter_work_size_, history_sharers(script, shape)});
  return next + 1;
}

// Allocates the results of filter_work.cl for up to `ticks` ticks, and returns how many ticks there is room for.
std::size_t DevicePopulation::reserve_filter_work(const DevicePlan& program, const BoundScript& bound,
                                                  std::size_t ticks) {
  filter_work_size_ = program.filter_work.size(bound.rows->most_passes);
  const std::size_t each_tick = shape.filters * filter_work_size_ * bytes_of(precision);
  if (each_tick == 0) return ticks;
  ticks = std::clamp<std::size_t>(filter_work_bytes / each_tick, 1, ticks);
  reserve(filter_work_, queue.device(), ticks * each_tick);
  return ticks;
}

void DevicePopulation::launch_filter_work(Launcher& launcher, const Script& script, std::size_t first_tick,
                                          std::size_t stretch) {
  if (!launcher.filter_work) return;
  Kernel& kernel = *launcher.filter_work;
  const std::size_t next = script_buffer_.bind(kernel, 2), count = std::min(stretch, script.ticks.size() - first_tick);
  kernel.set(next, launcher.program->table_buffer).set(next + 1, filter_work_).set(next + 2, filter_work_size_);
  kernel.over_items(count * shape.filters * launcher.program->filter_work.workers())(narrowed(first_tick),
                                                                                     narrowed(count));
}

void DevicePopulation::launch_resident(Launcher& launcher, const Script& script, std::size_t stretch, bool merges) {
  for (std::size_t first = 0; first < script.ticks.size(); first += stretch) {
    const std::size_t count = std::min(stretch, script.ticks.size() - first);
    launch_filter_work(launcher, script, first, stretch);
    Kernel& kernel = launcher.kernels[0];
    bind(kernel, side_, *launcher.program, script);
    kernel(narrowed(first), narrowed(first + count));
    if (merges) merger_->merge(script_buffer_, first, count);
    if (merges) merger_->keep_means(script_buffer_, *launcher.program, script, first);
    if (first + count < script.ticks.size()) queue.flush();  // otherwise a driver may submit all the launches as one
    side_ ^= count % 2;
  }
  summed_ = false;
}

Planner& DevicePopulation::summed_up() {
  if (!planner_) planner_.emplace(queue, precision, shape, slice_ ? slice_->whole : 0);
  if (!summed_) planner_->weigh(log_weights_.buffer);
  summed_ = true;
  return *planner_;
}

void DevicePopulation::bind_tiles(Launcher& launcher, std::size_t turn, const Script& script) {
  const Planner& planner = *planner_;
  Kernel& kernel = launcher.kernels[turn];
  std::size_t next = bind(kernel, side_ ^ turn, *launcher.program, script);
  kernel.set(next, planner.sums[turn]).set(next + 1, planner.sums[1 - turn]);
  if (launcher.geometry.own_plans) {
    kernel.set(next + 3 - turn, planner.blocks).set(next + 2 + turn, planner.other_blocks);
  } else {
    const bool counted = counts_children(launcher.program->plan.resampler);
    kernel.set(next + 2, planner.blocks)
        .set(next + 3, counted ? planner.child_offsets : planner.plans)
        .set(next + 4, planner.first_blocks);
  }
}

void DevicePopulation::launch_tiles(Launcher& launcher, const Script& script, std::size_t stretch, bool merges) {
  Planner& planner = summed_up();
  const std::size_t ticks = script.ticks.size();
  planner.prepare(script_buffer_, launcher.program->plan.resampler, shape.particles, launcher.geometry.tile());
  for (std::size_t turn = 0; turn < std::min<std::size_t>(2, ticks); ++turn) bind_tiles(launcher, turn, script);
  if (script.families != nullptr) quantile_kernels().send_families(*script.families, script_buffer_);
  Marker earlier;
  for (std::size_t tick = 0; tick < ticks; ++tick) {
    if (!launcher.geometry.own_plans)
      planner.plan(narrowed(tick), tick % 2, script.ticks[tick].threshold > resample_never);
    if (script.families != nullptr && script.ticks[tick].threshold > resample_never)
      quantile_kernels().descend(planner.sums[tick % 2], planner.child_offsets);
    if (tick % stretch == 0) launch_filter_work(launcher, script, tick, stretch);
    launcher.kernels[tick % 2](narrowed(tick), narrowed(tick % stretch));
    if (merges && (tick % stretch == stretch - 1 || tick == ticks - 1)) {
      merger_->merge(script_buffer_, tick - tick % stretch, tick % stretch + 1);
      merger_->keep_means(script_buffer_, *launcher.program, script, tick);
    }
    if (tick == 0) queue.flush();
    // A driver keeps every command that has not run yet in memory, so a long script waits now and then.
    if (tick % longest_stretch == longest_stretch - 1) std::exchange(earlier, queue.mark()).wait();
  }
  side_ ^= ticks % 2;
  if (ticks % 2 == 1) planner.swap_sides(launcher.geometry.own_plans);
  planner.plan(narrowed(ticks), 0, false);
}

Records DevicePopulation::advance(const CompiledPlan& program, const Script& script) {
  const BoundScript bound(program, script, shape);
  if (script.ticks.empty()) return blank_records(program, script, shape);
  Launcher& launcher = launcher_for(program, script.families != nullptr);
  history_of(script, queue.device(), precision);
  const bool merges = script.record && program.monitors > 0;
  if (merges && !merger_) merger_.emplace(queue, precision, shape);
  // A launch runs only one tick if the next may read that tick's means, or what other work-groups kept in the history.
  // Those are visible only after the launch ends.
  const bool resident = launcher.geometry.resident;
  const std::size_t most_ticks =
      program.keeps_means || (resident && history_sharers(script, shape) > 1) ? 1
      : resident ? ticks_in_a_launch(queue.device(), *launcher.program, script, bound, shape, launcher.geometry)
                 : longest_stretch;
  const std::size_t longest = reserve_filter_work(*launcher.program, bound, std::min(most_ticks, script.ticks.size()));
  const std::size_t stretch = merges ? merger_->prepare(program.monitors, longest) : longest;
  if (script.keep_parents)
    reserve(parents_, queue.device(), shape.filters * padded(shape.particles) * sizeof(std::uint32_t));

  const std::size_t first_side = side_;
  script_buffer_.send(script, bound, program.weighs, program.monitors, tallies_);
  if (slice_) {
    launch_slice(launcher, script, bound.keys[0], stretch, merges);
  } else if (launcher.geometry.resident) {
    launch_resident(launcher, script, stretch, merges);
  } else {
    launch_tiles(launcher, script, stretch, merges);
  }
  if (script.record) queue.flush();
  Records records = blank_records(program, script, shape);  // allocated while the device is still working
  if (script.families != nullptr) quantile_kernels().fetch_families(*script.families);
  script_buffer_.receive();
  if (const std::optional<Fault> fault = script_buffer_.fault()) replay(*fault, first_side, *launcher.program, script);
  script_buffer_.update(tallies_, script);
  script_buffer_.fill(records, program, script);
  return records;
}

void DevicePopulation::replay(Fault fault, std::size_t first_side, const DevicePlan& program, const Script& script) {
  side_ = first_side ^ (fault.tick % 2);
  const auto value_of = [&](std::size_t column, std::size_t particle) {
    std::array<std::byte, sizeof(double)> bytes = {};
    const std::size_t size = bytes_of(precision),
                      place = row_of(column, fault.filter) * padded(shape.particles) + particle;
    queue.read_bytes(rows_of(column).buffer, place * size, bytes.data(), size);
    return load_real(bytes.data(), 0, precision);
  };
  const auto remote =
      slice_ && script_buffer_.resampled_last(0) ? slice_->remote_parent_columns(fault.particle) : std::nullopt;
  for (std::size_t column = 0; column < shape.columns; ++column)
    fault.columns.push_back(remote ? (*remote)[column] : value_of(column, fault.parent));
  if (slice_) fault.origin = slice_->first;
  if (!script_buffer_.resampled_last(fault.filter)) {
    fault.log_weight = value_of(log_weights, fault.particle) - script_buffer_.shift(fault.filter);
  }
  raise(fault, program, script);
}

const DeviceRows& DevicePopulation::rows_of(std::size_t column) const {
  return column == log_weights ? log_weights_ : columns_[side_][column % 2];
}

std::size_t DevicePopulation::row_of(std::size_t column, std::size_t filter) const {
  return (column == log_weights ? 0 : column / 2 * shape.filters) + filter;
}

void DevicePopulation::read_at(std::size_t column, std::size_t first, std::span<double> values) const {
  check_places(shape, column, first, values.size());
  rows_of(column).read_at(queue, row_of(column, 0) * shape.particles + first, values);
}

void DevicePopulation::write_at(std::size_t column, std::size_t first, std::span<const double> values) {
  check_written(shape, column, first, values);
  rows_of(column).write_at(queue, row_of(column, 0) * shape.particles + first, values);
  if (column == log_weights) summed_ = false;
}

std::vector<double> DevicePopulation::head(std::size_t count) const {
  count = std::min(count, shape.particles);
  std::vector<double> values(shape.columns * count);
  if (values.empty()) return values;
  // Columns that lie close together in memory are read in one transfer, with everything between them.
  constexpr std::size_t close = 1 << 14;
  const std::size_t size = bytes_of(precision), gap = shape.filters * padded(shape.particles);
  const std::size_t together = gap * size <= close ? columns_in(0) : 1, stride = together > 1 ? gap : count;
  std::vector<std::byte> bytes(2 * columns_in(0) * stride * size);
  const auto start = [&](std::size_t column) {
    return &bytes[(column % 2 * columns_in(0) + column / 2) * stride * size];
  };
  const std::size_t transfers = together > 1 ? 2 : shape.columns;
  for (std::size_t column = 0; column < transfers; ++column) {
    const std::size_t others = std::min(together, columns_in(column % 2)) - 1;
    queue.read_bytes(rows_of(column).buffer, column / 2 * gap * size, start(column), (others * gap + count) * size,
                     column + 1 == transfers ? Blocking::Yes : Blocking::No);
  }
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = load_real(start(i / count), i % count, precision);
  return values;
}

QuantileKernels& DevicePopulation::quantile_kernels() const {
  return quantile_kernels_ ? *quantile_kernels_ : quantile_kernels_.emplace(queue, precision, shape);
}

PopulationSummary DevicePopulation::summarize(const HistogramRequest& request) const {
  return quantile_kernels().summarize({&rows_of(0).buffer, &rows_of(1).buffer, &log_weights_.buffer}, request);
}

std::vector<std::uint64_t> DevicePopulation::histograms(const HistogramRequest& request) const {
  return quantile_kernels().histograms({&rows_of(0).buffer, &rows_of(1).buffer, &log_weights_.buffer}, request);
}

double DevicePopulation::squared_shares(const Families& families) const {
  return squared_shares_from(*this, families, [&](const histogram::Scale& scale) {
    return quantile_kernels().family_masses(log_weights_.buffer, families, scale);
  });
}

void DevicePopulation::set_tallies(std::span<const Tally> tallies) {
  if (tallies.size() != shape.filters) throw InputError("each filter needs one tally");
  tallies_.assign(tallies.begin(), tallies.end());
}

std::vector<std::uint32_t> DevicePopulation::parents() const {
  if (parents_.bytes() == 0) throw InputError("no script has kept the parents");
  const std::size_t stride = padded(shape.particles);
  std::vector<std::uint32_t> all(shape.filters * stride);
  queue.read_bytes(parents_, 0, all.data(), all.size() * sizeof(std::uint32_t));
  for (std::size_t filter = 1; filter < shape.filters && stride != shape.particles; ++filter) {
    std::copy_n(&all[filter * stride], shape.particles, &all[filter * shape.particles]);
  }
  all.resize(shape.filters * shape.particles);
  return all;
}

void DevicePopulation::copy_filters(const Population& source, std::span<const Transfer> transfers) {
  const std::vector<Transfer> lasting = lasting_transfers(source, *this, transfers);
  const auto& from = static_cast<const DevicePopulation&>(source);
  if (from.queue.device() != queue.device() || from.precision != precision) {
    throw InputError("filters are copied between two populations of the same backend");
  }
  if (lasting.empty()) return;
  std::vector<std::array<std::uint32_t, 2>> pairs;
  for (const Transfer& transfer : lasting) {
    pairs.push_back({narrowed(transfer.from), narrowed(transfer.to)});
    tallies_[transfer.to] = from.tallies_[transfer.from];
  }
  const auto build = [&](const Geometry& sizes) { return copying_program(queue.device(), precision, sizes); };
  const Geometry geometry = fitted_geometry(queue.device(), shape.particles, build);
  Kernel copy(build(geometry), "copy_filters", queue);
  copy.over_groups(groups_for(pairs.size() * padded(shape.particles), geometry.tile()));
  const ByteBuffer list = queue.upload(pairs);
  const auto copy_rows = [&](std::size_t column, std::size_t rows) {
    copy(narrowed(shape.particles), narrowed(rows), narrowed(pairs.size()), list, from.rows_of(column).buffer,
         narrowed(from.shape.filters), rows_of(column).buffer, narrowed(shape.filters));
  };
  from.queue.finish();
  for (const std::size_t bank : {0, 1}) copy_rows(bank, columns_in(bank));
  copy_rows(log_weights, 1);
  queue.finish();
  summed_ = false;
}

void DevicePopulation::resample_from(Population& source, Resampler resampler, const Script& script) {
  const BoundScript bound(source, *this, script);
  auto& from = static_cast<DevicePopulation&>(source);
  if (from.queue.device() != queue.device() || from.precision != precision) {
    throw InputError("a population is resampled from another of the same backend");
  }
  Script always = {.ticks = script.ticks, .record = false};
  always.ticks[0].stage = 0;
  always.ticks[0].threshold = resample_always;
  reserve(parents_, queue.device(), shape.filters * padded(shape.particles) * sizeof(std::uint32_t));
  reset();
  queue.finish();

  Planner& planner = from.summed_up();
  from.script_buffer_.send(always, bound, {false}, 0, from.tallies_);
  if (slice_) {
    resample_slice(from, resampler, script.ticks[0], bound.keys[0]);
  } else {
    planner.prepare(from.script_buffer_, scheme_for_resizing(resampler, from.shape.particles, shape.particles),
                    shape.particles, 0);
    planner.plan(0, 0, true);
    from.summed_ = false;
    planner.find_parents(parents_);
    for (const std::size_t bank : {0, 1})
      planner.gather(parents_, from.rows_of(bank).buffer, rows_of(bank).buffer, columns_in(bank));
  }
  from.script_buffer_.receive();
  tallies_ = from.tallies_;
  from.script_buffer_.update(tallies_, always);
}

}  // namespace shoal::opencl
