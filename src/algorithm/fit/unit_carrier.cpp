#include "algorithm/fit/unit_carrier.hpp"

#include <algorithm>
#include <cmath>

namespace shoal::fit {

UnitCarrier::UnitCarrier(const ParameterSpace& space)
    : space_(space),
      draw_twice_(
          space.shared(), 2 * space.own(),
          [&](const Vector& shared) {
            const Vector parameters = space.constrain_shared(shared);
            const Vector first = space.draw_own(parameters), second = space.draw_own(parameters);
            std::vector<Real> both(first.begin(), first.end());
            both.insert(both.end(), second.begin(), second.end());
            return Vector(both);
          },
          space.seed(), HostFunction::Purpose::Landmarks) {}

std::optional<UnitCarrier> UnitCarrier::of(const ParameterSpace& space) {
  if (space.shared() == 0 || space.own() == 0) return std::nullopt;
  UnitCarrier carrier(space);
  const std::vector<double> one(space.shared(), 0), other(space.shared(), 1);
  try {
    if (carrier.landmarks(one.data()) == carrier.landmarks(other.data())) return std::nullopt;
  } catch (const Error&) {
    // The units' prior failed a check at one of those values, so it depends on them.
  }
  return carrier;
}

std::vector<double> UnitCarrier::landmarks(const double* shared) {
  std::vector<double> values;
  draw_twice_.run(1, {shared, space_.shared()});
  draw_twice_.read(0, 2 * space_.own(), values);
  return values;
}

double UnitCarrier::carry(const double* from, double* to) {
  const std::vector<double> before = landmarks(from), after = landmarks(to);
  const std::size_t own = space_.own();
  double log_jacobian = 0;
  for (std::size_t k = 0; k < own; ++k) {
    const double stretch = (after[own + k] - after[k]) / (before[own + k] - before[k]);
    if (space_.coordinate(space_.shared() + k).whole || !std::isfinite(stretch) || stretch == 0) continue;
    for (std::size_t u = 0, at = space_.shared() + k; u < space_.units(); ++u, at += space_.width()) {
      to[at] = after[k] + stretch * (from[at] - before[k]);
    }
    log_jacobian += static_cast<double>(space_.units()) * std::log(std::abs(stretch));
  }
  return log_jacobian;
}

}  // namespace shoal::fit
