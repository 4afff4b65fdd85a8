#pragma once
/// \file
/// \ingroup distributions
/// Distributions that restrict another one: to an interval, to counts, or to vectors in increasing order.

#include <concepts>
#include <memory>
#include <optional>
#include <shoal/distribution/distribution.hpp>

namespace shoal {

/// A copy of a distribution of any class, which converts to it.
class AnyDistribution {
 public:
  /// Copies `law`.
  template <std::derived_from<Distribution> Law>
  AnyDistribution(const Law& law) : law_(std::make_shared<const Law>(law)) {}
  /// Shares `law`, which must not be null.
  explicit AnyDistribution(std::shared_ptr<const Distribution> law) : law_(std::move(law)) {}

  const Distribution& operator*() const { return *law_; }        ///< The distribution.
  const Distribution* operator->() const { return law_.get(); }  ///< The distribution.

 private:
  std::shared_ptr<const Distribution> law_;
};

/// Any distribution with a CDF, conditioned to lie from `lower` to `upper`, both included.
///
/// `Truncated(Cauchy(0, 5), 0)` is a half-Cauchy, and `Truncated(Poisson(mean), 1)` has no zeros. The density is the
/// original one divided by the probability of the interval. A draw is by rejection if that probability is above 1 / 32,
/// and otherwise by inverting the CDF, so it takes a bounded time however far out the interval lies.
class Truncated : public Distribution {
 public:
  /// A bound may be left out, written as `{}`, or infinite. `lower` must be below `upper`, or for counts at most
  /// `upper`. An interval of probability 0 gives every value a density of 0, and is an error for a draw.
  Truncated(AnyDistribution law, const std::optional<Real>& lower, const std::optional<Real>& upper = {});
  std::string name() const override { return "Truncated " + law_->name(); }
  Support support() const override;
  void check(Checks& checks) const override;
  Real sample() const override;
  Real log_density(const Real& x) const override;
  Real log_cdf(const Real& x) const override;
  Real log_survival(const Real& x) const override;

 private:
  bool is_whole() const;
  Real exclusive_lower() const;
  Real log_mass() const;

  AnyDistribution law_;
  std::optional<Real> lower_, upper_;
  std::shared_ptr<const Distribution> special_;  // From Distribution::truncated(), so usually null.
};

/// A count that is a draw from any distribution with a CDF, rounded to the nearest whole number, or 0 if that is
/// negative.
///
/// P(k) = F(k + 1/2) - F(k - 1/2) for k from 1, and P(0) = F(1/2), where F is the CDF of `law`.
class Rounded : public Distribution {
 public:
  /// The distribution before rounding.
  explicit Rounded(AnyDistribution law) : law_(std::move(law)) {}
  std::string name() const override { return "Rounded " + law_->name(); }
  Support support() const override;
  void check(Checks& checks) const override;
  Real sample() const override;
  Real log_density(const Real& x) const override;
  Real log_cdf(const Real& x) const override;
  Real log_survival(const Real& x) const override;

 private:
  AnyDistribution law_;
};

/// `size` independent draws from a continuous distribution, in increasing order.
///
/// Its density is size! times the product of the densities of the elements, where they increase. The elements are
/// positive if `law` is.
class Ordered : public Multivariate {
 public:
  /// \throws ModelError if `size` is 0, or `law` is a distribution of counts or of angles.
  Ordered(AnyDistribution law, std::size_t size, SourceLine where = {});
  std::string name() const override { return "Ordered " + law_->name(); }
  std::size_t size() const override { return size_; }
  Support support() const override;
  void check(Checks& checks) const override;
  Vector sample() const override;
  Real log_density(const Vector& x) const override;
  std::shared_ptr<const Multivariate> proper_substitute(double typical) const override;

 private:
  AnyDistribution law_;
  std::size_t size_;
};

}  // namespace shoal
