// The distributions of counts. Their samplers are in count_sampler.cpp, and their log masses in special.cpp.

#include <shoal/distribution/counts.hpp>
#include <shoal/trace/math.hpp>

#include "distribution/count_sampler.hpp"
#include "distribution/gamma_sampler.hpp"
#include "distribution/limits.hpp"
#include "distribution/special.hpp"
#include "distribution/tails.hpp"
#include "trace/derivative_scope.hpp"

namespace shoal {
namespace {

// The tails of a count at k, through the incomplete beta function. `upper` is log P(K <= k), and `lower` is log P(K >
// k).
LogTails binomial_tails(const Real& k, const Real& n, const Real& p) { return beta_tails(p, 1 - p, k + 1, n - k); }

LogTails negative_binomial_tails(const Real& k, const Real& mean, const Real& size) {
  const Real inverse = 1 / (mean + size);
  return beta_tails(select(mean < infinity, mean * inverse, 1), size * inverse, k + 1, size);
}

// A mean may be infinite for a density, where it gives every count a mass of 0. That happens when a log link overflows
// far out in a vague prior. A draw needs a finite mean.
void check_mean_count(Checks& checks, const Real& mean) {
  if (checks.drawing()) return checks.non_negative("mean", mean);
  checks.require(mean >= 0, "the mean must be at least 0", mean);
}

// The logarithm of the fraction of the total weight at the indices that are `included`.
template <class Test>
Real log_share_of(const Vector& weights, Test included) {
  Real part = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) part += select(included(static_cast<double>(i)), weights[i], 0);
  return log(part) - log(sum(weights));
}

}  // namespace

Support Bernoulli::support() const { return Support::counts(1); }
void Bernoulli::check(Checks& checks) const { checks.probability("probability", probability_); }
Real Bernoulli::sample() const { return standard_uniform() < probability_; }
Real Bernoulli::log_density(const Real& x) const { return log(select(x == 0, 1 - probability_, probability_)); }
Real Bernoulli::log_cdf(const Real& x) const { return select(x == 0, log_density(0), 0); }
Real Bernoulli::log_survival(const Real& x) const { return select(x == 0, log_density(1), -infinity); }

Support BernoulliLogit::support() const { return Support::counts(1); }
void BernoulliLogit::check(Checks& checks) const {
  checks.require(!isnan(log_odds_), "the log odds must be a number", log_odds_);
}
Real BernoulliLogit::sample() const {
  const Bool rarer = standard_uniform() < inv_logit(-abs(log_odds_));
  return select(log_odds_ < 0, rarer, !rarer);
}
Real BernoulliLogit::log_density(const Real& x) const { return -log1p_exp((1 - 2 * x) * log_odds_); }
Real BernoulliLogit::log_cdf(const Real& x) const { return select(x == 0, log_density(0), 0); }
Real BernoulliLogit::log_survival(const Real& x) const { return select(x == 0, log_density(1), -infinity); }

Support Binomial::support() const { return Support::counts(trials_); }
void Binomial::check(Checks& checks) const {
  checks.count("number of trials", trials_);
  checks.probability("probability", probability_);
}
Real Binomial::sample() const { return binomial_draw(trials_, probability_, 1 - probability_); }
Real Binomial::log_density(const Real& x) const {
  return binomial_log_mass(x, trials_, probability_, 1 - probability_);
}
Real Binomial::log_cdf(const Real& x) const { return binomial_tails(x, trials_, probability_).upper; }
Real Binomial::log_survival(const Real& x) const { return binomial_tails(x, trials_, probability_).lower; }

Support BetaBinomial::support() const { return Support::counts(trials_); }
void BetaBinomial::check(Checks& checks) const {
  checks.count("number of trials", trials_);
  checks.positive("first shape", a_);
  checks.positive("second shape", b_);
}
Real BetaBinomial::sample() const {
  const Vector shares = proportions_draw({a_, b_});
  return binomial_draw(trials_, shares[0], shares[1]);
}
// By Bayes' rule the mass is likelihood times prior over posterior, at any value of the probability. The posterior mean
// is used, because no large terms cancel there.
Real BetaBinomial::log_density(const Real& x) const {
  const Real a = a_ + x, b = b_ + (trials_ - x), total = a_ + b_ + trials_, p = a / total, q = b / total;
  return binomial_log_mass(x, trials_, p, q) + log_beta_kernel(p, q, a_, b_) -
         (log_gamma_peak(a) + log_gamma_peak(b) - log_gamma_peak(total));
}

Support Poisson::support() const { return Support::counts(); }
void Poisson::check(Checks& checks) const { check_mean_count(checks, mean_); }
Real Poisson::sample() const { return poisson_draw(mean_); }
Real Poisson::log_density(const Real& x) const { return poisson_log_mass(x, mean_); }
Real Poisson::log_cdf(const Real& x) const { return gamma_tails(mean_, x + 1).upper; }
Real Poisson::log_survival(const Real& x) const { return gamma_tails(mean_, x + 1).lower; }

Support NegativeBinomial::support() const { return Support::counts(); }
void NegativeBinomial::check(Checks& checks) const {
  check_mean_count(checks, mean_);
  checks.positive("size", size_);
}
Real NegativeBinomial::sample() const { return poisson_draw(mean_ * (gamma_draw(size_) * (1 / size_))); }
// As for BetaBinomial, this uses Bayes' rule, at the posterior mean of the gamma factor. As the size grows, every term
// but the Poisson one vanishes.
Real NegativeBinomial::log_density(const Real& x) const {
  const Real shape = size_ + x, factor = shape / (size_ + mean_);  // 0 for an infinite mean, as is the mass.
  return poisson_log_mass(x, mean_ * factor) + size_ * log_ratio_excess(factor) +
         (log_gamma_peak(size_) - log_gamma_peak(shape));
}
Real NegativeBinomial::log_cdf(const Real& x) const { return negative_binomial_tails(x, mean_, size_).upper; }
Real NegativeBinomial::log_survival(const Real& x) const { return negative_binomial_tails(x, mean_, size_).lower; }

Support Geometric::support() const { return Support::counts(); }
void Geometric::check(Checks& checks) const {
  checks.require(probability_ > 0 && probability_ <= 1, "the probability must be above 0 and at most 1", probability_);
}
Real Geometric::sample() const { return floor(log(standard_uniform()) * (1 / log1p(-probability_))); }
Real Geometric::log_density(const Real& x) const { return log(probability_) + times_or_zero(x, log1p(-probability_)); }
Real Geometric::log_cdf(const Real& x) const {
  return with_edge_slope(log1m_exp(log_survival(x)), x == 0, log(probability_));
}
Real Geometric::log_survival(const Real& x) const { return (x + 1) * log1p(-probability_); }

Support Categorical::support() const { return Support::counts(static_cast<double>(weights_.size()) - 1); }
void Categorical::check(Checks& checks) const { checks.weights("weights", weights_); }
Real Categorical::sample() const { return categorical_draw(weights_); }
Real Categorical::log_density(const Real& x) const {
  return log_share_of(weights_, [&](double i) { return x == i; });
}
Real Categorical::log_cdf(const Real& x) const {
  return log_share_of(weights_, [&](double i) { return x >= i; });
}
Real Categorical::log_survival(const Real& x) const {
  return log_share_of(weights_, [&](double i) { return x < i; });
}

}  // namespace shoal
