// The exponential, gamma, inverse gamma, log-normal and Weibull distributions.

#include <shoal/distribution/positive.hpp>
#include <shoal/distribution/unbounded.hpp>
#include <shoal/trace/math.hpp>

#include "distribution/gamma_sampler.hpp"
#include "distribution/limits.hpp"
#include "distribution/special.hpp"
#include "distribution/tails.hpp"
#include "trace/derivative_scope.hpp"

namespace shoal {
namespace {

void check_shape_and_scale(Checks& checks, const Real& shape, const Real& scale) {
  checks.positive("shape", shape);
  checks.positive("scale", scale);
}

// log(x / scale). A small shape gives values so small that the quotient could underflow, so logarithms are subtracted.
Real weibull_log_ratio(const Real& x, const Real& shape, const Real& scale) {
  const Bool small = shape < 2;
  return log(x * select(small, 1, 1 / scale)) - select(small, log(scale), 0);
}

}  // namespace

Support Exponential::support() const { return Support::positive(); }
void Exponential::check(Checks& checks) const { checks.positive("rate", rate_); }
Real Exponential::sample() const { return log(standard_uniform()) * (-1 / rate_); }
Real Exponential::log_density(const Real& x) const { return log(rate_) - rate_ * x; }
Real Exponential::log_cdf(const Real& x) const { return log1m_exp(log_survival(x)); }
Real Exponential::log_survival(const Real& x) const { return -rate_ * x; }

Support Gamma::support() const { return Support::positive(); }
void Gamma::check(Checks& checks) const { check_shape_and_scale(checks, shape_, scale_); }
Real Gamma::sample() const { return representable(scale_ * gamma_draw(shape_)); }
Real Gamma::log_density(const Real& x) const { return gamma_log_density(x, shape_, 1 / scale_); }
Real Gamma::log_cdf(const Real& x) const { return gamma_tails(x * (1 / scale_), shape_).lower; }
Real Gamma::log_survival(const Real& x) const { return gamma_tails(x * (1 / scale_), shape_).upper; }

Support InverseGamma::support() const { return Support::positive(); }
void InverseGamma::check(Checks& checks) const { check_shape_and_scale(checks, shape_, scale_); }
Real InverseGamma::sample() const { return representable(scale_ / gamma_draw(shape_)); }
Real InverseGamma::log_density(const Real& x) const {
  return select(x < smallest_normal(), -infinity, gamma_log_density(1 / x, shape_, scale_) - 2 * log(x));
}
Real InverseGamma::log_cdf(const Real& x) const { return gamma_tails(scale_ / x, shape_).upper; }
Real InverseGamma::log_survival(const Real& x) const { return gamma_tails(scale_ / x, shape_).lower; }

Support LogNormal::support() const { return Support::positive(); }
void LogNormal::check(Checks& checks) const {
  checks.finite("mean of the logarithm", log_mean_);
  checks.scale("sd of the logarithm", log_sd_);
}
Real LogNormal::sample() const { return representable(exp(Normal(log_mean_, log_sd_).sample())); }
Real LogNormal::log_density(const Real& x) const {
  return Normal(log_mean_, log_sd_).log_density(log(x)) - select(x == 0, 0, log(x));
}
Real LogNormal::log_cdf(const Real& x) const { return Normal(log_mean_, log_sd_).log_cdf(log(x)); }
Real LogNormal::log_survival(const Real& x) const { return Normal(log_mean_, log_sd_).log_survival(log(x)); }

Support Weibull::support() const { return Support::positive(); }
void Weibull::check(Checks& checks) const { check_shape_and_scale(checks, shape_, scale_); }
Real Weibull::sample() const { return representable(scale_ * exp(log(-log(standard_uniform())) * (1 / shape_))); }
Real Weibull::log_density(const Real& x) const {
  const Real log_ratio = weibull_log_ratio(x, shape_, scale_), tail = log_survival(x);
  return select(tail > -infinity, (log(shape_) - log(scale_)) + times_or_zero(shape_ - 1, log_ratio) + tail, tail);
}
Real Weibull::log_cdf(const Real& x) const {
  const Real log_hazard = shape_ * weibull_log_ratio(x, shape_, scale_);
  return select(log_hazard < std::log(roundoff()), log_hazard, log1m_exp(log_survival(x)));
}
Real Weibull::log_survival(const Real& x) const {
  return with_edge_slope(-exp(shape_ * weibull_log_ratio(x, shape_, scale_)), x == 0 && shape_ == 1, -x / scale_);
}

}  // namespace shoal
