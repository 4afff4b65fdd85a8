#pragma once
/// \file
/// SMC^2 (Chopin, Jacob and Papaspiliopoulos 2013): the posterior and the evidence after every row.

#include <shoal/algorithm/common/estimates.hpp>
#include <shoal/algorithm/diagnostics/draws.hpp>
#include <shoal/algorithm/filter/batch_filter.hpp>
#include <shoal/algorithm/fit/estimation.hpp>
#include <shoal/support/checkpoint.hpp>

namespace shoal {

/// The options of smc2(), which the `smc2` command has under the same names.
struct Smc2Options {
  std::size_t draws = 2000;                     ///< Parameter particles, each with a filter.
  std::size_t particles = 128;                  ///< In each filter, at first.
  std::size_t max_particles = 16384;            ///< The most that those may be raised to.
  ParameterChoice parameters;                   ///< What to estimate.
  FilterMethod method = FilterMethod::Auto;     ///< Of the filters.
  Resampler resampler = Resampler::Systematic;  ///< Of the filters.
  double threshold = 0.5;                       ///< Of the filters.
  DataOptions data;                             ///< The rows' times, and covariates with their own.
  RunOptions run;                               ///< The device, precision and seed.
  Checkpoint checkpoint;                        ///< Where the run is saved. The data may have gained rows on resuming.
};

/// What smc2() found.
struct Smc2Result {
  /// Numbers under a variable's name.
  using Column = std::pair<std::string, std::vector<double>>;

  double log_evidence = 0;         ///< Of all the rows.
  double standard_error = 0;       ///< Of that, from the lines of descent of the parameter particles.
  Estimation estimation;           ///< What was estimated, and what was held.
  std::vector<Column> parameters;  ///< Equally weighted draws of the estimated ones, given all the rows.
  DrawSummaries summary;           ///< Of those.

  std::vector<double> times;          ///< By row.
  bool dates = false;                 ///< Whether times are days since 1970-01-01.
  std::vector<double> log_evidences;  ///< By row: of the rows so far.
  std::vector<double> ess;            ///< By row: of the parameter particles, after weighing by it.
  std::vector<double> acceptance;     ///< By row: of the last moves there; NaN if there were none.
  EstimateList sequence;              ///< By row: the parameters given the rows so far, at the summary's levels.
  std::vector<Column> observed;       ///< The data's observations.

  std::size_t particles = 0;          ///< In each filter, in the end.
  std::size_t rejuvenations = 0;      ///< How often the parameter particles were resampled and moved.
  std::vector<std::string> warnings;  ///< Each reason to distrust the result.
  RunInfo run;                        ///< The device, precision, seed and seconds.

  /// The groups "posterior" (as one chain), "summary", "sequence" and "observed_data", for writing to a file.
  Dataset dataset() const;
};

/// Takes draws from the prior through the rows one at a time. When noise in the filters makes the moves' acceptance
/// fall, it starts again with more particles in each, so that the evidence never rests on an exchange of filters.
/// \throws InputError or ModelError before anything runs, and Error if every filter's weights vanish.
Smc2Result smc2(const Model& model, const Data& data, const Smc2Options& options = {});

}  // namespace shoal
