#pragma once
/// \file
/// Particle filtering of a whole table, or of rows as they arrive.

#include <shoal/algorithm/common/estimates.hpp>
#include <shoal/algorithm/filter/batch_filter.hpp>
#include <shoal/support/checkpoint.hpp>

namespace shoal {

/// Refuses a run that single precision would spoil.
class RoundingCheck;

/// The options of filter() and OnlineFilter, which the `filter` command has under the same names.
struct FilterOptions {
  std::size_t particles = 10'000;               ///< In each replicate.
  ParameterValues set;                          ///< Parameters that differ from the model's defaults.
  FilterMethod method = FilterMethod::Auto;     ///< Which of the model's methods are used.
  Resampler resampler = Resampler::Systematic;  ///< The scheme.
  double threshold = 0.5;                       ///< Resample when ESS < threshold x particles; 0 is never and 1 always.
  std::size_t replicates = 1;                   ///< Independent filters. They are pooled, and give a standard error.
  bool moments = true;                          ///< Whether the means and sds of the states and Derived are wanted.
  bool predicted = false;                       ///< Whether those of the states before each row's observations are.
  std::vector<double> quantiles;                ///< Levels, such as 0.025, at which the filtered quantiles are wanted.
  bool genealogy = true;                        ///< Whether a lone multinomial filter gives a standard error.
  DataOptions data;                             ///< The rows' times, and covariates with their own.
  RunOptions run;                               ///< The device, precision and seed.
  Checkpoint checkpoint;                        ///< For filter(). The data may have gained rows when it resumes.
};

/// What a filter found. Everything by row is NaN after a collapse.
struct FilterResult {
  /// The log of an unbiased estimate of the likelihood; -infinity if all weights vanished.
  double log_likelihood = 0;
  /// Its standard error: from the replicates, with the logarithm's bias, or from a multinomial filter's genealogy (Lee
  /// and Whiteley 2018).
  std::optional<double> standard_error;
  std::vector<double> replicates;  ///< Each one's log-likelihood.

  std::vector<double> times;       ///< By row.
  std::vector<double> increments;  ///< By row: the log-likelihood of its observations, given those before.
  std::vector<double> ess;         ///< By row: the effective sample size after weighing, averaged over the replicates.
  std::vector<double> resampled;   ///< By row: the share of the replicates that resampled on the way into it.
  EstimateList filtered;           ///< The states, then the Derived, given the rows so far.
  EstimateList predicted;          ///< The states, given the rows before.
  std::vector<double> levels;      ///< Of the quantiles.
  std::vector<std::pair<std::string, std::vector<double>>> observed;  ///< Each observation's name, and its values.

  std::optional<std::size_t> collapsed_at;  ///< The step, counted from 0, at which all weights vanished.
  std::vector<std::size_t> low_ess_steps;   ///< Steps whose ESS was below both 50 and 5% of the particles.
  std::vector<std::string> warnings;        ///< In words, with the times.

  FilterMethod method = FilterMethod::Bootstrap;  ///< As resolved.
  ParameterValues parameters;                     ///< Every one, as used.
  bool dates = false;                             ///< Whether times are days since 1970-01-01.
  RunInfo run;                                    ///< The device, precision, seed and seconds.

  /// The groups "filter", "observed_data" and "parameters", for writing to a file.
  Dataset dataset() const;
};

/// Filters the rows of `data`.
/// \throws InputError or ModelError before anything runs, and ParticleError if a particle fails a check.
FilterResult filter(const Model& model, const Data& data, const FilterOptions& options = {});

/// A filter that takes rows as they arrive, in bounded memory. It gives the same bits as filter() would.
/// A copy repeats its parent's draws, and neither needs the Model once the first is made.
class OnlineFilter {
 public:
  /// \throws InputError or ModelError.
  explicit OnlineFilter(const Model& model, const FilterOptions& options = {});

  /// Filters one or more rows: `update({{"flow", {1120}}})`. The result has those rows alone, with the log-likelihood
  /// of all so far. \throws InputError for a bad row, and ParticleError if a particle fails a check. The filter is
  /// then as it was before the call.
  FilterResult update(const Data& rows);

  /// A copy that draws from new streams.
  OnlineFilter fork();
  /// Changes parameters, from the next row on.
  void set(const ParameterValues& values);

  double log_likelihood() const;                           ///< Of the rows so far.
  std::size_t rows() const { return batch_.rows_done(); }  ///< How many there have been.
  /// The particles' values of a state or a Derived.
  std::vector<double> particles(std::string_view name, std::size_t replicate = 0) const;
  /// Their weights, which sum to 1.
  std::vector<double> weights(std::size_t replicate = 0) const { return batch_.sampler().weights(replicate); }
  /// The filters themselves.
  const BatchFilter& batch() const { return batch_; }
  /// Saves or restores it, in a filter made with the same model and options.
  void serialize(Archive& archive);

 private:
  friend FilterResult filter(const Model& model, const Data& data, const FilterOptions& options);
  OnlineFilter(const BoundModel& model, const FilterOptions& options);

  // Draws have addresses, so an earlier copy of the filters and the rows since then give the present ones again.
  struct Snapshot {
    std::shared_ptr<const BatchFilter> batch;
    std::optional<Families> lines;
    std::vector<double> rows_since;
  };

  void roll_back();
  FilterResult blank_result() const;
  void advance(std::span<const double> rows, FilterResult& result);
  double pool(const Records& records, std::size_t tick, double before, FilterResult& result);
  void add_quantiles(FilterResult& result) const;
  void conclude(FilterResult& result) const;

  FilterOptions options_;
  BatchFilter batch_;
  RowReader reader_;
  std::vector<double> totals_;  // each replicate's log-likelihood so far
  std::size_t resamplings_ = 0;
  std::optional<Families> lines_;  // for the standard error of a lone multinomial filter
  Snapshot snapshot_;
  std::shared_ptr<const RoundingCheck> rounding_;  // for a stream in single precision
};

}  // namespace shoal
