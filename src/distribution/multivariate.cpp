// The multivariate normal, Dirichlet, multinomial and Euler-multinomial distributions.

#include <shoal/distribution/multivariate.hpp>
#include <shoal/support/error.hpp>
#include <shoal/trace/math.hpp>

#include "distribution/count_sampler.hpp"
#include "distribution/gamma_sampler.hpp"
#include "distribution/large_normal.hpp"
#include "distribution/limits.hpp"
#include "distribution/special.hpp"
#include "trace/matrix/factorisation.hpp"

namespace shoal {
namespace {

const Vector& not_empty(const Vector& v, const std::string& law, const std::string& argument, SourceLine where) {
  if (v.empty()) throw ModelError(where.text() + ": " + law + " needs at least one " + argument);
  return v;
}

const Matrix& suiting(const Matrix& matrix, const Vector& mean, SourceLine where) {
  if (matrix.rows() == mean.size() && matrix.columns() == mean.size()) return matrix;
  throw ModelError(where.text() + ": MultivariateNormal has " + std::to_string(mean.size()) +
                   " means, but its matrix is " + std::to_string(matrix.rows()) + " by " +
                   std::to_string(matrix.columns()));
}

// The normal log density, without the term -log sqrt(2 pi) of each element.
Real normal_log_kernel(const Vector& residual, const Matrix& factor) {
  Real log_determinant = 0;
  for (std::size_t i = 0; i < residual.size(); ++i) log_determinant += log(factor(i, i));
  const Vector z = solve_lower(factor, residual);
  return -log_determinant - dot(z, z) / 2;
}

// The Cholesky factor of a covariance in which each element that is NaN in `x` is independent, with variance 1.
Matrix factor_of_present(Matrix covariance, const Vector& x) {
  for (std::size_t i = 0; i < x.size(); ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      covariance(i, j) = select(isnan(x[i]) || isnan(x[j]), i == j ? 1 : 0, covariance(i, j));
    }
  }
  return Factorisation(covariance).lower;
}

// The multinomial log mass, as that of independent Poisson counts given their sum. The missing categories are pooled
// with one of probability `rest`.
Real multinomial_log_mass(const Vector& x, const Real& trials, const Vector& probabilities, Real rest) {
  Real left = trials, total = -poisson_log_mass(trials, trials);
  for (std::size_t i = 0; i < x.size(); ++i) {
    const Bool missing = isnan(x[i]);
    total += select(missing, 0, poisson_log_mass(x[i], trials * probabilities[i]));
    left -= select(missing, 0, x[i]);
    rest += select(missing, probabilities[i], 0);
  }
  return select(left < 0, -infinity, total + poisson_log_mass(left, trials * rest));
}

}  // namespace

MultivariateNormal::MultivariateNormal(const Vector& mean, const Matrix& covariance, SourceLine where)
    : MultivariateNormal(mean, covariance, false, where) {}

MultivariateNormal::MultivariateNormal(const Vector& mean, const Matrix& matrix, bool factored, SourceLine where)
    : mean_(not_empty(mean, "MultivariateNormal", "mean", where)),
      factored_(factored),
      large_(LargeNormal::of(suiting(matrix, mean, where), factored)),
      matrix_(large_ ? Matrix() : matrix) {}

MultivariateNormal MultivariateNormal::from_cholesky(const Vector& mean, const Matrix& factor, SourceLine where) {
  return {mean, factor, true, where};
}

Matrix MultivariateNormal::factor() const { return factored_ ? matrix_ : Factorisation(matrix_).lower; }

void MultivariateNormal::check(Checks& checks) const {
  for (const Real& mean : mean_) checks.finite("mean", mean);
  if (large_) return large_->check(checks);
  for (const Real& element : matrix_.elements()) checks.finite(factored_ ? "factor" : "covariance", element);
  if (factored_) {
    for (std::size_t i = 0; i < size(); ++i) {
      checks.scale("factor's diagonal", matrix_(i, i));
      for (std::size_t j = i + 1; j < size(); ++j) {
        checks.require(matrix_(i, j) == 0, "above its diagonal the factor must be 0", matrix_(i, j));
      }
    }
    return;
  }
  check_covariance(checks, Factorisation(matrix_));
}

Vector MultivariateNormal::sample() const {
  if (large_) return mean_ + large_->sample();
  const Matrix lower = factor();
  Vector x = mean_;
  for (std::size_t j = 0; j < size(); ++j) {
    const Real z = standard_normal();
    for (std::size_t i = j; i < size(); ++i) x[i] += lower(i, j) * z;
  }
  return x;
}

Real MultivariateNormal::log_density(const Vector& x) const {
  return (large_ ? large_->log_kernel(x - mean_) : normal_log_kernel(x - mean_, factor())) -
         static_cast<double>(size()) * log_sqrt_two_pi;
}

