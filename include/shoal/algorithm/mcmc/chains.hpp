#pragma once
/// \file
/// \ingroup fitting
/// What pmmh() and pgibbs() have in common: Markov chains over a state-space model's parameters.

#include <shoal/algorithm/common/estimates.hpp>
#include <shoal/algorithm/diagnostics/draws.hpp>
#include <shoal/algorithm/fit/estimation.hpp>
#include <shoal/backend/run_options.hpp>

namespace shoal {

/// The most numbers that the draws of one fit may hold, paths included.
inline constexpr std::size_t max_kept_numbers = 1 << 28;

/// The draws of several chains, after their warm-up.
struct ChainResult {
  /// A variable's name, and its values.
  using Column = std::pair<std::string, std::vector<double>>;

  std::size_t chains = 0;     ///< The number of chains.
  std::size_t draws = 0;      ///< The number of draws from each chain.
  std::size_t warmup = 0;     ///< The number of iterations before the first draw.
  std::size_t particles = 0;  ///< The number of particles in each filter, as given or chosen.
  Estimation estimation;      ///< What was estimated, and what was held.
  /// The draws of each estimated parameter: [chain][draw]. A per-unit parameter is named like `beta[Hull]`.
  std::vector<Column> parameters;
  DrawSummaries summary;  ///< A summary of each estimated parameter, with R-hat and effective sample sizes.

  /// [chain][draw]: the log posterior density in unconstrained space, up to a constant. It is the estimate that the
  /// chain carries in pmmh(), and is joint with the path in pgibbs().
  std::vector<double> log_posterior;
  std::vector<double> acceptance;  ///< By chain: the share of its proposals that it accepted.
  std::size_t outside_prior = 0;   ///< Proposals rejected because the prior rules them out.
  std::size_t collapsed = 0;       ///< Proposals rejected because their likelihood was 0.
  std::size_t failed = 0;          ///< Proposals rejected because a particle failed a check. A warning shows one.

  std::vector<Column> paths;     ///< With `keep_paths`, the paths of each state and Derived: [chain][draw][row].
  EstimateList states;           ///< The moments and quantiles of those paths, which integrate over the parameters.
  std::vector<double> times;     ///< The time of each row; empty for a panel.
  bool dates = false;            ///< Whether times are days since 1970-01-01.
  std::vector<Column> observed;  ///< The data's observations; empty for a panel.

  std::vector<std::string> warnings;  ///< Each reason to distrust the draws.
  RunInfo run;                        ///< The device, precision and seed that were used, and the time taken.
  double sampling_seconds = 0;        ///< The time spent on the iterations after the warm-up.

  /// The draws of a parameter, or the paths of a state. \throws InputError if there are none of that name.
  const std::vector<double>& operator[](std::string_view name) const;
  /// The groups "posterior", "sample_stats" and "observed_data" as ArviZ lays them out, and "summary".
  /// `draws_of(dataset())` is what ForecastOptions::draws takes.
  Dataset dataset() const;
};

}  // namespace shoal
