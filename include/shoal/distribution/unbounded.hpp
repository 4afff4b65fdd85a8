#pragma once
/// \file
/// Distributions on the whole real line.

#include <shoal/distribution/distribution.hpp>

namespace shoal {

/// The normal distribution, by its standard deviation.
class Normal : public Distribution {
 public:
  /// Takes a snapshot of each argument.
  Normal(const Real& mean, const Real& sd) : mean_(mean), sd_(sd) {}
  std::string name() const override { return "Normal"; }
  void check(Checks& checks) const override;
  Real sample() const override;
  Real log_density(const Real& x) const final;
  Real scaled_log_density(const Real& x, const Real& log_factor) const final;
  Real log_cdf(const Real& x) const override;
  Real log_survival(const Real& x) const override;

 private:
  Real mean_, sd_;
};

/// `location` plus `scale` times Student's t with `df` degrees of freedom.
class StudentT : public Distribution {
 public:
  /// Takes a snapshot of each argument.
  explicit StudentT(const Real& df, const Real& location = 0, const Real& scale = 1)
      : df_(df), location_(location), scale_(scale) {}
  std::string name() const override { return "StudentT"; }
  void check(Checks& checks) const override;
  Real sample() const override;
  Real log_density(const Real& x) const override;
  Real log_cdf(const Real& x) const override;
  Real log_survival(const Real& x) const override;

 private:
  Real df_, location_, scale_;
};

/// The Cauchy distribution, whose quartiles are `scale` either side of `location`.
class Cauchy : public Distribution {
 public:
  /// Takes a snapshot of each argument.
  Cauchy(const Real& location, const Real& scale) : location_(location), scale_(scale) {}
  std::string name() const override { return "Cauchy"; }
  void check(Checks& checks) const override;
  Real sample() const override;
  Real log_density(const Real& x) const override;
  Real log_cdf(const Real& x) const override;
  Real log_survival(const Real& x) const override;

 private:
  Real location_, scale_;
};

/// The double exponential distribution, with density exp(-|x - location| / scale) / (2 scale).
class Laplace : public Distribution {
 public:
  /// Takes a snapshot of each argument.
  Laplace(const Real& location, const Real& scale) : location_(location), scale_(scale) {}
  std::string name() const override { return "Laplace"; }
  void check(Checks& checks) const override;
  Real sample() const override;
  Real log_density(const Real& x) const override;
  Real log_cdf(const Real& x) const override;
  Real log_survival(const Real& x) const override;

 private:
  Real location_, scale_;
};

/// The logistic distribution, with CDF inv_logit((x - location) / scale).
class Logistic : public Distribution {
 public:
  /// Takes a snapshot of each argument.
  Logistic(const Real& location, const Real& scale) : location_(location), scale_(scale) {}
  std::string name() const override { return "Logistic"; }
  void check(Checks& checks) const override;
  Real sample() const override;
  Real log_density(const Real& x) const override;
  Real log_cdf(const Real& x) const override;
  Real log_survival(const Real& x) const override;

 private:
  Real location_, scale_;
};

}  // namespace shoal
