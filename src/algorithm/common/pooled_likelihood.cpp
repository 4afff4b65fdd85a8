#include "algorithm/common/pooled_likelihood.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <shoal/algorithm/common/estimates.hpp>

namespace shoal {
namespace {

// With fewer effective replicates than this the jackknife is unreliable, so a log-normal model bounds it from below.
constexpr double enough_effective_replicates = 3;
// The log of an unbiased log-normal estimate falls short by half its variance. At a large sd the replicates cannot show
// whether the estimate is log-normal, so the bias is capped, and past the second number it is flagged.
constexpr double most_bias_in_sds = 1.5, largest_trusted_sd = 2;

// The jackknife variance of the log of the mean likelihood. `shares` are the replicates' likelihoods over their sum.
// Unlike the delta method's variance, this one grows without bound when one replicate dominates.
double jackknife_variance(std::span<const double> log_likelihoods, const std::vector<double>& shares) {
  const auto count = static_cast<double>(shares.size());
  std::vector<double> without(shares.size());
  std::ranges::transform(shares, without.begin(), [](double share) { return std::log1p(-share); });
  const std::ptrdiff_t top = std::ranges::max_element(shares) - shares.begin();
  std::vector<double> others(log_likelihoods.begin(), log_likelihoods.end());
  others[top] = -INFINITY;
  without[top] = log_mean_exp(others) - log_mean_exp(log_likelihoods);
  return sample_variance(without) * (count - 1) * (count - 1) / count;
}

// The variance of the log of the mean of `count` log-normal numbers. The first form matches a log-normal to their sum
// (Fenton 1960). The second is for when the largest dominates the sum, and approximates the variance of the largest of
// `count` normals.
double log_normal_variance(double log_variance, double count) {
  return std::min(std::log1p(std::expm1(log_variance) / count), log_variance / (1 + 0.83 * std::log(count)));
}

}  // namespace

double sample_variance(const std::vector<double>& values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return squares / (count - 1);
}

PooledLikelihood::PooledLikelihood(std::span<const double> log_likelihoods) : value(log_mean_exp(log_likelihoods)) {
  const auto count = static_cast<double>(log_likelihoods.size());
  if (count < 2 || !std::isfinite(value)) {
    variance = bias = NAN;
    return;
  }
  std::vector<double> shares, survivors;
  double squared_shares = 0;
  for (const double own : log_likelihoods) {
    squared_shares += std::pow(shares.emplace_back(std::exp(own - value) / count), 2);
    if (own > -INFINITY) survivors.push_back(own);
  }
  // If only one replicate kept any weight, the jackknife cannot leave it out, so the delta method's value of 1 is used.
  variance = survivors.size() < 2 ? 1 : jackknife_variance(log_likelihoods, shares);
  if (survivors.size() >= 2 && squared_shares * enough_effective_replicates > 1) {
    variance =
        std::max(variance, log_normal_variance(sample_variance(survivors), static_cast<double>(survivors.size())));
  }
  bias = std::min(variance / 2, most_bias_in_sds * sd());
  understates_bias = sd() > largest_trusted_sd || survivors.size() < 2;
}

PooledLikelihood& PooledLikelihood::operator+=(const PooledLikelihood& other) {
  value += other.value, variance += other.variance, bias += other.bias;
  understates_bias = understates_bias || other.understates_bias;
  return *this;
}

double PooledLikelihood::sd() const { return std::sqrt(variance); }
double PooledLikelihood::standard_error() const { return std::sqrt(variance + bias * bias); }

std::vector<double> shares_of(std::span<const double> log_likelihoods) {
  const double mean = log_mean_exp(log_likelihoods);
  std::vector<double> shares(log_likelihoods.size());
  for (std::size_t f = 0; f < shares.size(); ++f)
    shares[f] = std::exp(log_likelihoods[f] - mean) / static_cast<double>(shares.size());
  return shares;
}

}  // namespace shoal
