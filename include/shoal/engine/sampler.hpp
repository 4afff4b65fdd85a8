#pragma once
/// \file
/// \ingroup engine
/// The engine that every algorithm runs on, and that users build their own algorithms from.

#include <cmath>
#include <shoal/engine/step_runner.hpp>

namespace shoal {

/// The name of a resampling scheme: "systematic", "residual-stratified" and so on.
const char* name_of(Resampler resampler);

/// The scheme of that name. \throws InputError, listing the names.
Resampler parse_resampler(std::string_view name);

/// What one of a sampler's iterations found for one filter. The initialisation is iteration 0.
struct Iteration {
  double ess = NAN;        ///< The effective sample size after the moves, and before any resampling.
  bool resampled = false;  ///< Whether it resampled, or Sampler::resample() was called after it.
  double log_z = NAN;      ///< The estimate of log Z at its end.
  /// The weighted share of proposals accepted by each move and then each MCMC move, or else by the initialiser; NaN
  /// for a step that counts no proposals.
  std::vector<double> acceptance;
  std::vector<Records::Moments> monitors;  ///< Each monitor at its end, in the order in which they were added.
  double path_position = NAN;              ///< The position that was given to Sampler::set_path().
  double path_integrand = NAN;  ///< The weighted mean of the integrand that was given to Sampler::set_path().

  /// Saves or restores the iteration.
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
/// A sampler is built in layers, each of which adds one job to the one before:
///
/// | Class | Its job |
/// |---|---|
/// | StepSet | holds the options, and the steps that are added |
/// | ParticleStore | holds the particles and their history, which the host can read |
/// | StepRunner | runs steps one at a time as above, or by a Schedule |
/// | Sampler | runs queues of steps as the iterations of an SMC sampler; and can be copied and saved as a whole |
///
/// The device is chosen, and the steps are compiled, when particles are first needed. Columns start at 0.
/// A copy has its own particles and repeats the original's draws. Use one sampler from one thread at a time.
class Sampler : public StepRunner {
 public:
  /// \throws InputError for an empty size or a threshold outside [0, 1].
  explicit Sampler(SamplerOptions options) : StepRunner(std::move(options)) {}
  Sampler(const Sampler& other);  ///< Copies the particles, and shares the compiled steps.
  Sampler& operator=(const Sampler& other) { return *this = Sampler(other); }  ///< Copies as the constructor does.
  Sampler(Sampler&& other) noexcept = default;                                 ///< Takes over the particles.
  Sampler& operator=(Sampler&& other) noexcept = default;                      ///< Takes over the particles.

  /// A copy that draws from new streams, which differ from those of every earlier fork.
  Sampler fork();
  /// A sampler of another size with the same compiled steps and seed, and fresh particles, inputs and streams.
  Sampler resized(std::size_t filters, std::size_t particles) const;

  Sampler& set_initializer(Step step);  ///< Sets the step that initialize() runs.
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
  using StepRunner::iterate;
  /// Resamples now, whatever the ESS.
  void resample();
  /// Makes the weights equal and log Z zero, and numbers ticks from 0 again. Set new streams for new draws.
  void reset();

  /// What each iteration found, from the initialisation on.
  const std::vector<Iteration>& iterations(std::size_t filter = 0) const;
  /// A monitor at each iteration; NaN before it was added. \throws InputError if there is none of that name.
  std::vector<Records::Moments> monitor(std::string_view name, std::size_t filter = 0) const;
  /// The path-sampling estimate of log Z at the last iteration less that at the first, by the trapezoidal rule.
  double path_log_z(std::size_t filter = 0) const;

  /// A short text that changes with the steps' code, the size or the policy, for Checkpoint::identify(). It changes
  /// with shoal's own source too, so a checkpoint compares it only with one from the same build of shoal.
  std::string fingerprint() const;
  /// Saves or restores the particles, history, inputs and streams, in a sampler that has the same fingerprint().
  /// An archive of shoal 0.1 does not say whether its steps called Particle::record(), so `recorded_in_0_1` does.
  void serialize(Archive& archive, bool recorded_in_0_1 = true);

 private:
  struct Queues {
    std::optional<Step> initializer;
    std::vector<Step> moves, mcmc;
    std::vector<std::string> monitor_names;
    std::vector<Expression> monitors, path;
    std::optional<Step> idle, monitoring;  // These steps are added when they are first needed.
  };

  Step idle_step();
  void run_queues(const std::vector<Step>& moves, const std::vector<Step>& mcmc, std::size_t count);

  Queues queues_;
  std::vector<std::vector<Iteration>> iterations_;  // [filter][iteration]
  std::uint64_t forks_ = 0;
};

}  // namespace shoal
