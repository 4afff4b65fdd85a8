#include "distribution/interval_mass.hpp"

#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>

#include "distribution/limits.hpp"
#include "distribution/special.hpp"
#include "distribution/unchecked.hpp"

namespace shoal {
namespace {

// The logarithm of the integral of the density from `from` to `to`, by Gauss and Legendre's rule of three points.
Real log_quadrature(const Distribution& law, const Real& from, const Real& to) {
  const Real width = to - from, middle = from + width / 2, reach = width * (std::sqrt(0.6) / 2);
  const Real centre = law.log_density(middle);
  const Real sides = exp(law.log_density(middle - reach) - centre) + exp(law.log_density(middle + reach) - centre);
  return centre + log(width) + log((8 + 5 * sides) * (1.0 / 18));
}

constexpr double most_masses_summed = 64;

Real log_summed_masses(const Distribution& law, const Real& first, const Real& count) {
  Real total = -infinity;
  repeat(count, [&](const Real& k) {
    const Real term = select(law.support().contains(first + k), law.log_density(first + k), -infinity);
    total = select(term == -infinity, total, log_sum_exp(total, term));
  });
  return total;
}

}  // namespace

IntervalEnd::IntervalEnd(const Distribution& law, const Real& at)
    : at(at), log_below(log_tail(law, at, false)), log_above(log_tail(law, at, true)) {}

// The mass is a difference of two tails, taken on the side where they are smaller. Where they nearly cancel, a few
// masses are summed or the density is integrated instead. That integral would miss a spike or a corner, so it is used
// only if it agrees with the difference to within the difference's rounding error.
Real log_interval_mass(const Distribution& law, const IntervalEnd& from, const IntervalEnd& to) {
  const Bool upper = from.log_above < to.log_below;
  const Real outer = select(upper, from.log_above, to.log_below), inner = select(upper, to.log_above, from.log_below);
  const Real log_ratio = min(inner - outer, 0);
  Real log_mass = select(inner == -infinity, outer, outer + log1m_exp(log_ratio));
  if (law.support().kind == Support::Kind::Whole) {
    const Real first = floor(from.at) + 1, count = floor(to.at) - floor(from.at);
    branch(count >= 1 && count <= most_masses_summed && log_ratio > -1,
           [&] { log_mass = log_summed_masses(law, first, count); });
    return log_mass;
  }

  branch(log_ratio > (in_single() ? -0.3 : -0.03) && isfinite(to.at - from.at), [&] {
    const Real integral = log_quadrature(law, from.at, to.at);
    const Real disagreement = abs(exp(integral - outer) + expm1(log_ratio));
    log_mass = select(disagreement <= 64 * roundoff() * (1 - outer), integral, log_mass);
  });
  return log_mass;
}

Real log_interval_mass(const Distribution& law, const std::optional<Real>& from, const std::optional<Real>& to) {
  if (from && to) return log_interval_mass(law, IntervalEnd(law, *from), IntervalEnd(law, *to));
  return from ? log_tail(law, *from, true) : to ? log_tail(law, *to, false) : Real(0);
}

}  // namespace shoal
