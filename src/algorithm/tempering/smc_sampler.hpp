#pragma once
// One run of an SMC sampler, from the prior or a reference to the posterior.

#include <shoal/engine/run_driver.hpp>

#include "algorithm/tempering/mixing_check.hpp"
#include "algorithm/tempering/student_mixture.hpp"

namespace shoal {
class ChecksOf01;
}

namespace shoal::tempering {

// The part that a run plays in a Route. Each has random streams of its own. Checkpoints hold these numbers.
enum class Leg {
  Only,           // The user named the method, so there is no other run.
  Pilot,          // It makes few moves and never restarts.
  FromReference,  // It starts from a reference that was fitted to the pilot.
  FromPrior       // It starts from the prior, since a reference did not suit.
};

// The likelihood is 0 at every particle, or at too many for a pilot.
struct NoParticleFits : Error {
  using Error::Error;
};

// An SMC sampler (Del Moral, Doucet and Jasra 2006). Each stage raises the likelihood's temperature, weighs the
// particles by the rise, resamples them and moves them by MCMC. The method ibis does so for one batch of rows after
// another, and the others for all the rows as one batch. The particles are in islands, each of which is one filter of
// the sampler. Mover adapts the moves, and MixingCheck the length of the rises.
class SmcSampler {
 public:
  SmcSampler(StaticTarget target, SampleOptions options, Leg leg, RunDriver& driver);
  SmcSampler(const SmcSampler&) = delete;
  SmcSampler& operator=(const SmcSampler&) = delete;

  const Sampler& sampler() const { return steps_.sampler; }
  double particles() const { return static_cast<double>(sampler().options().filters * sampler().options().particles); }
  Leg leg() const { return leg_; }
  MoveKind move_kind() const { return steps_.kind; }
  bool finished() const { return at_.temperature == 1 && at_.first_row + at_.rows == rows_; }
  // Whether the moves have found mass that the weights had missed, so that the evidence is too low.
  bool fell_short() const { return mixing_.fell_short; }
  // About how many gradients of the log posterior would cost as much as the moves so far.
  double cost_in_gradients() const;
  // Where the run is, for an error message.
  std::string place() const;
  void check(const ChecksOf01& checks) const;

  void start() { steps_.draw_prior(); }
  // Runs one stage: the moves that the last rise in temperature calls for, and then the next rise.
  void advance();
  // Moves the particles at the posterior until they have given enough draws, and summarises those. Returns nothing if
  // these moves made the run start again. `reference` is the one that the run began at, or empty.
  std::optional<SampleResult> conclude(const StudentMixture& reference);
  // What a pilot does in place of conclude(): it moves the particles until they have given this many draws.
  Snapshot explore(std::size_t draws);
  Snapshot snapshot();

  // Takes on what an earlier run knows of the model's failures.
  void follow(const SmcSampler& earlier) {
    failed_solves_ = earlier.failed_solves_, first_overflow = earlier.first_overflow;
  }
  void serialize(Archive& archive);

  // The error that made the Route trace its runs in an OverflowScope. It is empty if there has been none.
  std::string first_overflow;

 private:
  bool must_restart() const;
  void restart();
  // Adds the next batch of rows, at a temperature of 0.
  void begin_batch();
  double next_temperature(StepCriterion criterion);
  void rise(double to, const Records& records);
  MoveOutcome move(bool resamples, double next_rise);
  // Moves the particles at the posterior, and does so again for as long as that raises their likelihood.
  MoveOutcome settle();
  // The number of stages that the whole run is likely to have, or 0 if it is too early to say.
  std::size_t expected_stages() const;
  void show_progress() const;

  RunDriver& driver_;
  const StaticTarget target_;
  const SampleOptions options_;
  Leg leg_;
  std::size_t rows_;
  TracedSteps steps_;
  IncrementProbe probe_;
  Mover mover_;
  PathIntegral path_;
  std::vector<ParameterBlock> untuned_;
  MixingCheck mixing_;
  TemperedRows at_;
  std::size_t stages_in_batch_ = 0, failed_solves_ = 0;
  std::vector<SampleStage> stages_;
};

}  // namespace shoal::tempering
