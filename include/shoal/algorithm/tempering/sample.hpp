#pragma once
/// \file
/// The posterior and the evidence of a static model, by SMC samplers that tune themselves.

#include <shoal/algorithm/diagnostics/draws.hpp>
#include <shoal/algorithm/tempering/static_target.hpp>
#include <shoal/engine/increment_probe.hpp>
#include <shoal/support/checkpoint.hpp>

namespace shoal {

/// How the particles go from the prior to the posterior.
enum class SampleMethod {
  WasteFree,  ///< Tempering in which every state that a chain visits is weighed (Dau and Chopin, 2022).
  Tempering,  ///< Tempering in which only its last state is (Del Moral, Doucet and Jasra, 2006).
  Ibis        ///< The rows are added in batches (Chopin, 2002), and one that is too much at once is tempered in.
};

/// The Markov move. Each takes its scales from the particles, and tunes its own step.
enum class MoveKind {
  Auto,        ///< Hmc if the model has a gradient that is cheap enough to pay, else RandomWalk.
  RandomWalk,  ///< Chain::random_walk().
  Mala,        ///< Chain::hamiltonian() with one step.
  Hmc,         ///< Chain::hamiltonian() for about a quarter turn.
  None         ///< Only SampleOptions::custom_moves.
};

/// "waste-free", "tempering" or "ibis".
const char* name_of(SampleMethod method);
/// "auto", "random-walk", "mala", "hmc" or "none".
const char* name_of(MoveKind move);
/// The method of that name. \throws InputError, listing the names.
SampleMethod parse_sample_method(std::string_view name);
/// The move of that name. \throws InputError, listing the names.
MoveKind parse_move_kind(std::string_view name);

/// The settings of sample().
struct SampleOptions {
  std::size_t particles = 4096;  ///< In all; rounded up to fill the islands.
  /// Populations that never mix, whose spread gives the standard errors. 0 is 16, or 8 for under 4096 particles.
  std::size_t islands = 0;
  ParameterChoice parameters;                     ///< What is estimated, and what is held.
  SampleMethod method = SampleMethod::WasteFree;  ///< The path to the posterior.

  std::vector<double> temperatures;              ///< A fixed schedule that rises to 1. By default it adapts.
  StepCriterion criterion = StepCriterion::Ess;  ///< What an adaptive step lets fall,
  double target = 0.5;                           ///< and to what share of the particles.
  std::size_t batch = 0;                         ///< The rows in each batch of IBIS; 0 is a tenth of those so far.

  MoveKind move = MoveKind::Auto;  ///< The kind of move.
  std::size_t moves = 0;           ///< At each stage; 0 goes on until the particles have forgotten where they began.
  /// Parameters, or arrays, that move together. Those in no block make a last one.
  std::vector<std::vector<std::string>> blocks;
  /// Traced after each of the library's moves. With any, MoveKind::Auto leaves whole-number parameters to them.
  std::vector<std::function<void(Chain&)>> custom_moves;

  Resampler resampler = Resampler::Systematic;  ///< The scheme.
  /// Tempering on a fixed schedule or by conditional ESS resamples when the ESS is below this share of the particles.
  double threshold = 0.5;
  /// The last stage moves on until it has given at least this many. Past both this and 2^20, particles are thinned.
  std::size_t draws = 4000;
  RunOptions run;         ///< The device, precision and seed.
  Checkpoint checkpoint;  ///< Saved between stages.
};

/// One rise in temperature, and the moves after it.
struct SampleStage {
  double temperature = 0;   ///< Of the likelihood, or of the last batch's.
  std::size_t rows = 0;     ///< That count so far, the last batch's included.
  double log_evidence = 0;  ///< So far.
  double ess = 0;           ///< After the rise, over all islands.
  bool resampled = false;   ///< Before the moves.
  std::size_t moves = 0;    ///< Of each particle.
  double acceptance = NAN;  ///< The share of all proposals.

  /// Saves or restores it.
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
  double log_evidence = NAN;         ///< By the product of the mean weights.
  double standard_error = NAN;       ///< Of that.
  double path_log_evidence = NAN;    ///< By path sampling.
  double path_standard_error = NAN;  ///< Of that, without the error of its quadrature.

  /// Of each estimated parameter, then of each Derived. R-hat and the ESS are those of `draws`, up to 2^16 of them.
  DrawSummaries posterior;
  /// Equally weighted, in the order of `posterior`: [variable][draw]. They go island by island, with relatives side by
  /// side, and count as `islands` chains of equal length.
  std::vector<std::vector<double>> draws;

  std::vector<SampleStage> stages;                ///< In order.
  Estimation estimation;                          ///< What was estimated, and what was held.
  SampleMethod method = SampleMethod::WasteFree;  ///< As asked for.
  MoveKind move = MoveKind::Auto;                 ///< As chosen.
  std::size_t particles = 0;                      ///< In all.
  std::size_t islands = 0;                        ///< As chosen.
  std::size_t restarts = 0;           ///< With shorter rises, after the moves found mass that the weights had missed.
  std::vector<std::string> warnings;  ///< Reasons not to trust it.
  RunInfo run;                        ///< The device, seed and time.

  /// The draws of one variable. \throws InputError if there is none of that name.
  const std::vector<double>& draws_of(std::string_view name) const;
  /// For write_dataset() and Report, with the group "posterior" as ArviZ reads it.
  Dataset dataset() const;
};

/// Samples a static model's posterior, and estimates its evidence.
/// \throws ModelError, InputError, ParticleError, and Error if no draw from the prior can explain the data.
SampleResult sample(const Model& model, const Data& data, const SampleOptions& options = {});

}  // namespace shoal
