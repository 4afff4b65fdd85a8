// The means and variances of the distributions of one number, for those that have simple formulas.

#include <numbers>
#include <shoal/distribution/distributions.hpp>
#include <shoal/trace/math.hpp>

#include "distribution/limits.hpp"

namespace shoal {

std::optional<MeanVariance> Distribution::moments() const { return std::nullopt; }
std::vector<MeanVariance> Multivariate::conditional_moments(const Vector& /*x*/) const { return {}; }

std::optional<MeanVariance> Normal::moments() const { return {{mean_, square(sd_)}}; }
std::optional<MeanVariance> StudentT::moments() const {
  return {{location_, select(df_ > 2, square(scale_) / (1 - 2 / df_), infinity)}};
}
std::optional<MeanVariance> Cauchy::moments() const { return {{location_, infinity}}; }
std::optional<MeanVariance> Laplace::moments() const { return {{location_, 2 * square(scale_)}}; }
std::optional<MeanVariance> Logistic::moments() const { return {{location_, square(std::numbers::pi * scale_) / 3}}; }

std::optional<MeanVariance> Uniform::moments() const { return {{(lower_ + upper_) / 2, square(upper_ - lower_) / 12}}; }
std::optional<MeanVariance> Beta::moments() const {
  const Real total = a_ + b_, mean = a_ / total;
  return {{mean, mean * (b_ / total) / (total + 1)}};
}

std::optional<MeanVariance> Exponential::moments() const { return {{1 / rate_, 1 / square(rate_)}}; }
std::optional<MeanVariance> Gamma::moments() const { return {{shape_ * scale_, shape_ * square(scale_)}}; }
std::optional<MeanVariance> InverseGamma::moments() const {
  const Real mean = select(shape_ > 1, scale_ / (shape_ - 1), infinity);
  return {{mean, select(shape_ > 2, square(mean) / (shape_ - 2), infinity)}};
}
std::optional<MeanVariance> LogNormal::moments() const {
  const Real mean = exp(log_mean_ + square(log_sd_) / 2);
  return {{mean, square(mean) * expm1(square(log_sd_))}};
}
std::optional<MeanVariance> Weibull::moments() const {
  const Real log_first = lgamma(1 + 1 / shape_), mean = scale_ * exp(log_first);
  return {{mean, square(mean) * max(expm1(lgamma(1 + 2 / shape_) - 2 * log_first), 0)}};
}

std::optional<MeanVariance> Bernoulli::moments() const { return {{probability_, probability_ * (1 - probability_)}}; }
std::optional<MeanVariance> BernoulliLogit::moments() const {
  const Real probability = 1 / (1 + exp(-log_odds_));
  return {{probability, probability / (1 + exp(log_odds_))}};
}
std::optional<MeanVariance> Binomial::moments() const {
  return {{trials_ * probability_, trials_ * probability_ * (1 - probability_)}};
}
std::optional<MeanVariance> BetaBinomial::moments() const {
  const MeanVariance share = *Beta(a_, b_).moments();
  return {{trials_ * share.mean, trials_ * (a_ + b_ + trials_) * share.variance}};
}
std::optional<MeanVariance> Poisson::moments() const { return {{mean_, mean_}}; }
std::optional<MeanVariance> NegativeBinomial::moments() const { return {{mean_, mean_ + square(mean_) / size_}}; }
std::optional<MeanVariance> Geometric::moments() const {
  const Real mean = (1 - probability_) / probability_;
  return {{mean, mean / probability_}};
}

// A component of weight 0 counts for nothing, even if its variance is infinite.
std::optional<MeanVariance> Mixture::moments() const {
  std::vector<MeanVariance> parts;
  for (const auto& law : components_.laws) {
    const std::optional<MeanVariance> part = law->moments();
    if (!part) return std::nullopt;
    parts.push_back(*part);
  }
  const Vector shares = weights_ / sum(weights_);
  MeanVariance all = {0, 0};
  for (std::size_t k = 0; k < parts.size(); ++k) all.mean += select(shares[k] > 0, shares[k] * parts[k].mean, 0);
  for (std::size_t k = 0; k < parts.size(); ++k) {
    all.variance += select(shares[k] > 0, shares[k] * (parts[k].variance + square(parts[k].mean - all.mean)), 0);
  }
  return all;
}

}  // namespace shoal
