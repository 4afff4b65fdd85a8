#include "backend/cpu/stepper.hpp"

#include <bit>
#include <cmath>
#include <utility>

#include "backend/cpu/slice.hpp"

namespace shoal::cpu {
namespace {

std::size_t parts(std::size_t whole, std::size_t part) { return (whole + part - 1) / part; }

// Chooses how many blocks a thread takes at one time (a span). Starting a span costs about 0.4 of a block's work, and
// at the end of a tick the threads wait for about half of one span.
std::size_t best_span(std::size_t blocks, std::size_t workers) {
  const auto time = [&](std::size_t span) { return parts(parts(blocks, span), workers) * (span + 0.4) + 0.5 * span; };
  std::size_t best = 1;
  for (std::size_t span = 2; span <= max_span; span *= 2) {
    if (time(span) < time(best)) best = span;
  }
  return best;
}

// What it costs the threads to wait for each other once more, in the units of Code::cost.
constexpr double cost_of_meeting = 2e5;

}  // namespace

template <class real>
void Workspace<real>::reserve(const CpuPlan& program) {
  for (const Code& code : program.codes) machine.reserve(code);
  moments.reserve(program.monitors * max_span);
}

template <class real>
void Stepper<real>::prepare(ScriptRun<real>& run, std::span<const std::unique_ptr<Workspace<real>>> workspaces) {
  run_ = &run;
  workspaces_ = workspaces;
  particles_ = static_cast<std::uint32_t>(run.store.shape.particles);
  whole_ = slice() ? static_cast<std::uint32_t>(slice()->whole) : particles_;
  blocks_ = run.store.block_count;
  const std::size_t workers = workspaces.size();
  span_blocks_ = workers == 1 ? max_span : best_span(blocks_, workers);
  if (slice()) span_blocks_ = std::min(span_blocks_, slice()->unit);
  spans_ = parts(blocks_, span_blocks_);
  const std::size_t share = parts(parts(particles_, workers), granule) * granule;
  const std::size_t busiest = std::min<std::size_t>(particles_, parts(spans_, workers) * span_blocks_ * block_size);
  even_share_ = !slice() && share < busiest && share <= max_span * block_size ? share : 0;
  particles_spared_ = busiest - std::min(share, busiest);
  if (even_share_ != 0) log_factors_.reserve(blocks_ * block_size);
  section_shift_ = std::countr_zero(span_blocks_ * std::bit_ceil(parts(spans_, workers)));
  section_count_ = parts(blocks_, std::size_t{1} << section_shift_);
  sections_.reserve(section_count_);
  mass_before_.reserve(section_count_);
  moments_.reserve(spans_ * run.program.monitors);
  const Resampler resampler = run.program.plan.resampler;
  counted_ = resampler != Resampler::Systematic && resampler != Resampler::ResidualSystematic;
  if (counted_) counter_.prepare(run.kernels, resampler, particles_, whole_);
}

template <class real>
void Stepper<real>::advance(std::size_t filter, Team& team) {
  filter_ = filter;
  tick_ = run_->first_tick;
  resampling_.wanted = false;
  if (state().tally.collapsed_at || run_->abandoned(run_->rank(tick_, filter, 0))) return;
  if (!state().quantised) quantise_afresh(team);
  const BlockWeights<real>* blocks = run_->store.blocks(filter, state().side);
  real largest = -INFINITY;
  for (std::size_t block = 0; block < blocks_; ++block) largest = std::max(largest, blocks[block].exponent);
  sum_up(team, largest, 0);
  if (totals_.mass == 0) return run_->note_collapse(tick_, filter_, resampling_.wanted);

  for (; tick_ < run_->end_tick; ++tick_) {
    plan(run_->script.ticks[tick_], team);
    for (const auto& workspace : workspaces_) workspace->largest = -INFINITY;
    moved_ahead_ = even_share_ != 0 && context_.code->cost * static_cast<double>(particles_spared_) > cost_of_meeting;
    if (moved_ahead_) {
      team.for_each(parts(particles_, even_share_),
                    [this](std::size_t share, std::size_t worker) { move_share(share, worker); });
    }
    team.for_each(spans_, [this](std::size_t span, std::size_t worker) {
      run_span(span, worker);
      own_activity().store(idle, std::memory_order_relaxed);
    });
    if (run_->abandoned(run_->rank(tick_, filter + 1, 0))) return slice() ? slice()->report_fault() : void();
    state().side ^= 1;
    if (!sum_up(team, largest_exponent(), run_->script.record ? stage().monitored.size() : 0)) return;
    if (totals_.mass == 0) return run_->note_collapse(tick_, filter_, resampling_.wanted);
    record();
  }
}

template <class real>
Reweighing<real> Stepper<real>::reweighing(std::size_t side, std::size_t first, std::size_t count,
                                           Workspace<real>& workspace) const {
  const Store<real>& store = run_->store;
  return {.log_weights = store.log_weights(filter_) + first,
          .weights = workspace.weights,
          .running_sums = store.running_sums(filter_, side) + first,
          .blocks = store.blocks(filter_, side) + first / block_size,
          .count = count,
          .particles = whole_};
}

template <class real>
void Stepper<real>::quantise_afresh(Team& team) {
  team.for_each(parts(particles_, max_tile), [this](std::size_t piece, std::size_t worker) {
    const std::size_t first = piece * max_tile;
    Reweighing<real> job =
        reweighing(state().side, first, std::min(max_tile, particles_ - first), *workspaces_[worker]);
    job.old = job.log_weights;
    run_->kernels.quantise(job);
  });
  state().quantised = true;
}

template <class real>
real Stepper<real>::largest_exponent() const {
  real largest = -INFINITY;
  for (const auto& workspace : workspaces_) largest = std::max(largest, workspace->largest);
  return largest;
}

template <class real>
Masses Stepper<real>::sum_sections(Team& team, real largest, std::size_t monitors) {
  const Kernels<real>& kernels = run_->kernels;
  BlockWeights<real>* const blocks = run_->store.blocks(filter_, state().side);
  const std::size_t size = std::size_t{1} << section_shift_, spans = size / span_blocks_;
  team.for_each(section_count_, [=, this, &kernels](std::size_t section, std::size_t) {
    const std::size_t first = section * size, first_span = section * spans;
    sections_[section].sums = kernels.sum_up(blocks + first, std::min(size, blocks_ - first), largest, whole_);
    for (std::size_t k = 0; k < monitors; ++k) {
      kernels.merge_moments(&moments_[first_span * monitors + k], std::min(spans, spans_ - first_span), monitors);
    }
  });

  Masses total = {0, 0};
  for (std::size_t section = 0; section < section_count_; ++section) {
    mass_before_[section] = total.mass;
    total.mass += sections_[section].sums.mass;
    total.squares += sections_[section].sums.squares;
  }
  for (std::size_t k = 0; k < monitors; ++k) kernels.merge_moments(&moments_[k], section_count_, spans * monitors);
  given_blocks_ = blocks;
  return total;
}

template <class real>
bool Stepper<real>::sum_up(Team& team, real largest, std::size_t monitors) {
  if (slice()) return sum_slices(team, largest, monitors);
  const Masses total = sum_sections(team, largest, monitors);
  set_totals(total, total.mass, largest);
  return true;
}

// Sums the weights over all ranks. The moments are handed over span by span, unmerged, since a larger range of this
// rank's blocks need not be a subtree of the whole filter's tree (see moments.inl).
template <class real>
bool Stepper<real>::sum_slices(Team& team, real largest, std::size_t monitors) {
  for (std::size_t k = 0; k < spans_ * monitors; ++k) {
    const Moments& own = moments_[k];
    slice()->add_moments(tick_ * run_->program.monitors + k % monitors, std::countr_zero(span_blocks_),
                         {own.exponent, own.weight, own.centre, own.offset, own.variance});
  }
  Masses own = {};
  const auto sum = [&](double least) {
    largest = std::max(largest, static_cast<real>(least));
    own = sum_sections(team, largest, 0);
    return Slice::Sums{largest, own.mass, own.squares};
  };
  const std::optional<Slice::Sums> all = slice()->sum_over_ranks(sum, [] { return false; });
  if (!all) return false;
  for (std::size_t section = 0; section < section_count_; ++section) mass_before_[section] += slice()->mass_before();
  set_totals({all->mass, all->squares}, slice()->mass_before() + own.mass, largest);
  return true;
}

template <class real>
void Stepper<real>::set_totals(const Masses& all, std::uint64_t mass_through, real largest) {
  totals_ = {all.mass, mass_through, largest, W::effective_size(all.mass, all.squares, whole_),
             W::log_mean_weight(all.mass, largest, whole_)};
}

template <class real>
Summed<real> Stepper<real>::summed() const {
  return {run_->store.running_sums(filter_, state().side),
          given_blocks_,
          mass_before_.get(),
          section_shift_,
          particles_,
          whole_,
          totals_.mass_through,
          totals_.mass,
          totals_.largest};
}

template <class real>
void Stepper<real>::plan(const Tick& tick, Team& team) {
  const ScriptRun<real>& run = *run_;
  const PhiloxKey& key = run.bound.keys[filter_];
  resampling_.wanted = W::wants_resampling(static_cast<real>(tick.threshold), totals_.ess, whole_) != 0;
  if (resampling_.wanted && slice()) {
    slice()->exchange_parents(SliceParents<real>(summed(), run.store.columns(filter_, state().side),
                                                 run.store.shape.columns, run.store.stride),
                              run.program.plan.resampler, tick, key);
  }
  if (resampling_.wanted && counted_) {
    counter_.count(team, summed(), run.store.running_sums(filter_, state().side ^ 1), tick, key);
    if (run.script.families != nullptr) descend(*run.script.families, team);
  } else if (resampling_.wanted) {
    resampling_.grid = W::make_grid(totals_.mass, whole_);
    resampling_.offset = W::systematic_offset(resampling_.grid, grid_bits(tick, key));
  }
  context_ = run.context(tick_, filter_);
  context_.columns = run.store.columns(filter_, state().side);
  context_.outputs = run.store.columns(filter_, state().side ^ 1);
  context_.column_stride = run.store.stride;
  context_.log_weights = resampling_.wanted ? nullptr : run.store.log_weights(filter_);
  context_.level = totals_.log_mean;
  context_.origin = slice() ? slice()->first : 0;
}

// Carries the families through a resampling. A family's new start is the number of children of all the parents before
// it.
template <class real>
void Stepper<real>::descend(Families& families, Team& team) {
  constexpr std::size_t piece = 512;
  const std::size_t words = families.starts.size();
  child_starts_.assign(words, 0);
  team.for_each(parts(words, piece), [&](std::size_t item, std::size_t) {
    std::uint32_t at = 0, pending = 0;
    const auto flush = [&] {
      if (pending != 0)
        std::atomic_ref(child_starts_[at]).fetch_or(std::exchange(pending, 0), std::memory_order_relaxed);
    };
    for (std::size_t word = item * piece; word < std::min(words, (item + 1) * piece); ++word) {
      for (std::uint32_t left = families.starts[word]; left != 0; left &= left - 1) {
        const std::size_t parent = 32 * word + std::countr_zero(left);
        const std::uint32_t child = parent == 0 ? 0 : counter_.children_through(parent - 1);
        if (child >= particles_) break;
        if (child / 32 != at) flush();
        at = child / 32, pending |= 1U << child % 32;
      }
    }
    flush();
  });
  families.starts.swap(child_starts_);
}

template <class real>
void Stepper<real>::begin_moving(std::size_t begin, std::size_t end, Workspace<real>& workspace) {
  own_activity().store(resampling_and_weights, std::memory_order_relaxed);
  if (resampling_.wanted) find_own_parents(begin, end - begin, workspace.parents);
  if (resampling_.wanted && tick_ + 1 == run_->script.ticks.size() && run_->script.keep_parents) {
    std::copy_n(workspace.parents, end - begin, &run_->store.parents[filter_ * particles_ + begin]);
  }
  workspace.machine.begin(context_);
}

template <class real>
void Stepper<real>::move_share(std::size_t share, std::size_t worker) {
  Workspace<real>& workspace = *workspaces_[worker];
  const std::size_t begin = share * even_share_, end = std::min<std::size_t>(begin + even_share_, particles_);
  begin_moving(begin, end, workspace);
  run_stage(begin, end - begin, resampling_.wanted ? workspace.parents : nullptr, &log_factors_[begin], workspace);
  own_activity().store(idle, std::memory_order_relaxed);
}

template <class real>
void Stepper<real>::run_span(std::size_t span, std::size_t worker) {
  Workspace<real>& workspace = *workspaces_[worker];
  ScriptRun<real>& run = *run_;
  const std::vector<Tick>& ticks = run.script.ticks;
  const std::size_t begin = span * span_blocks_ * block_size;
  const std::size_t end = std::min<std::size_t>(begin + span_blocks_ * block_size, particles_);
  const bool last_tick = tick_ + 1 == ticks.size();
  if (!moved_ahead_) begin_moving(begin, end, workspace);

  const std::vector<std::size_t>& monitored = stage().monitored;
  const std::size_t monitors = run.script.record ? monitored.size() : 0;
  const std::size_t piece = std::max(context_.code->tile, max_tile / 2);
  for (std::size_t first = begin; first < end; first += piece) {
    const std::size_t count = std::min(piece, end - first);
    if (resampling_.wanted && slice()) {
      adopt_remote_parents(*slice(), first, count, workspace.parents + (first - begin),
                           run.store.columns(filter_, state().side), run.store.stride, particles_ + worker * max_tile);
    }
    real* const factors = moved_ahead_ ? &log_factors_[first] : workspace.weights;
    if (!moved_ahead_)
      run_stage(first, count, resampling_.wanted ? workspace.parents + (first - begin) : nullptr, factors, workspace);
    if (run.abandoned(run.rank(tick_, filter_, first + count + granule - 1))) return;

    Reweighing<real> job = reweighing(state().side ^ 1, first, count, workspace);
    job.old = resampling_.wanted ? nullptr : job.log_weights;
    job.level = context_.level;
    job.factors = run.program.weighs[ticks[tick_].stage] ? factors : nullptr;
    // The log weights need not be stored if the next tick resamples whatever their ESS.
    if (!last_tick && ticks[tick_ + 1].threshold >= resample_always) job.log_weights = workspace.weights;
    workspace.largest = std::max(workspace.largest, run.kernels.quantise(job));

    for (std::size_t k = 0; k < monitors; ++k) {
      run.kernels.block_moments(&workspace.moments[k * max_span + (first - begin) / block_size],
                                context_.outputs + monitored[k] * context_.column_stride + first, job);
    }
  }
  for (std::size_t k = 0; k < monitors; ++k) {
    run.kernels.merge_moments(&workspace.moments[k * max_span], parts(end - begin, block_size), 1);
    moments_[span * monitors + k] = workspace.moments[k * max_span];
  }
}

// The position of a block's first child, which for the block after the last is the end of all children.
template <class real>
std::uint64_t Stepper<real>::start_of(std::size_t block) const {
  const std::uint64_t before =
      block < blocks_ ? mass_before_[block >> section_shift_] + given_blocks_[block].mass_before : totals_.mass_through;
  return W::grid_position(resampling_.grid, before) + resampling_.offset;
}

// The block that holds a child's parent. Sections are searched first, so that only one section's blocks are read, and
// those are probably in this thread's cache.
template <class real>
std::size_t Stepper<real>::block_with_child(std::size_t child) const {
  const typename W::Grid& grid = resampling_.grid;
  const auto past = [&](std::uint64_t position) { return position >> grid.fraction_bits > child; };
  const std::size_t next_section = bisect(1, section_count_, [&](std::size_t section) {
    return past(W::grid_position(grid, mass_before_[section]) + resampling_.offset);
  });
  return bisect(((next_section - 1) << section_shift_) + 1, std::min(next_section << section_shift_, blocks_),
                [&](std::size_t block) { return past(start_of(block)); }) -
         1;
}

// Finds the children's parents. If the filter is split among ranks, children of remote parents are left for
// adopt_remote_parents().
template <class real>
void Stepper<real>::find_own_parents(std::size_t first, std::size_t count, std::uint32_t* parents) const {
  if (!slice()) return find_parents(first, count, parents);
  const std::size_t begin = std::max<std::size_t>(first, slice()->remote_parents().own_first);
  const std::size_t end = std::min<std::size_t>(first + count, slice()->remote_parents().own_last);
  std::fill_n(parents + count, granule, 0);
  if (begin < end) find_parents(slice()->first + begin, end - begin, parents + (begin - first));
}

template <class real>
void Stepper<real>::find_parents(std::size_t first, std::size_t count, std::uint32_t* parents) const {
  if (counted_) return counter_.find_parents(first, count, parents);
  // Below this many children, searching for each costs less than a pass over the whole block.
  constexpr std::size_t few = 4;
  const typename W::Grid& grid = resampling_.grid;
  const Word<real>* const running_sums = run_->store.running_sums(filter_, state().side);
  std::fill_n(parents, count + granule, 0);
  std::size_t block = block_with_child(first);
  for (std::size_t child = first; child < first + count;) {
    const auto end = static_cast<std::uint32_t>(start_of(block + 1) >> grid.fraction_bits);
    if (end <= child) {
      block = block_with_child(child);
      continue;
    }
    const BlockWeights<real>& given = given_blocks_[block];
    const auto first_parent = static_cast<std::uint32_t>(block * block_size);
    const BlockOffspring offspring = {
        .start = start_of(block),
        .slope = W::block_slope(grid, given.total, W::block_depth(given.exponent, totals_.largest), whole_),
        .end = end,
        .fraction_bits = grid.fraction_bits,
        .first_parent = first_parent,
        .parents = std::min<std::uint32_t>(block_size, particles_ - first_parent),
        .alignment = static_cast<std::uint32_t>(std::countr_zero(W::aligned(1, whole_)))};
    const std::size_t last = std::min<std::size_t>(end, first + count);
    if (last - child > few) {
      run_->kernels.mark_first_children(parents, first, count, running_sums + first_parent, offspring);
      child = last;
    }
    for (; child < last; ++child) {
      parents[child - first] = bisect(first_parent, first_parent + offspring.parents - 1, [&](std::size_t parent) {
        const std::uint64_t sum = W::aligned(running_sums[parent], whole_);
        return W::children_through(sum, offspring.start, offspring.slope, end, grid.fraction_bits) > child;
      });
    }
    ++block;
  }
  run_->kernels.spread_marks(parents, count);
}

template <class real>
void Stepper<real>::run_stage(std::size_t first, std::size_t count, const std::uint32_t* parents, real* log_factors,
                              Workspace<real>& workspace) {
  for (std::size_t done = 0; done < count; done += context_.code->tile) {
    const TileJob<real> job = {.first = first + done,
                               .count = std::min(context_.code->tile, count - done),
                               .parents = parents != nullptr ? parents + done : nullptr,
                               .log_factors = log_factors + done,
                               .first_fault = &run_->first_fault,
                               .rank = run_->rank(tick_, filter_, first + done)};
    run_->heed_stop(tick_, filter_);
    if (run_->abandoned(job.rank)) return;
    if (const std::optional<std::size_t> lane = workspace.machine.run(job)) {
      const auto particle = static_cast<std::uint32_t>(job.first + *lane);
      return run_->note_fault({.tick = tick_,
                               .filter = filter_,
                               .particle = particle,
                               .parent = parents != nullptr ? job.parents[*lane] : particle,
                               .log_weight = resampling_.wanted ? 0 : context_.log_weights[particle] - context_.level});
    }
  }
}

template <class real>
void Stepper<real>::record() {
  const Tick& tick = run_->script.ticks[tick_];
  const real increment = tick.neutral || !run_->program.weighs[tick.stage] ? 0 : totals_.log_mean;
  std::array<double, 3>& parts = state().tally.log_z_parts;
  const typename W::WideSum sum =
      W::wide_add({static_cast<real>(parts[0]), static_cast<real>(parts[1]), static_cast<real>(parts[2])}, increment);
  parts = {sum.high, sum.middle, sum.low};
  if (!run_->script.record) return;

  Records& records = run_->records;
  const std::size_t entry = tick_ * records.filters + filter_;
  records.entries[entry] = {increment, totals_.ess, resampling_.wanted};
  for (std::size_t k = 0; k < stage().monitored.size(); ++k) {
    const Moments& moments = moments_[k];
    records.moments[entry * records.monitors + k] = {static_cast<double>(moments.centre) + moments.offset,
                                                     std::sqrt(static_cast<double>(moments.variance))};
  }
  run_->keep_means(tick_, filter_);
}

template struct Workspace<float>;
template struct Workspace<double>;
template class Stepper<float>;
template class Stepper<double>;

}  // namespace shoal::cpu
