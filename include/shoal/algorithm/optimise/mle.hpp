#pragma once
/// \file
/// \ingroup fitting
/// The maximum likelihood estimate of a state-space or a static model, with its standard errors.

#include <shoal/algorithm/optimise/if2.hpp>

namespace shoal {

/// The options of mle() are those of if2(). `iterations`, `cooling` and `perturb` matter only where it uses iterated
/// filtering. FilterMethod::Auto takes the exact filter if the model has one, and otherwise asks choose_method().
using MleOptions = If2Options;

/// What mle() found. `starts` has where each search ended, before any steps along the score.
struct MleResult : If2Result {
  /// The standard error of each estimate, from the observed information. It is NaN for an estimate on a bound, and for
  /// one that the data does not determine. If2Result::standard_error is the Monte Carlo error of the log-likelihood.
  ParameterValues standard_errors;
  /// The estimates' correlations: [estimate][estimate], with NaN as in `standard_errors`.
  std::vector<double> correlations;
  /// Akaike's information criterion: twice the number of free parameters, less twice the log-likelihood.
  double aic = NAN;
  bool is_static = false;  ///< Whether the model has no states, so that no filter was used.
  std::string search;      ///< How the maximum was found, in words.
  /// The log-likelihood before each step along the score. It is empty where the likelihood is exact.
  std::vector<double> step_log_likelihoods;
  /// Where the likelihood is exact, its values along each of the first 12 estimates that have a standard error, with
  /// the rest held. They are for plots, so only `name`, `values` and `log_likelihoods` are set.
  std::vector<LikelihoodCurve> local_slices;

  /// The groups of If2Result::dataset(), and "standard_error", "correlation", "steps" and "local_slices".
  Dataset dataset() const;
};

/// Maximises the likelihood within the support of the prior, whose density plays no part.
///
/// | The likelihood | The search |
/// |---|---|
/// | of a static model, or from an exact filter | quasi-Newton (BFGS) steps |
/// | from a twisted filter | the same under common random numbers, and then steps along the score |
/// | from any other filter | if2(), and then steps along the score |
///
/// The score and the information of a noisy likelihood are estimated from pairs of filters on either side of the
/// current point. A static model is fitted on the CPU in double precision, whatever the options ask for.
/// \throws InputError or ModelError before anything runs, and Error if no search finds a likelihood above 0.
MleResult mle(const Model& model, const Data& data, const MleOptions& options = {});

}  // namespace shoal
