#pragma once
/// \file
/// \ingroup diagnostics
/// Whether a model fits its data: predictive bands, PIT values, and the rows that it explains worst.

#include <shoal/algorithm/common/estimates.hpp>
#include <shoal/algorithm/filter/batch_filter.hpp>

namespace shoal {

/// The options of check(), which the `check` command has too.
struct CheckOptions {
  /// A fit's estimate or posterior draws, from draws_of(), or a table with a column for some of the parameters.
  Data draws;
  ParameterValues set;  ///< The values of parameters that differ from those of `draws`, or from the model's defaults.
  std::string only;     ///< The unit to check, if `data.unit` splits a panel.
  /// The number of particles in each filter. 0 means 10,000 for a single filter, and 1,000 for each of several.
  std::size_t particles = 0;
  /// The most posterior draws that have a filter, and the number of filters behind the posterior predictive bands.
  std::size_t replicates = 100;
  std::size_t predictions = 4000;  ///< How many values are drawn at each row, for its bands and its PIT value.
  std::size_t worst = 5;           ///< How many of the worst rows to list.
  std::vector<double> quantiles = {0.025, 0.25, 0.5, 0.75, 0.975};  ///< The levels of the bands.
  /// Whether a state-space model gets posterior predictive bands, which take most of the time. The block and
  /// ensemble filters give none.
  bool predictive = true;
  FilterMethod method = FilterMethod::Auto;     ///< Which of the model's methods the particle filters use.
  Resampler resampler = Resampler::Systematic;  ///< The resampling scheme.
  /// A filter resamples when its ESS is below this share of its particles; 0 is never and 1 always.
  double threshold = default_threshold;
  std::size_t block_size = 1;  ///< For the block filter: how many neighbouring units make a block.
  double inflation = 1;  ///< For the ensemble filter: the factor on the particles' spread before each row's update.
  /// For the ensemble filter: the distance between units at which an observation stops updating them; 0 is unlimited.
  double localisation = 0;
  DataOptions data;  ///< How to read the rows' times and units, and covariates at times of their own.
  RunOptions run;    ///< The device, the precision, the seed and the callbacks.
};

/// How well a model predicts one stream, which is one of its observed variables. What needs simulated observations is
/// NaN for a model that cannot draw them, and every value by row is NaN where the observation is missing.
struct StreamCheck {
  std::string name;              ///< The observation's name.
  std::vector<double> observed;  ///< By row: its value in the data.
  /// By row: the log of its predictive density, without the row's other streams.
  std::vector<double> log_likelihoods;
  double log_likelihood = NAN;  ///< The sum of those.
  /// By row: the probability integral transform, which is the predictive probability of a smaller value, plus a random
  /// share of that of an equal one (Czado, Gneiting and Held 2009). Under the true model these are independent and
  /// uniform.
  std::vector<double> pit;
  std::vector<double> autocorrelation;  ///< That of the PIT values, at lags 1, 2, 3... up to 20.
  double coverage = NAN;                ///< The share of the PIT values from 0.025 to 0.975, which should be near 0.95.
  double uniformity = NAN;              ///< The p-value of Kuiper's test that the PIT values are uniform.
  double independence = NAN;            ///< The p-value of the Ljung-Box test that they are uncorrelated.
};

/// A row that the model predicts badly.
struct WorstRow {
  std::size_t row = 0;          ///< Its number, from 0.
  std::string stream;           ///< The stream that is furthest in a tail; empty if observations cannot be simulated.
  double observed = NAN;        ///< That stream's value.
  double expected = NAN;        ///< Its predictive mean.
  double sd = NAN;              ///< Its predictive sd.
  double pit = NAN;             ///< Its PIT value.
  double log_likelihood = NAN;  ///< The log of the whole row's predictive density.
};

/// What check() found. For a state-space model, a row's predictive distribution is that given the rows before it. For a
/// static model it is the posterior predictive one.
struct CheckResult {
  bool is_static = false;      ///< Whether the model has no states.
  std::vector<double> times;   ///< The time of each row, or for a static model its number from 1.
  bool dates = false;          ///< Whether times are days since 1970-01-01.
  std::vector<double> levels;  ///< The probability levels of the quantiles.
  EstimateList one_step;       ///< Each stream, given the rows before. It is empty for a static model.
  EstimateList predictive;     ///< A new value of each stream, given all of the rows.

  std::vector<double> log_likelihoods;  ///< By row: the log of its predictive density, averaged over the draws.
  double log_likelihood = 0;            ///< The sum of those. At one set of parameters it is the log-likelihood.
  std::vector<StreamCheck> streams;     ///< One for each observed variable.
  /// The rows that lie furthest in a tail, worst first; or those of least likelihood, if nothing can be simulated.
  std::vector<WorstRow> worst;
  std::size_t draws = 1;  ///< The number of sets of parameters that were used.

  std::vector<std::string> warnings;  ///< Each reason to distrust the result. A poor fit is not among them.
  RunInfo run;                        ///< The device, precision and seed that were used, and the time taken.

  /// The stream of that name. \throws InputError if there is none.
  const StreamCheck& operator[](std::string_view name) const;
  /// The time of a row and the name of its stream, as the list of the worst rows shows them.
  std::string label(const WorstRow& row) const;
  /// The groups "one_step", "predictive", "observed_data", "pit", "pit_histogram", "pit_autocorrelation",
  /// "row_log_likelihood", "streams" and "worst_rows", for writing to a file.
  Dataset dataset() const;
};

/// Compares the data with what the model predicts for it, at one set of parameters or over posterior draws.
/// \throws InputError or ModelError before anything runs, and ParticleError if a particle fails a check.
CheckResult check(const Model& model, const Data& data, const CheckOptions& options = {});

/// Adds ArviZ's groups "log_likelihood", "posterior_predictive" and "observed_data" to the result of a fit of `model`
/// to `data`. They apply to posterior draws of a static model, or of a state-space model with its paths; any other
/// result is left as it is. They have evenly spaced draws of each chain: up to 2,000 in all for the log-likelihood and
/// 400 for the predictions, and at most 2^23 values each. A group is left out if that limit allows it fewer than a
/// fifth of its draws.
void add_predictive_groups(Dataset& fit, const Model& model, const Data& data, const RunOptions& run = {});

}  // namespace shoal
