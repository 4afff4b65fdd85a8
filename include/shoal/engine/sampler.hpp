#pragma once
/// \file
/// The engine that every algorithm runs on, and that users build their own from.

#include <cmath>
#include <functional>
#include <map>
#include <shoal/backend/common/backend.hpp>
#include <shoal/backend/run_options.hpp>
#include <shoal/engine/host_particle.hpp>
#include <shoal/engine/kernel_code.hpp>
#include <shoal/engine/particle.hpp>
#include <span>

namespace shoal {

class Archive;

/// The most filters that one batch may have.
inline constexpr std::size_t max_filters = 1 << 24;

/// "systematic", "residual-stratified" and so on.
const char* name_of(Resampler resampler);

/// The scheme of that name. \throws InputError, listing the names.
Resampler parse_resampler(std::string_view name);

/// Turns log weights, of which one at least is finite, into weights that sum to `total`.
void normalise_log_weights(std::span<double> values, double total = 1);

/// The size and policy of a Sampler.
struct SamplerOptions {
  std::size_t particles = 0;                    ///< In each filter.
  std::vector<std::string> columns;             ///< The names of the numbers that each particle has.
  std::size_t filters = 1;                      ///< Independent populations, which all run the same steps.
  Resampler resampler = Resampler::Systematic;  ///< The scheme.
  double threshold = 0.5;                       ///< Resample when ESS < threshold x particles; 0 is never and 1 always.
  double expected_ticks = 100;                  ///< Over the whole job, for the choice of device.
  RunOptions run;                               ///< The device, precision and seed.
  std::vector<double> typical_row{};  ///< Row inputs that tell how many substeps a tick has, for the choice of device.
};

/// Ticks to run with no return to the host, and what their steps read with Trace::row_input().
struct Schedule {
  std::vector<Tick> ticks;     ///< In order. A tick's `stage` is what Sampler::add_step() gave.
  std::size_t row_inputs = 0;  ///< The numbers for each tick.
  std::vector<double> rows;    ///< [data set][tick][input].
  bool record = true;          ///< Whether Records are wanted.
  bool keep_parents = false;   ///< Whether Population::parents() is wanted after the last tick.
  Lineages* lines = nullptr;   ///< Followed through each resampling, for a lone multinomial filter.
};

/// What multiplying the weights W by increments w would do.
struct Trial {
  double log_mean = 0;         ///< log(sum W w), which would be added to log Z.
  double ess = 0;              ///< (sum W w)^2 / sum (W w)^2, the ESS afterwards.
  double conditional_ess = 0;  ///< N (sum W w)^2 / sum W w^2, of Zhou, Johansen and Aston (2016).
};

/// A resampling scheme of one's own. From a filter's weights, which sum to 1, it gives the parent of each particle.
using ResamplingScheme = std::function<std::vector<std::size_t>(std::span<const double> weights, RandomStream& random)>;

/// What one of a sampler's iterations found for one filter. The initialisation is iteration 0.
struct Iteration {
  double ess = NAN;        ///< After the moves, and before any resampling.
  bool resampled = false;  ///< Whether it resampled, or Sampler::resample() was called after it.
  double log_z = NAN;      ///< At its end.
  /// The weighted share of proposals accepted by each move and then each MCMC move, or else by the initialiser; NaN
  /// for one that counts none.
  std::vector<double> acceptance;
  std::vector<Records::Moments> monitors;  ///< At its end, in the order added.
  double path_position = NAN;              ///< From Sampler::set_path().
  double path_integrand = NAN;             ///< Its weighted mean.

  /// Saves or restores it.
  void serialize(Archive& archive);
};

/// A batch of weighted populations, and the steps that move and weigh them.
///
///     Sampler sampler({.particles = 10000, .columns = {"x"}});
///     const auto walk = sampler.add_step([](Particle& p) {
///       p["x"] += draw(Normal(0, 1));
///       p.weigh(-square(p["x"]));
///     }, {0});
///     const Records records = sampler.iterate(walk, 100);
///
/// Steps are run one at a time as above, by a Schedule, or from queues: see initialize().
/// The device is chosen, and the steps are compiled, when particles are first needed. Columns start at 0.
/// A copy has its own particles and repeats its parent's draws. Use one sampler from one thread at a time.
class Sampler {
 public:
  /// Names a step.
  struct Step {
    Step(std::uint32_t stage = 0) : stage(stage) {}   ///< From its place in the plan.
    operator std::uint32_t() const { return stage; }  ///< For a Tick.
    std::uint32_t stage;                              ///< Its place in the plan.
  };
  /// Traced code that gives a number for each particle.
  using Expression = std::function<Real(Particle&)>;

