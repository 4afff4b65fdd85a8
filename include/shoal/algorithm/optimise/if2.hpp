#pragma once
/// \file
/// \ingroup fitting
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
  std::size_t points = 13;  ///< The number of values, which must be at least 5.
};

/// The options of if2() and mle(), which their commands have under the same names.
struct If2Options {
  /// The number of searches, which run as one batch. 0 means 8. In mle() it means 5 with the twisted filter, and with
  /// iterated filtering twice the number of parameters if that is more than 8. Quasi-Newton searches then
  /// go on in batches of that size while no two of them agree on the maximum.
  std::size_t starts = 0;
  /// The number of passes of iterated filtering through the data. A resumed run may ask for more. With 50 or more, the
  /// searches begin again from their ends for as long as the likelihood is clearly higher nearby.
  std::size_t iterations = 100;
  /// The number of particles in each search. 0 means 2,000, raised while the log-likelihood is too noisy.
  std::size_t particles = 0;
  double cooling = 0.1;  ///< The share of the perturbations' sd that is left after 50 iterations.
  /// The first sd of some parameters' perturbations at each row, in unconstrained space. For the other parameters it is
  /// chosen, and follows the spread of the particles as the search cools.
  ParameterValues perturb;
  /// The number of filters, each with 5 times `particles`, behind each reported log-likelihood.
  std::size_t replicates = 10;
  /// Ranges along which to give the log-likelihood, with the other parameters at their estimates.
  std::vector<ParameterRange> slices;
  /// Ranges along which to give the log-likelihood, maximised over the other parameters.
  std::vector<ParameterRange> profiles;
  double level = 0.95;  ///< The confidence level of the slices' and profiles' intervals.
  /// Which parameters to estimate. A search starts from the prior, except for those that are set.
  ParameterChoice parameters;
  /// Ranges from which some parameters' starts are drawn uniformly, in place of their priors; `points` is not read.
  /// These parameters are estimated even if they have no prior, and the searches may leave the box.
  std::vector<ParameterRange> box;
  std::vector<std::string> per_unit;            ///< The parameters that have a separate value in each unit of a panel.
  FilterMethod method = FilterMethod::Auto;     ///< Which of the model's methods the particle filters use.
  Resampler resampler = Resampler::Systematic;  ///< The resampling scheme.
  /// A filter resamples when its ESS is below this share of its particles; 0 is never and 1 always.
  double threshold = default_threshold;
  std::size_t block_size = 1;  ///< For the block filter: how many neighbouring units make a block.
  DataOptions data;            ///< How to read the rows' times and units, and covariates at times of their own.
  RunOptions run;              ///< The device, the precision, the seed and the callbacks.
  Checkpoint checkpoint;       ///< Where the run is saved, so that it can be resumed.
};

/// A slice or a profile of the log-likelihood.
struct LikelihoodCurve {
  std::string name;                     ///< The parameter's name.
  std::vector<double> values;           ///< The parameter's values.
  std::vector<double> log_likelihoods;  ///< The log-likelihood at each value.
  std::vector<double> standard_errors;  ///< The Monte Carlo standard error of each.
  std::vector<double> smoothed;         ///< A local quadratic regression through the log-likelihoods, at each value.

  double best = NAN;  ///< The value at which the smoothed curve peaks.
  /// The interval's lower end, where the smoothed curve has fallen by the level's cut-off, widened for Monte Carlo
  /// error (Ionides, Bretó, Park, Smith and King 2017). It is NaN if that is outside the range, unless
  /// the range starts at a bound of the support, which is then the end. A slice's interval
  /// treats the other parameters as known.
  double lower = NAN;
  double upper = NAN;  ///< The interval's upper end, found in the same way.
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
  /// A variable's name, and its values.
  using Column = std::pair<std::string, std::vector<double>>;

  Estimation estimation;  ///< What was estimated, and what was held.
  /// Where the best search ended, or the average of the searches that ended near it, unless that is worse. A per-unit
  /// parameter is named like `beta[Hull]`.
  ParameterValues estimates;
  /// The log-likelihood at the estimates, by filters other than those that picked them.
  double log_likelihood = 0;
  double standard_error = 0;  ///< The Monte Carlo standard error of `log_likelihood`.
  std::vector<Start> starts;  ///< Every search.
  /// The names of the estimates that lie on a bound of their support, as far as the likelihood can tell.
  std::vector<std::string> on_bounds;

  std::size_t particles = 0;   ///< The number of particles in each search, as given or chosen.
  std::size_t iterations = 0;  ///< The number of iterations that each search took.
  std::size_t restarts = 0;  ///< How often the searches began again to climb further. The traces are of the last time.
  std::size_t failed_particles = 0;  ///< How many particles failed a check of the model, and were given weight 0.
  std::vector<Column> traces;        ///< The particles' mean of each parameter: [start][iteration].
  std::vector<double> perturbed_log_likelihoods;  ///< The perturbed filters' log-likelihoods: [start][iteration].
  std::vector<LikelihoodCurve> slices;            ///< One for each of the options' `slices`.
  std::vector<LikelihoodCurve> profiles;          ///< One for each of the options' `profiles`.

  std::vector<std::string> warnings;  ///< Each reason to distrust the result.
  RunInfo run;                        ///< The device, precision and seed that were used, and the time taken.
  FilterMethod method = FilterMethod::Bootstrap;  ///< The filter that was used.

  /// The estimate of that name. \throws InputError if there is none.
  double operator[](std::string_view name) const;
  /// The groups "estimate", "starts", "iterations", "slice_NAME" and "profile_NAME", for writing to a file.
  Dataset dataset() const;
};

/// Maximises the likelihood within the support of the prior, whose density plays no part. Each iteration m is a
/// particle filter in which every particle has its own parameters, and these take a random step before each row:
///
///     theta[t] ~ Normal(theta[t-1], sd[m]^2), in unconstrained space.
///
/// An iteration starts from the last one's particles, and sd[m] shrinks by the factor `cooling` every 50 iterations.
/// The particles then concentrate at the maximum likelihood estimate (Ionides, Nguyen, Atchadé, Stoev and King 2015).
/// \throws InputError or ModelError before anything runs, and Error if no search finds a likelihood above 0.
If2Result if2(const Model& model, const Data& data, const If2Options& options = {});

}  // namespace shoal
