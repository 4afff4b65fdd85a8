#pragma once
// How far a filter's result can be trusted.

#include <shoal/algorithm/filter/filter.hpp>

#include "algorithm/common/pooled_likelihood.hpp"

namespace shoal {

// The times of the steps from `first_step` on.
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
  // `ess` and `resampled` are by row, and averaged over the replicates. Without the second, the variance is left 0.
  WeightDiagnosis(std::span<const double> ess, std::span<const double> resampled, std::span<const double> replicates,
                  std::size_t particles);

  std::vector<std::size_t> thin_rows;  // where one filter's ESS is below both 50 and 5% of its particles
  std::vector<std::size_t> poor_rows;  // where that of all the replicates together is below low_ess()
  // The least variance that one filter's log-likelihood can have. Weights do not show what a row costs the later ones.
  double least_variance = 0;
  // The data keeps falling in the tail of the prediction, so the particles lag ever further behind it.
  bool lags = false;
};

// What a filter adds to that variance from one resampling to the next, if its weights end with this ESS.
double weighing_variance(double ess, std::size_t particles);

// Says that a filter lags at some place ("at step 3"), and what follows from that.
std::string lag_warning(const std::string& where, const char* consequence);
// For a filter with no replicates, if it lags somewhere ("at step 3"), or the variance is large.
std::optional<std::string> lone_filter_warning(const std::string& where_it_lags, double least_variance);
// For a log-likelihood whose replicates leave its bias understated.
std::string understated_error_warning(const std::string& whose);

// Adds the standard error, if the replicates give one, and each warning that the weights call for.
void add_weight_errors(FilterResult& result, std::size_t particles, const StepTimes& times);
// Sets the standard error, or adds a warning that says why it cannot.
void add_genealogy_error(FilterResult& result, const Population& population, const Families& lines,
                         std::size_t resamplings);

}  // namespace shoal
