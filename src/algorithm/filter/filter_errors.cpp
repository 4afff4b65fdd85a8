#include "algorithm/filter/filter_errors.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "support/lists.hpp"
#include "support/option_name.hpp"

namespace shoal {
namespace {

// The genealogy gives a standard error only if the particles descend from effectively this many initial particles.
constexpr double fewest_lines = 10;
// A filter falls behind the data if it has a row of low ESS, and its ESS is below 5% of the particles at this many rows
// and at this share of all rows.
constexpr double least_uneven_rows = 3, least_uneven_share = 0.08;
constexpr double notable_variance = 1;

}  // namespace

std::string StepTimes::text(const std::vector<std::size_t>& steps) const {
  std::vector<std::string> names;
  names.reserve(steps.size());
  for (const std::size_t step : steps) {
    names.push_back(fmt::format("{} (time {})", step, format_time(times[step - first_step], dates)));
  }
  return (steps.size() == 1 ? "step " : "steps ") + listed(names, 8);
}

double low_ess(std::size_t particles) { return std::min(10.0, 0.05 * static_cast<double>(particles)); }

std::string low_ess_warning(std::size_t particles, const std::vector<std::size_t>& steps, const StepTimes& times) {
  return fmt::format(
      "the ESS fell below {:.3g} at {}, so the states there rest on a few particles: check those rows, or use more "
      "particles",
      low_ess(particles), times.text(steps));
}

// Between two resamplings the filter is an importance sampler, and the log of its mean weight has a variance of about
// log((1 - 1 / N) / (1 - 1 / ESS)).
double weighing_variance(double ess, std::size_t particles) {
  const auto size = static_cast<double>(particles);
  return particles == 1 ? 0 : std::log1p(-1 / size) - std::log1p(-1 / std::max(ess, 1.01));
}

WeightDiagnosis::WeightDiagnosis(std::span<const double> ess, std::span<const double> resampled,
                                 std::span<const double> replicates, std::size_t particles) {
  const auto size = static_cast<double>(particles), count = static_cast<double>(replicates.size());
  const double pooled = log_mean_exp(replicates);
  double squared_shares = 0;
  for (const double own : replicates) squared_shares += std::pow(std::exp(own - pooled) / count, 2);
  const double effective_replicates = std::isfinite(pooled) ? 1 / squared_shares : 1;
  double uneven = 0;
  for (std::size_t r = 0; r < ess.size() && ess[r] > 0; ++r) {
    uneven += ess[r] < 0.05 * size ? 1 : 0;
    if (ess[r] < std::min(50.0, 0.05 * size)) low_ess_rows.push_back(r);
    if (ess[r] * effective_replicates < low_ess(particles)) low_pooled_ess_rows.push_back(r);
    if (resampled.empty() || (r + 1 < ess.size() && !(resampled[r + 1] > 0))) continue;
    least_variance += weighing_variance(ess[r], particles);
  }
  falls_behind = !low_ess_rows.empty() &&
                 uneven >= std::max(least_uneven_rows, least_uneven_share * static_cast<double>(ess.size()));
}

std::string falling_behind_warning(const std::string& where, const std::string& consequence) {
  return fmt::format("the data often lies far out among the particles, most of all {}, so {}", where, consequence);
}

std::optional<std::string> lone_filter_warning(const std::string& where_behind, double least_variance) {
  if (!where_behind.empty()) {
    return falling_behind_warning(
        where_behind,
        fmt::format("the states may be wrong and the log-likelihood may be much too low: measure its error with {}, "
                    "or use more particles",
                    option_name("replicates")));
  }
  if (!(least_variance > notable_variance)) return std::nullopt;
  return fmt::format(
      "the log-likelihood has a Monte Carlo sd of about {:.2g} or more: measure it with {}, or use more particles",
      std::sqrt(least_variance), option_name("replicates"));
}

std::string understated_error_warning(const std::string& whose) {
  return fmt::format(
      "one or two replicates carry the log-likelihood{}, so it may be too low by more than its standard error: use "
      "more particles",
      whose);
}

void add_weight_errors(FilterResult& result, std::size_t particles, const StepTimes& times) {
  WeightDiagnosis found(result.ess, result.resampled, result.replicates, particles);
  for (std::vector<std::size_t>* rows : {&found.low_ess_rows, &found.low_pooled_ess_rows}) {
    for (std::size_t& row : *rows) row += times.first_step;
  }
  result.low_ess_steps = found.low_ess_rows;
  if (!found.low_pooled_ess_rows.empty())
    result.warnings.push_back(low_ess_warning(particles, found.low_pooled_ess_rows, times));
  if (result.log_likelihood == -INFINITY) return;
  if (result.replicates.size() > 1) {
    const PooledLikelihood pooled(result.replicates);
    result.standard_error = pooled.standard_error();
    if (pooled.understates_bias) result.warnings.push_back(understated_error_warning(""));
  } else if (const auto warning = lone_filter_warning(found.falls_behind ? "at " + times.text(found.low_ess_rows) : "",
                                                      found.least_variance)) {
    result.warnings.push_back(*warning);
  }
}

// Lee and Whiteley (2018), "Variance estimation in the particle filter", theorem 1: with W the weight that descends
// from each initial particle, Z^2 (N / (N - 1))^(resamplings + 1) (1 - sum W^2) is unbiased for the squared likelihood.
// For a log-normal Z, the log of its ratio to Z^2 is minus the variance of log Z.
void add_genealogy_error(FilterResult& result, const Population& population, const Families& lines,
                         std::size_t resamplings) {
  const double squares = population.squared_shares(lines), count = static_cast<double>(population.shape.particles);
  const double variance = static_cast<double>(resamplings + 1) * std::log1p(-1 / count) - std::log1p(-squares);
  if (1 / squares >= fewest_lines && variance > -1e-12) {
    result.standard_error = std::sqrt(std::max(variance, 0.0));
    return;
  }
  result.warnings.push_back(
      fmt::format("the particles descend from about {:.0f} lines, too few for a standard error from one run: use more "
                  "particles, or replicates",
                  1 / squares));
}

}  // namespace shoal
