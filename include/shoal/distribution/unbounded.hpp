#pragma once
/// \file
/// \ingroup distributions
/// Distributions on the whole real line.

#include <shoal/distribution/distribution.hpp>

namespace shoal {

/// The normal distribution, given by its mean and its standard deviation.
///
/// Its density is exp(-z² / 2) / (sd sqrt(2π)), where z = (x - mean) / sd. Draws are by the transform of Box and Muller
/// (1958).
class Normal : public Distribution {
 public:
  /// Both arguments must be finite. `sd` must be positive, or for a draw at least 0.
  Normal(const Real& mean, const Real& sd) : mean_(mean), sd_(sd) {}
  std::string name() const override { return "Normal"; }
  void check(Checks& checks) const override;
  Real sample() const override;
  std::optional<MeanVariance> moments() const override;
  Real log_density(const Real& x) const final;
  Real scaled_log_density(const Real& x, const Real& log_factor) const final;
  Real log_cdf(const Real& x) const override;
  Real log_survival(const Real& x) const override;
  std::shared_ptr<const Distribution> truncated(const Real& lower, const Real& upper) const override;

 private:
  Real mean_, sd_;
};

/// Student's t distribution with ν = `df` degrees of freedom, shifted by `location` and stretched by `scale`.
///
/// Its density is Γ((ν + 1) / 2) / (Γ(ν / 2) sqrt(νπ) scale) (1 + z² / ν)^(-(ν + 1) / 2), where z = (x - location) /
/// scale. Draws are by the polar method of Bailey (1994).
class StudentT : public Distribution {
 public:
  /// All must be finite. `df` must be positive, and need not be whole. `scale` must be positive, or for a draw at least
  /// 0.
  explicit StudentT(const Real& df, const Real& location = 0, const Real& scale = 1)
      : df_(df), location_(location), scale_(scale) {}
  std::string name() const override { return "StudentT"; }
  void check(Checks& checks) const override;
  Real sample() const override;
  std::optional<MeanVariance> moments() const override;
  Real log_density(const Real& x) const override;
  Real log_cdf(const Real& x) const override;
  Real log_survival(const Real& x) const override;

 private:
  Real df_, location_, scale_;
};

/// The Cauchy distribution, whose median is `location` and whose quartiles are `scale` either side of it.
///
/// Its density is 1 / (π scale (1 + z²)), where z = (x - location) / scale. Draws are by inversion of one uniform.
class Cauchy : public Distribution {
 public:
  /// Both arguments must be finite. `scale` must be positive, or for a draw at least 0.
  Cauchy(const Real& location, const Real& scale) : location_(location), scale_(scale) {}
  std::string name() const override { return "Cauchy"; }
  void check(Checks& checks) const override;
  Real sample() const override;
  std::optional<MeanVariance> moments() const override;
  Real log_density(const Real& x) const override;
  Real log_cdf(const Real& x) const override;
  Real log_survival(const Real& x) const override;

 private:
  Real location_, scale_;
};

/// The Laplace, or double exponential, distribution, with mean `location` and variance 2 scale².
///
/// Its density is exp(-|x - location| / scale) / (2 scale). Draws are by inversion of one uniform.
class Laplace : public Distribution {
 public:
  /// Both arguments must be finite. `scale` must be positive, or for a draw at least 0.
  Laplace(const Real& location, const Real& scale) : location_(location), scale_(scale) {}
  std::string name() const override { return "Laplace"; }
  void check(Checks& checks) const override;
  Real sample() const override;
  std::optional<MeanVariance> moments() const override;
  Real log_density(const Real& x) const override;
  Real log_cdf(const Real& x) const override;
  Real log_survival(const Real& x) const override;

 private:
  Real location_, scale_;
};

/// The logistic distribution, with mean `location` and CDF inv_logit(z), where z = (x - location) / scale.
///
/// Its density is exp(-z) / (scale (1 + exp(-z))²). Draws are by inversion of one uniform.
class Logistic : public Distribution {
 public:
  /// Both arguments must be finite. `scale` must be positive, or for a draw at least 0.
  Logistic(const Real& location, const Real& scale) : location_(location), scale_(scale) {}
  std::string name() const override { return "Logistic"; }
  void check(Checks& checks) const override;
  Real sample() const override;
  std::optional<MeanVariance> moments() const override;
  Real log_density(const Real& x) const override;
  Real log_cdf(const Real& x) const override;
  Real log_survival(const Real& x) const override;

 private:
  Real location_, scale_;
};

}  // namespace shoal
