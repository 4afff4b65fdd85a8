#pragma once
/// \file
/// Distributions of vectors. Each gives the density of a vector that is partly missing.

#include <shoal/distribution/distribution.hpp>
#include <shoal/trace/matrix.hpp>

namespace shoal {

/// The loops of a MultivariateNormal with a large matrix.
class LargeNormal;

/// The multivariate normal distribution. A draw may have a singular covariance; a density may not.
class MultivariateNormal : public Multivariate {
 public:
  /// Takes a snapshot of each argument. \throws ModelError if their sizes disagree.
  MultivariateNormal(const Vector& mean, const Matrix& covariance, SourceLine where = {});
  /// From the lower triangular `factor` whose product with its transpose is the covariance.
  static MultivariateNormal from_cholesky(const Vector& mean, const Matrix& factor, SourceLine where = {});

  std::string name() const override { return "MultivariateNormal"; }
  std::size_t size() const override { return mean_.size(); }
  void check(Checks& checks) const override;
  Vector sample() const override;
  Real log_density(const Vector& x) const override;
  std::optional<Real> log_marginal_density(const Vector& x) const override;

 private:
  MultivariateNormal(const Vector& mean, const Matrix& matrix, bool factored, SourceLine where);
  Matrix factor() const;

  Vector mean_;
  bool factored_;
  std::shared_ptr<const LargeNormal> large_;
  Matrix matrix_;  // unless it is large
};

/// Proportions that sum to 1, with means in proportion to `concentrations`.
class Dirichlet : public Multivariate {
 public:
  /// Takes a snapshot of its argument. \throws ModelError if it is empty.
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

/// How many of `trials` trials fall in each category, whose probabilities are in proportion to `weights`.
class Multinomial : public Multivariate {
 public:
  /// Takes a snapshot of each argument. \throws ModelError if there are no weights.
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

/// How many of `count` individuals leave a compartment by each of several competing routes within `duration`, when
/// each takes route i at `rates[i]`. Those who stay are not an element.
class EulerMultinomial : public Multivariate {
 public:
  /// Takes a snapshot of each argument. \throws ModelError if there are no rates.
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
