#pragma once
// Special functions over Real that the densities share. None checks its arguments.

#include <initializer_list>
#include <numbers>
#include <shoal/trace/real.hpp>

namespace shoal {

inline constexpr double pi = std::numbers::pi, sqrt_half = std::numbers::sqrt2 / 2;
inline constexpr double log_sqrt_two_pi = 0.91893853320467274178;

// A polynomial in `x`, with coefficients from the constant term up.
Real polynomial(const Real& x, std::initializer_list<double> coefficients);

// log(1 - exp(x)) for x <= 0.
Real log1m_exp(const Real& x);

// a * x, or 0 where a is 0 even if x is infinite.
Real times_or_zero(const Real& a, const Real& x);

// log(a!) - (a log a - a) for any a > 0: the log factorial without its large terms.
Real factorial_remainder(const Real& a);

// log r - (r - 1). It is 0 with slope 0 at r = 1, so the rounding of r causes no first-order error there.
Real log_ratio_excess(const Real& ratio);

// In order: log(x^a exp(-x) / Gamma(a)); its maximum, which is at x = a; and log(x^a (1 - x)^b / B(a, b)).
Real log_gamma_kernel(const Real& x, const Real& a);
Real log_gamma_peak(const Real& a);
Real log_beta_kernel(const Real& x, const Real& one_minus_x, const Real& a, const Real& b);

// log(I0(x) exp(-x)) for x >= 0.
Real log_scaled_bessel_i0(const Real& x);

// Log masses and densities that stay accurate for large arguments, as in Loader, "Fast and accurate computation of
// binomial probabilities" (2000). The large terms are cancelled algebraically, which leaves n (log r - (r - 1)) for a
// ratio r of mean to count.
Real poisson_log_mass(const Real& k, const Real& mean);
Real binomial_log_mass(const Real& k, const Real& n, const Real& p, const Real& q);
Real gamma_log_density(const Real& x, const Real& shape, const Real& rate);
Real beta_log_density(const Real& x, const Real& one_minus_x, const Real& a, const Real& b);

}  // namespace shoal
