#pragma once
// The Monte Carlo error of a filter's log-likelihood, and the warnings that its weights call for.

#include <shoal/algorithm/filter/filter.hpp>

#include "algorithm/common/pooled_likelihood.hpp"

namespace shoal {

// Names rows in messages. `times` holds the times of the rows from number `first_step` on.
struct StepTimes {
  std::span<const double> times;
  bool dates;
  std::size_t first_step = 0;

  std::string text(const std::vector<std::size_t>& steps) const;  // "steps 2 (time 1873) and 5 (time 1876)"
};

// The ESS below which a row's estimates of the states are named in a warning.
double low_ess(std::size_t particles);
std::string low_ess_warning(std::size_t particles, const std::vector<std::size_t>& steps, const StepTimes& times);

// What the effective sample sizes of one series show.
struct WeightDiagnosis {
  // `ess` and `resampled` are by row, and averaged over the replicates, whose log-likelihoods are `replicates`. If
  // `resampled` is empty, `least_variance` stays 0.
  WeightDiagnosis(std::span<const double> ess, std::span<const double> resampled, std::span<const double> replicates,
                  std::size_t particles);

  // The rows where one filter's ESS is below both 50 and 5% of its particles.
  std::vector<std::size_t> low_ess_rows;
  // The rows where the ESS of all replicates together is below low_ess().
  std::vector<std::size_t> low_pooled_ess_rows;
  // A lower bound on the variance of one filter's log-likelihood. It leaves out the error that a poor row passes on to
  // later rows, which the weights do not show.
  double least_variance = 0;
  // Whether the observations keep falling in the tail of the predictive distribution, so that the particles may be
  // drifting ever further from the true states.
  bool falls_behind = false;
};

// The variance that a filter's log-likelihood gains between two resamplings, if its weights end with this ESS.
double weighing_variance(double ess, std::size_t particles);

// The warning that the observations keep falling in the tail of a filter's predictions. `where` is a phrase such as "at
// step 3".
std::string falling_behind_warning(const std::string& where, const std::string& consequence);
// The warning, if any, for a filter without replicates that falls behind somewhere ("at step 3"; empty if nowhere) or
// whose log-likelihood has a large variance.
std::optional<std::string> lone_filter_warning(const std::string& where_behind, double least_variance);
// The warning for PooledLikelihood::understates_bias. `whose` is empty, or such as " of Hull".
std::string understated_error_warning(const std::string& whose);

// Adds the standard error, if the replicates give one, and each warning that the weights call for.
void add_weight_errors(FilterResult& result, std::size_t particles, const StepTimes& times);
// Sets the standard error from a lone multinomial filter's genealogy, or adds a warning that says why it cannot.
void add_genealogy_error(FilterResult& result, const Population& population, const Families& lines,
                         std::size_t resamplings);

}  // namespace shoal
