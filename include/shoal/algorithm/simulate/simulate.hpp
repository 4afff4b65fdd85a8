#pragma once
/// \file
/// Drawing paths from a model: made-up data, prior predictions, and plain Monte Carlo.

#include <shoal/algorithm/common/estimates.hpp>
#include <shoal/backend/run_options.hpp>
#include <shoal/model/bound_model.hpp>
#include <shoal/support/checkpoint.hpp>

namespace shoal {

/// What simulate() and forecast() report of their paths.
struct PathOptions {
  std::size_t count = 10'000;                           ///< The number of paths, which all count in the estimates.
  std::size_t keep = 10;                                ///< How many of them the result holds whole.
  std::vector<double> quantiles = {0.025, 0.5, 0.975};  ///< Levels. With none, the paths never leave the device.
  bool observations = true;                             ///< Whether observations are drawn, besides the states.
};

/// The options of simulate(), which the `simulate` command has too.
struct SimulateOptions {
  PathOptions paths;      ///< How many paths, and what is reported.
  ParameterValues set;    ///< Parameters that differ from the model's defaults.
  bool prior = false;     ///< Whether each path draws from the prior those parameters that `set` does not name.
  std::size_t rows = 0;   ///< Without data, how many rows. They are at start + step, start + 2 step...
  double step = 1;        ///< Without data, the time between rows. The start is 0 unless the model or `data` gives one.
  DataOptions data;       ///< The rows' times, and covariates with their own.
  RunOptions run;         ///< The device, precision and seed.
  Checkpoint checkpoint;  ///< Where the run is saved.
};

/// Simulated paths, and their distribution at each row.
struct Simulation {
  /// Numbers under a variable's name.
  using Column = std::pair<std::string, std::vector<double>>;

  std::vector<double> times;   ///< By row.
  bool dates = false;          ///< Whether times are days since 1970-01-01.
  std::size_t count = 0;       ///< The number of paths.
  EstimateList estimates;      ///< The states, the observations, then the Derived.
  std::vector<double> levels;  ///< Of the quantiles.

  std::size_t kept = 0;            ///< How many paths are held whole.
  std::vector<Column> paths;       ///< Those paths of each variable: [path][row].
  std::vector<Column> parameters;  ///< Every parameter's value in each of those paths.
  std::vector<Column> inputs;      ///< The covariates at each row.

  std::vector<std::string> warnings;  ///< What is allowed but looks like a mistake.
  RunInfo run;                        ///< The device, precision, seed and seconds.

  std::vector<std::string> observations;  ///< The names of those of `paths` that are observations.

  /// In a forecast, the effective number of different particles or draws that the paths start from.
  double effective_starts = INFINITY;

  /// The Monte Carlo standard error of a variable's mean at each row. Paths that share a start count as one at worst.
  std::vector<double> standard_errors(std::string_view variable) const;
  /// One kept path as a table that filter() can read, with its times in the column `time`. A state or Derived of that
  /// name gains an underscore. An observation or covariate keeps the name, and the times' column gains one.
  Data table(std::size_t path = 0, const std::string& time = "time") const;
  /// The estimates in the group `name`, and the kept paths in the group "paths", for writing to a file.
  Dataset dataset(const std::string& name = "simulation") const;
};

/// Simulates the rows of `data`, which gives their times and covariates. Its observations are not read.
/// \throws InputError or ModelError before anything runs, and ParticleError if a path fails a check.
Simulation simulate(const Model& model, const Data& data, const SimulateOptions& options = {});

/// Simulates `options.rows` evenly spaced rows.
Simulation simulate(const Model& model, const SimulateOptions& options);

}  // namespace shoal
