// tune(): times a model's trial with each launch size, and stores the fastest.

#if SHOAL_WITH_OPENCL
#include <shoal/algorithm/diagnostics/tune.hpp>
#include <shoal/backend/tuning.hpp>
#include <shoal/engine/chunk_sizer.hpp>

#include "algorithm/diagnostics/trial.hpp"

namespace shoal {
TuneResult tune(const Model& model, const Data& data, const TrialOptions& options, const opencl::TuningSpace& space,
                const opencl::TuningStore& store) {
  const Stopwatch clock;
  if (is_approximate(options.method)) {
    throw InputError("the block and ensemble filters launch several kinds of kernel for each row, and cannot be tuned");
  }
  const std::shared_ptr<const Backend> backend = trial_backend(options.run);
  // The first row runs a different stage, so there must be enough rows for its time to count for little.
  const std::size_t steps = options.particles * options.filters > 1'000'000 ? 20 : 100;
  const TrialJob job = trial_job(BoundModel(model, data, options.data), options, backend, steps);
  TuneResult result = {tune_launches(*backend, job.plan, job.shape, job.script, space,
                                     {.store = store, .progress = options.run.progress}),
                       job.run};
  result.run.seconds = clock.seconds();
  return result;
}

std::string opencl_source(const BoundModel& model, const TrialOptions& options) {
  return device_source(trial_plan(model, options), options.run.precision);
}

}  // namespace shoal
#endif
