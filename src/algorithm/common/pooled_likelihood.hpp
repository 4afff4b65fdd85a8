#pragma once
// The log of the mean of independent, unbiased estimates of a likelihood, and its Monte Carlo error.

#include <span>
#include <vector>

namespace shoal {

double sample_variance(const std::vector<double>& values);

struct PooledLikelihood {
  PooledLikelihood() = default;
  // With one replicate, or none that kept any weight, the errors are NaN.
  explicit PooledLikelihood(std::span<const double> log_likelihoods);

  // Multiplies by an independent likelihood, such as another unit's. The variances add, and so do the biases.
  PooledLikelihood& operator+=(const PooledLikelihood& other);

  double sd() const;
  // The root of the mean squared error.
  double standard_error() const;

  double value = 0;
  double variance = 0;  // between seeds
  double bias = 0;      // how far the logarithm falls short, on average
  // Whether so few replicates carry the mean that the true bias may be well above `bias`.
  bool understates_bias = false;
};

// Each replicate's share of the pooled estimates. It is proportional to the replicate's likelihood, as the weight of
// its particles would be in one large filter.
std::vector<double> shares_of(std::span<const double> log_likelihoods);

}  // namespace shoal
