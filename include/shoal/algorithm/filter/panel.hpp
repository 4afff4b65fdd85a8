#pragma once
/// \file
/// \ingroup filtering
/// Filtering a panel: several units, such as towns or patients, each with rows and times of its own.

#include <shoal/algorithm/filter/filter.hpp>

namespace shoal {

/// What filter_panel() found.
struct PanelResult {
  /// The log-likelihood, summed over the units; -infinity if all weights vanished in one.
  double log_likelihood = 0;
  std::optional<double> standard_error;  ///< Its Monte Carlo standard error, from the replicates.
  std::vector<std::string> units;        ///< The units' labels, in order of appearance.
  std::vector<double> log_likelihoods;   ///< The log-likelihood of each unit.

  /// Where each unit starts in the members that are by row: row r of unit u is at `starts[u] + r`.
  std::vector<std::size_t> starts;
  std::vector<std::size_t> lengths;  ///< The number of rows of each unit.
  /// The number of rows of the longest unit, to which the others are padded with NaN. It is 0, and there is no padding,
  /// if the padding would be over a million values and over three quarters of the whole.
  std::size_t rows = 0;
  std::vector<double> times;       ///< The time of each row.
  std::vector<double> increments;  ///< By row: the log-likelihood of its observations, given those before.
  std::vector<double> ess;         ///< By row: the effective sample size, averaged over the replicates.
  EstimateList filtered;           ///< The means and sds by row of the states, and then of the Derived.

  FilterMethod method = FilterMethod::Bootstrap;  ///< The method that was used. Twisted leaves `increments` empty.
  std::vector<std::string> warnings;  ///< Each reason to distrust the result, with the units that it concerns.
  bool dates = false;                 ///< Whether times are days since 1970-01-01.
  RunInfo run;                        ///< The device, precision and seed that were used, and the time taken.
  std::size_t particles = 0;          ///< The number of particles in each filter. An exact filter may need only one.

  /// The groups "units" and "filter", for writing to a file.
  Dataset dataset() const;
};

/// Runs a filter() for each unit of the column `options.data.unit`, as one batch. The units are independent, so the
/// log-likelihood is the sum of theirs. In `options.set`, a name such as `beta[Hull]` sets a parameter for one unit.
/// \throws InputError if quantiles or predictions are asked for.
PanelResult filter_panel(const Model& model, const Data& data, const FilterOptions& options);

/// The name of a unit's own parameter: `beta[Hull]`, or `mean[2,Hull]` for an element of an array.
std::string unit_name(const std::string& parameter, const std::string& unit);

}  // namespace shoal
