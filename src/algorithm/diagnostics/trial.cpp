#include "algorithm/diagnostics/trial.hpp"
#include "algorithm/common/batch_control.hpp"

#include <fmt/core.h>

#include <shoal/algorithm/diagnostics/tune.hpp>
#include <shoal/backend/choice.hpp>

#include "backend/common/forwarding.hpp"
#include "compiler/passes.hpp"
#include "support/option_name.hpp"

namespace shoal {
namespace {

// The trial of a static model: each tick draws from the prior, and weighs by a small power of the likelihood.
RunInfo run_static(const BoundModel& model, const TrialOptions& options, const RunOptions& run, std::size_t steps) {
  model.require("a trial run", {Capability::StartingValues, Capability::Likelihood});
  const std::vector<double> values = model.outline().values(options.set);
  const std::vector<std::string> names = model.outline().parameter_names();
  Sampler sampler({options.particles, names, options.filters, options.resampler, resample_always, 0, run});
  const auto step = [&](Particle& particle) {
    ModelTrace trace(model, values);
    trace.draw_start();
    particle.set(0, trace.parameters());
    particle.weigh(trace.log_likelihood() / static_cast<double>(model.rows().count));
  };
  sampler.iterate(sampler.add_step(step, {0}), std::min<std::size_t>(steps, 5));
  return sampler.info();
}

FilterDesign trial_design(const TrialOptions& options, std::size_t filters, std::size_t particles) {
  refuse_twisted(options.method, "a trial of a device");
  FilterDesign design = design_of(options, filters, particles);
  design.moments = options.moments;
  return design;
}

}  // namespace

std::shared_ptr<const Backend> trial_backend(const RunOptions& options) {
  RunOptions run = options;
  if (run.device == "auto") run.device = "opencl";
  if (run.device == "cpu" && !run.backend) {
    throw InputError(fmt::format("this needs an OpenCL device, and {} is not one", option_name("device", "cpu")));
  }
  return choose_backend(run);
}

RunInfo run_trial(const BoundModel& model, const TrialOptions& options, std::shared_ptr<const Backend> backend,
                  std::size_t steps) {
  RunOptions run = options.run;
  run.backend = std::move(backend);
  if (model.outline().is_static()) return run_static(model, options, run, steps);
  BatchFilter batch(model, trial_design(options, options.filters, options.particles), run);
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
  return BatchFilter(model, trial_design(options, 1, 1), options.run).sampler().plan();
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