  /// \throws InputError for an empty size or a threshold outside [0, 1].
  explicit Sampler(SamplerOptions options);
  Sampler(const Sampler& other);                 ///< Copies the particles, and shares the compiled steps.
  Sampler& operator=(const Sampler& other);      ///< Copies the particles, and shares the compiled steps.
  Sampler(Sampler&& other) noexcept;             ///< Takes over the particles.
  Sampler& operator=(Sampler&& other) noexcept;  ///< Takes over the particles.
  ~Sampler();

  /// A copy that draws from new streams, other than those of any earlier fork.
  Sampler fork();
  /// A sampler of another size with the same compiled steps and seed, and fresh particles, inputs and streams.
  Sampler resized(std::size_t filters, std::size_t particles) const;

  /// Traces `code` now. Each tick of the step records the weighted mean and sd of the `monitored` columns.
  Step add_step(const std::function<void(Particle&)>& code, std::vector<std::size_t> monitored = {});
  /// A step in plain C++. `code` is called for each particle, on many threads at once, whatever the device.
  Step add_host_step(std::function<void(HostParticle&)> code, std::vector<std::size_t> monitored = {});
  /// A hand-written OpenCL kernel. With one, the device "auto" means "opencl".
  Step add_kernel_step(KernelCode code, std::vector<std::size_t> monitored = {});
  /// The OpenCL C that is put before a KernelCode's source, less the random number generator.
  std::string kernel_header() const;
  /// Sets the work-group size of one step on an OpenCL device; 0 is the sampler's own.
  void set_local_size(Step step, std::size_t local_size);
  /// Keeps columns up to date: each step added from now on, of any kind, recomputes them if it may leave them stale.
  void add_cache(Cache cache);
  /// Resamples on the host with `scheme`, in place of the options' own. A step's Trace::parent() then knows no parent.
  void set_resampler(ResamplingScheme scheme);

  Sampler& set_initializer(Step step);  ///< The step that initialize() runs.
  Sampler& add_move(Step step);         ///< Queues a step for each iteration, before its resampling.
  Sampler& add_mcmc(Step step);         ///< Queues a step for each iteration, after its resampling.
  /// Records the weighted mean and sd of `value` at the end of each iteration. It is traced as the next one starts.
  Sampler& add_monitor(std::string name, Expression value);
  /// For path_log_z(): where an iteration's target lies on a path, and the derivative of its log density along it.
  Sampler& set_path(Expression position, Expression integrand);

  /// Makes the weights equal and log Z zero, runs the initialiser, resamples by the threshold and takes the monitors.
  /// Each call makes new draws, unless reset() comes first.
  void initialize();
  /// Runs `count` iterations: the moves, resampling by the threshold, the MCMC moves and the monitors.
  void iterate(std::size_t count = 1);
  /// Resamples now, whatever the ESS.
  void resample();

  /// What each iteration found, from the initialisation on.
  const std::vector<Iteration>& iterations(std::size_t filter = 0) const;
  /// A monitor at each iteration; NaN before it was added. \throws InputError if there is none of that name.
  std::vector<Records::Moments> monitor(std::string_view name, std::size_t filter = 0) const;
  /// The path-sampling estimate of log Z at the last iteration less that at the first, by the trapezoidal rule.
  double path_log_z(std::size_t filter = 0) const;

  /// Makes room for what steps keep with Trace::keep(). The next run refuses more than the device has.
  void reserve_history(std::size_t columns, std::size_t slots);
  /// Adds `columns` columns, of one slot at least, to those reserved, and gives the first. Kept values are lost.
  std::size_t extend_history(std::size_t columns);
  /// Lets steps recall, and keep into, the history of another sampler of as many filters on the same backend.
  void borrow_history(const Sampler& owner);

  /// Sets what steps read with Trace::filter_input(): [filter][input]. The compiled steps stay as they are.
  void set_filter_inputs(std::span<const double> values);
  /// Sets each filter's stream, which with the seed fixes its draws. At first they are 0, 1, 2...
  void set_streams(std::vector<std::uint64_t> streams);
  /// Sets which of a Schedule's data sets each filter reads. At first all read the first.
  void set_data_sets(std::vector<std::uint32_t> data_sets);

  /// Runs the ticks on every filter. \throws ParticleError, after which the particles are undefined until reset().
  Records run(Schedule schedule);
  /// Runs a step `count` times, numbered on from the last tick, resampling before each by the options' threshold.
  Records iterate(Step step, std::size_t count = 1);
  /// Makes the weights equal and log Z zero, and numbers ticks from 0 again. Set new streams for new draws.
  void reset();

