#pragma once
/// \file
/// \ingroup simulation
/// Drawing paths from a model: made-up data, prior predictions, and plain Monte Carlo.

#include <map>
#include <shoal/algorithm/common/estimates.hpp>
#include <shoal/backend/run_options.hpp>
#include <shoal/model/bound_model.hpp>
#include <shoal/support/checkpoint.hpp>

namespace shoal {

/// What simulate() and forecast() report of their paths.
struct PathOptions {
  std::size_t count = 10'000;  ///< The number of paths, which all count in the estimates.
  std::size_t keep = 10;       ///< How many of the paths the result holds whole.
  /// The levels of the quantiles to report. With none, the paths never leave the device.
  std::vector<double> quantiles = {0.025, 0.5, 0.975};
  bool observations = true;  ///< Whether observations are drawn, besides the states.
};

/// A parameter that takes a new value at a given time. The value holds at the later rows, and in the moves to them.
struct ParameterChange {
  std::string name;        ///< The parameter's name. An array's name stands for each of its elements.
  double value = 0;        ///< Its new value.
  double time = 0;         ///< When it changes. A date is the number of days since 1970-01-01.
  bool is_factor = false;  ///< Whether `value` multiplies the value that each path had before any change.
};

/// The options of simulate(), which the `simulate` command has too.
struct SimulateOptions {
  PathOptions paths;    ///< The number of paths, and what is reported of them.
  ParameterValues set;  ///< The values of parameters that differ from the model's defaults.
  /// A fit's estimate or posterior draws, from draws_of(), or a table with a column for some of the parameters. Each
  /// path takes a draw, and `set` overrides it.
  Data draws;
  std::vector<ParameterChange> changes;  ///< Parameters that change on the way.
  bool prior = false;  ///< Whether each path draws from the prior those parameters that `set` does not name.
  bool gaps = false;   ///< Whether an observation is missing wherever it is missing in the data.
  /// The number of rows, if there is no data. They are at start + step, start + 2 step and so on.
  std::size_t rows = 0;
  double step = 1;        ///< The time between those rows. The start is 0 unless the model or `data` gives one.
  DataOptions data;       ///< How to read the rows' times and units, and covariates at times of their own.
  RunOptions run;         ///< The device, the precision, the seed and the callbacks.
  Checkpoint checkpoint;  ///< Where the run is saved, so that it can be resumed.
};

/// Simulated paths, and their distribution at each row.
struct Simulation {
  /// A variable's name, and its values.
  using Column = std::pair<std::string, std::vector<double>>;

  std::vector<double> times;   ///< The time of each row.
  bool dates = false;          ///< Whether times are days since 1970-01-01.
  std::size_t count = 0;       ///< The number of paths.
  EstimateList estimates;      ///< The distribution at each row of the states, the observations and then the Derived.
  std::vector<double> levels;  ///< The probability levels of the quantiles.

  std::size_t kept = 0;            ///< How many paths are held whole.
  std::vector<Column> paths;       ///< Each variable's values in the kept paths: [path][row].
  std::vector<Column> parameters;  ///< Every parameter's value in each of the kept paths.
  std::vector<Column> inputs;      ///< The covariates at each row.

  std::vector<std::string> warnings;  ///< What is allowed but looks like a mistake.
  RunInfo run;                        ///< The device, precision and seed that were used, and the time taken.

  std::vector<std::string> observations;  ///< The names of the variables in `paths` that are observations.
  /// For each observation or covariate whose column holds text, the labels that its values 0, 1, 2... stand for.
  std::map<std::string, std::vector<std::string>> labels;

  /// In a forecast, the effective number of different particles or draws that the paths start from.
  double effective_starts = INFINITY;

  /// The Monte Carlo standard error of a variable's mean at each row. Paths that share a start count as one path.
  std::vector<double> standard_errors(std::string_view variable) const;
  /// One kept path as a table that filter() can read, with its times in the column `time`. A state or Derived of that
  /// name gains an underscore. An observation or covariate keeps the name, and the times' column gains one.
  Data table(std::size_t path = 0, const std::string& time = "time") const;
  /// The tables of the first few kept paths, one after another, with their numbers from 1 in the column "data_set".
  Data tables(std::size_t data_sets, const std::string& time = "time") const;
  /// The estimates in the group `name`, and the kept paths in the group "paths", for writing to a file.
  Dataset dataset(const std::string& name = "simulation") const;
};

/// Draws independent paths from the model: the first state from initial(), and at each row the next state from move()
/// and the observations from observe(). `data` gives the rows' times and covariates, and only `gaps` reads its
/// observations. \throws InputError or ModelError before anything runs, and ParticleError if a path fails a check.
Simulation simulate(const Model& model, const Data& data, const SimulateOptions& options = {});

/// Simulates `options.rows` evenly spaced rows.
Simulation simulate(const Model& model, const SimulateOptions& options);

/// What simulate_panel() drew.
struct PanelSimulation {
  std::string unit_column;            ///< The name of the data's column of units.
  std::vector<std::string> units;     ///< The units' labels, in order of appearance.
  std::vector<Simulation> series;     ///< The paths of each unit.
  std::vector<std::string> warnings;  ///< What is allowed but looks like a mistake.
  RunInfo run;                        ///< The device, precision and seed that were used, and the time taken.

  /// One kept path of every unit, as a table that filter_panel() can read.
  Data table(std::size_t path = 0, const std::string& time = "time") const;
  /// As Simulation::tables().
  Data tables(std::size_t data_sets, const std::string& time = "time") const;
  /// The groups "units", "simulation", "paths" and "path_parameters". The units' rows lie one after another.
  Dataset dataset() const;
};

/// Runs simulate() for each unit of the column `options.data.unit`. The units are independent given their parameters,
/// and path k has the same draw from the prior or from `options.draws` in all of them. In `options.set`, a name such as
/// `beta[Hull]` sets a parameter for one unit.
PanelSimulation simulate_panel(const Model& model, const Data& data, const SimulateOptions& options);

}  // namespace shoal
