#pragma once
/// \file
/// \ingroup distributions
/// Distributions of counts.

#include <shoal/distribution/distribution.hpp>

namespace shoal {

/// The Bernoulli distribution, of one trial.
///
/// P(1) = probability, and P(0) = 1 - probability. A draw compares one uniform with the probability.
class Bernoulli : public Distribution {
 public:
  /// `probability` must be from 0 to 1.
  explicit Bernoulli(const Real& probability) : probability_(probability) {}
  std::string name() const override { return "Bernoulli"; }
  Support support() const override;
  void check(Checks& checks) const override;
  Real sample() const override;
  std::optional<MeanVariance> moments() const override;
  Real log_density(const Real& x) const override;
  Real log_cdf(const Real& x) const override;
  Real log_survival(const Real& x) const override;

 private:
  Real probability_;
};

/// The Bernoulli distribution, given by its log odds.
///
/// P(1) = 1 / (1 + exp(-log_odds)), and P(0) = 1 - P(1). It stays accurate where P(1) would round to 0 or 1. A draw
/// compares one uniform with the probability of the rarer outcome.
class BernoulliLogit : public Distribution {
 public:
  /// `log_odds` may be any number, including an infinite one, but not NaN.
  explicit BernoulliLogit(const Real& log_odds) : log_odds_(log_odds) {}
  std::string name() const override { return "BernoulliLogit"; }
  Support support() const override;
  void check(Checks& checks) const override;
  Real sample() const override;
  std::optional<MeanVariance> moments() const override;
  Real log_density(const Real& x) const override;
  Real log_cdf(const Real& x) const override;
  Real log_survival(const Real& x) const override;

 private:
  Real log_odds_;
};

/// The binomial distribution: the number of successes in n = `trials` trials, each with success `probability` p.
///
/// P(k) = C(n, k) p^k (1 - p)^(n - k) for k from 0 to n. Draws are exact, by inversion of one uniform (after Giles and
/// Beentjes 2024).
class Binomial : public Distribution {
 public:
  /// `trials` must be a whole number from 0, below 2^24 in single precision. `probability` must be from 0 to 1.
  Binomial(const Real& trials, const Real& probability) : trials_(trials), probability_(probability) {}
  std::string name() const override { return "Binomial"; }
  Support support() const override;
  void check(Checks& checks) const override;
  Real sample() const override;
  std::optional<MeanVariance> moments() const override;
  Real log_density(const Real& x) const override;
  Real log_cdf(const Real& x) const override;
  Real log_survival(const Real& x) const override;

 private:
  Real trials_, probability_;
};

/// The beta-binomial distribution: a binomial count of n = `trials` whose probability is drawn from Beta(`a`, `b`).
///
/// P(k) = C(n, k) B(k + a, n - k + b) / B(a, b) for k from 0 to n. A draw is a Beta draw followed by a Binomial one.
class BetaBinomial : public Distribution {
 public:
  /// `trials` must be a whole number from 0, below 2^24 in single precision. The shapes must be positive and finite.
  BetaBinomial(const Real& trials, const Real& a, const Real& b) : trials_(trials), a_(a), b_(b) {}
  std::string name() const override { return "BetaBinomial"; }
  Support support() const override;
  void check(Checks& checks) const override;
  Real sample() const override;
  std::optional<MeanVariance> moments() const override;
  Real log_density(const Real& x) const override;

 private:
  Real trials_, a_, b_;
};

/// The Poisson distribution.
///
/// P(k) = mean^k exp(-mean) / k! for k = 0, 1, 2... Draws are exact, by inversion of one uniform (after Giles 2016).
class Poisson : public Distribution {
 public:
  /// `mean` must be at least 0, and finite for a draw.
  explicit Poisson(const Real& mean) : mean_(mean) {}
  std::string name() const override { return "Poisson"; }
  Support support() const override;
  void check(Checks& checks) const override;
  Real sample() const override;
  std::optional<MeanVariance> moments() const override;
  Real log_density(const Real& x) const override;
  Real log_cdf(const Real& x) const override;
  Real log_survival(const Real& x) const override;

 private:
  Real mean_;
};

/// The negative binomial distribution: an overdispersed count, with variance mean + mean² / size.
///
/// P(k) = Γ(k + size) / (Γ(size) k!) p^size (1 - p)^k for k = 0, 1, 2..., where p = size / (size + mean). A draw is a
/// Poisson draw whose mean is drawn from Gamma(size, mean / size).
class NegativeBinomial : public Distribution {
 public:
  /// `mean` must be at least 0, and finite for a draw. `size` must be positive and finite; the larger it is, the closer
  /// the distribution is to Poisson.
  NegativeBinomial(const Real& mean, const Real& size) : mean_(mean), size_(size) {}
  std::string name() const override { return "NegativeBinomial"; }
  Support support() const override;
  void check(Checks& checks) const override;
  Real sample() const override;
  std::optional<MeanVariance> moments() const override;
  Real log_density(const Real& x) const override;
  Real log_cdf(const Real& x) const override;
  Real log_survival(const Real& x) const override;

 private:
  Real mean_, size_;
};

/// The geometric distribution: the number of failures before the first success, where each trial has success
/// `probability` p.
///
/// P(k) = p (1 - p)^k for k = 0, 1, 2... Draws are by inversion of one uniform.
class Geometric : public Distribution {
 public:
  /// `probability` must be above 0 and at most 1.
  explicit Geometric(const Real& probability) : probability_(probability) {}
  std::string name() const override { return "Geometric"; }
  Support support() const override;
  void check(Checks& checks) const override;
  Real sample() const override;
  std::optional<MeanVariance> moments() const override;
  Real log_density(const Real& x) const override;
  Real log_cdf(const Real& x) const override;
  Real log_survival(const Real& x) const override;

 private:
  Real probability_;
};

/// The categorical distribution: an index into `weights`, counted from 0.
///
/// P(k) = weights[k] / sum(weights). Draws are by inversion of one uniform.
class Categorical : public Distribution {
 public:
  /// Each weight must be at least 0, and their sum must be positive and finite. It need not be 1.
  explicit Categorical(const Vector& weights) : weights_(weights) {}
  std::string name() const override { return "Categorical"; }
  Support support() const override;
  void check(Checks& checks) const override;
  Real sample() const override;
  Real log_density(const Real& x) const override;
  Real log_cdf(const Real& x) const override;
  Real log_survival(const Real& x) const override;

 private:
  Vector weights_;
};

}  // namespace shoal
