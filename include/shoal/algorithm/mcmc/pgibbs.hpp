#pragma once
/// \file
/// Particle Gibbs with ancestor sampling (Lindsten, Jordan and Schön 2014).

#include <shoal/algorithm/mcmc/chains.hpp>
#include <shoal/model/bound_model.hpp>
#include <shoal/support/checkpoint.hpp>

namespace shoal {

/// The options of pgibbs(), which the `pgibbs` command has under the same names.
struct PgibbsOptions {
  std::size_t chains = 4;             ///< They run as one batch of filters.
  std::size_t draws = 5000;           ///< Kept from each chain. A resumed run may ask for more.
  std::optional<std::size_t> warmup;  ///< Sweeps that tune; by default 1000, or 250 for each parameter if more.
  std::size_t thin = 4;               ///< Sweeps for each draw. A path ties the parameters down, so they move slowly.
  std::size_t particles = 32;         ///< In each conditional filter.
  std::size_t moves = 0;              ///< Metropolis steps of the parameters in a sweep; 0 means 4 for each parameter.
  bool keep_paths = false;            ///< Whether each draw comes with its path of the states.
  ParameterChoice parameters;         ///< What to estimate. Chains start from the prior unless set.
  DataOptions data;                   ///< The rows' times, and covariates with their own.
  RunOptions run;                     ///< The device, precision and seed.
  Checkpoint checkpoint;              ///< Where the run is saved.
};

/// What pgibbs() found.
struct PgibbsResult : ChainResult {
  std::vector<double> renewal;  ///< By row: the share of sweeps that drew its states anew.
};

/// Draws the parameters and the states' path from their posterior, each in turn given the other.
/// \throws ModelError unless initial(), move() and observe() have densities, or if initial() sets a state from an
/// estimated parameter without a draw, since then neither could ever change.
PgibbsResult pgibbs(const Model& model, const Data& data, const PgibbsOptions& options = {});

}  // namespace shoal
