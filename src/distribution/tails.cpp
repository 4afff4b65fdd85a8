#include "distribution/tails.hpp"

#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>

#include "distribution/limits.hpp"
#include "distribution/special.hpp"
#include "trace/derivative_scope.hpp"

namespace shoal {
namespace {

constexpr int tail_terms_per_pass = 4;

// The incomplete beta function I_x(a, b) divided by x^a y^b / B(a, b), where y = 1 - x and x is below about the mean.
// It is the continued fraction of DiDonato and Morris, "Significant digit computation of the incomplete beta function
// ratios" (1992), summed by Steed's method. The products a y and b x are arguments, so that either shape can go to
// infinity, which gives the incomplete gamma function.
Real beta_fraction(const Real& a, const Real& ay, const Real& bx, const Real& x, const Real& y) {
  const Real lead = (ay - bx) + 1;
  Real inverse = (a + 1) / a / lead, term = inverse, total = inverse, size = inverse, m = 0;
  branch(a > 0 && ay >= 0 && bx > 0 && x >= 0 && y >= 0, [&] {
    repeat_until([&] {
      for (int i = 0; i < tail_terms_per_pass; ++i) {
        const Real before = a + m, step = 1 / (a + (2 * m + 1));
        m += 1;
        const Real shared = m * (bx - m * x) * step, numerator = shared * before * ((bx + before * x) * step);
        const Real denominator = m + shared + (a + m) / (a + (2 * m + 1)) * (lead + m * (1 + y));
        const Real carried = numerator * inverse;
        inverse = 1 / (denominator + carried);
        const Real ratio = carried * inverse;
        term *= -ratio;
        total += term;
        // For a whole b the fraction terminates but its derivative does not, so the loop must not stop at a zero term.
        size *= max(abs(ratio), 0.01);
      }
      return !(size > total * roundoff());
    });
  });
  return total;
}

// Both log tails, given the kernel and continued fraction of one. `upper` says which one that is.
LogTails both_tails(const Real& log_kernel, const Real& fraction, const Bool& upper) {
  const Real direct = select(log_kernel == -infinity, -infinity, min(log_kernel + log(fraction), 0));
  const Real other = log1m_exp(direct);
  return {select(upper, other, direct), select(upper, direct, other)};
}

// The z beyond which the asymptotic series of Mills' ratio is exact to rounding.
double far_out() { return in_single() ? 6 : 20; }

Real far_mills_ratio(const Real& z) {
  const Real inverse = 1 / z;
  return inverse * polynomial(square(inverse), {1, -1, 3, -15, 105, -945, 10395, -135135, 2027025, -34459425});
}

}  // namespace

// The continued fraction computes the tail for which its `lead` is at least 1/2. The other tail is the complement.
LogTails gamma_tails(const Real& x, const Real& shape) {
  const Bool upper = x > shape + 0.5;
  const double unbounded = in_single() ? 1e30 : 1e150;
  const Real fraction =
      beta_fraction(select(upper, unbounded, shape), select(upper, x, shape), select(upper, shape, x), upper, !upper);
  const LogTails tails = both_tails(log_gamma_kernel(x, shape), fraction, upper);
  return {tails.lower, with_edge_slope(tails.upper, x == 0 && shape == 1, 0 - x)};
}

LogTails beta_tails(const Real& x, const Real& one_minus_x, const Real& a, const Real& b) {
  const Bool upper = (b + 0.5) * x > (a + 0.5) * one_minus_x;
  const Real near = select(upper, one_minus_x, x), far = select(upper, x, one_minus_x);
  const Real first = select(upper, b, a), second = select(upper, a, b);
  const LogTails tails = both_tails(log_beta_kernel(x, one_minus_x, a, b),
                                    beta_fraction(first, first * far, second * near, near, far), upper);
  return {with_edge_slope(tails.lower, one_minus_x == 0 && b == 1, 0 - a * one_minus_x),
          with_edge_slope(tails.upper, x == 0 && a == 1, 0 - b * x)};
}

Real log_normal_cdf(const Real& z) {
  const Real tail = erfc(abs(z) * sqrt_half) / 2;
  const Bool far = z < -far_out();
  const Real lower = log(select(far, far_mills_ratio(-z), tail)) - select(far, square(z) / 2 + log_sqrt_two_pi, 0);
  return select(z < 0, lower, log1p(-tail));
}

Real mills_ratio(const Real& z) {
  const Real scaled = z * sqrt_half;
  return select(z < far_out(), std::sqrt(pi / 2) * erfc(scaled) * exp(square(scaled)), far_mills_ratio(z));
}

}  // namespace shoal
