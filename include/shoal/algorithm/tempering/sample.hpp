#pragma once
/// \file
/// \ingroup tempering
/// The posterior and the evidence of a static model, by SMC samplers that tune themselves.

#include <shoal/algorithm/diagnostics/draws.hpp>
#include <shoal/algorithm/tempering/static_target.hpp>
#include <shoal/engine/increment_probe.hpp>
#include <shoal/support/checkpoint.hpp>

namespace shoal {

/// How the particles go from the prior to the posterior.
enum class SampleMethod {
  WasteFree,  ///< Tempering that weights every state that a chain visits (Dau and Chopin 2022).
  Tempering,  ///< Tempering that weights only each chain's last state (Del Moral, Doucet and Jasra 2006).
  Ibis,       ///< Adds the rows in batches (Chopin 2002), and tempers a batch that is too informative to add at once.
  /// A quick pilot run from the prior, and then WasteFree from a reference distribution that is fitted to the pilot's
  /// particles, or from the prior if that suits better. A fixed schedule or a custom move makes it plain WasteFree.
  Auto
};

/// The kind of Markov move. Each takes its scales from the particles, and tunes its own step size.
enum class MoveKind {
  Auto,        ///< Hmc if the model has a gradient that is cheap enough to be worth using, else RandomWalk.
  RandomWalk,  ///< Random-walk Metropolis: see Chain::random_walk().
  Mala,        ///< The Metropolis-adjusted Langevin algorithm, which is Chain::hamiltonian() with one step.
  Hmc,         ///< Hamiltonian Monte Carlo, for about a quarter of an orbit: see Chain::hamiltonian().
  None         ///< No move but SampleOptions::custom_moves.
};

/// "waste-free", "tempering", "ibis" or "auto".
const char* name_of(SampleMethod method);
/// "auto", "random-walk", "mala", "hmc" or "none".
const char* name_of(MoveKind move);

/// The options of sample(), which the `sample` command has under the same names.
struct SampleOptions {
  std::size_t particles = 4096;  ///< The total number of particles, which is rounded up to fill the islands.
  /// The number of independent populations, whose spread gives the standard errors. 0 means 16, or 8 if there are fewer
  /// than 4096 particles.
  std::size_t islands = 0;
  ParameterChoice parameters;                ///< Which parameters are estimated, and which are held.
  SampleMethod method = SampleMethod::Auto;  ///< How the particles go from the prior to the posterior.

  /// A fixed schedule of temperatures that rises to 1. By default the schedule adapts.
  std::vector<double> temperatures;
  /// The kind of ESS by which an adaptive schedule chooses the next temperature.
  StepCriterion criterion = StepCriterion::Ess;
  double target = 0.5;    ///< The share of the particles that the criterion falls to at each stage.
  std::size_t batch = 0;  ///< The number of rows in each batch of IBIS; 0 means a tenth of the rows so far.

  MoveKind move = MoveKind::Auto;  ///< The kind of move.
  /// The number of moves at each stage. With 0 they go on until the particles have forgotten where they began.
  std::size_t moves = 0;
  /// Groups of parameters, or arrays, that move together. Those in no group make a last one.
  std::vector<std::vector<std::string>> blocks;
  /// The user's own moves, which are traced after each of the library's. If there are any, MoveKind::Auto leaves
  /// whole-number parameters to them.
  std::vector<std::function<void(Chain&)>> custom_moves;

  Resampler resampler = Resampler::Systematic;  ///< The resampling scheme.
  /// Tempering on a fixed schedule or by conditional ESS resamples when the ESS is below this share of the particles.
  double threshold = default_threshold;
  /// The fewest draws to give; the last stage goes on moving until it has this many. Particles beyond both this number
  /// and 2^20 are thinned.
  std::size_t draws = 4000;
  RunOptions run;         ///< The device, the precision, the seed and the callbacks.
  Checkpoint checkpoint;  ///< Where the run is saved between stages, so that it can be resumed.
};

/// One rise in temperature, and the moves after it.
struct SampleStage {
  double temperature = 0;   ///< The power of the likelihood or, in IBIS, of the last batch's likelihood.
  std::size_t rows = 0;     ///< The number of rows in the likelihood so far, the last batch's included.
  double log_evidence = 0;  ///< The log normalising constant of this stage's target.
  double ess = 0;           ///< The effective sample size after the rise, over all islands.
  bool resampled = false;   ///< Whether the particles were resampled before the moves.
  std::size_t moves = 0;    ///< The number of moves that each particle made.
  double acceptance = NAN;  ///< The share of all proposals that were accepted.

