#pragma once
/// \file
/// \ingroup fitting
/// Particle Gibbs with ancestor sampling (Lindsten, Jordan and Schön 2014).

#include <shoal/algorithm/mcmc/chains.hpp>
#include <shoal/model/bound_model.hpp>
#include <shoal/support/checkpoint.hpp>

namespace shoal {

/// The options of pgibbs(), which the `pgibbs` command has under the same names.
struct PgibbsOptions {
  std::size_t chains = 4;    ///< The number of chains, which run as one batch of filters.
  std::size_t draws = 5000;  ///< The number of draws kept from each chain. A resumed run may ask for more.
  /// The number of sweeps that tune the moves and are not kept. By default it is 1000, or 250 for each parameter if
  /// that is more.
  std::optional<std::size_t> warmup;
  /// The number of sweeps for each draw. A path constrains the parameters tightly, so they move slowly.
  std::size_t thin = 4;
  std::size_t particles = 32;  ///< The number of particles in each conditional filter.
  /// The number of Metropolis steps of the parameters in a sweep; 0 means 4 for each parameter.
  std::size_t moves = 0;
  bool keep_paths = false;  ///< Whether each draw comes with its path of the states.
  /// Which parameters to estimate. The chains start from a population that is tempered from the prior to the
  /// posterior, with those that are set beginning at their values. If all are set, the chains start there.
  ParameterChoice parameters;
  DataOptions data;       ///< How to read the rows' times and units, and covariates at times of their own.
  RunOptions run;         ///< The device, the precision, the seed and the callbacks.
  Checkpoint checkpoint;  ///< Where the run is saved, so that it can be resumed.
};

/// What pgibbs() found.
struct PgibbsResult : ChainResult {
  std::vector<double> renewal;  ///< By row: the share of sweeps that drew its states anew.
};

/// Draws the parameters and the path of the states from their joint posterior. Each sweep moves the parameters by
/// Metropolis steps, given the path. It then draws a new path from a conditional particle filter, in which one particle
/// follows the old path x'. At each row t that particle's ancestor i is drawn again, with probability proportional to
///
///     W[t-1, i] f(x'[t] | x[t-1, i]),
///
/// where W are the weights and f is the density of move() (Lindsten, Jordan and Schön 2014).
/// \throws ModelError unless initial(), move() and observe() have densities. It also does if initial() sets a state
/// from an estimated parameter without a draw, since neither could then ever change.
PgibbsResult pgibbs(const Model& model, const Data& data, const PgibbsOptions& options = {});

}  // namespace shoal
