#include "backend/cpu/pack_stepper.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

namespace shoal::cpu {

// A pack holds a copy of each filter's values for every particle, which costs more than it saves when they are many.
bool runs_in_packs(const Shape& shape, const CompiledPlan& compiled) {
  constexpr std::size_t most_copied_values = 8192;
  const Resampler resampler = compiled.plan.resampler;
  const bool systematic = resampler == Resampler::Systematic || resampler == Resampler::ResidualSystematic;
  return shape.particles == 1 || (shape.particles <= most_packed_particles && systematic &&
                                  compiled.filter_values * shape.particles <= most_copied_values);
}

template <class real>
std::size_t PackStepper<real>::prepare(ScriptRun<real>& run, Machine<real>& machine) {
  run_ = &run, machine_ = &machine;
  codes_ = run.program.pack_codes();
  particles_ = run.store.shape.particles;
  for (const Code& code : codes_) machine.reserve(code);
  const std::size_t tile = std::ranges::min(codes_, {}, &Code::tile).tile;
  stride_ = tile + granule;
  const std::size_t size = (FixedRows + 2 * run.store.shape.columns + run.program.filter_values) * stride_;
  if (memory_.reserve(size)) std::fill_n(memory_.get(), size, 0);
  history_starts_.reserve(tile), history_runs_.reserve(tile);
  log_z_.reserve(tile), resampled_.reserve(tile), parents_.reserve(stride_);
  return tile / particles_;
}

template <class real>
void PackStepper<real>::advance(std::span<std::size_t> filters, std::size_t tick) {
  const std::vector<Tick>& ticks = run_->script.ticks;
  const auto has_collapsed = [&](std::size_t filter) {
    return run_->store.states[filter].tally.collapsed_at.has_value();
  };
  // When a filter collapses, the others go on as a new pack without it.
  while (tick < run_->end_tick) {
    filters_ = filters = filters.first(std::remove_if(filters.begin(), filters.end(), has_collapsed) - filters.begin());
    if (filters.empty()) return;
    load();
    bool collapsed = note_collapses(tick);
    for (; !collapsed && tick < run_->end_tick; ++tick) {
      const bool resampled = resample(ticks[tick]), weighs = run_->program.weighs[ticks[tick].stage];
      if (const std::optional<std::size_t> lane = run_stage(tick, resampled)) {
        save();
        if (filters.size() == 1) {
          const auto particle = static_cast<std::uint32_t>(*lane);
          return run_->note_fault({.tick = tick,
                                   .filter = filters[0],
                                   .particle = particle,
                                   .parent = resampled ? parents_[particle] : particle,
                                   .log_weight = row(Normalised)[particle]});
        }
        // A check has failed. The filters are run again one by one, since the error must name the lowest filter that
        // fails, and the order of the lanes does not tell which that is.
        for (std::size_t k = 0; k < filters.size(); ++k) advance(filters.subspan(k, 1), tick);
        return;
      }
      run_->heed_stop(tick, filters[0]);
      if (run_->abandoned(run_->rank(tick, filters[0], 0))) return;
      side_ ^= 1;
      if (weighs || (ticks[tick].threshold > resample_never && particles_ > 1)) {
        weigh(row(Normalised), weighs ? row(LogFactors) : nullptr);
        collapsed = note_collapses(tick);
      }
      record(tick);
    }
    save();
  }
}

// Copies the filters from the store into the pack.
template <class real>
void PackStepper<real>::load() {
  const Store<real>& store = run_->store;
  const std::size_t count = filters_.size(), values = run_->program.filter_values;
  if (run_->history != nullptr) find_history_runs();
  for (std::size_t k = 0; k < count; ++k) {
    const std::size_t filter = filters_[k];
    const real* const own = store.columns(filter, store.states[filter].side);
    for (std::size_t particle = 0, lane = k; particle < particles_; ++particle, lane += count) {
      row(LogWeights)[lane] = store.log_weights(filter)[particle];
      row(LowKeys)[lane] = std::bit_cast<real>(Word<real>{run_->bound.keys[filter][0]});
      row(HighKeys)[lane] = std::bit_cast<real>(Word<real>{run_->bound.keys[filter][1]});
      row(Particles)[lane] = std::bit_cast<real>(static_cast<Word<real>>(particle));
      for (std::size_t c = 0; c < store.shape.columns; ++c)
        columns(side_)[c * stride_ + lane] = own[c * store.stride + particle];
      for (std::size_t v = 0; v < values; ++v)
        filter_values()[v * stride_ + lane] = static_cast<real>(run_->bound.filter_values[filter * values + v]);
    }
    const auto [high, middle, low] = store.states[filter].tally.log_z_parts;
    log_z_[k] = {static_cast<real>(high), static_cast<real>(middle), static_cast<real>(low)};
    resampled_[k] = false;
  }
  weigh(row(LogWeights), nullptr);
}

template <class real>
void PackStepper<real>::find_history_runs() {
  const std::size_t sharers = run_->context(0, filters_[0]).history_sharers;
  run_count_ = 0;
  for (std::size_t k = 0; k < filters_.size(); ++k) {
    history_starts_[k] = run_->history->start_of(filters_[k] / sharers);
    if (k == 0 || history_starts_[k] != history_starts_[k - 1] + 1)
      history_runs_[run_count_++] = {.lane = k, .start = history_starts_[k]};
    ++history_runs_[run_count_ - 1].length;
  }
}

// Copies the filters from the pack back into the store.
template <class real>
void PackStepper<real>::save() {
  Store<real>& store = run_->store;
  for (std::size_t k = 0; k < filters_.size(); ++k) {
    typename Store<real>::State& state = store.states[filters_[k]];
    real* const own = store.columns(filters_[k], state.side);
    for (std::size_t particle = 0, lane = k; particle < particles_; ++particle, lane += filters_.size()) {
      store.log_weights(filters_[k])[particle] = row(LogWeights)[lane];
      for (std::size_t c = 0; c < store.shape.columns; ++c)
        own[c * store.stride + particle] = columns(side_)[c * stride_ + lane];
    }
    state.tally.log_z_parts = {log_z_[k].high, log_z_[k].middle, log_z_[k].low};
    state.quantised = false;
  }
}

template <class real>
void PackStepper<real>::weigh(const real* start, const real* log_factors) {
  run_->kernels.weigh_pack({.filters = filters_.size(),
                            .particles = particles_,
                            .start = start,
                            .factors = log_factors,
                            .log_weights = row(LogWeights),
                            .normalised = row(Normalised),
                            .weights = row(Weights),
                            .log_means = row(LogMeans),
                            .effective_sizes = row(Sizes)});
}

// Systematic resampling of the filters whose ESS is low. Returns whether any lane has a parent other than itself.
template <class real>
bool PackStepper<real>::resample(const Tick& tick) {
  using Exact = shoal::Weights<double>;
  const std::size_t count = filters_.size();
  const auto particles = static_cast<std::uint32_t>(particles_);
  const auto threshold = static_cast<real>(tick.threshold);
  if (particles == 1 || threshold <= 0) {
    std::fill_n(resampled_.get(), count, threshold >= 1);
    return false;
  }
  bool any = false;
  for (std::size_t k = 0; k < count; ++k) {
    resampled_[k] = shoal::Weights<real>::wants_resampling(threshold, row(Sizes)[k], particles);
    if (!resampled_[k]) continue;
    if (!std::exchange(any, true)) std::iota(parents_.get(), parents_.get() + stride_, 0);
    std::uint64_t sums[most_packed_particles], total = 0;
    for (std::size_t particle = 0; particle < particles; ++particle) {
      sums[particle] = total += static_cast<std::int64_t>(row(Weights)[particle * count + k] * real{0x1p55});
      row(Normalised)[particle * count + k] = 0;
    }
    const Exact::Grid grid = Exact::make_grid(total, particles);
    const std::uint64_t start = Exact::systematic_offset(grid, grid_bits(tick, run_->bound.keys[filters_[k]]));
    const std::uint64_t slope = Exact::block_slope(grid, total, 0, particles);
    // Each parent writes its index at its first child, and a running maximum passes that on to its other children.
    std::uint32_t marks[most_packed_particles + 1] = {}, parent = 0;
    for (std::uint32_t particle = 0; particle + 1 < particles; ++particle) {
      marks[Exact::children_through(sums[particle], start, slope, particles, grid.fraction_bits)] = particle + 1;
    }
    for (std::size_t child = 0; child < particles; ++child) {
      parent = std::max(parent, marks[child]);
      parents_[child * count + k] = static_cast<std::uint32_t>(parent * count + k);
    }
  }
  return any;
}

// Returns the first lane that fails a check, if any does.
template <class real>
std::optional<std::size_t> PackStepper<real>::run_stage(std::size_t tick, bool resampled) {
  const std::size_t count = filters_.size(), lanes = count * particles_;
  if (resampled && run_->script.keep_parents && tick + 1 == run_->script.ticks.size()) {
    for (std::size_t lane = 0; lane < lanes; ++lane)
      run_->store.parents[filters_[lane % count] * particles_ + lane / count] = parents_[lane] / count;
  }
  TickContext<real> context = run_->context(tick, filters_[0]);
  const std::size_t stage = run_->script.ticks[tick].stage, first_value = run_->program.filter_offsets[stage];
  const PackLanes<real> pack = {.filters = filters_,
                                .particles = row(Particles),
                                .keys = {row(LowKeys), row(HighKeys)},
                                .filter_values = filter_values() + first_value * stride_,
                                .history_starts = history_starts_.get(),
                                .history_runs = {history_runs_.get(), run_count_, count,
                                                 run_->history != nullptr ? run_->history->slot_stride() : 0}};
  context.code = &codes_[stage];
  context.columns = columns(side_), context.outputs = columns(side_ ^ 1), context.column_stride = stride_;
  context.log_weights = row(Normalised);
  context.pack = &pack;
  machine_->begin(context);
  return machine_->run({.first = 0,
                        .count = lanes,
                        .parents = resampled ? parents_.get() : nullptr,
                        .log_factors = row(LogFactors),
                        .first_fault = &run_->first_fault,
                        .rank = run_->rank(tick, filters_[0], 0)});
}

// Marks the filters whose weights have all vanished, and returns whether there are any.
template <class real>
bool PackStepper<real>::note_collapses(std::size_t tick) {
  bool any = false;
  for (std::size_t k = 0; k < filters_.size(); ++k) {
    if (row(LogMeans)[k] > -INFINITY) continue;
    run_->note_collapse(tick, filters_[k], resampled_[k]);
    any = true;
  }
  return any;
}

// Adds the tick's increments to log Z, and writes its records.
template <class real>
void PackStepper<real>::record(std::size_t tick) {
  const Tick& own = run_->script.ticks[tick];
  const bool neutral = own.neutral || !run_->program.weighs[own.stage];
  const std::size_t count = filters_.size(), lanes = count * particles_;
  const real* const log_means = row(LogMeans);
  for (std::size_t k = 0; k < count && !neutral; ++k) {
    if (log_means[k] > -INFINITY) log_z_[k] = shoal::Weights<real>::wide_add(log_z_[k], log_means[k]);
  }
  if (!run_->script.record) return;

  Records& records = run_->records;
  const real* const weights = row(Weights);
  for (std::size_t k = 0; k < count; ++k) {
    if (!(log_means[k] > -INFINITY)) continue;
    const std::size_t entry = tick * records.filters + filters_[k];
    records.entries[entry] = {neutral ? 0 : log_means[k], row(Sizes)[k], resampled_[k]};
    Records::Moments* moments = records.moments.data() + entry * records.monitors;
    for (const std::size_t column : run_->program.plan.stages[own.stage].monitored) {
      // West's (1979) weighted update. A particle of no weight counts for nothing, even if its value is NaN.
      double total = 0, mean = 0, squares = 0;
      for (std::size_t lane = k; lane < lanes; lane += count) {
        if (weights[lane] == 0) continue;
        const double gap = columns(side_)[column * stride_ + lane] - mean,
                     share = weights[lane] / (total + weights[lane]);
        mean += share * gap, squares += total * share * gap * gap, total += weights[lane];
      }
      *moments++ = {mean, std::sqrt(squares / total)};
    }
    run_->keep_means(tick, filters_[k]);
  }
}

template class PackStepper<float>;
template class PackStepper<double>;

}  // namespace shoal::cpu
