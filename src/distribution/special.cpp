#include "distribution/special.hpp"

#include <iterator>
#include <shoal/trace/math.hpp>

#include "distribution/limits.hpp"
#include "trace/derivative_scope.hpp"

namespace shoal {
namespace {

// log(k!) - (x log x - x + log sqrt(2 pi)) at x = k + 1/2, for a whole k from 1 up, given 1 / x. Stirling's series
// diverges for small k, so these polynomials interpolate the exact values: at k = 1, 2, 4 and 12 in single precision,
// and at k = 1 to 6, 8, 11, 18 and 50 in double.
Real midpoint_correction(const Real& inverse) {
  const Real u = square(inverse);
  if (in_single())
    return inverse *
           polynomial(u, {-0.04166665928685094, 0.002429178107238854, -0.0007320408625578071, 0.00031133068517186663});
  return inverse *
         polynomial(u, {-0.04166666666666666, 0.0024305555555338507, -0.0007688491938495375, 0.0005905850892480207,
                        -0.0008398238304771424, 0.0019005618391206484, -0.005883998121349326, 0.01909625791175755,
                        -0.04409315725755774, 0.04289570198231285});
}

// A Poisson log mass is poisson_core(k, mean) - log(poisson_width(k)) / 2. When k is data, the host computes all of
// this but one logarithm and four other operations.
Real poisson_core(const Real& k, const Real& mean) {
  const Real x = k + 0.5, inverse = 1 / x, ratio = mean * inverse;
  return select(k == 0, -mean, k * log(ratio) - (x * (ratio - 1) + midpoint_correction(inverse)));
}

Real poisson_width(const Real& k) { return select(k == 0, 1, 2 * pi * (k + 0.5)); }

}  // namespace

Real polynomial(const Real& x, std::initializer_list<double> coefficients) {
  Real total = *std::rbegin(coefficients);
  for (auto c = std::rbegin(coefficients) + 1; c != std::rend(coefficients); ++c) total = total * x + *c;
  return total;
}

Real log1m_exp(const Real& x) { return select(x > -std::numbers::ln2, log(-expm1(x)), log1p(-exp(x))); }

Real times_or_zero(const Real& a, const Real& x) { return select(a == 0 && !isfinite(x), 0, a * x); }

Real factorial_remainder(const Real& a) {
  const Real inverse = 1 / a, u = square(inverse);
  const Real series = in_single()
                          ? polynomial(u, {1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680})
                          : polynomial(u, {1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188, -691.0 / 360360});
  return select(a < (in_single() ? 4 : 12), lgamma(a + 1) - a * log(a) + a,
                log_sqrt_two_pi + log(a) / 2 + inverse * series);
}

Real log_ratio_excess(const Real& ratio) { return log(min(ratio, largest_finite())) - (ratio - 1); }

Real log_gamma_peak(const Real& a) { return log(a) - factorial_remainder(a); }

Real log_gamma_kernel(const Real& x, const Real& a) { return a * log_ratio_excess(x * (1 / a)) + log_gamma_peak(a); }

Real log_beta_kernel(const Real& x, const Real& one_minus_x, const Real& a, const Real& b) {
  const Real total = a + b;
  return log_gamma_kernel(total * x, a) + log_gamma_kernel(total * one_minus_x, b) - log_gamma_peak(total);
}

// The power series for small x, and the asymptotic series for large x (Abramowitz and Stegun, 9.6.12 and 9.7.1).
Real log_scaled_bessel_i0(const Real& x) {
  const Real quarter_square = square(x) / 4, inverse = 1 / x;
  Real power = 1, asymptotic = 1;
  for (int k = in_single() ? 15 : 36; k > 0; --k) power = 1 + power * (quarter_square * (1.0 / (k * k)));
  for (int k = in_single() ? 9 : 20; k > 0; --k) {
    asymptotic = 1 + asymptotic * (inverse * ((2 * k - 1) * (2 * k - 1) / (8.0 * k)));
  }
  return select(x < (in_single() ? 8 : 20), log(power) - x, log(asymptotic) - log(x) / 2 - log_sqrt_two_pi);
}

Real poisson_log_mass(const Real& k, const Real& mean) {
  return select(mean < infinity, poisson_core(k, mean) - log(poisson_width(k)) / 2, -infinity);
}

// The mass of two independent Poisson counts, given their sum. Any total mean would do, and n + 1/2 saves a logarithm.
Real binomial_log_mass(const Real& k, const Real& n, const Real& p, const Real& q) {
  const Real total = n + 0.5, width = poisson_width(k) * (poisson_width(n - k) / poisson_width(n));
  const Real general =
      poisson_core(k, total * p) + poisson_core(n - k, total * q) + midpoint_correction(1 / total) - log(width) / 2;
  const Real certain = with_edge_slope(0, true, 0 - n * min(p, q));
  return select(n * (p * q) == 0, select(k == n * p, certain, -infinity), general);
}

Real gamma_log_density(const Real& x, const Real& shape, const Real& rate) {
  const Real inverse_mean = rate / shape, ratio = x * inverse_mean;
  // A small shape gives values so small that the ratio could underflow. It has no large terms to cancel, so its
  // logarithms are taken separately.
  const Bool small = shape < 2;
  const Real log_ratio = log(select(small, x, min(ratio, largest_finite()))) + select(small, log(inverse_mean), 0);
  return times_or_zero(shape - 1, log_ratio) - shape * (ratio - 1) + (log(rate) - factorial_remainder(shape));
}

// The density of two independent gamma variates, given that their sum is 1.
Real beta_log_density(const Real& x, const Real& one_minus_x, const Real& a, const Real& b) {
  const Real total = a + b;
  return gamma_log_density(x, a, total) + gamma_log_density(one_minus_x, b, total) - log_gamma_peak(total);
}

}  // namespace shoal
