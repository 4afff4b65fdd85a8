// The periodic B-spline basis.

#include <fmt/core.h>

#include <shoal/support/error.hpp>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>
#include <shoal/trace/spline.hpp>

namespace shoal {

Vector periodic_spline_basis(const Real& t, std::size_t count, const Real& period, int degree, SourceLine where) {
  if (count == 0 || degree < 0 || degree > 20) {
    throw ModelError(fmt::format("{}: a spline basis needs at least 1 spline and a degree from 0 to 20, not {} and {}",
                                 where.text(), count, degree));
  }
  const auto knots = static_cast<double>(count);
  const Real length = checked(period, period > 0, "periodic_spline_basis: the period must be positive", period, where);
  // The time in knots, shifted so that spline k is not 0 from k to k + degree + 1.
  const Real x = fmod(t, length) * (knots / length) + (degree + 1) / 2.0 + knots;
  const Real knot = floor(x), fraction = x - knot, latest = fmod(knot, knots);

  // The recurrence of Cox and de Boor. heights[j] is the value of the spline that began j knots before the latest.
  Vector heights(degree + 1);
  heights[0] = 1;
  for (int n = 1; n <= degree; ++n) {
    for (int j = n; j >= 0; --j) {
      const Real rising = j < n ? (fraction + j) * heights[j] : Real(0);
      const Real falling = j > 0 ? ((n + 1 - j) - fraction) * heights[j - 1] : Real(0);
      heights[j] = (rising + falling) * (1.0 / n);
    }
  }
  Vector basis(count);
  for (std::size_t k = 0; k < count; ++k) {
    for (std::size_t j = 0; j < heights.size(); ++j) {
      basis[k] += (latest == static_cast<double>((k + j) % count)) * heights[j];
    }
  }
  return basis;
}

}  // namespace shoal
