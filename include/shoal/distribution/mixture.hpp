#pragma once
/// \file
/// \ingroup distributions
/// Finite mixtures of any distributions.

#include <concepts>
#include <memory>
#include <shoal/distribution/distribution.hpp>

namespace shoal {

/// Copies of the distributions that a mixture is made of. `Base` is Distribution or Multivariate.
template <class Base>
struct Components {
  /// From a list in braces, whose distributions may be of different types.
  template <std::derived_from<Base>... Laws>
  Components(const Laws&... listed) : laws{std::make_shared<const Laws>(listed)...} {}

  /// From a vector of distributions of one type.
  template <std::derived_from<Base> Law>
  Components(const std::vector<Law>& listed) {
    for (const Law& law : listed) laws.push_back(std::make_shared<const Law>(law));
  }

  std::vector<std::shared_ptr<const Base>> laws;  ///< The components, in order.
};

/// A finite mixture, such as `Mixture({0.9, 0.1}, {Normal(0, 1), Cauchy(0, 5)})`.
///
/// Its density is the sum over k of weights[k] f_k(x) / sum(weights), where f_k is the density of component k. A draw
/// chooses a component as Categorical does, and then draws from it.
class Mixture : public Distribution {
 public:
  /// Each weight must be at least 0, and their sum must be positive and finite.
  /// \throws ModelError unless each component has a weight, and either all or none are distributions of counts.
  Mixture(const Vector& weights, Components<Distribution> components, SourceLine where = {});
  std::string name() const override { return "Mixture"; }
  Support support() const override;
  void check(Checks& checks) const override;
  Real sample() const override;
  std::optional<MeanVariance> moments() const override;
  Real log_density(const Real& x) const override;
  Real log_cdf(const Real& x) const override;
  Real log_survival(const Real& x) const override;

 private:
  Vector weights_;
  Components<Distribution> components_;
};

/// A finite mixture of distributions of vectors. Its density and its draws are formed as for Mixture.
class MultivariateMixture : public Multivariate {
 public:
  /// Each weight must be at least 0, and their sum must be positive and finite.
  /// \throws ModelError unless each component has a weight, and all have the same size and kind of support.
  MultivariateMixture(const Vector& weights, Components<Multivariate> components, SourceLine where = {});
  std::string name() const override { return "MultivariateMixture"; }
  std::size_t size() const override { return components_.laws[0]->size(); }
  Support support() const override;
  void check(Checks& checks) const override;
  Vector sample() const override;
  Real log_density(const Vector& x) const override;
  std::optional<Real> log_marginal_density(const Vector& x) const override;

 private:
  Vector weights_;
  Components<Multivariate> components_;
};

}  // namespace shoal
