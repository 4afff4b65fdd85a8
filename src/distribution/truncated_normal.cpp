// The truncated normal distribution. Everything is measured from the point of the interval that is nearest the mean, so
// that an interval far out in a tail, or a very narrow one, loses no accuracy.

#include <shoal/distribution/bounded.hpp>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>

#include "distribution/limits.hpp"
#include "distribution/special.hpp"
#include "distribution/tails.hpp"

namespace shoal {
namespace {

// A number of standard deviations that is as good as infinite, but can still be squared in single precision.
constexpr double remote = 1e18;

// The integral of phi(near + t) / phi(near) for t from 0 to `width`.
Real side_mass(const Real& near, const Real& width) {
  const Real half = width / 2, middle = near + half, u = square(middle * half), v = square(half);
  // A narrow interval uses the Taylor series about its middle, whose coefficients are Hermite polynomials.
  const Real series = 1 + (u - v) * (1.0 / 6) + (u * (u - 6 * v) + 3 * square(v)) * (1.0 / 120) +
                      (u * (u * (u - 15 * v) + 45 * square(v)) - 15 * v * square(v)) * (1.0 / 5040);
  return select(u + v < (in_single() ? 0.06 : 0.0016), width * exp(-half * (near + half / 2)) * series,
                mills_ratio(near) - mills_ratio(near + width) * exp(-width * middle));
}

// Draws t from 0 to `width`, with density proportional to phi(near + t). It uses rejection from a truncated
// exponential, with the rate of Robert, "Simulation of truncated normal variables" (1995). At least three in four
// attempts are accepted.
Real side_draw(const Real& near, const Real& width) {
  const Real touch = min(2 / (near + hypot(near, Real(2))), width / 2), rate = near + touch;
  const Real covered = expm1(-rate * width), scale = -1 / rate;
  Real t = 0;
  repeat_until([&] {
    t = log1p(covered * standard_uniform()) * scale;
    return !(square(t - touch) > -2 * log(standard_uniform()));
  });
  return t;
}

// The mass of Normal(mean, sd) on an interval.
class NormalInterval {
 public:
  NormalInterval(const Real& mean, const Real& sd, const Real& from, const Real& to)
      : nearest(select(from >= mean, from, select(to <= mean, to, mean))),
        inverse_sd_(1 / sd),
        offset_((nearest - mean) * inverse_sd_) {
    const auto sds = [&](const Real& length) { return min(length * inverse_sd_, remote); };
    // If a bound is a constant infinity, the compiler folds these selects and drops most of the work.
    const auto erf_to = [&](const Real& bound, const Real& length) {
      return select(isinf(bound), 1, erf(sds(length) * sqrt_half));
    };
    const Real both_sides = std::sqrt(pi / 2) * (erf_to(to, to - mean) + erf_to(from, mean - from));
    const Real near = select(from >= mean, offset_, -offset_);
    const Real one_side = select(isinf(from) || isinf(to), mills_ratio(near), side_mass(near, sds(to - from)));
    log_mass = log(select(from >= mean || to <= mean, one_side, both_sides));
  }

  // The log density at `x`, minus the log density at `nearest`.
  Real log_height(const Real& x) const {
    const Real t = (x - nearest) * inverse_sd_;
    return t * (t * -0.5 - offset_);
  }

  Real nearest;   // The point of the interval that is nearest the mean.
  Real log_mass;  // The mass is in units of sd times the density at `nearest`.

 private:
  Real inverse_sd_, offset_;
};

}  // namespace

Support TruncatedNormal::support() const { return Support::interval(lower_, upper_); }

void TruncatedNormal::check(Checks& checks) const {
  checks.finite("mean", mean_);
  checks.positive("sd", sd_);
  checks.require(lower_ < upper_, "the upper bound less the lower must be positive", upper_ - lower_);
}

// Bounds are often loose, so a plain normal draw is tried first. If it falls outside, an exact truncated draw replaces
// it.
Real TruncatedNormal::sample() const {
  Real x = mean_ + sd_ * standard_normal();
  branch(x <= lower_ || x >= upper_, [&] {
    const auto sds = [&](const Real& length) { return abs(length * (1 / sd_)); };
    const Real nearest = clamp(mean_, lower_, upper_), above = sds(upper_ - nearest), below = sds(nearest - lower_);
    const Real mass_above = erf(above * sqrt_half);
    const Bool up = standard_uniform() * (mass_above + erf(below * sqrt_half)) < mass_above;
    const Real t = side_draw(sds(nearest - mean_), select(up, above, below));
    x = clamp(nearest + select(up, sd_, -sd_) * t, lower_, upper_);
  });
  return x;
}

Real TruncatedNormal::log_density(const Real& x) const {
  const NormalInterval whole(mean_, sd_, lower_, upper_);
  return whole.log_height(x) - (whole.log_mass + log(sd_));
}

// The log probability of the part of the interval from `from` to `to`.
Real TruncatedNormal::log_share(const Real& from, const Real& to) const {
  const NormalInterval whole(mean_, sd_, lower_, upper_), part(mean_, sd_, from, to);
  return min(whole.log_height(part.nearest) + (part.log_mass - whole.log_mass), 0);
}

Real TruncatedNormal::log_cdf(const Real& x) const { return log_share(lower_, x); }
Real TruncatedNormal::log_survival(const Real& x) const { return log_share(x, upper_); }

}  // namespace shoal
