// Checking a sampler's options, and adding its traced steps. external_steps.cpp adds the other kinds.

#include <fmt/core.h>

#include <algorithm>
#include <shoal/backend/choice.hpp>
#include <shoal/engine/step_set.hpp>

#include "backend/common/checks.hpp"
#include "trace/many_states_mark.hpp"

namespace shoal {

StepSet::StepSet(SamplerOptions options) : options_(std::move(options)) {
  check_shape(shape());
  if (options_.filters > max_filters) {
    throw InputError(fmt::format("{} filters are past the limit of {} in a batch", options_.filters, max_filters));
  }
  if (!(options_.threshold >= 0 && options_.threshold <= 1)) {
    throw InputError(fmt::format("the resampling threshold must be from 0 to 1, but it is {}", options_.threshold));
  }
  RunOptions& run = options_.run;
  if (run.backend) run.precision = run.backend->precision();
  if (!run.seed) run.seed = fresh_seed();
  check_job_fits(run, shape());
  steps_.plan = {.resampler = options_.resampler, .local_size = run.local_size};
}

StepSet::Step StepSet::add_step(const std::function<void(Particle&)>& code, std::vector<std::size_t> monitored) {
  Particle particle(options_.run.precision, options_.columns, steps_.caches);
  if (steps_.scratch_end) mark_many_states();  // Only the steps for many states reserve scratch.
  code(particle);
  Stage stage = {particle.finish(), std::move(monitored)};
  for (std::size_t k = 0; k < particle.recorded_; ++k) stage.monitored.push_back(options_.columns.size() + k);
  steps_.scratch_columns = std::max(steps_.scratch_columns, particle.recorded_);
  steps_.plan.stages.push_back(std::move(stage));
  steps_.details.push_back({.proposes = particle.proposes_});
  return static_cast<std::uint32_t>(steps_.plan.stages.size() - 1);
}

Plan StepSet::whole_plan() const {
  Plan whole = steps_.plan;
  for (std::size_t k = 0; k < whole.stages.size(); ++k) {
    if (steps_.details[k].whole) whole.stages[k].tape = steps_.details[k].whole;
  }
  return whole;
}

void StepSet::set_local_size(Step step, std::size_t local_size) {
  require_input(step < steps_.details.size(), "the sampler has no such step");
  steps_.details[step].local_size = local_size;
}

void StepSet::add_cache(Cache cache) {
  for (const std::vector<std::size_t>* columns : {&cache.sources, &cache.targets}) {
    if (!columns->empty() && std::ranges::max(*columns) < options_.columns.size()) continue;
    throw InputError("a cache needs sources and targets, all of them among the sampler's columns");
  }
  steps_.caches.push_back(std::move(cache));
  steps_.refreshing.reset();
}

StepSet::Step StepSet::refreshing_step() {
  if (!steps_.refreshing) steps_.refreshing = add_step(&Particle::recompute_caches);
  return *steps_.refreshing;
}

}  // namespace shoal