  /// Saves it to an archive, or restores it from one.
  void serialize(Archive& archive) {
    archive.record("SampleStage")
        .field("temperature", temperature)
        .field("rows", rows)
        .field("log_evidence", log_evidence)
        .field("ess", ess)
        .field("resampled", resampled)
        .field("moves", moves)
        .field("acceptance", acceptance);
  }
};

/// What sample() found. With one island there are no standard errors, and they are NaN.
struct SampleResult {
  /// The log marginal likelihood. It is the last stage's, from the product of the stages' mean weights, unless
  /// `bridge_log_evidence` is clearly the better estimate.
  double log_evidence = NAN;
  double standard_error = NAN;     ///< The Monte Carlo standard error of `log_evidence`.
  double path_log_evidence = NAN;  ///< Another estimate of it, by path sampling (Gelman and Meng 1998).
  /// The standard error of `path_log_evidence`, without the error of its quadrature.
  double path_standard_error = NAN;
  /// An estimate from the posterior's draws alone, by bridge sampling (Meng and Wong 1996). It is NaN with fewer than 4
  /// islands, or if a parameter is a whole number or has draws that round to a bound.
  double bridge_log_evidence = NAN;
  double bridge_standard_error = NAN;  ///< The standard error of `bridge_log_evidence`.

  /// A summary of each estimated parameter, and then of each Derived. R-hat and the ESS are computed from up to 2^16 of
  /// `draws`.
  DrawSummaries posterior;
  /// Equally weighted draws, in the order of `posterior`: [variable][draw]. They go island by island, with related
  /// particles side by side, and count as `islands` chains of equal length.
  std::vector<std::vector<double>> draws;

  std::vector<SampleStage> stages;                ///< Every stage, in order, but for the pilot's.
  Estimation estimation;                          ///< What was estimated, and what was held.
  SampleMethod method = SampleMethod::WasteFree;  ///< The method, as given or chosen.
  MoveKind move = MoveKind::Auto;                 ///< The kind of move, as given or chosen.
  std::size_t particles = 0;                      ///< The total number of particles.
  std::size_t islands = 0;                        ///< The number of islands, as given or chosen.
  /// How often it started again with smaller rises in temperature, because the moves found posterior mass that the
  /// weights had missed.
  std::size_t restarts = 0;
  /// Whether the stages began at a reference distribution that was fitted to a pilot run, and not at the prior.
  bool from_reference = false;
  /// The number of draws from the prior or a reference at which a solver failed or the model's arithmetic
  /// overflowed. Their likelihood counts as 0.
  std::size_t failed_solves = 0;
  std::vector<std::string> warnings;  ///< Each reason to distrust the result.
  RunInfo run;                        ///< The device, precision and seed that were used, and the time taken.

  /// The draws of one variable. \throws InputError if there is none of that name.
  const std::vector<double>& draws_of(std::string_view name) const;
  /// The result for write_dataset() and Report, with the group "posterior" as ArviZ reads it.
  Dataset dataset() const;
};

/// Samples a static model's posterior, and estimates its evidence. Particles drawn from the prior p pass through the
/// targets
///
///     p(theta) L(theta)^b[k], with 0 = b[0] < b[1] < ... < b[K] = 1,
///
/// where L is the likelihood. Stage k weights each particle by L^(b[k] - b[k-1]), resamples, and applies Markov moves
/// that leave its target invariant. The product of the stages' mean weights estimates the evidence (Del Moral, Doucet
/// and Jasra 2006). By default a small pilot goes that way, and the particles then take the much shorter path
/// q^(1 - b) (p L)^b from a reference distribution q that is fitted to the pilot's.
/// \throws ModelError, InputError, ParticleError, and Error if no draw from the prior can explain the data.
SampleResult sample(const Model& model, const Data& data, const SampleOptions& options = {});

}  // namespace shoal
