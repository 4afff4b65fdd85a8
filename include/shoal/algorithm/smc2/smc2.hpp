#pragma once
/// \file
/// \ingroup fitting
/// SMC^2 (Chopin, Jacob and Papaspiliopoulos 2013): the posterior and the evidence after every row.

#include <memory>
#include <shoal/algorithm/common/estimates.hpp>
#include <shoal/algorithm/diagnostics/draws.hpp>
#include <shoal/algorithm/filter/batch_filter.hpp>
#include <shoal/algorithm/fit/estimation.hpp>
#include <shoal/support/checkpoint.hpp>

namespace shoal {

/// The options of smc2(), which the `smc2` command has under the same names.
struct Smc2Options {
  std::size_t draws = 2000;                     ///< The number of parameter particles, each of which has a filter.
  std::size_t particles = 128;                  ///< The number of particles in each filter at first.
  std::size_t max_particles = 16384;            ///< The most that `particles` may be raised to.
  ParameterChoice parameters;                   ///< Which parameters to estimate.
  FilterMethod method = FilterMethod::Auto;     ///< The filter. With Auto, choose_method() picks it.
  Resampler resampler = Resampler::Systematic;  ///< The resampling scheme.
  /// A filter resamples when its ESS is below this share of its particles; 0 is never and 1 always.
  double threshold = default_threshold;
  DataOptions data;       ///< How to read the rows' times and units, and covariates at times of their own.
  RunOptions run;         ///< The device, the precision, the seed and the callbacks.
  Checkpoint checkpoint;  ///< Where the run is saved. The data may have gained rows when it resumes.
};

/// What smc2() found.
struct Smc2Result {
  /// A variable's name, and its values.
  using Column = std::pair<std::string, std::vector<double>>;

  double log_evidence = 0;  ///< The log marginal likelihood of all the rows.
  /// The Monte Carlo standard error of `log_evidence`, from the genealogy (Chan and Lai 2013).
  double standard_error = 0;
  Estimation estimation;           ///< What was estimated, and what was held.
  std::vector<Column> parameters;  ///< Equally weighted draws of each estimated parameter, given all the rows.
  DrawSummaries summary;           ///< A summary of those draws.

  std::vector<double> times;          ///< The time of each row.
  bool dates = false;                 ///< Whether times are days since 1970-01-01.
  std::vector<double> log_evidences;  ///< By row: the log evidence of the rows so far.
  std::vector<double> ess;            ///< By row: the parameter particles' ESS after weighting by that row.
  std::vector<double> acceptance;     ///< By row: the acceptance rate of the last moves there, or NaN if none.
  EstimateList sequence;              ///< By row: the parameters given the rows so far, at the summary's levels.
  std::vector<Column> observed;       ///< The name of each observation, and its values in the data.

  std::size_t particles = 0;          ///< The final number of particles in each filter.
  std::size_t rejuvenations = 0;      ///< How often the parameter particles were resampled and moved.
  std::vector<std::string> warnings;  ///< Each reason to distrust the result.
  RunInfo run;                        ///< The device, precision and seed that were used, and the time taken.
  FilterMethod method = FilterMethod::Bootstrap;  ///< The filter that was used.

  /// The groups "posterior" (as one chain), "summary", "sequence" and "observed_data", for writing to a file.
  Dataset dataset() const;
};

/// Draws parameter particles from the prior, and gives each a particle filter. At row t it multiplies the weight of
/// each theta by its filter's estimate of
///
///     p(y[t] | y[1:t-1], theta),
///
/// whose weighted mean estimates the increment of the evidence. When the ESS falls, it resamples the parameter
/// particles and moves them by PMMH (Chopin, Jacob and Papaspiliopoulos 2013). When noise in the filters lowers the
/// moves' acceptance rate, it starts again with more particles in each filter. It never swaps larger filters in midway,
/// since that would add noise to the evidence.
/// \throws InputError or ModelError before anything runs, and Error if every filter's weights vanish.
Smc2Result smc2(const Model& model, const Data& data, const Smc2Options& options = {});

/// SMC^2 over rows that arrive a few at a time. It keeps them all, since each move filters them again. The Model must
/// outlive it. With the method Auto it takes the exact filter if there is one, and otherwise the model's own.
class OnlineSmc2 {
 public:
  /// The options' checkpoint is not used: see serialize(). \throws InputError or ModelError.
  explicit OnlineSmc2(const Model& model, const Smc2Options& options = {});
  OnlineSmc2(OnlineSmc2&& other) noexcept;             ///< Takes over the sampler.
  OnlineSmc2& operator=(OnlineSmc2&& other) noexcept;  ///< Takes over the sampler.
  ~OnlineSmc2();                                       ///< Frees the filters.

  /// Takes one or more rows. The result has the log evidence of all rows so far, and its values by row for these rows
  /// alone. It has no `parameters` or `summary`: see draws().
  /// \throws InputError for a bad row, which leaves the sampler as it was, and Error as smc2() does.
  Smc2Result update(const Data& rows);

  /// Each parameter particle's value of an estimated parameter. \throws InputError if there is none of that name.
  std::vector<double> draws(std::string_view name) const;
  std::vector<double> weights() const;  ///< The parameter particles' weights, which sum to 1.
  std::size_t rows() const;             ///< The number of rows so far.
  const BoundModel& model() const;      ///< The model, which has no rows of its own.

  /// Tells a checkpoint what must be the same when the run is resumed. `first_row` is the first of this session.
  void identify(Checkpoint& checkpoint, const Data& first_row) const;
  /// Saves or restores it, in a sampler made with the same model, options and seed.
  void serialize(Archive& archive);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace shoal
