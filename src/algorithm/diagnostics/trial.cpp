#include "algorithm/diagnostics/trial.hpp"

#include <fmt/core.h>

#include <shoal/algorithm/diagnostics/tune.hpp>
#include <shoal/backend/choice.hpp>
#include <shoal/engine/chunk_sizer.hpp>

#include "backend/common/forwarding.hpp"
#include "compiler/print.hpp"

namespace shoal {
namespace {

// Draws from the prior, weighed a little more by the likelihood at each step.
RunInfo run_static(const BoundModel& model, const TrialOptions& options, const RunOptions& run, std::size_t steps) {
  model.require("a trial run", {Capability::PriorDraws, Capability::Likelihood});
  const std::vector<double> values = model.outline().values(options.set);
  std::vector<std::string> names;
  for (const ParameterOutline& parameter : model.outline().parameters) names.push_back(parameter.name);
  Sampler sampler({options.particles, names, options.filters, options.resampler, resample_always, 0, run});
  const auto step = [&](Particle& particle) {
    ModelTrace trace(model, values);
    trace.draw_prior();
    particle.set(0, trace.parameters());
    particle.weigh(trace.log_likelihood() / static_cast<double>(model.rows().count));
  };
  sampler.iterate(sampler.add_step(step, {0}), std::min<std::size_t>(steps, 5));
  return sampler.info();
}

}  // namespace

std::shared_ptr<const Backend> trial_backend(const RunOptions& options) {
  RunOptions run = options;
  if (run.device == "auto") run.device = "opencl";
  if (run.device == "cpu" && !run.backend) throw InputError("this needs an OpenCL device, and --device cpu is not one");
  return choose_backend(run);
}

RunInfo run_trial(const BoundModel& model, const TrialOptions& options, std::shared_ptr<const Backend> backend,
                  std::size_t steps) {
  RunOptions run = options.run;
  run.backend = std::move(backend);
  if (model.outline().is_static()) return run_static(model, options, run, steps);
  BatchFilter batch(
      model,
      {options.particles, options.filters, options.method, options.resampler, options.threshold, options.moments}, run);
  batch.set_parameters(model.outline().values(options.set));
  constexpr std::size_t rows_a_call = 100;
  for (steps = std::min(steps, model.rows().count); batch.rows_done() < steps;) {
    batch.advance(std::min(rows_a_call, steps - batch.rows_done()), options.moments || options.filters == 1);
    if (run.progress) run.progress({"rows", batch.rows_done(), steps});
  }
  return batch.sampler().info();
}

TrialJob trial_job(const BoundModel& model, TrialOptions options, std::shared_ptr<const Backend> backend,
                   std::size_t steps) {
  TrialJob job;
  const auto note = [&](Population& population, const CompiledPlan& program, const Script& script) {
    job = {program.plan, population.shape, script};
    return blank_records(program, script, population.shape);
  };
  options.run.progress = nullptr;
  const RunInfo run = run_trial(model, options, std::make_shared<ForwardingBackend>(std::move(backend), note), steps);
  job.run = run;
  return job;
}

Plan trial_plan(const BoundModel& model, const TrialOptions& options) {
  if (model.outline().is_static()) return trial_job(model, options, host_backend(options.run.precision), 1).plan;
  const FilterDesign design = {1, 1, options.method, options.resampler, options.threshold, options.moments};
  return BatchFilter(model, design, options.run).sampler().plan();
}

std::string graph_text(const BoundModel& model, const std::string& pass, const TrialOptions& options) {
  std::string text;
  std::size_t number = 0;
  for (const Stage& stage : trial_plan(model, options).stages) {
    text += fmt::format("## stage {}\n{}\n", number++, print_compilation(*stage.tape, pass));
  }
  return text;
}

}  // namespace shoal
