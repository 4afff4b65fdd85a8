#pragma once
// The trial: a short run of a model's filter, which validate() checks, tune() times and `describe` prints.

#include <shoal/algorithm/diagnostics/validate.hpp>

namespace shoal {

// The backend that the options give, or else that of an OpenCL device.
std::shared_ptr<const Backend> trial_backend(const RunOptions& options);

// Runs the trial on `backend`, for at most `steps` rows.
RunInfo run_trial(const BoundModel& model, const TrialOptions& options, std::shared_ptr<const Backend> backend,
                  std::size_t steps);

// What a trial would ask of a backend.
struct TrialJob {
  Plan plan;
  Shape shape;
  Script script;
  RunInfo run;
};

// Records what the trial asks of `backend`, without running it.
TrialJob trial_job(const BoundModel& model, TrialOptions options, std::shared_ptr<const Backend> backend,
                   std::size_t steps);

// The stages of the model's filter or, for a static model, one that draws from the prior and weighs by the likelihood.
Plan trial_plan(const BoundModel& model, const TrialOptions& options);

}  // namespace shoal
