#include "backend/cpu/population.hpp"

#include <numeric>

#include "backend/common/slice.hpp"
#include "support/prompt_stop.hpp"

namespace shoal::cpu {
namespace {

// A guess at how long one thread would take over a script for one filter.
double seconds_for(const CpuPlan& program, const Script& script, std::size_t bytes) {
  constexpr double per_tick = 2e-7, per_operation_and_byte = 3e-12, operations_on_weights = 60;
  double operations = 0;
  for (const Tick& tick : script.ticks) operations += program.codes[tick.stage].cost + operations_on_weights;
  return per_tick * static_cast<double>(script.ticks.size()) + per_operation_and_byte * operations * bytes;
}

}  // namespace

template <class real>
CpuPopulation<real>::CpuPopulation(const Shape& shape, const Kernels<real>& kernels,
                                   std::shared_ptr<const Threads> threads, std::shared_ptr<Slice> slice)
    : Population(shape),
      kernels_(kernels),
      threads_(std::move(threads)),
      store_(shape, slice, slice ? threads_->count() * max_tile : 0) {
  threads_->clear(store_.log_weights(0), store_.size * sizeof(real));
}

template <class real>
Records CpuPopulation<real>::advance(const CompiledPlan& program, const Script& script) {
  const auto* compiled = dynamic_cast<const CpuPlan*>(&program);
  auto* history = dynamic_cast<CpuHistory<real>*>(script.history);
  if (compiled == nullptr || bytes_of(program.graphs[0].precision) != sizeof(real) || history != script.history) {
    throw InputError("a population runs only the programs and histories of its own backend");
  }
  const BoundScript bound(program, script, shape);
  Records records = blank_records(program, script, shape);
  if (script.ticks.empty()) return records;
  if (script.keep_parents) {
    store_.parents.resize(shape.filters * shape.particles);
    for (auto own = store_.parents.begin(); own != store_.parents.end(); own += shape.particles) {
      std::iota(own, own + shape.particles, 0);
    }
  }

  ScriptRun<real> run = {kernels_, *compiled, script, bound, store_, history, records};
  if (!store_.slice && runs_in_packs(shape, program)) {
    run.for_stretches([&] { run_packs(run); });
  } else {
    run_filters(run);
  }
  if (run.first_fault == UINT64_MAX) return records;
  PromptStop::check();
  for (std::size_t column = 0; column < shape.columns; ++column) {
    run.fault.columns.push_back(row(column, run.fault.filter)[run.fault.parent]);
  }
  if (store_.slice) {
    run.fault.origin = store_.slice->first;
    if (run.fault.parent >= shape.particles)
      run.fault.columns = store_.slice->remote_parent_columns(run.fault.particle).value();
  }
  raise(run.fault, program, script);
}

// The filters that have not collapsed. Only they count when work is shared out, so a batch may be largely idle.
template <class real>
std::vector<std::size_t> CpuPopulation<real>::live_filters() const {
  std::vector<std::size_t> live;
  live.reserve(shape.filters);
  for (std::size_t filter = 0; filter < shape.filters; ++filter) {
    if (!store_.states[filter].tally.collapsed_at) live.push_back(filter);
  }
  return live;
}

// Filters that read the same data set are packed together, in packs that are short enough to give every thread one.
template <class real>
void CpuPopulation<real>::run_packs(ScriptRun<real>& run) {
  constexpr std::size_t least_lanes = CpuHistory<real>::group_particles;
  std::vector<std::size_t> order = live_filters();
  if (order.empty()) return;
  const auto data_set = [&](std::size_t filter) { return run.data_set(filter); };
  if (!run.script.data_sets.empty()) std::ranges::stable_sort(order, {}, data_set);
  const std::size_t lanes = order.size() * shape.particles;
  const std::size_t data_sets = data_set(order.back()) + 1 - data_set(order.front());
  const std::size_t tiles = std::max((lanes + least_lanes - 1) / least_lanes, std::min(data_sets, order.size()));
  const double seconds = std::max((lanes + granule - 1) / granule, std::min(data_sets, order.size())) *
                         seconds_for(run.program, run.script, granule * sizeof(real));
  const std::size_t workers = std::min({threads_->worthwhile(seconds, seconds), tiles, order.size()});

  while (workspaces_.size() < workers) workspaces_.push_back(std::make_unique<Workspace<real>>(kernels_));
  pack_steppers_.resize(workspaces_.size());
  std::size_t capacity = 0;
  for (std::size_t worker = 0; worker < workers; ++worker)
    capacity = pack_steppers_[worker].prepare(run, workspaces_[worker]->machine);
  // A thread's share is a whole number of the history's groups.
  const std::size_t group = std::max<std::size_t>(least_lanes / shape.particles, 1);
  capacity = std::min(capacity, (order.size() + workers * group - 1) / (workers * group) * group);

  std::vector<std::span<std::size_t>> packs;
  for (std::size_t& filter : order) {
    const bool joins =
        !packs.empty() && packs.back().size() < capacity && data_set(packs.back()[0]) == data_set(filter);
    if (joins) packs.back() = {packs.back().data(), packs.back().size() + 1};
    if (!joins) packs.emplace_back(&filter, 1);
  }
  threads_->with_team(workers, [&](Team& team) {
    team.for_each(packs.size(), [&](std::size_t pack, std::size_t worker) {
      pack_steppers_[worker].advance(packs[pack], run.first_tick);
    });
  });
}

// Either each thread takes whole filters, which stay in its cache, or all share each filter in turn.
template <class real>
void CpuPopulation<real>::run_filters(ScriptRun<real>& run) {
  constexpr double seconds_to_meet = 1.5e-6;
  const std::vector<std::size_t> live = live_filters();
  if (live.empty()) return;
  const double each = seconds_for(run.program, run.script, shape.particles * sizeof(real));
  const double all = each * live.size(), ticks = run.script.ticks.size();
  const std::size_t apart = std::min(threads_->worthwhile(all, all), live.size());
  const std::size_t together =
      std::min(threads_->worthwhile(all, each / ticks), (shape.particles + granule - 1) / granule);
  const std::size_t rounds = (live.size() + apart - 1) / apart;
  const bool share_filters = all / together + seconds_to_meet * ticks * live.size() < each * rounds;

  const std::size_t workers = share_filters ? together : apart;
  while (workspaces_.size() < workers) workspaces_.push_back(std::make_unique<Workspace<real>>(kernels_));
  steppers_.resize(workspaces_.size());
  for (std::size_t worker = 0; worker < workers; ++worker) {
    workspaces_[worker]->reserve(run.program);
    if (!share_filters) steppers_[worker].prepare(run, {&workspaces_[worker], 1});
  }
  if (share_filters) steppers_[0].prepare(run, {workspaces_.data(), workers});

  const auto run_stretch = [&](Team& team) {
    if (share_filters) {
      for (const std::size_t filter : live) steppers_[0].advance(filter, team);
      return;
    }
    team.for_each(live.size(), [&](std::size_t k, std::size_t worker) {
      Team alone(1);
      steppers_[worker].advance(live[k], alone);
    });
  };
  threads_->with_team(workers, [&](Team& team) { run.for_stretches([&] { run_stretch(team); }); });
}

template <class real>
real* CpuPopulation<real>::row(std::size_t column, std::size_t filter) const {
  if (column == log_weights) return store_.log_weights(filter);
  return store_.columns(filter, store_.states[filter].side) + column * store_.stride;
}

template <class real>
void CpuPopulation<real>::reset() {
  for (std::size_t filter = 0; filter < shape.filters; ++filter) {
    std::fill_n(store_.log_weights(filter), shape.particles, 0);
    store_.states[filter] = {.side = store_.states[filter].side};
  }
}

template <class real>
void CpuPopulation<real>::read_at(std::size_t column, std::size_t first, std::span<double> values) const {
  check_places(shape, column, first, values.size());
  for_rows(shape.particles, first, values, [&](std::size_t filter, std::size_t place, std::span<double> own) {
    std::copy_n(row(column, filter) + place, own.size(), own.begin());
  });
}

template <class real>
void CpuPopulation<real>::write_at(std::size_t column, std::size_t first, std::span<const double> values) {
  check_written(shape, column, first, values);
  for_rows(shape.particles, first, values, [&](std::size_t filter, std::size_t place, std::span<const double> own) {
    std::ranges::copy(own, row(column, filter) + place);
    if (column == log_weights) store_.states[filter].quantised = false;
  });
}

template <class real>
std::vector<Tally> CpuPopulation<real>::tallies() const {
  std::vector<Tally> all;
  all.reserve(shape.filters);
  for (const auto& state : store_.states) all.push_back(state.tally);
  return all;
}

template <class real>
void CpuPopulation<real>::set_tallies(std::span<const Tally> tallies) {
  if (tallies.size() != shape.filters) throw InputError("a population needs one tally for each filter");
  for (std::size_t filter = 0; filter < shape.filters; ++filter) store_.states[filter].tally = tallies[filter];
}

template <class real>
std::vector<std::uint32_t> CpuPopulation<real>::parents() const {
  if (store_.parents.empty()) throw InputError("no script has kept the parents");
  return store_.parents;
}

template <class real>
void CpuPopulation<real>::copy_filters(const Population& source, std::span<const Transfer> transfers) {
  const std::vector<Transfer> lasting = lasting_transfers(source, *this, transfers);
  const auto& other = static_cast<const CpuPopulation&>(source);
  constexpr double seconds_per_byte = 1e-10;
  const double seconds = seconds_per_byte * lasting.size() * (shape.columns + 1) * store_.stride * sizeof(real);
  threads_->with_team(std::min(threads_->worthwhile(seconds, seconds), shape.filters), [&](Team& team) {
    team.for_each(lasting.size(), [&](std::size_t k, std::size_t) {
      const auto [from, to] = lasting[k];
      store_.states[to] = {.tally = other.store_.states[from].tally};
      std::copy_n(other.row(log_weights, from), shape.particles, row(log_weights, to));
      std::copy_n(other.row(0, from), shape.columns * store_.stride, row(0, to));
    });
  });
}

template class CpuPopulation<float>;
template class CpuPopulation<double>;

}  // namespace shoal::cpu
