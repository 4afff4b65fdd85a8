#pragma once
/// \file
/// \ingroup filtering
/// Particle filtering of a whole table, or of rows as they arrive.

#include <shoal/algorithm/common/estimates.hpp>
#include <shoal/algorithm/filter/batch_filter.hpp>
#include <shoal/support/checkpoint.hpp>

namespace shoal {

/// Refuses a run that single precision would spoil.
class RoundingCheck;

/// The options of filter() and OnlineFilter, which the `filter` command has under the same names.
struct FilterOptions {
  std::size_t particles = 10'000;  ///< The number of particles in each replicate.
  ParameterValues set;             ///< The values of parameters that differ from the model's defaults.
  /// A fit's estimate or posterior draws, from draws_of(), or a table with a column for some of the parameters. `set`
  /// overrides it. Up to 100 draws, or else `replicates` of them, each have a filter, and the estimates are those of
  /// the filters' equal mixture. The log-likelihood is then the mean over those draws.
  Data draws;
  FilterMethod method = FilterMethod::Auto;     ///< Which of the model's methods the particle filters use.
  Resampler resampler = Resampler::Systematic;  ///< The resampling scheme.
  /// A filter resamples when its ESS is below this share of its particles; 0 is never and 1 always.
  double threshold = default_threshold;
  std::size_t block_size = 1;  ///< For the block filter: how many neighbouring units make a block.
  double inflation = 1;  ///< For the ensemble filter: the factor on the particles' spread before each row's update.
  /// For the ensemble filter: the distance between units at which an observation stops updating them; 0 is unlimited.
  double localisation = 0;
  std::size_t replicates = 1;     ///< The number of independent filters. They are pooled, and give a standard error.
  bool moments = true;            ///< Whether to give the means and sds of the states and the Derived.
  bool predicted = false;         ///< Whether to give the states' means and sds before each row's observations.
  std::vector<double> quantiles;  ///< The levels, such as 0.025, at which to give filtered quantiles.
  bool genealogy = true;          ///< Whether a single filter with multinomial resampling gives a standard error.
  DataOptions data;               ///< How to read the rows' times and units, and covariates at times of their own.
  RunOptions run;                 ///< The device, the precision, the seed and the callbacks.
  Checkpoint checkpoint;          ///< Where filter() saves the run. The data may have gained rows when it resumes.
};

/// What a filter found. After a collapse, in which all weights vanish, every value by row is NaN.
struct FilterResult {
  /// The log of an unbiased estimate of the likelihood; -infinity if all weights vanished.
  double log_likelihood = 0;
  /// The Monte Carlo standard error of `log_likelihood`. It comes from the replicates, and then includes the bias of
  /// the logarithm, or else from the genealogy of a filter with multinomial resampling (Lee and Whiteley 2018).
  std::optional<double> standard_error;
  std::vector<double> replicates;  ///< The log-likelihood of each replicate.

  std::vector<double> times;  ///< The time of each row.
  /// By row: the log-likelihood of its observations, given those before. The twisted filter gives neither these nor
  /// the filtered states, because its particles have seen the later rows.
  std::vector<double> increments;
  std::vector<double> ess;        ///< By row: the effective sample size after weighting, averaged over the replicates.
  std::vector<double> resampled;  ///< By row: the share of the replicates that resampled before moving to it.
  EstimateList filtered;          ///< The states and then the Derived, given the rows up to each one.
  EstimateList predicted;         ///< The states, given the rows before each one.
  std::vector<double> levels;     ///< The probability levels of the quantiles.
  /// The name of each observation, and its values in the data.
  std::vector<std::pair<std::string, std::vector<double>>> observed;

  std::optional<std::size_t> collapsed_at;  ///< The step, counted from 0, at which all weights vanished.
  std::vector<std::size_t> low_ess_steps;   ///< The steps whose ESS was below both 50 and 5% of the particles.
  std::vector<std::string> warnings;        ///< Each reason to distrust the result, with the times that it concerns.

  FilterMethod method = FilterMethod::Bootstrap;  ///< The method that was used, which is never Auto.
  ParameterValues parameters;                     ///< The value that every parameter had.
  bool dates = false;                             ///< Whether times are days since 1970-01-01.
  /// The device, precision and seed that were used, and the time taken.
  RunInfo run;
  std::size_t particles = 0;  ///< The number in each filter. An exact filter may need only one.

