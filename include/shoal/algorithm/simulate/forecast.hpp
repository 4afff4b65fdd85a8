#pragma once
/// \file
/// \ingroup simulation
/// Simulating onward from the last row of the data.

#include <shoal/algorithm/filter/batch_filter.hpp>
#include <shoal/algorithm/fit/draws_of.hpp>
#include <shoal/algorithm/simulate/simulate.hpp>

namespace shoal {

/// The options of forecast(), which the `forecast` command has too.
struct ForecastOptions {
  std::size_t horizon = 10;  ///< The number of rows ahead, at the data's own spacing.
  Data future;               ///< In place of `horizon`, the times and covariates of the rows ahead.
  /// Posterior draws, one to a row, in columns named as the parameters are. With a column for each state, holding its
  /// value at the last row, nothing is filtered; otherwise each draw has a filter. A column "(weight)" weighs the
  /// draws, as does "weight" if the model has no variable of that name. A table from draws_of() also gives `data`.
  Data draws;
  PathOptions paths;  ///< The number of paths, and what is reported of them.
  /// The values of parameters that differ from the model's defaults. Setting one that `draws` has makes a scenario: the
  /// value holds only after the data's last row.
  ParameterValues set;
  std::vector<ParameterChange> changes;  ///< Parameters that change at later times.
  std::string only;  ///< The unit to forecast, if `data.unit` splits a panel. `beta[Hull]` in `draws` is Hull's `beta`.

  /// The number of particles in each filter. 0 means 10,000 for a single filter, and 1,000 for each draw's.
  std::size_t particles = 0;
  FilterMethod method = FilterMethod::Auto;     ///< Which of the model's methods the particle filters use.
  Resampler resampler = Resampler::Systematic;  ///< The resampling scheme.
  /// A filter resamples when its ESS is below this share of its particles; 0 is never and 1 always.
  double threshold = default_threshold;
  std::size_t block_size = 1;  ///< For the block filter: how many neighbouring units make a block.
  double inflation = 1;  ///< For the ensemble filter: the factor on the particles' spread before each row's update.
  /// For the ensemble filter: the distance between units at which an observation stops updating them; 0 is unlimited.
  double localisation = 0;
  DataOptions data;       ///< How to read the rows' times and units, and covariates at times of their own.
  RunOptions run;         ///< The device, the precision, the seed and the callbacks.
  Checkpoint checkpoint;  ///< Where the run is saved, so that it can be resumed.
};

/// The most draws without states that a forecast filters; from more, it takes a sample.
inline constexpr std::size_t max_filtered_draws = 1000;

/// The paths ahead, with the data behind them.
struct Forecast : Simulation {
  std::vector<double> past_times;      ///< The time of each row of the data.
  std::vector<Column> observed;        ///< The name of each observation, and its values in the data.
  std::optional<FilterMethod> method;  ///< The filter that was used; none if the draws had states.

  /// The groups "forecast", "paths" and "observed_data", for writing to a file.
  Dataset dataset() const;
};

/// Draws paths from the distribution of the rows ahead, given the data. Each path takes parameters theta from `draws`,
/// or else the values that are set. It takes a state from p(x[T] | y[1:T], theta) at the last row T, and then follows
/// the model's move() and observe().
/// \throws InputError or ModelError before anything runs, and Error if a filter's weights all vanish.
Forecast forecast(const Model& model, const Data& data, const ForecastOptions& options = {});

}  // namespace shoal
