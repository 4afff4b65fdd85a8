#pragma once
// The run that validate() and tune() watch.

#include <shoal/algorithm/diagnostics/validate.hpp>

namespace shoal {

// The options' own backend, or else an OpenCL device's.
std::shared_ptr<const Backend> trial_backend(const RunOptions& options);

// Runs at most `steps` steps on `backend`.
RunInfo run_trial(const BoundModel& model, const TrialOptions& options, std::shared_ptr<const Backend> backend,
                  std::size_t steps);

// What a trial would ask of a backend.
struct TrialJob {
  Plan plan;
  Shape shape;
  Script script;
  RunInfo run;
};

// Finds that without running it.
TrialJob trial_job(const BoundModel& model, TrialOptions options, std::shared_ptr<const Backend> backend,
                   std::size_t steps);

// The stages of the model's filter or, for a static model, one that draws from the prior and weighs by the likelihood.
Plan trial_plan(const BoundModel& model, const TrialOptions& options);

}  // namespace shoal
