#pragma once
/// \file
/// \ingroup smoothing
/// The states at each row, given all of the data.

#include <shoal/algorithm/common/estimates.hpp>
#include <shoal/algorithm/filter/batch_filter.hpp>
#include <shoal/support/checkpoint.hpp>

namespace shoal {

/// How the past is recovered from a filter's particles.
enum class Smoother {
  /// FixedLag if a lag is given, Backward if the model has a transition density, and otherwise Genealogy. If the
  /// genealogy has too few ancestors, it gives only the whole paths, and FixedLag gives the estimates.
  Auto,
  Genealogy,  ///< Traces the ancestors of the last row's particles (Kitagawa 1996).
  /// Estimates each row given a fixed number of later rows, in memory that does not grow with the rows. It gives no
  /// paths.
  FixedLag,
  Backward  ///< Backward simulation by Metropolis steps, at a cost linear in the particles (Dau and Chopin 2023).
};

/// "auto", "genealogy", "fixed-lag" or "backward".
const char* name_of(Smoother smoother);

/// The smoother of that name. \throws InputError, listing the names.
Smoother parse_smoother(std::string_view name);

/// The options of smooth(), which the `smooth` command has under the same names.
struct SmoothOptions {
  /// The number of particles in the filter, which is also the number of paths. 0 means 10,000, raised until every row
  /// rests on enough different particles.
  std::size_t particles = 0;
  ParameterValues set;  ///< The values of parameters that differ from the model's defaults.
  /// A fit's estimate or posterior draws, from draws_of(), or a table with a column for some of the parameters. `set`
  /// overrides it. Over several draws, each replicate has a draw of its own.
  Data draws;
  std::string only;  ///< The unit to smooth, if `data.unit` splits a panel.
  /// The number of independent filters whose paths are pooled; each has 2,000 particles by default. 0 means 200 over
  /// several draws, or if one filter with default options leaves a row with too few ancestors, and otherwise 1.
  std::size_t replicates = 0;
  Smoother smoother = Smoother::Auto;  ///< The smoothing algorithm.
  /// For Smoother::FixedLag: the number of later rows. By default it is chosen.
  std::optional<std::size_t> lag;
  /// For Smoother::Backward: the number of Metropolis steps at each row.
  std::size_t moves = 4;
  std::size_t keep = 10;                                ///< How many paths the result holds whole.
  std::vector<double> quantiles = {0.025, 0.5, 0.975};  ///< The levels of the quantiles to report.
  FilterMethod method = FilterMethod::Auto;             ///< The filter. Auto leaves it to choose_method().
  Resampler resampler = Resampler::Systematic;          ///< The resampling scheme.
  /// A filter resamples when its ESS is below this share of its particles; 0 is never and 1 always.
  double threshold = default_threshold;
  DataOptions data;       ///< How to read the rows' times and units, and covariates at times of their own.
  RunOptions run;         ///< The device, the precision, the seed and the callbacks.
  Checkpoint checkpoint;  ///< Where the run is saved, so that it can be resumed.
};

/// What smooth() found.
struct Smoothing {
  /// A variable's name, and its values.
  using Column = std::pair<std::string, std::vector<double>>;

  double log_likelihood = 0;   ///< The estimate of the log-likelihood, or its mean over the draws.
  std::vector<double> times;   ///< The time of each row.
  bool dates = false;          ///< Whether times are days since 1970-01-01.
  EstimateList smoothed;       ///< The states and then the Derived, given all of the rows.
  std::vector<double> levels;  ///< The probability levels of the quantiles.
  /// By row: the effective number of different particles behind its estimates.
  std::vector<double> ancestors;

  std::size_t kept = 0;          ///< How many paths are held whole.
  std::vector<Column> paths;     ///< Each variable's values in the kept paths: [path][row].
  std::vector<Column> observed;  ///< The name of each observation, and its values in the data.

  FilterMethod method = FilterMethod::Bootstrap;  ///< The filter that was used.
  std::string method_reason;                      ///< Why that filter was chosen; empty if the options named it.
  Smoother smoother = Smoother::Genealogy;        ///< The smoother that was used, which is never Auto.
  std::size_t particles = 0;                      ///< The number of particles, as given or chosen.
  std::size_t lag = 0;                            ///< The lag that Smoother::FixedLag used.
  ParameterValues parameters;                     ///< The value of every parameter, or its mean over the draws.
  std::vector<std::string> warnings;  ///< Each reason to distrust the result, with the times that it concerns.
  RunInfo run;                        ///< The device, precision and seed that were used, and the time taken.

  std::size_t replicates = 1;  ///< The number of filters whose paths were pooled.
  /// Each parameter that differs between the draws, and its value in each kept path.
  std::vector<Column> path_parameters;

  /// The groups "smooth", "paths" and "observed_data", for writing to a file.
  Dataset dataset() const;
};

/// Estimates p(x[t] | y[1:T]), the distribution of the states at each row of `data` given the later rows too. It runs a
/// particle filter, and then draws paths backward from the last row. In backward simulation, a path at x[t+1] takes the
/// filter's particle i at row t with probability proportional to
///
///     W[t, i] f(x[t+1] | x[t, i]),
///
/// where W are the weights and f is the density of move() (Godsill, Doucet and West 2004). Smoother lists the others.
/// \throws InputError or ModelError before anything runs, and Error if the filter's weights all vanish.
Smoothing smooth(const Model& model, const Data& data, const SmoothOptions& options = {});

}  // namespace shoal
