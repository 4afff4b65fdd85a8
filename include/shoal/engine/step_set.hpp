#pragma once
/// \file
/// \ingroup engine
/// The first part of a Sampler: its options, and the steps that it can run.

#include <functional>
#include <shoal/backend/common/backend.hpp>
#include <shoal/backend/run_options.hpp>
#include <shoal/engine/host_particle.hpp>
#include <shoal/engine/particle.hpp>

namespace shoal {

/// How a step runs, if one of its ticks takes several on the backend.
class CompoundStep;

/// The most filters that one batch may have.
inline constexpr std::size_t max_filters = 1 << 24;

/// Unless told otherwise, a filter resamples when its ESS falls below this share of its particles.
inline constexpr double default_threshold = 0.5;

/// The size and resampling policy of a Sampler.
struct SamplerOptions {
  std::size_t particles = 0;                    ///< The number of particles in each filter.
  std::vector<std::string> columns;             ///< The names of the numbers that each particle has.
  std::size_t filters = 1;                      ///< The number of independent populations, which run the same steps.
  Resampler resampler = Resampler::Systematic;  ///< The resampling scheme.
  double threshold = default_threshold;         ///< Resample when ESS < threshold x particles; 0 is never and 1 always.
  double expected_ticks = 100;                  ///< The ticks in the whole job, which guide the choice of device.
  RunOptions run;                               ///< The device, precision and seed.
  std::vector<double> typical_row{};  ///< Row inputs that tell how many substeps a tick has, for the choice of device.
};

/// A resampling scheme of one's own. From a filter's weights, which sum to 1, it gives the parent of each particle.
using ResamplingScheme = std::function<std::vector<std::size_t>(std::span<const double> weights, RandomStream& random)>;

/// The steps of a Sampler, each of which is traced code, plain C++ or an OpenCL kernel. It holds no particles.
class StepSet {
 public:
  /// A handle to a step that has been added.
  struct Step {
    Step(std::uint32_t stage = 0) : stage(stage) {}   ///< The step at that index in the plan.
    operator std::uint32_t() const { return stage; }  ///< Converts to a Tick's `stage`.
    std::uint32_t stage;                              ///< The step's index in the plan.
  };
  /// Traced code that gives a number for each particle.
  using Expression = std::function<Real(Particle&)>;

  /// \throws InputError for an empty size or a threshold outside [0, 1].
  explicit StepSet(SamplerOptions options);

  /// Traces `code` now. Each tick of the step records the weighted mean and sd of the `monitored` columns.
  Step add_step(const std::function<void(Particle&)>& code, std::vector<std::size_t> monitored = {});
  /// Adds a step in plain C++. `code` is called for each particle, on many threads at once, whatever the device.
  Step add_host_step(std::function<void(HostParticle&)> code, std::vector<std::size_t> monitored = {});
  /// Adds a hand-written OpenCL kernel. With one, the device "auto" means "opencl".
  Step add_kernel_step(KernelCode code, std::vector<std::size_t> monitored = {});
  /// The OpenCL C that is put before a KernelCode's source, apart from the random number generator.
  std::string kernel_header() const;
  /// Sets the work-group size of one step on an OpenCL device; 0 means the size in the options.
  void set_local_size(Step step, std::size_t local_size);
  /// Keeps columns up to date: each step added from now on, of any kind, recomputes them if it may leave them stale.
  void add_cache(Cache cache);
  /// Resamples on the host with `scheme`, in place of the options' own. Trace::parent() then does not give the parent.
  void set_resampler(ResamplingScheme scheme);

  const SamplerOptions& options() const { return options_; }  ///< The options, with the seed and precision filled in.
  const Plan& plan() const { return steps_.plan; }            ///< The stages of the steps added so far.
  /// As plan(), but the stage of a spread step has all of its code. It is for measuring the steps, and not for running.
  Plan whole_plan() const;

 protected:
  /// A host or kernel step, which a plan cannot hold. It runs on the whole batch for the script's one tick.
  using ExternalCode = std::function<void(Population&, const Script&, std::size_t local_size)>;

  /// What a step has besides its stage in the plan.
  struct StepDetails {
    bool proposes = false;       ///< Whether its last two monitors count the accepted proposals and all proposals.
    bool is_kernel = false;      ///< Whether it is a hand-written kernel.
    std::size_t local_size = 0;  ///< From set_local_size().
    ExternalCode external;       ///< Runs before the stage, in a host or kernel step.
    /// Runs the tick in place of the backend, in a step that StepRunner or ColumnGroups has added.
    std::shared_ptr<const CompoundStep> compound;
    std::shared_ptr<const Tape> whole;  ///< All the code of a spread step, of which its stage has only the end.
  };

  /// Everything that has been added, which samplers of different sizes can share.
  struct Steps {
    Plan plan;                         ///< One stage for each step.
    std::vector<StepDetails> details;  ///< One for each step.
    std::vector<Cache> caches;         ///< From add_cache().
    ResamplingScheme scheme;           ///< From set_resampler().
    std::size_t scratch_columns = 0;   ///< Columns after the named ones, whose values last for one tick.
    std::optional<Step> clearing;      ///< Zeroes the scratch columns in which external code leaves its results.
    std::optional<Step> refreshing;    ///< Recomputes every cache.
    /// The first slot of the history that ParticleStore::reserve_scratch() has not given out, if it has been called.
    std::optional<HistoryPlace> scratch_end;
    bool has_helpers = false;  ///< Whether a step uses a second batch, which must lie wherever the history does.
  };

  /// The shape of a population that these steps can run on.
  Shape shape() const {
    return {options_.filters, options_.particles, options_.columns.size() + steps_.scratch_columns};
  }
  /// The step that recomputes every cache, which is added when it is first needed.
  Step refreshing_step();

  SamplerOptions options_;  ///< See options().
  Steps steps_;             ///< See Steps.

 private:
  Step add_external_step(ExternalCode code, std::vector<std::size_t> monitored);
};

}  // namespace shoal
