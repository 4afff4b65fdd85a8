#pragma once
/// \file
/// The states at each row, given all of the data.

#include <shoal/algorithm/common/estimates.hpp>
#include <shoal/algorithm/filter/batch_filter.hpp>
#include <shoal/support/checkpoint.hpp>

namespace shoal {

/// How the past is recovered from a filter's particles.
enum class Smoother {
  /// FixedLag if a lag is given, Backward if the model has a transition density, and else Genealogy. If that rests on
  /// too few ancestors, it gives only the whole paths, and FixedLag the estimates.
  Auto,
  Genealogy,  ///< The ancestors of the last row's particles (Kitagawa 1996).
  FixedLag,   ///< Each row given a fixed number more, in memory that does not grow with the rows. It gives no paths.
  Backward    ///< Backward simulation by Metropolis steps, at a cost linear in the particles (Dau and Chopin 2023).
};

/// "auto", "genealogy", "fixed-lag" or "backward".
const char* name_of(Smoother smoother);

/// The smoother of that name. \throws InputError, listing the names.
Smoother parse_smoother(std::string_view name);

/// The options of smooth(), which the `smooth` command has under the same names.
struct SmoothOptions {
  /// In the filter, and the number of paths. 0 means 10,000, raised until every row rests on enough of them.
  std::size_t particles = 0;
  ParameterValues set;                                  ///< Parameters that differ from the model's defaults.
  std::string only;                                     ///< The unit to smooth, if `data.unit` splits a panel.
  Smoother smoother = Smoother::Auto;                   ///< The algorithm.
  std::optional<std::size_t> lag;                       ///< For Smoother::FixedLag, in rows; by default chosen.
  std::size_t moves = 4;                                ///< For Smoother::Backward: Metropolis steps at each row.
  std::size_t keep = 10;                                ///< How many paths the result holds whole.
  std::vector<double> quantiles = {0.025, 0.5, 0.975};  ///< Levels.
  FilterMethod method = FilterMethod::Auto;             ///< Of the filter.
  Resampler resampler = Resampler::Systematic;          ///< Of the filter.
  double threshold = 0.5;                               ///< Of the filter.
  DataOptions data;                                     ///< The rows' times, and covariates with their own.
  RunOptions run;                                       ///< The device, precision and seed.
  Checkpoint checkpoint;                                ///< Where the run is saved.
};

/// What smooth() found.
struct Smoothing {
  /// Numbers under a variable's name.
  using Column = std::pair<std::string, std::vector<double>>;

  double log_likelihood = 0;   ///< The filter's.
  std::vector<double> times;   ///< By row.
  bool dates = false;          ///< Whether times are days since 1970-01-01.
  EstimateList smoothed;       ///< The states, then the Derived.
  std::vector<double> levels;  ///< Of the quantiles.
  /// By row: the effective number of different particles behind its estimates.
  std::vector<double> ancestors;

  std::size_t kept = 0;          ///< How many paths are held whole.
  std::vector<Column> paths;     ///< Those paths of each variable: [path][row].
  std::vector<Column> observed;  ///< The data's observations.

  Smoother smoother = Smoother::Genealogy;  ///< As resolved.
  std::size_t particles = 0;                ///< As used.
  std::size_t lag = 0;                      ///< As used by Smoother::FixedLag.
  ParameterValues parameters;               ///< Every one, as used.
  std::vector<std::string> warnings;        ///< In words, with the times.
  RunInfo run;                              ///< The device, precision, seed and seconds.

  /// The groups "smooth", "paths" and "observed_data", for writing to a file.
  Dataset dataset() const;
};

/// Estimates the states at each row of `data`, given the later rows too.
/// \throws InputError or ModelError before anything runs, and Error if the filter's weights all vanish.
Smoothing smooth(const Model& model, const Data& data, const SmoothOptions& options = {});

}  // namespace shoal