// Each missing element is replaced by an independent one of variance 1 at its mean, which adds nothing to the kernel.
std::optional<Real> MultivariateNormal::log_marginal_density(const Vector& x) const {
  Vector residual = x - mean_, missing(size());
  for (std::size_t i = 0; i < size(); ++i) {
    missing[i] = isnan(x[i]);
    residual[i] = select(isnan(x[i]), 0, residual[i]);
  }
  const Real constant = (static_cast<double>(size()) - sum(missing)) * log_sqrt_two_pi;
  if (large_) return large_->log_marginal_kernel(residual, missing) - constant;
  Matrix covariance = factored_ ? matrix_ * transpose(matrix_) : matrix_;
  if (const auto large = factored_ ? LargeNormal::of(covariance, false) : nullptr) {
    return large->log_marginal_kernel(residual, missing) - constant;
  }
  return normal_log_kernel(residual, factor_of_present(covariance, x)) - constant;
}

// With x = mean + L z, element i given those before it is normal with the sd L(i, i), and z(i) is its standard score.
std::vector<MeanVariance> MultivariateNormal::conditional_moments(const Vector& x) const {
  Vector residual = x - mean_, missing(size());
  for (std::size_t i = 0; i < size(); ++i) {
    missing[i] = isnan(x[i]);
    residual[i] = select(isnan(x[i]), 0, residual[i]);
  }
  Vector scores(size()), sds(size());
  if (large_) {
    large_->standardise(residual, missing, scores, sds);
  } else {
    const Matrix lower = factor_of_present(factored_ ? matrix_ * transpose(matrix_) : matrix_, x);
    scores = solve_lower(lower, residual);
    for (std::size_t i = 0; i < size(); ++i) sds[i] = lower(i, i);
  }
  std::vector<MeanVariance> moments;
  for (std::size_t i = 0; i < size(); ++i) moments.push_back({x[i] - sds[i] * scores[i], square(sds[i])});
  return moments;
}

Dirichlet::Dirichlet(const Vector& concentrations, SourceLine where)
    : concentrations_(not_empty(concentrations, "Dirichlet", "concentration", where)) {}
Support Dirichlet::support() const { return Support::simplex(); }
void Dirichlet::check(Checks& checks) const {
  for (const Real& concentration : concentrations_) checks.positive("concentration", concentration);
}
Vector Dirichlet::sample() const {
  Vector x = proportions_draw(concentrations_);
  for (Real& element : x) element = clamp(element, smallest_normal(), 1);
  return x;
}
// The density of independent gamma variates, given that their sum is 1.
Real Dirichlet::log_density(const Vector& x) const {
  const Real rate = sum(concentrations_);
  Real total = -log_gamma_peak(rate);
  for (std::size_t i = 0; i < size(); ++i) total += gamma_log_density(x[i], concentrations_[i], rate);
  return total;
}
std::optional<Real> Dirichlet::log_marginal_density(const Vector& x) const {
  const Real rate = sum(concentrations_);
  Real total = -log_gamma_peak(rate), left = 1, pooled = 0;
  for (std::size_t i = 0; i < size(); ++i) {
    const Bool missing = isnan(x[i]);
    total += select(missing, 0, gamma_log_density(x[i], concentrations_[i], rate));
    left -= select(missing, 0, x[i]);
    pooled += select(missing, concentrations_[i], 0);
  }
  return select(left < 0, -infinity, total + gamma_log_density(left, pooled, rate));
}

Multinomial::Multinomial(const Real& trials, const Vector& weights, SourceLine where)
    : trials_(trials), weights_(not_empty(weights, "Multinomial", "weight", where)) {}
Support Multinomial::support() const { return Support::counts(trials_); }
void Multinomial::check(Checks& checks) const {
  checks.count("number of trials", trials_);
  checks.weights("weights", weights_);
}
Vector Multinomial::sample() const { return multinomial_draw(trials_, weights_); }
Real Multinomial::log_density(const Vector& x) const {
  return multinomial_log_mass(x, trials_, weights_ * (1 / sum(weights_)), 0);
}
std::optional<Real> Multinomial::log_marginal_density(const Vector& x) const { return log_density(x); }

EulerMultinomial::EulerMultinomial(const Real& count, const Vector& rates, const Real& duration, SourceLine where)
    : count_(count), rates_(not_empty(rates, "EulerMultinomial", "rate", where)), duration_(duration) {}
// The probability that an individual leaves by each route.
Vector EulerMultinomial::leaving() const {
  const Real total = sum(rates_);
  return rates_ * select(total > 0, -expm1(-total * duration_) / total, duration_);
}
Real EulerMultinomial::staying() const { return exp(-sum(rates_) * duration_); }
Support EulerMultinomial::support() const { return Support::counts(count_); }
void EulerMultinomial::check(Checks& checks) const {
  checks.count("count", count_);
  for (const Real& rate : rates_) checks.non_negative("rate", rate);
  checks.non_negative("duration", duration_);
}
Vector EulerMultinomial::sample() const { return multinomial_draw(count_, leaving(), staying()); }
Real EulerMultinomial::log_density(const Vector& x) const {
  return multinomial_log_mass(x, count_, leaving(), staying());
}
std::optional<Real> EulerMultinomial::log_marginal_density(const Vector& x) const { return log_density(x); }

}  // namespace shoal
