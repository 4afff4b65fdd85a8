// The normal, Student's t, Cauchy, Laplace and logistic distributions.

#include <shoal/distribution/bounded.hpp>
#include <shoal/distribution/unbounded.hpp>
#include <shoal/trace/math.hpp>

#include "distribution/limits.hpp"
#include "distribution/special.hpp"
#include "distribution/tails.hpp"

namespace shoal {
namespace {

using std::numbers::ln2;

void check_location_and_scale(Checks& checks, const Real& location, const Real& scale) {
  checks.finite("location", location);
  checks.scale("scale", scale);
}

// difference / scale. It multiplies by the reciprocal, so that the host does the division if all particles share the
// scale.
Real standardised(const Real& difference, const Real& scale) { return difference * (1 / scale); }

// Heavy tails reach values whose squares overflow. Beyond this size, 1 + x^2 is taken to be x^2.
constexpr double huge = 1e15;

Real log1p_square(const Real& x) {
  const Bool far = abs(x) > huge;
  return log1p(select(far, abs(x), square(x))) * select(far, 2, 1);
}

// The log density of the standard t distribution at 0.
Real log_t_at_centre(const Real& df) {
  const Real half = df / 2;
  return factorial_remainder(half + 0.5) - factorial_remainder(half) + (half - 0.5) * log1p(1 / df) -
         (0.5 + log_sqrt_two_pi);
}

Real log_t_cdf(const Real& z, const Real& df) {
  const Real root = abs(z) * (1 / sqrt(df)), odds = square(min(root, huge)), share = 1 / (1 + odds);
  const Real log_tail = beta_tails(share, odds * share, df / 2, 0.5).lower - ln2 - df * log(max(root / huge, 1));
  // At z = 0 the derivative of the general formula is 0 times infinity, so the tangent line is used there.
  return select(z == 0, 2 * z * exp(log_t_at_centre(df)) - ln2, select(z < 0, log_tail, log1p(-exp(log_tail))));
}

Real log_cauchy_cdf(const Real& z) { return log(atan2(Real(1), -z) * (1 / pi)); }
Real log_laplace_cdf(const Real& z) { return select(z < 0, z - ln2, log1p(-exp(-z) / 2)); }

}  // namespace

void Normal::check(Checks& checks) const {
  checks.finite("mean", mean_);
  checks.scale("sd", sd_);
}
Real Normal::sample() const { return mean_ + sd_ * standard_normal(); }
Real Normal::log_density(const Real& x) const { return scaled_log_density(x, 0); }
Real Normal::scaled_log_density(const Real& x, const Real& log_factor) const {
  return ((log_factor - log_sqrt_two_pi) - log(sd_)) - square((x - mean_) * (sqrt_half * (1 / sd_)));
}
Real Normal::log_cdf(const Real& x) const { return log_normal_cdf(standardised(x - mean_, sd_)); }
Real Normal::log_survival(const Real& x) const { return log_normal_cdf(standardised(mean_ - x, sd_)); }
std::shared_ptr<const Distribution> Normal::truncated(const Real& lower, const Real& upper) const {
  return std::make_shared<const TruncatedNormal>(mean_, sd_, lower, upper);
}

void StudentT::check(Checks& checks) const {
  checks.positive("df", df_);
  check_location_and_scale(checks, location_, scale_);
}
// Bailey, "Polar generation of random variates with the t-distribution" (1994), with the angle drawn directly.
Real StudentT::sample() const {
  const Real power = log(standard_uniform()) * (-2 / df_);
  const Bool far = power > 2 * std::log(huge);
  const Real grown = expm1(select(far, power / 2, power));
  const Real root = min(select(far, grown, sqrt(grown)), 1 / smallest_normal());
  return location_ + scale_ * sqrt(df_) * (root * cos(pi * standard_uniform()));
}
Real StudentT::log_density(const Real& x) const {
  const Real root = standardised(x - location_, scale_ * sqrt(df_));
  return (log_t_at_centre(df_) - log(scale_)) - (df_ / 2 + 0.5) * log1p_square(root);
}
Real StudentT::log_cdf(const Real& x) const { return log_t_cdf(standardised(x - location_, scale_), df_); }
Real StudentT::log_survival(const Real& x) const { return log_t_cdf(standardised(location_ - x, scale_), df_); }

void Cauchy::check(Checks& checks) const { check_location_and_scale(checks, location_, scale_); }
Real Cauchy::sample() const { return location_ + scale_ / tan(pi * standard_uniform()); }
Real Cauchy::log_density(const Real& x) const {
  return (-std::log(pi) - log(scale_)) - log1p_square(standardised(x - location_, scale_));
}
Real Cauchy::log_cdf(const Real& x) const { return log_cauchy_cdf(standardised(x - location_, scale_)); }
Real Cauchy::log_survival(const Real& x) const { return log_cauchy_cdf(standardised(location_ - x, scale_)); }

void Laplace::check(Checks& checks) const { check_location_and_scale(checks, location_, scale_); }
Real Laplace::sample() const {
  const Real u = standard_uniform();
  return location_ + select(u < 0.5, scale_, -scale_) * log(2 * min(u, 1 - u));
}
Real Laplace::log_density(const Real& x) const {
  return (-ln2 - log(scale_)) - standardised(abs(x - location_), scale_);
}
Real Laplace::log_cdf(const Real& x) const { return log_laplace_cdf(standardised(x - location_, scale_)); }
Real Laplace::log_survival(const Real& x) const { return log_laplace_cdf(standardised(location_ - x, scale_)); }

void Logistic::check(Checks& checks) const { check_location_and_scale(checks, location_, scale_); }
Real Logistic::sample() const {
  const Real u = standard_uniform();
  return location_ + scale_ * log(u / (1 - u));
}
Real Logistic::log_density(const Real& x) const {
  const Real z = -abs(standardised(x - location_, scale_));
  return z - 2 * log1p_exp(z) - log(scale_);
}
Real Logistic::log_cdf(const Real& x) const { return -log1p_exp(standardised(location_ - x, scale_)); }
Real Logistic::log_survival(const Real& x) const { return -log1p_exp(standardised(x - location_, scale_)); }

}  // namespace shoal
