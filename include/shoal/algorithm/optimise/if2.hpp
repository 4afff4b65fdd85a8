#pragma once
/// \file
/// Maximum likelihood by iterated filtering (Ionides, Nguyen, Atchadé, Stoev and King 2015), and its intervals.

#include <shoal/algorithm/filter/batch_filter.hpp>
#include <shoal/algorithm/fit/estimation.hpp>
#include <shoal/support/checkpoint.hpp>

namespace shoal {

/// Evenly spaced values of one parameter.
struct ParameterRange {
  std::string name;         ///< The parameter's name.
  double from = 0;          ///< The first value.
  double to = 0;            ///< The last value.
  std::size_t points = 13;  ///< How many there are; at least 5.
};

/// The options of if2(), which the `if2` command has under the same names.
struct If2Options {
  std::size_t starts = 8;        ///< Searches, which run as one batch of filters.
  std::size_t iterations = 100;  ///< Passes through the data. A resumed run may ask for more.
  std::size_t particles = 0;     ///< In each search. 0 means 2,000, raised while its log-likelihood is too noisy.
  double cooling = 0.1;          ///< The share of the perturbations' sd that is left after 50 iterations.
  /// The first sd of a parameter's perturbation at each row, in unconstrained space. For the others it is chosen, and
  /// follows the spread of the particles as it cools.
  ParameterValues perturb;
  std::size_t replicates = 10;                  ///< Filters, of 5 times the particles, behind each log-likelihood.
  std::vector<ParameterRange> slices;           ///< The log-likelihood along these, with the rest at the estimate.
  std::vector<ParameterRange> profiles;         ///< The log-likelihood along these, maximised over the rest.
  double level = 0.95;                          ///< Of their intervals.
  ParameterChoice parameters;                   ///< What to estimate. Searches start from the prior unless set.
  std::vector<std::string> per_unit;            ///< In a panel, the parameters that each unit has its own of.
  FilterMethod method = FilterMethod::Auto;     ///< Of the filters.
  Resampler resampler = Resampler::Systematic;  ///< Of the filters.
  double threshold = 0.5;                       ///< Of the filters.
  DataOptions data;                             ///< The rows' times and units, and covariates with their own.
  RunOptions run;                               ///< The device, precision and seed.
  Checkpoint checkpoint;                        ///< Where the run is saved.
};

/// A slice or a profile of the log-likelihood.
struct LikelihoodCurve {
  std::string name;                     ///< The parameter's name.
  std::vector<double> values;           ///< The parameter's values.
  std::vector<double> log_likelihoods;  ///< The log-likelihood at each value.
  std::vector<double> standard_errors;  ///< The Monte Carlo standard error of each.
  std::vector<double> smoothed;         ///< A local quadratic through them.

  double best = NAN;  ///< Where the smoothed curve peaks.
  /// Where it falls by the level's cut-off, widened for Monte Carlo error (Ionides, Bretó, Park, Smith and King 2017);
  /// NaN if it does not within the range. A slice's interval is for known values of the other parameters.
  double lower = NAN;
  double upper = NAN;  ///< As `lower`, on the other side.
};

/// What if2() found.
struct If2Result {
  /// One search.
  struct Start {
    std::vector<double> from;           ///< Where it began, in the order of `estimates`.
    std::vector<double> to;             ///< Where it ended.
    double initial_log_likelihood = 0;  ///< The log-likelihood at `from`, by one filter.
    double log_likelihood = 0;          ///< The log-likelihood at `to`.
    double standard_error = 0;          ///< The Monte Carlo standard error of `log_likelihood`.
  };
  /// Numbers under a variable's name.
  using Column = std::pair<std::string, std::vector<double>>;

  Estimation estimation;  ///< What was estimated, and what was held.
  /// Where the best search ended, or the average of the searches that ended near it, unless that is worse. A per-unit
  /// parameter is named like `beta[Hull]`.
  ParameterValues estimates;
  /// The log-likelihood at the estimates, by filters other than those that picked them.
  double log_likelihood = 0;
  double standard_error = 0;  ///< The Monte Carlo standard error of `log_likelihood`.
  std::vector<Start> starts;  ///< Every search.

  std::size_t particles = 0;                      ///< The number in each search, as given or chosen.
  std::size_t iterations = 0;                     ///< The number that each search took.
  std::vector<Column> traces;                     ///< The particles' mean of each parameter: [start][iteration].
  std::vector<double> perturbed_log_likelihoods;  ///< The perturbed filters' log-likelihoods: [start][iteration].
  std::vector<LikelihoodCurve> slices;            ///< One for each of the options' `slices`.
  std::vector<LikelihoodCurve> profiles;          ///< One for each of the options' `profiles`.

  std::vector<std::string> warnings;  ///< Each reason to distrust the result.
  RunInfo run;                        ///< The device, precision, seed and seconds.

  /// The estimate of that name. \throws InputError if there is none.
  double operator[](std::string_view name) const;
  /// The groups "estimate", "starts", "iterations", "slice_NAME" and "profile_NAME", for writing to a file.
  Dataset dataset() const;
};

/// Maximises the likelihood within the support of the prior, whose density plays no part.
/// \throws InputError or ModelError before anything runs, and Error if no search finds a likelihood above 0.
If2Result if2(const Model& model, const Data& data, const If2Options& options = {});

}  // namespace shoal
