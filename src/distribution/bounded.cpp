// The uniform, beta and von Mises distributions.

#include <shoal/distribution/bounded.hpp>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>

#include "distribution/gamma_sampler.hpp"
#include "distribution/limits.hpp"
#include "distribution/special.hpp"
#include "distribution/tails.hpp"

namespace shoal {

Support Uniform::support() const { return Support::interval(lower_, upper_); }
void Uniform::check(Checks& checks) const {
  checks.finite("lower bound", lower_);
  checks.scale("upper bound less the lower", upper_ - lower_);
}
Real Uniform::sample() const { return min(lower_ + (upper_ - lower_) * standard_uniform(), upper_); }
Real Uniform::log_density(const Real& /*x*/) const { return -log(upper_ - lower_); }
Real Uniform::log_cdf(const Real& x) const { return log((x - lower_) * (1 / (upper_ - lower_))); }
Real Uniform::log_survival(const Real& x) const { return log((upper_ - x) * (1 / (upper_ - lower_))); }

Support Beta::support() const { return Support::interval(0, 1); }
void Beta::check(Checks& checks) const {
  checks.positive("first shape", a_);
  checks.positive("second shape", b_);
}
Real Beta::sample() const { return clamp(proportions_draw({a_, b_})[0], smallest_normal(), 1 - roundoff()); }
Real Beta::log_density(const Real& x) const { return beta_log_density(x, 1 - x, a_, b_); }
Real Beta::log_cdf(const Real& x) const { return beta_tails(x, 1 - x, a_, b_).lower; }
Real Beta::log_survival(const Real& x) const { return beta_tails(x, 1 - x, a_, b_).upper; }

Support VonMises::support() const { return {.lower = -pi, .upper = pi, .periodic = true}; }
void VonMises::check(Checks& checks) const {
  checks.finite("mean", mean_);
  checks.non_negative("concentration", concentration_);
}
// Best and Fisher, "Efficient simulation of the von Mises distribution" (1979). Their wrapped Cauchy envelope is
// written here through the tangent of half the angle, so that nothing cancels at any concentration.
Real VonMises::sample() const {
  const Real twice = 2 * abs(concentration_), least = (1 + 1 / (hypot(Real(1), twice) + twice)) / 2;
  const Real spread = sqrt(least / (least + twice));
  Real tangent = 0;
  repeat_until([&] {
    tangent = spread / tan(pi * standard_uniform());
    const Real c = least + twice * (square(tangent) / (1 + square(tangent)));
    return !(standard_uniform() > c * exp(1 - c));
  });
  const Real angle = mean_ + 2 * atan(tangent);
  return angle - 2 * pi * round(angle * (0.5 / pi));
}
Real VonMises::log_density(const Real& x) const {
  return (-2 * log_sqrt_two_pi - log_scaled_bessel_i0(concentration_)) -
         2 * concentration_ * square(sin((x - mean_) / 2));
}

}  // namespace shoal