  /// The groups "filter", "observed_data" and "parameters", for writing to a file.
  Dataset dataset() const;
};

/// Runs a particle filter through the rows of `data` (Gordon, Salmond and Smith 1993). At each row t it resamples if
/// the ESS is low, draws each particle's state x[t] from a proposal q, and weights the particle by
///
///     w[t] = f(x[t] | x[t-1]) g(y[t] | x[t]) / q(x[t] | x[t-1], y[t]),
///
/// where f is the density of move() and g that of observe(). In the bootstrap filter q is f. The product over the rows
/// of the weighted mean of w[t] is an unbiased estimate of the likelihood (Del Moral 2004).
/// \throws InputError or ModelError before anything runs, and ParticleError if a particle fails a check.
FilterResult filter(const Model& model, const Data& data, const FilterOptions& options = {});

/// The means and the covariance of a model's states. An angle's deviations are taken within half a turn of its mean.
struct StateCovariance {
  std::vector<std::string> names;           ///< The states, in the model's order.
  std::vector<double> means;                ///< Their means.
  std::vector<std::vector<double>> matrix;  ///< Their covariances: [state][state].

  /// The covariance of two states. \throws InputError for an unknown name.
  double operator()(std::string_view first, std::string_view second) const;
};

/// A filter that takes rows as they arrive, in bounded memory. It gives the same bits as filter() would.
/// A copy repeats its parent's draws, and neither needs the Model once the first is made.
class OnlineFilter {
 public:
  /// \throws InputError or ModelError.
  explicit OnlineFilter(const Model& model, const FilterOptions& options = {});

  /// Filters one or more rows: `update({{"flow", {1120}}})`. The result has those rows alone, with the log-likelihood
  /// of all so far. An observation with no column is missing. A row at the same time as the one before is observed
  /// with no move. \throws InputError for a bad row, and ParticleError if a particle fails a check. The filter is
  /// then as it was before the call.
  FilterResult update(const Data& rows);
  /// Takes back the last update(), such as one in which all weights vanished.
  /// \throws InputError if there was none, or if the filter has been changed or forked since.
  void undo_update();
  /// Forgets the rows so far, and draws the states from initial() again at the time of the last row. The filter then
  /// has one row, with nothing observed, and a log-likelihood of 0.
  void restart();

  /// A copy that draws from new random streams.
  OnlineFilter fork();
  /// Changes parameters, from the next row on.
  void set(const ParameterValues& values);

  double log_likelihood() const;                           ///< The log-likelihood of the rows so far.
  std::size_t rows() const { return batch_.rows_done(); }  ///< The number of rows so far.
  /// The particles' values of a state or a Derived.
  std::vector<double> particles(std::string_view name, std::size_t replicate = 0) const;
  /// The particles' weights, which sum to 1.
  std::vector<double> weights(std::size_t replicate = 0) const { return batch_.sampler().weights(replicate); }
  /// The means and covariance of the states given the rows so far, pooled over the replicates.
  /// \throws InputError before the first row, or if all weights have vanished, as the next three do too.
  StateCovariance covariance() const;
  /// The group "particles", with each state and the `weight` of every replicate's particles, for writing to a file.
  Dataset dataset() const;
  /// Overwrites a state in every particle. \throws InputError for one that an exact or marginal filter integrates out.
  void set_particles(std::string_view state, const std::vector<double>& values, std::size_t replicate = 0);
  /// Overwrites the weights, which need not sum to 1. The log-likelihood stays as it is.
  void set_weights(const std::vector<double>& weights, std::size_t replicate = 0);

  /// The batch that holds the replicates.
  const BatchFilter& batch() const { return batch_; }
  /// Saves or restores it, in a filter made with the same model and options.
  void serialize(Archive& archive);

 private:
  friend FilterResult filter(const Model& model, const Data& data, const FilterOptions& options);
  OnlineFilter(const BoundModel& model, const FilterOptions& options);

  // What the host keeps of the rows so far.
  struct SoFar {
    RowReader reader;
    std::vector<double> totals;  // each replicate's log-likelihood
    std::size_t resamplings = 0;
    std::vector<double> latest_rows;  // those at the time of the last row
  };
  // An earlier state of the filters, and the rows since. Filtering those rows again repeats the same random draws.
  struct Snapshot {
    std::shared_ptr<const BatchFilter> batch;
    std::optional<Families> lines;
    std::vector<double> rows_since;
    std::optional<SoFar> before_update;    // as they were before the last update()
    std::size_t values_before_update = 0;  // the size of `rows_since` then
  };

  void require_particles(std::optional<std::size_t> replicate = {}) const;
  FilterResult blank_result() const;
  void advance(std::span<const double> rows, FilterResult& result);
  double pool(const Records& records, std::size_t tick, double before, FilterResult& result);
  void add_quantiles(FilterResult& result) const;
  void conclude(FilterResult& result) const;

  FilterOptions options_;
  BatchFilter batch_;
  SoFar so_far_;
  std::optional<Families> lines_;  // for the standard error of a lone multinomial filter
  Snapshot snapshot_;
  std::shared_ptr<const RoundingCheck> rounding_;  // for a stream in single precision
  std::shared_ptr<const Angles> angles_;           // for a stream whose batch has none
};

}  // namespace shoal
