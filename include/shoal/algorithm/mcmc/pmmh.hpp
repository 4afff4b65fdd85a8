#pragma once
/// \file
/// Particle marginal Metropolis-Hastings (Andrieu, Doucet and Holenstein 2010).

#include <shoal/algorithm/filter/batch_filter.hpp>
#include <shoal/algorithm/mcmc/chains.hpp>
#include <shoal/support/checkpoint.hpp>

namespace shoal {

/// The options of pmmh(), which the `pmmh` command has under the same names.
struct PmmhOptions {
  std::size_t chains = 4;    ///< They run as one batch of filters.
  std::size_t draws = 5000;  ///< Kept from each chain. A resumed run may ask for more.
  /// Iterations that tune. By default 1000, or 250 for each parameter, and more while the chains are still climbing.
  std::optional<std::size_t> warmup;
  std::size_t thin = 1;  ///< Iterations for each draw.
  /// In each filter. 0 has the warm-up choose enough for the log-likelihood's variance to be about 1 or less.
  std::size_t particles = 0;
  bool keep_paths = false;                      ///< Whether each draw comes with a path of the states.
  ParameterChoice parameters;                   ///< What to estimate. Chains start from the prior unless set.
  std::vector<std::string> per_unit;            ///< In a panel, the parameters that each unit has its own of.
  FilterMethod method = FilterMethod::Auto;     ///< Of the filters.
  Resampler resampler = Resampler::Systematic;  ///< Of the filters.
  double threshold = 0.5;                       ///< Of the filters.
  DataOptions data;                             ///< The rows' times and units, and covariates with their own.
  RunOptions run;                               ///< The device, precision and seed.
  Checkpoint checkpoint;                        ///< Where the run is saved.
};

/// What pmmh() found.
struct PmmhResult : ChainResult {
  double log_likelihood_sd = 0;  ///< The sd of a log-likelihood estimate, as last measured in the warm-up.
  std::size_t restarts = 0;      ///< How often the warm-up moved a chain that was stuck far below the others.
};

/// Draws the parameters from their posterior.
/// \throws InputError or ModelError before anything runs, and Error if no start with a likelihood above 0 is found.
PmmhResult pmmh(const Model& model, const Data& data, const PmmhOptions& options = {});

}  // namespace shoal
