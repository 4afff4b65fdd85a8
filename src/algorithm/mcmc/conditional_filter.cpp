// The conditional particle filter with ancestor sampling, and the density of a path.

#include "algorithm/mcmc/conditional_filter.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <shoal/backend/choice.hpp>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>

#include "algorithm/common/indices.hpp"

namespace shoal::fit {
namespace {

// The first row inputs of a tick: its slot, whether there is a reference particle, and whether ancestor weights are
// needed. The row of its own slot follows, and then the row of the next.
enum RowInput { slot_input, conditional_input, ancestor_weights_input, own_row_input };

std::span<const double> row_of_slot(const Rows& rows, std::size_t slot) {
  return rows.row(rows.moves_first && slot > 0 ? slot - 1 : slot);
}

}  // namespace

std::size_t path_slots(const Rows& rows) { return rows.count + (rows.moves_first ? 1 : 0); }

ConditionalFilter::ConditionalFilter(const ParameterSpace& space, FailedFilters& failures, std::vector<double>& paths,
                                     std::size_t chains, std::size_t particles, double sweeps, const RunOptions& run)
    : failures_(failures),
      model_(space.model()),
      paths_(paths),
      genealogy_(model_.outline()),
      slots_(path_slots(model_.rows())),
      sampler_({.particles = particles,
                .columns = model_.outline().states,
                .filters = chains,
                .resampler = Resampler::Multinomial,
                .threshold = resample_always,
                .expected_ticks = sweeps * static_cast<double>(slots_),
                .run = run}),
      closing_(genealogy_.prepare(sampler_, slots_)),
      reference_index_(sampler_.extend_history(1)),
      start_(add_step(true)),
      advance_(add_step(false)),
      loading_(sampler_.add_step([&](Particle& particle) {
        Trace& trace = particle.trace();
        for (std::size_t k = 0; k < model_.outline().states.size(); ++k) {
          trace.keep(k, trace.row_input(slot_input) + 1, trace.row_input(1 + k));
        }
      })),
      chain_paths_(space.model(), genealogy_, sampler_, slots_,
                   std::bind_front(&ConditionalFilter::find_parent, this)) {}

// Ancestor sampling, by the Gumbel-max trick. Each particle keeps its log weight as an ancestor of the reference
// particle, plus Gumbel noise, so the particle with the largest sum is a draw. The reference particle's parent is
// stored as a negative number, which defers the search until a path passes through it. Few paths do.
Real ConditionalFilter::find_parent(Trace& trace, const Real& slot, const Real& kept) const {
  Real parent = select(kept < 0, -1 - kept, kept);
  branch(kept < 0 && slot > 0, [&] {
    Real best = -INFINITY;
    repeat(static_cast<double>(sampler_.options().particles), [&](const Real& other) {
      const Real score = trace.recall(genealogy_.weight, slot - 1, other);
      parent = select(score > best, other, parent);
      best = fmax(score, best);
    });
  });
  return parent;
}

// The reference path is read from where ChainPaths left it, one slot ahead of what this step overwrites. Resampling
// sorts the children by parent, so the reference particle replaces one at a random index, drawn in the tick before. The
// other particles are then independent draws.
Sampler::Step ConditionalFilter::add_step(bool starts) {
  const Outline& outline = model_.outline();
  const std::size_t states = outline.states.size();
  const bool observes = !starts || !model_.rows().moves_first;
  return sampler_.add_step([&](Particle& particle) {
    Trace& trace = particle.trace();
    const Real slot = trace.row_input(slot_input), weighs_ancestors = trace.row_input(ancestor_weights_input);
    const Real reference_index = starts ? 0 : trace.recall(reference_index_, slot - 1, 0);
    const Bool is_reference = trace.row_input(conditional_input) > 0 && trace.particle() == reference_index;
    const Real parent = select(is_reference, -1 - trace.parent(), trace.parent());
    ModelTrace model(model_, particle.filter_inputs(0, outline.parameters.size()));
    model.read_row(trace, own_row_input);
    if (starts) {
      model.initial();
    } else {
      model.set_states(particle.get(0, states));
      model.move();
      // The compiler drops this search unless observe() or derive() reads the previous states.
      model.set_previous_states(recall_all(trace, states, slot - 1, find_parent(trace, slot, parent)));
    }
    Vector now = model.states();
    for (std::size_t k = 0; k < states; ++k) now[k] = select(is_reference, trace.recall(k, slot + 1, 0), now[k]);
    model.set_states(now);
    particle.set(0, now);
    const Real log_weight = observes ? model.observe() : 0;
    particle.weigh(log_weight);
    std::size_t column = 0;
    for (const Vector& values : {now, observes ? model.derive() : Vector(outline.derived.size())}) {
      for (const Real& value : values) trace.keep(column++, slot, value);
    }
    trace.keep(genealogy_.parent, slot, parent);
    trace.keep(reference_index_, slot, random_place(static_cast<double>(sampler_.options().particles)));

    model.read_row(trace, own_row_input + model_.rows().layout.width);
    Vector next = recall_all(trace, states, slot + 1 + weighs_ancestors, 0);
    for (Real& value : next) value = select(weighs_ancestors > 0, value, 0);  // The history may hold anything there.
    const Real odds = log_weight + backward_density(model, outline, next);
    const Bool competes = weighs_ancestors > 0 && log_weight > -INFINITY;
    trace.keep(genealogy_.weight, slot, select(competes, odds - log(-log(standard_uniform())), -INFINITY));
  });
}

Schedule ConditionalFilter::schedule(bool conditional) const {
  const Rows& rows = model_.rows();
  Schedule schedule = {.row_inputs = own_row_input + 2 * rows.layout.width, .record = false};
  schedule.rows.reserve(slots_ * schedule.row_inputs);
  for (std::uint32_t slot = 0; slot < slots_; ++slot) {
    const std::size_t next = std::min<std::size_t>(slot + 1, slots_ - 1);
    schedule.ticks.push_back(slot == 0 ? Tick{.stage = start_}
                                       : Tick{.stage = advance_, .step = slot, .threshold = resample_always});
    schedule.rows.insert(schedule.rows.end(),
                         {static_cast<double>(slot), conditional ? 1.0 : 0.0, conditional && next > slot ? 1.0 : 0.0});
    for (const std::span<const double> row : {row_of_slot(rows, slot), row_of_slot(rows, next)}) {
      schedule.rows.insert(schedule.rows.end(), row.begin(), row.end());
    }
  }
  return schedule;
}

// Copies the paths into the history. Each chain's path is sent as a data set of its own.
void ConditionalFilter::send_paths() {
  const std::size_t states = model_.outline().states.size(), names = genealogy_.names.size();
  Schedule schedule = {
      .ticks = std::vector(slots_, Tick{.stage = loading_}), .row_inputs = 1 + states, .record = false};
  for (std::size_t at = 0; at < paths_.size() / names; ++at) {
    schedule.rows.push_back(static_cast<double>(at % slots_));
    schedule.rows.insert(schedule.rows.end(), &paths_[at * names], &paths_[at * names] + states);
  }
  sampler_.set_data_sets(consecutive<std::uint32_t>(sampler_.options().filters));
  sampler_.reset();
  sampler_.run(std::move(schedule));
  sampler_.set_data_sets({});
}

std::vector<double> ConditionalFilter::log_likelihoods(const std::vector<double>& parameters, const Flags& skip,
                                                       std::uint32_t round) {
  stored_paths_.clear();
  sampler_.set_filter_inputs(parameters);
  failures_.run_skipping_failures(sampler_, skip, first_stream(round), [this] { sampler_.run(schedule(false)); });
  return log_zs(sampler_);
}

void ConditionalFilter::accept(const Flags& cells) {
  Genealogy::close(sampler_, closing_);
  chain_paths_.draw(sampler_, cells, paths_);
}

Flags ConditionalFilter::renew(const std::vector<double>& parameters, std::uint32_t round) {
  sampler_.set_filter_inputs(parameters);
  if (stored_paths_ != paths_) send_paths();
  restart(sampler_, first_stream(round));
  try {
    sampler_.run(schedule(true));
  } catch (const ParticleError& error) {
    throw Error(failures_.describe(error, sampler_));
  }
  // Only rounding can make the reference particle's weight vanish. Its chain then keeps its old path.
  Flags alive(sampler_.options().filters);
  std::ranges::transform(log_zs(sampler_), alive.begin(), [](double log_z) { return log_z > -INFINITY; });
  accept(alive);
  stored_paths_.clear();
  if (std::ranges::count(alive, 0) == 0) stored_paths_ = paths_;
  const std::vector<double> parents = chain_paths_.kept_parents();
  Flags renewed(parents.size());
  for (std::size_t c = 0; c < alive.size(); ++c) {
    for (std::size_t at = c * slots_; alive[c] != 0 && at < (c + 1) * slots_; ++at) renewed[at] = parents[at] >= 0;
  }
  return renewed;
}

// Each particle of the sampler is one slot of a path. Its columns are the slot's log density, its states, the previous
// slot's states, and the row.
PathDensity::PathDensity(const BoundModel& model, std::size_t chains, std::size_t threads, FailedFilters& failures)
    : failures_(failures),
      states_(model.outline().states.size()),
      sampler_({.particles = path_slots(model.rows()),
                .columns = std::vector<std::string>(1 + 2 * states_ + model.rows().layout.width),
                .filters = chains,
                .run = {.seed = 0, .backend = host_backend(Precision::Double, threads)}}) {
  const Rows& rows = model.rows();
  const auto score = [&](Particle& slot) {
    const Vector now = slot.get(1, states_);
    const Bool is_first = slot.trace().particle() == 0;
    ModelTrace trace(model, slot.filter_inputs(0, model.outline().parameters.size()));
    trace.set_row(slot.get(1 + 2 * states_, rows.layout.width));
    trace.set_states(slot.get(1 + states_, states_));
    const Real moved = trace.move_density(now);
    const Real observed = trace.observe();
    const Real drawn = select(is_first, trace.initial_density(now), moved);
    slot[0] = drawn + select((is_first && Bool(rows.moves_first)) || drawn == -INFINITY, 0, observed);
  };
  sampler_.add_step(score, {0});
  std::vector<double> column(chains * path_slots(rows));
  for (std::size_t k = 0; k < rows.layout.width; ++k) {
    for (std::size_t at = 0; at < column.size(); ++at) column[at] = row_of_slot(rows, at % path_slots(rows))[k];
    sampler_.population().write(1 + 2 * states_ + k, column);
  }
}

void PathDensity::set_paths(const std::vector<double>& paths) {
  const std::size_t slots = sampler_.options().particles;
  std::vector<double> now(sampler_.options().filters * slots), before(now.size());
  for (std::size_t k = 0; k < states_; ++k) {
    for (std::size_t at = 0; at < now.size(); ++at) {
      now[at] = paths[at * (paths.size() / now.size()) + k];
      before[at] = now[at % slots == 0 ? at : at - 1];
    }
    sampler_.population().write(1 + k, now);
    sampler_.population().write(1 + states_ + k, before);
  }
}

std::vector<double> PathDensity::log_likelihoods(const std::vector<double>& parameters, const Flags& skip,
                                                 std::uint32_t round) {
  sampler_.set_filter_inputs(parameters);
  Records records;
  failures_.run_skipping_failures(sampler_, skip, first_stream(round),
                                  [&] { records = sampler_.run({.ticks = {{}}}); });
  std::vector<double> totals = log_zs(sampler_);
  for (std::size_t c = 0; c < totals.size(); ++c) {
    if (totals[c] == -INFINITY) continue;
    totals[c] = records.moments_at(0, c, 0).mean * static_cast<double>(sampler_.options().particles);
    if (std::isfinite(totals[c])) continue;
    const std::vector<double> terms = sampler_.population().read(0, c);  // The mean loses an infinity's sign.
    totals[c] = std::accumulate(terms.begin(), terms.end(), 0.0);
  }
  return totals;
}

}  // namespace shoal::fit
