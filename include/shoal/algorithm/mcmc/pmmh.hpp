#pragma once
/// \file
/// \ingroup fitting
/// Particle marginal Metropolis-Hastings (Andrieu, Doucet and Holenstein 2010).

#include <shoal/algorithm/filter/batch_filter.hpp>
#include <shoal/algorithm/mcmc/chains.hpp>
#include <shoal/support/checkpoint.hpp>

namespace shoal {

/// The options of pmmh(), which the `pmmh` command has under the same names.
struct PmmhOptions {
  std::size_t chains = 4;    ///< The number of chains. A few are enough to use every core, or a GPU.
  std::size_t draws = 5000;  ///< The number of draws kept from each chain. A resumed run may ask for more.
  /// The number of iterations that tune the proposal and are not kept. By default it is 1000, or 250 for each parameter
  /// if that is more, and it is extended while the chains are still climbing.
  std::optional<std::size_t> warmup;
  std::size_t thin = 1;  ///< The number of iterations for each draw.
  /// The number of particles in each filter. With 0, the warm-up chooses the number that gives the most effective draws
  /// for the work, at which the variance of the log-likelihood is below 1.
  std::size_t particles = 0;
  bool keep_paths = false;  ///< Whether each draw comes with a path of the states.
  /// Which parameters to estimate. The chains start from a population that is tempered from the prior to the
  /// posterior, with those that are set beginning at their values. If all are set, the chains start there.
  ParameterChoice parameters;
  std::vector<std::string> per_unit;            ///< The parameters that have a separate value in each unit of a panel.
  FilterMethod method = FilterMethod::Auto;     ///< The filter. With Auto, choose_method() picks it.
  Resampler resampler = Resampler::Systematic;  ///< The resampling scheme.
  /// A filter resamples when its ESS is below this share of its particles; 0 is never and 1 always.
  double threshold = default_threshold;
  DataOptions data;       ///< How to read the rows' times and units, and covariates at times of their own.
  RunOptions run;         ///< The device, the precision, the seed and the callbacks.
  Checkpoint checkpoint;  ///< Where the run is saved, so that it can be resumed.
};

/// What pmmh() found.
struct PmmhResult : ChainResult {
  double log_likelihood_sd = 0;  ///< The sd of a log-likelihood estimate, as last measured in the warm-up.
  std::size_t restarts = 0;      ///< How often the chains started again because their filter had missed likely states.
  FilterMethod method = FilterMethod::Bootstrap;  ///< The filter that was used.
  std::string method_reason;                      ///< Why it was chosen; empty if it was asked for.

  /// The groups of a ChainResult, with the method.
  Dataset dataset() const;
};

/// Draws the parameters from their posterior. Each iteration draws a proposal theta' from q(theta' | theta), estimates
/// its likelihood L' with a particle filter, and accepts it with probability
///
///     min(1, L' p(theta') q(theta | theta') / (L p(theta) q(theta' | theta))),
///
/// where p is the prior and L is the estimate that was accepted with theta. Since the estimates are unbiased, the chain
/// has the exact posterior as its stationary distribution (Andrieu, Doucet and Holenstein 2010).
/// \throws InputError or ModelError before anything runs, and Error if no start with a likelihood above 0 is found.
PmmhResult pmmh(const Model& model, const Data& data, const PmmhOptions& options = {});

}  // namespace shoal
