#pragma once
/// \file
/// Simulating onward from the last row of the data.

#include <shoal/algorithm/filter/batch_filter.hpp>
#include <shoal/algorithm/simulate/simulate.hpp>

namespace shoal {

/// The options of forecast(), which the `forecast` command has too.
struct ForecastOptions {
  std::size_t horizon = 10;  ///< How many rows ahead, at the data's own spacing.
  Data future;               ///< In place of `horizon`, the times and covariates of the rows ahead.
  /// Posterior draws, one to a row, in columns named as the parameters are. With a column for each state, holding its
  /// value at the last row, nothing is filtered; otherwise each draw has a filter. A column "(weight)" weighs the
  /// draws, as does "weight" if the model has no variable of that name. A table from draws_of() also gives `data`.
  Data draws;
  PathOptions paths;  ///< How many paths, and what is reported.
  /// Parameters that differ from the model's defaults. For one that `draws` has, it is a scenario: the value holds only
  /// after the data's last row.
  ParameterValues set;
  std::string only;  ///< The unit to forecast, if `data.unit` splits a panel. `beta[Hull]` in `draws` is Hull's `beta`.

  std::size_t particles = 0;                    ///< In each filter; 0 means 10,000 for one, and 1,000 for each draw.
  FilterMethod method = FilterMethod::Auto;     ///< Of the filters.
  Resampler resampler = Resampler::Systematic;  ///< Of the filters.
  double threshold = 0.5;                       ///< Of the filters.
  DataOptions data;                             ///< The rows' times, and covariates with their own.
  RunOptions run;                               ///< The device, precision and seed.
  Checkpoint checkpoint;                        ///< Where the run is saved.
};

/// The most draws without states that a forecast filters; from more, it takes a sample.
inline constexpr std::size_t max_filtered_draws = 1000;

/// The paths ahead, with the data behind them.
struct Forecast : Simulation {
  std::vector<double> past_times;  ///< Of the data's rows.
  std::vector<Column> observed;    ///< The data's observations.

  /// The groups "forecast", "paths" and "observed_data", for writing to a file.
  Dataset dataset() const;
};

/// Draws paths from the distribution of the rows ahead, given the data.
/// \throws InputError or ModelError before anything runs, and Error if a filter's weights all vanish.
Forecast forecast(const Model& model, const Data& data, const ForecastOptions& options = {});

/// The table that ForecastOptions::draws takes, from a fit's result: each variable of its group "posterior" that is
/// over draws, and the last value of each that is over draws and "time", with that time in the column "(time)"
/// and a digest of the fit's observations in "(data)". From if2() it is the estimate, as one row.
/// The parameters that the fit held, in its group "constant_data", are columns too.
///
/// The table carries the fit's settings. forecast() takes the times, start, units, inputs and choice of columns from
/// them, and refuses another model, or options that contradict them.
Data draws_of(const Dataset& fit);

/// The options that a fit's model had, for make_model().
ModelOptions model_options_of(const Dataset& fit);

}  // namespace shoal
