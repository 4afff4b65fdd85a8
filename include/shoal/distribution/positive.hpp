#pragma once
/// \file
/// \ingroup distributions
/// Distributions on the positive numbers.

#include <shoal/distribution/distribution.hpp>

namespace shoal {

/// The exponential distribution, with mean 1 / `rate`.
///
/// Its density is rate exp(-rate x) for x ≥ 0. Draws are by inversion of one uniform.
class Exponential : public Distribution {
 public:
  /// `rate` must be positive and finite.
  explicit Exponential(const Real& rate) : rate_(rate) {}
  std::string name() const override { return "Exponential"; }
  Support support() const override;
  void check(Checks& checks) const override;
  Real sample() const override;
  std::optional<MeanVariance> moments() const override;
  Real log_density(const Real& x) const override;
  Real log_cdf(const Real& x) const override;
  Real log_survival(const Real& x) const override;

 private:
  Real rate_;
};

/// The gamma distribution, with mean `shape * scale`.
///
/// Its density is x^(shape - 1) exp(-x / scale) / (Γ(shape) scale^shape) for x > 0. Draws are by the rejection method
/// of Marsaglia and Tsang (2000).
class Gamma : public Distribution {
 public:
  /// `shape` and `scale` must be positive and finite. The scale is 1 / rate.
  Gamma(const Real& shape, const Real& scale) : shape_(shape), scale_(scale) {}
  std::string name() const override { return "Gamma"; }
  Support support() const override;
  void check(Checks& checks) const override;
  Real sample() const override;
  std::optional<MeanVariance> moments() const override;
  Real log_density(const Real& x) const override;
  Real log_cdf(const Real& x) const override;
  Real log_survival(const Real& x) const override;

 private:
  Real shape_, scale_;
};

/// The inverse gamma distribution, with mean scale / (shape - 1) if the shape is above 1.
///
/// Its density is scale^shape x^(-shape - 1) exp(-scale / x) / Γ(shape) for x > 0. A draw is `scale` divided by a
/// Gamma(`shape`, 1) draw.
class InverseGamma : public Distribution {
 public:
  /// `shape` and `scale` must be positive and finite.
  InverseGamma(const Real& shape, const Real& scale) : shape_(shape), scale_(scale) {}
  std::string name() const override { return "InverseGamma"; }
  Support support() const override;
  void check(Checks& checks) const override;
  Real sample() const override;
  std::optional<MeanVariance> moments() const override;
  Real log_density(const Real& x) const override;
  Real log_cdf(const Real& x) const override;
  Real log_survival(const Real& x) const override;

 private:
  Real shape_, scale_;
};

/// The log-normal distribution, whose logarithm is Normal(`log_mean`, `log_sd`).
///
/// Its density is exp(-z² / 2) / (x log_sd sqrt(2π)) for x > 0, where z = (log x - log_mean) / log_sd. A draw is the
/// exponential of a Normal draw.
class LogNormal : public Distribution {
 public:
  /// The mean and standard deviation of log x must be finite. `log_sd` must be positive, or for a draw at least 0.
  LogNormal(const Real& log_mean, const Real& log_sd) : log_mean_(log_mean), log_sd_(log_sd) {}
  std::string name() const override { return "LogNormal"; }
  Support support() const override;
  void check(Checks& checks) const override;
  Real sample() const override;
  std::optional<MeanVariance> moments() const override;
  Real log_density(const Real& x) const override;
  Real log_cdf(const Real& x) const override;
  Real log_survival(const Real& x) const override;

 private:
  Real log_mean_, log_sd_;
};

/// The Weibull distribution, which exceeds x with probability exp(-(x / scale)^shape).
///
/// Its density is (shape / scale) (x / scale)^(shape - 1) exp(-(x / scale)^shape) for x ≥ 0. Draws are by inversion of
/// one uniform.
class Weibull : public Distribution {
 public:
  /// `shape` and `scale` must be positive and finite.
  Weibull(const Real& shape, const Real& scale) : shape_(shape), scale_(scale) {}
  std::string name() const override { return "Weibull"; }
  Support support() const override;
  void check(Checks& checks) const override;
  Real sample() const override;
  std::optional<MeanVariance> moments() const override;
  Real log_density(const Real& x) const override;
  Real log_cdf(const Real& x) const override;
  Real log_survival(const Real& x) const override;

 private:
  Real shape_, scale_;
};

}  // namespace shoal
