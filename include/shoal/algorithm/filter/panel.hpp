#pragma once
/// \file
/// Filtering a panel: several units, such as towns or patients, each with rows and times of its own.

#include <shoal/algorithm/filter/filter.hpp>

namespace shoal {

/// What filter_panel() found.
struct PanelResult {
  double log_likelihood = 0;             ///< The sum over the units; -infinity if all weights vanished in one.
  std::optional<double> standard_error;  ///< Of that, from the replicates.
  std::vector<std::string> units;        ///< Their labels, in order of appearance.
  std::vector<double> log_likelihoods;   ///< By unit.

  /// By unit, where its rows start in what is by row: row r of unit u is at `starts[u] + r`.
  std::vector<std::size_t> starts;
  std::vector<std::size_t> lengths;  ///< By unit: its rows.
  /// Each unit is padded with NaN to so many rows, those of the longest. It is 0, and there is no padding, if that
  /// would be over a million values and over three quarters of the whole.
  std::size_t rows = 0;
  std::vector<double> times;       ///< By row.
  std::vector<double> increments;  ///< By row: the log-likelihood of its observations, given those before.
  std::vector<double> ess;         ///< By row: the effective sample size, averaged over the replicates.
  EstimateList filtered;           ///< The states, then the Derived, with means and sds by row.

  std::vector<std::string> warnings;  ///< In words, with the units.
  bool dates = false;                 ///< Whether times are days since 1970-01-01.
  RunInfo run;                        ///< The device, precision, seed and seconds.

  /// The groups "units" and "filter", for writing to a file.
  Dataset dataset() const;
};

/// Runs a filter for each unit that `options.data.unit` names, as one batch. In `options.set`, a name such as
/// `beta[Hull]` sets a parameter for one unit. \throws InputError if quantiles or predictions are asked for.
PanelResult filter_panel(const Model& model, const Data& data, const FilterOptions& options);

/// The name of a unit's own parameter: `beta[Hull]`, or `mean[2,Hull]` for an element of an array.
std::string unit_name(const std::string& parameter, const std::string& unit);

}  // namespace shoal