  /// The log of the product of the mean weights; -infinity if all weights have vanished.
  double log_z(std::size_t filter = 0) const;
  /// A filter's weights, which sum to 1; NaN if all have vanished.
  std::vector<double> weights(std::size_t filter = 0) const;
  /// A column of a filter's particles.
  std::vector<double> read(std::string_view column, std::size_t filter = 0) const;
  /// What a filter's particles gave to the last tick's call number `index` of Particle::record().
  std::vector<double> recorded(std::size_t index, std::size_t filter = 0) const;
  /// Sets a column of a filter's particles, and recomputes any Cache of it.
  void write(std::string_view column, std::span<const double> values, std::size_t filter = 0);

  /// Sets a filter's log weights, at any level. log Z stays as it is.
  void set_log_weights(std::span<const double> values, std::size_t filter = 0);
  /// Adds to a filter's log weights, and so to its log Z.
  void add_log_weights(std::span<const double> increments, std::size_t filter = 0);
  /// A filter's effective sample size; 0 if all weights have vanished.
  double ess(std::size_t filter = 0) const;
  /// What add_log_weights() would do. See IncrementProbe for increments that stay on the device.
  Trial try_log_weights(std::span<const double> increments, std::size_t filter = 0) const;

  /// Becomes a resampled `source`, which it was resized from or the other way round, and which keeps its particles.
  /// It takes one tick number of `source`.
  void resample_from(Sampler& source);
  /// Copies whole filters, with their inputs and data sets but not their streams or history, from a sampler that this
  /// one was copied or resized from, or the other way round.
  void copy_filters(const Sampler& source, std::span<const Population::Transfer> transfers);

  Population& population();              ///< The particles, to read or write in bulk.
  const Population& population() const;  ///< The particles, to read in bulk.
  History& history() const;              ///< What reserve_history() made.

  const SamplerOptions& options() const { return options_; }                     ///< With the seed and precision set.
  const Plan& plan() const { return plan_; }                                     ///< The steps so far.
  const std::vector<std::uint64_t>& streams() const { return script_.streams; }  ///< One for each filter.
  const std::vector<double>& filter_inputs() const { return script_.filters; }   ///< [filter][input].
  std::uint32_t next_step() const { return next_step_; }                         ///< One more than the last tick's.
  const std::shared_ptr<const Backend>& backend() const;                         ///< As chosen.
  RunInfo info() const;                                                          ///< The device, precision and seed.

  /// A short text that changes with the steps' code, the size or the policy, for Checkpoint::identify(). It changes
  /// with shoal's own source too, so a checkpoint compares it only with one from the same build of shoal.
  std::string fingerprint() const;
  /// Saves or restores the particles, history, inputs and streams, in a sampler that has the same fingerprint().
  /// An archive of shoal 0.1 does not say whether the steps then called Particle::record(), so the caller may.
  void serialize(Archive& archive, bool recorded_in_0_1 = true);

 private:
  // Code that the plan cannot hold. It runs on the whole batch for the script's one tick, between two of the stages.
  using Outside = std::function<void(Population&, const Script&, const SamplerOptions&, std::size_t local_size)>;

  struct StepFacts {
    bool proposes = false;  // its last two monitors count the accepted proposals and all of them
    bool is_kernel = false;
    std::size_t local_size = 0;
    Outside outside;
  };

  // All that was added, besides the plan.
  struct Recipe {
    std::vector<StepFacts> steps;
    std::vector<Cache> caches;
    std::size_t scratch_columns = 0;  // after the named ones, and good for one tick
    ResamplingScheme scheme;
    std::optional<Step> initializer;
    std::vector<Step> moves, mcmc;
    std::vector<std::string> monitor_names;
    std::vector<Expression> monitors, path;
    std::optional<Step> idle, clearing, refreshing, monitoring;  // added when first needed
  };

  Shape shape() const;
  const std::shared_ptr<const Program>& program(std::size_t local_size = 0) const;
  void reserve_scratch(std::size_t columns);
  Step idle_step();
  Step add_outside_step(Outside code, std::vector<std::size_t> monitored);
  void assume_changed(Particle& particle) const;
  Records run_in_parts(const Script& script, std::size_t most_ticks);
  std::vector<bool> resample_by_scheme(const Tick& tick);
  void run_queues(const std::vector<Step>& moves, const std::vector<Step>& mcmc, std::size_t count);

  SamplerOptions options_;
  Plan plan_;
  Recipe recipe_;
  Script script_;
  std::vector<std::vector<Iteration>> iterations_;  // by filter
  std::uint32_t next_step_ = 0;
  std::uint64_t forks_ = 0;
  std::size_t history_columns_ = 0, history_slots_ = 0;

  // Made when first needed, since the choice of device waits for the steps.
  mutable std::shared_ptr<const Backend> backend_;
  mutable std::map<std::size_t, std::shared_ptr<const Program>> programs_;  // by a step's own local size
  mutable std::unique_ptr<Population> population_;
  mutable std::shared_ptr<History> history_;
};

}  // namespace shoal
