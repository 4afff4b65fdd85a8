#pragma once
/// \file
/// \ingroup distributions
/// Distributions of vectors. Each also gives the marginal density of a vector that is partly missing.

#include <shoal/distribution/distribution.hpp>
#include <shoal/trace/matrix.hpp>

namespace shoal {

/// Computes a MultivariateNormal by loops when its matrix is large.
class LargeNormal;

/// The multivariate normal distribution, with mean μ and covariance Σ in n dimensions.
///
/// Its density is exp(-(x - μ)' Σ⁻¹ (x - μ) / 2) / sqrt((2π)^n det Σ). A draw is μ + L z, where L is the Cholesky
/// factor of Σ and z has independent standard normal elements.
class MultivariateNormal : public Multivariate {
 public:
  /// Every element must be finite. `covariance` must be symmetric: positive definite for a density, and positive
  /// semi-definite for a draw. \throws ModelError if the sizes disagree.
  MultivariateNormal(const Vector& mean, const Matrix& covariance, SourceLine where = {});
  /// The distribution with covariance L L', where L is the lower triangular `factor`. Its diagonal must be positive, or
  /// for a draw at least 0.
  static MultivariateNormal from_cholesky(const Vector& mean, const Matrix& factor, SourceLine where = {});

  std::string name() const override { return "MultivariateNormal"; }
  std::size_t size() const override { return mean_.size(); }
  void check(Checks& checks) const override;
  Vector sample() const override;
  std::vector<MeanVariance> conditional_moments(const Vector& x) const override;
  Real log_density(const Vector& x) const override;
  std::optional<Real> log_marginal_density(const Vector& x) const override;

 private:
  MultivariateNormal(const Vector& mean, const Matrix& matrix, bool factored, SourceLine where);
  Matrix factor() const;

  Vector mean_;
  bool factored_;
  std::shared_ptr<const LargeNormal> large_;
  Matrix matrix_;  // The covariance or its factor. Empty if `large_` is set.
};

/// The Dirichlet distribution of proportions that sum to 1, with `concentrations` a.
///
/// Its density is Γ(sum(a)) times the product over i of x[i]^(a[i] - 1) / Γ(a[i]), and its mean is a / sum(a). A draw
/// normalises gamma variates, each by the method of Marsaglia and Tsang (2000).
class Dirichlet : public Multivariate {
 public:
  /// Each concentration must be positive and finite. \throws ModelError if there are none.
  explicit Dirichlet(const Vector& concentrations, SourceLine where = {});
  std::string name() const override { return "Dirichlet"; }
  std::size_t size() const override { return concentrations_.size(); }
  Support support() const override;
  void check(Checks& checks) const override;
  Vector sample() const override;
  Real log_density(const Vector& x) const override;
  std::optional<Real> log_marginal_density(const Vector& x) const override;

 private:
  Vector concentrations_;
};

/// The multinomial distribution: how many of n = `trials` trials fall in each category.
///
/// With p = weights / sum(weights), P(x) is n! times the product over i of p[i]^x[i] / x[i]!, for counts that sum to n.
/// A draw takes a Binomial share of the remaining trials for each category in turn.
class Multinomial : public Multivariate {
 public:
  /// `trials` must be a whole number from 0, below 2^24 in single precision. Each weight must be at least 0, and their
  /// sum must be positive and finite. \throws ModelError if there are no weights.
  Multinomial(const Real& trials, const Vector& weights, SourceLine where = {});
  std::string name() const override { return "Multinomial"; }
  std::size_t size() const override { return weights_.size(); }
  Support support() const override;
  void check(Checks& checks) const override;
  Vector sample() const override;
  Real log_density(const Vector& x) const override;
  std::optional<Real> log_marginal_density(const Vector& x) const override;

 private:
  Real trials_;
  Vector weights_;
};

/// How many of `count` individuals leave a compartment within `duration` by each of several competing routes, when each
/// individual takes route i at `rates[i]`. Those who stay are not an element of the vector.
///
/// With r = sum(rates), the counts are multinomial: an individual stays with probability exp(-r duration), and leaves
/// by route i with probability (1 - exp(-r duration)) rates[i] / r. Draws are made as for Multinomial.
class EulerMultinomial : public Multivariate {
 public:
  /// `count` must be a whole number from 0, below 2^24 in single precision. The rates and `duration` must be finite and
  /// at least 0. \throws ModelError if there are no rates.
  EulerMultinomial(const Real& count, const Vector& rates, const Real& duration, SourceLine where = {});
  std::string name() const override { return "EulerMultinomial"; }
  std::size_t size() const override { return rates_.size(); }
  Support support() const override;
  void check(Checks& checks) const override;
  Vector sample() const override;
  Real log_density(const Vector& x) const override;
  std::optional<Real> log_marginal_density(const Vector& x) const override;

 private:
  Vector leaving() const;
  Real staying() const;

  Real count_;
  Vector rates_;
  Real duration_;
};

}  // namespace shoal
