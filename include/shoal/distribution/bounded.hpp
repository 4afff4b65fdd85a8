#pragma once
/// \file
/// \ingroup distributions
/// Distributions on an interval, and on the circle.

#include <shoal/distribution/distribution.hpp>

namespace shoal {

/// The uniform distribution from `lower` to `upper`.
///
/// Its density is 1 / (upper - lower) on that interval. Draws scale one standard uniform.
class Uniform : public Distribution {
 public:
  /// Both bounds must be finite, with `lower` below `upper`. For a draw they may be equal.
  Uniform(const Real& lower, const Real& upper) : lower_(lower), upper_(upper) {}
  std::string name() const override { return "Uniform"; }
  Support support() const override;
  void check(Checks& checks) const override;
  Real sample() const override;
  std::optional<MeanVariance> moments() const override;
  Real log_density(const Real& x) const override;
  Real log_cdf(const Real& x) const override;
  Real log_survival(const Real& x) const override;

 private:
  Real lower_, upper_;
};

/// The beta distribution on [0, 1], with mean a / (a + b).
///
/// Its density is x^(a - 1) (1 - x)^(b - 1) / B(a, b). A draw is G / (G + H) for two gamma variates, each by the method
/// of Marsaglia and Tsang (2000).
class Beta : public Distribution {
 public:
  /// The shapes `a` and `b` must be positive and finite.
  Beta(const Real& a, const Real& b) : a_(a), b_(b) {}
  std::string name() const override { return "Beta"; }
  Support support() const override;
  void check(Checks& checks) const override;
  Real sample() const override;
  std::optional<MeanVariance> moments() const override;
  Real log_density(const Real& x) const override;
  Real log_cdf(const Real& x) const override;
  Real log_survival(const Real& x) const override;

 private:
  Real a_, b_;
};

/// Normal(`mean`, `sd`), conditioned to lie from `lower` to `upper`.
///
/// Its density there is φ(z(x)) / (sd (Φ(z(upper)) - Φ(z(lower)))), where z(x) = (x - mean) / sd, and φ and Φ are the
/// standard normal density and CDF. A draw tries one plain normal. If that falls outside, it uses rejection from a
/// truncated exponential (Robert 1995).
class TruncatedNormal : public Distribution {
 public:
  /// `mean` and `sd` are those before truncation. Both must be finite, and `sd` positive. `lower` must be below
  /// `upper`, and either may be infinite.
  TruncatedNormal(const Real& mean, const Real& sd, const Real& lower, const Real& upper)
      : mean_(mean), sd_(sd), lower_(lower), upper_(upper) {}
  std::string name() const override { return "TruncatedNormal"; }
  Support support() const override;
  void check(Checks& checks) const override;
  Real sample() const override;
  Real log_density(const Real& x) const override;
  Real log_cdf(const Real& x) const override;
  Real log_survival(const Real& x) const override;

 private:
  Real log_share(const Real& from, const Real& to) const;

  Real mean_, sd_, lower_, upper_;
};

/// The von Mises distribution of an angle in radians.
///
/// Its density is exp(concentration cos(x - mean)) / (2π I₀(concentration)), where I₀ is the modified Bessel function.
/// The density is periodic, so an observed angle may be given in any turn. Draws are from -π to π, by the rejection
/// method of Best and Fisher (1979).
class VonMises : public Distribution {
 public:
  /// The mean direction must be finite. `concentration` must be finite and at least 0, where 0 gives a uniform angle.
  VonMises(const Real& mean, const Real& concentration) : mean_(mean), concentration_(concentration) {}
  std::string name() const override { return "VonMises"; }
  Support support() const override;
  void check(Checks& checks) const override;
  Real sample() const override;
  Real log_density(const Real& x) const override;

 private:
  Real mean_, concentration_;
};

}  // namespace shoal
