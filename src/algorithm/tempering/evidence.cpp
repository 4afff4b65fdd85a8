#include "algorithm/tempering/evidence.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <shoal/algorithm/common/estimates.hpp>
#include "algorithm/common/pooled_likelihood.hpp"

namespace shoal::tempering {
namespace {

// If the log-likelihood's sd falls by more than this factor in one rise, as under a log link with a wide prior, the two
// ends say nothing of the integral between them. The rise then contributes its log mean weight instead.
constexpr double steepest = 100;

double standard_error_of_mean(const std::vector<double>& values) {
  return std::sqrt(sample_variance(values) / static_cast<double>(values.size()));
}

// Leaves out the islands whose weights have vanished, since their values are not finite.
IslandMean island_mean(std::vector<double> values) {
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  return {std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size()),
          standard_error_of_mean(values)};
}

// The weight of the lower end in the integral over one rise, from the ratio of the log-likelihood's sd there to that at
// the upper end. It is exact where the mean is a - c / (temperature + b), as it nearly is for a regular model; the
// trapezoidal rule, which it becomes at a ratio of 1, would need far more stages.
double weight_of_lower_end(double ratio) {
  if (!(std::abs(ratio - 1) > 1e-4 && ratio > 0)) return 0.5;
  return (ratio * std::log(ratio) / (ratio - 1) - 1) / (ratio - 1);
}

}  // namespace

double student_variance(std::size_t islands) {
  return islands > 3 ? static_cast<double>(islands - 1) / static_cast<double>(islands - 3) : 1;
}

PooledEvidence::PooledEvidence(const std::vector<double>& log_estimates) : log_mean(log_mean_exp(log_estimates)) {
  const double largest = std::ranges::max(log_estimates);
  for (const double value : log_estimates) shares.push_back(std::exp(value - largest));
  const double sum = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share /= sum;
  // The jackknife error is too small when no island has drawn from the long upper tail. The error of the mean of the
  // logarithms does not depend on that tail, so the larger of the two is taken.
  standard_error = std::fmax(PooledLikelihood(log_estimates).standard_error(), standard_error_of_mean(log_estimates));
  standard_error *= std::sqrt(student_variance(log_estimates.size()));
}

void PathIntegral::begin_batch(const Records& records) {
  close();
  for (std::size_t island = 0; island < totals_.size(); ++island) {
    const Records::Entry& entry = records.at(0, island);
    totals_[island] += entry.ess > 0 ? entry.increment : -INFINITY;
  }
  moved(records);
}

void PathIntegral::rise(double by, const Records& records) {
  close();
  rise_ = by;
  below_ = latest_;
  moved(records);
  weighed_ = latest_;
  for (std::size_t island = 0; island < totals_.size(); ++island) increments_[island] = records.at(0, island).increment;
}

void PathIntegral::moved(const Records& records) {
  climbs_.clear();
  for (std::size_t island = 0; island < latest_.size(); ++island) {
    const Records::Moments& now = records.moments_at(0, island, 0);
    climbs_.push_back((now.mean - latest_[island].first) / now.sd);
  }
  latest_.clear();
  for (std::size_t island = 0; island < totals_.size(); ++island) {
    latest_.emplace_back(records.moments_at(0, island, 0).mean, records.moments_at(0, island, 0).sd);
  }
}

void PathIntegral::close() {
  for (std::size_t island = 0; rise_ > 0 && island < totals_.size(); ++island) {
    shortfalls_[island] += shortfall_of(island);
    if (totals_[island] == -INFINITY) continue;
    const auto [low, low_sd] = below_[island];
    const auto [high, high_sd] = latest_[island];
    const double area = rise_ * (high + weight_of_lower_end(low_sd / high_sd) * (low - high));
    totals_[island] += low_sd <= steepest * high_sd && std::isfinite(area + high_sd) ? area : increments_[island];
  }
  rise_ = 0;
}

const std::vector<double>& PathIntegral::totals() {
  close();
  return totals_;
}

IslandMean PathIntegral::last_shortfall() const {
  std::vector<double> shortfalls;
  for (std::size_t island = 0; island < totals_.size(); ++island) shortfalls.push_back(shortfall_of(island));
  return island_mean(shortfalls);
}

IslandMean PathIntegral::last_climb() const { return island_mean(climbs_); }

IslandMean PathIntegral::total_shortfall() const { return island_mean(shortfalls_); }

}  // namespace shoal::tempering
