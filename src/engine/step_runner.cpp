// Compiling a sampler's steps, and running schedules of them.

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <shoal/engine/step_runner.hpp>
#include <shoal/support/communicator.hpp>

#include "backend/common/compiled_plan.hpp"
#include "engine/columns.hpp"
#include "engine/compound/compound_step.hpp"
#include "engine/pacing.hpp"
#include "support/prompt_stop.hpp"

namespace shoal {
namespace {

constexpr std::size_t ticks_beside_compound = 16;  // The most plain ticks to run at once, if any step is compound.

void check_count(const char* what, std::size_t given, std::size_t filters) {
  if (given != filters) throw InputError(fmt::format("{} {} were given for {} filters", given, what, filters));
}

// The script with only its ticks from `first` to before `last`. `part` is the script with no ticks or rows.
Script part_of(const Script& script, Script part, std::size_t first, std::size_t last) {
  part.ticks.assign(script.ticks.data() + first, script.ticks.data() + last);
  const std::size_t data_set = script.ticks.size() * script.row_inputs;
  for (std::size_t start = 0; data_set > 0 && start + data_set <= script.rows.size(); start += data_set) {
    const double* rows = script.rows.data() + start;
    part.rows.insert(part.rows.end(), rows + first * script.row_inputs, rows + last * script.row_inputs);
  }
  part.keep_parents = script.keep_parents && last == script.ticks.size();
  return part;
}

}  // namespace

StepRunner::StepRunner(SamplerOptions options) : ParticleStore(std::move(options)) {
  inputs_.seed = *options_.run.seed;
  inputs_.streams.resize(options_.filters);
  std::iota(inputs_.streams.begin(), inputs_.streams.end(), 0);
}

void StepRunner::set_filter_inputs(std::span<const double> values) {
  if (values.size() % options_.filters != 0) check_count("inputs", values.size(), options_.filters);
  inputs_.filter_inputs = values.size() / options_.filters;
  inputs_.filters.assign(values.begin(), values.end());
}

void StepRunner::set_streams(std::vector<std::uint64_t> streams) {
  check_count("streams", streams.size(), options_.filters);
  inputs_.streams = std::move(streams);
}

void StepRunner::set_data_sets(std::vector<std::uint32_t> data_sets) {
  if (!data_sets.empty()) check_count("data sets", data_sets.size(), options_.filters);
  inputs_.data_sets = std::move(data_sets);
}

// A plan is compiled again if steps have been added since.
const CompiledPlan& StepRunner::compiled(std::size_t local_size) const {
  std::shared_ptr<const CompiledPlan>& known = compiled_[local_size];
  if (known && known->plan.stages.size() == plan().stages.size()) return *known;
  Plan sized = plan();
  if (local_size != 0) sized.local_size = local_size;
  return *(known = backend()->compile(sized));
}

void StepRunner::share_steps(const StepRunner& other) {
  reserve_history(other.history_columns_, other.history_slots_);
  steps_ = other.steps_;
  if (!plan().stages.empty()) other.compiled();
  // A GPU that was chosen for the smaller size may not hold the larger.
  const bool chooses_again =
      other.backend_ && !other.backend_->on_host() && options_.run.device == "auto" &&
      options_.filters * options_.particles > other.options_.filters * other.options_.particles &&
      Communicator::current().size() == 1;
  if (chooses_again && backend()->name() != other.backend_->name()) return;
  compiled_ = other.compiled_;
  backend_ = other.backend_;
}

Records StepRunner::run(Schedule schedule) {
  Population& particles = population();  // before compiling, so that a job too large is refused at once
  Script script = inputs_;
  script.ticks = std::move(schedule.ticks);
  script.row_inputs = schedule.row_inputs, script.rows = std::move(schedule.rows);
  script.history = history_ || history_columns_ > 0 ? &history() : nullptr;
  script.record = schedule.record, script.keep_parents = schedule.keep_parents, script.families = schedule.families;
  if (script.ticks.empty()) return {.filters = options_.filters};
  next_step_ = script.ticks.back().step + 1;
  const auto plain = [](const StepDetails& step) { return !step.external && !step.compound && step.local_size == 0; };
  // ticks_at_once() cannot judge a compound step (one that takes several ticks on the backend), since its stage has
  // other row inputs. So a fixed limit is used.
  const bool compound =
      std::ranges::any_of(steps_.details, [](const StepDetails& step) { return bool(step.compound); });
  const std::size_t most_ticks = compound ? ticks_beside_compound : compiled().row_values.ticks_at_once(script);
  if (steps_.scheme || !std::ranges::all_of(steps_.details, plain) ||
      std::min(most_ticks, ticks_in_a_part(compiled(), shape(), *backend())) < script.ticks.size() ||
      (compiled().keeps_means && !script.record)) {
    return run_in_parts(script, most_ticks);
  }
  return advance_part(particles, compiled(), script);
}

// Runs a script that cannot go to the backend in one call. It is cut only where it must be: at a host, kernel or
// compound step, at a user's resampling scheme, at a change of work-group size, after `most_ticks`, and so that the run
// can stop promptly.
Records StepRunner::run_in_parts(const Script& script, std::size_t most_ticks) {
  const auto details = [&](std::size_t tick) -> const StepDetails& {
    require_input(script.ticks[tick].stage < steps_.details.size(), "a tick names a step that the sampler lacks");
    return steps_.details[script.ticks[tick].stage];
  };
  const auto by_scheme = [&](std::size_t tick) { return steps_.scheme && script.ticks[tick].threshold > 0; };
  const std::size_t ticks = script.ticks.size();
  if (script.keep_parents && by_scheme(ticks - 1)) throw InputError("a scheme of one's own keeps no parents");
  if (script.families != nullptr && steps_.scheme)
    throw InputError("a scheme of one's own cannot follow the particles' families");
  Records all = {.filters = options_.filters};
  Script blank = script;
  blank.ticks = {}, blank.rows = {}, blank.record |= compiled().keeps_means;
  const auto runs_alone = [](const StepDetails& step) { return step.external || step.compound; };
  for (std::size_t first = 0, last = 1; first < ticks; first = last++) {
    PromptStop::check();
    const StepDetails& step = details(first);
    const CompiledPlan& plan = compiled(step.external ? 0 : step.local_size);
    const std::size_t end = std::min(ticks, first + std::min(most_ticks, ticks_in_a_part(plan, shape(), *backend())));
    while (!runs_alone(step) && last < end && !runs_alone(details(last)) && !by_scheme(last) &&
           details(last).local_size == step.local_size) {
      ++last;
    }
    Script part = part_of(script, blank, first, last);
    std::vector<bool> resampled(options_.filters);
    if (by_scheme(first)) {
      resampled = resample_by_scheme(part.ticks[0]);
      part.ticks[0].threshold = resample_never;
    }
    if (step.external) {
      // A first stage resamples, the external code runs, and then the step's own stage weighs and takes the monitors.
      Script before = part;
      before.ticks[0].stage = *steps_.clearing;
      const Records records = population().advance(compiled(), before);
      for (std::size_t f = 0; f < records.entries.size(); ++f)
        resampled[f] = resampled[f] || records.at(0, f).resampled;
      step.external(population(), part, step.local_size);
      part.ticks[0].threshold = resample_never;
      part.keep_parents = false;
    }
    Records records = step.compound
                          ? step.compound->run({backend(), population(), plan, helpers_[part.ticks[0].stage]}, part)
                          : advance_part(population(), plan, part);
    all.monitors = records.monitors;
    if (!script.record) continue;
    for (std::size_t f = 0; f < resampled.size(); ++f) records.entries[f].resampled |= resampled[f];
    all.entries.insert(all.entries.end(), records.entries.begin(), records.entries.end());
    all.moments.insert(all.moments.end(), records.moments.begin(), records.moments.end());
  }
  return all;
}

Records StepRunner::iterate(Step step, std::size_t count) {
  Schedule schedule = {.row_inputs = 1};
  for (std::uint32_t number = next_step_; schedule.ticks.size() < count; ++number) {
    schedule.ticks.push_back({.stage = step, .step = number, .threshold = number == 0 ? 0 : options_.threshold});
    schedule.rows.push_back(number);
  }
  const std::size_t data_sets = inputs_.data_sets.empty() ? 1 : std::ranges::max(inputs_.data_sets) + std::size_t{1};
  for (std::size_t k = count; k < data_sets * count; ++k) schedule.rows.push_back(schedule.rows[k - count]);
  return run(std::move(schedule));
}

void StepRunner::write(std::string_view column, std::span<const double> values, std::size_t filter) {
  const std::size_t place = find_column(options_.columns, column);
  population().write(place, values, filter);
  const auto reads_it = [&](const Cache& cache) { return std::ranges::count(cache.sources, place) > 0; };
  if (std::ranges::none_of(steps_.caches, reads_it)) return;
  run({.ticks = {{.stage = refreshing_step(), .step = next_step_}}, .record = false});
}

void StepRunner::resample_from(StepRunner& source) {
  const Script script = {
      .ticks = {{.step = source.next_step_++}}, .seed = source.inputs_.seed, .streams = source.inputs_.streams};
  population().resample_from(source.population(), options_.resampler, script);
}

void StepRunner::copy_filters(const StepRunner& source, std::span<const Population::Transfer> transfers) {
  population().copy_filters(source.population(), transfers);
  const std::size_t width = inputs_.filter_inputs = source.inputs_.filter_inputs;
  inputs_.filters.resize(options_.filters * width);
  if (!source.inputs_.data_sets.empty()) inputs_.data_sets.resize(options_.filters);
  for (const auto [from, to] : transfers) {
    std::copy_n(source.inputs_.filters.data() + from * width, width, inputs_.filters.data() + to * width);
    if (!source.inputs_.data_sets.empty()) inputs_.data_sets[to] = source.inputs_.data_sets[from];
  }
  next_step_ = source.next_step_;
}

}  // namespace shoal
