#include "algorithm/filter_errors.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "support/lists.hpp"

namespace shoal {
namespace {

constexpr double fewest_lines = 10;
constexpr double widest_spread = 1.5;  // of one replicate's log-likelihood, beyond which a few of them dominate

}  // namespace

std::string StepTimes::text(const std::vector<std::size_t>& steps) const {
  std::vector<std::string> names;
  names.reserve(steps.size());
  for (const std::size_t step : steps) {
    names.push_back(fmt::format("{} (time {})", step, format_time(times[step - first_step], dates)));
  }
  return (steps.size() == 1 ? "step " : "steps ") + listed(names, 8);
}

double low_ess(std::size_t particles) { return std::min(50.0, 0.05 * static_cast<double>(particles)); }

std::string low_ess_warning(std::size_t particles, const std::vector<std::size_t>& steps, const StepTimes& times) {
  return fmt::format(
      "the ESS fell below {:.3g} at {}, so the estimates are unreliable: check those rows, or use more particles",
      low_ess(particles), times.text(steps));
}

// The delta method, applied to the mean of the likelihoods.
void add_replicate_error(FilterResult& result) {
  const auto count = static_cast<double>(result.replicates.size());
  double mean = 0, squares = 0, log_squares = 0;
  for (const double own : result.replicates) mean += own / count;
  for (const double own : result.replicates) {
    squares += std::pow(std::expm1(own - result.log_likelihood), 2);
    log_squares += std::pow(own - mean, 2);
  }
  result.standard_error = std::sqrt(squares / (count - 1) / count);
  const double spread = std::sqrt(log_squares / (count - 1));
  if (spread <= widest_spread) return;
  result.warnings.push_back(
      fmt::format("{}, so the standard error is likely too small: use more particles",
                  std::isnan(spread) ? "all weights vanished in some replicates"
                                     : fmt::format("the replicates' log-likelihoods have an sd of {:.3g}", spread)));
}

// Lee and Whiteley (2018), "Variance estimation in the particle filter", theorem 1: with W the weight that descends
// from each founder, Z^2 (N / (N - 1))^(resamplings + 1) (1 - sum W^2) is unbiased for the squared likelihood. For a
// log-normal Z, the log of its ratio to Z^2 is minus the variance of log Z.
void add_genealogy_error(FilterResult& result, const Population& population, const Lineages& lines,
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
