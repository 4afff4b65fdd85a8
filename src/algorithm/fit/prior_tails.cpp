#include "algorithm/fit/prior_tails.hpp"

#include <algorithm>
#include <cmath>

namespace shoal::fit {
namespace {

// Extrapolates from the nearest point whose transformed coordinates are within `limit` of 0. The slope is measured
// between that anchor and a point a little further in.
void extend_from(double limit, ParameterSpace& space, Points& points) {
  constexpr double step = 2;
  const std::size_t width = space.width();
  const auto excess = [&](std::size_t cell, std::size_t k) {
    const double coordinate = points.coordinates[cell * width + k];
    return space.coordinate(k).identity ? 0 : coordinate - std::clamp(coordinate, -limit, limit);
  };
  Points probes;
  std::vector<std::pair<std::size_t, double>> beyond;  // A cell, and its distance from its anchor in steps.
  for (std::size_t cell = 0; 2 * cell < points.log_priors.size(); ++cell) {
    if (points.log_priors[2 * cell] + points.log_priors[2 * cell + 1] > -INFINITY) continue;
    double steps = 0;
    for (std::size_t k = 0; k < width; ++k) steps = std::max(steps, std::abs(excess(cell, k)) / step);
    if (!(steps > 0 && std::isfinite(steps))) continue;
    beyond.emplace_back(cell, steps);
    for (const double back : {1.0, 1 + 1 / steps}) {
      for (std::size_t k = 0; k < width; ++k) {
        probes.coordinates.push_back(points.coordinates[cell * width + k] - back * excess(cell, k));
      }
    }
  }
  if (beyond.empty()) return;
  space.fill_from_coordinates(probes);
  for (std::size_t i = 0; i < 2 * beyond.size(); ++i) {
    const auto [cell, steps] = beyond[i / 2];
    const double anchor = probes.log_priors[i / 2 * 4 + i % 2],
                 fall = probes.log_priors[i / 2 * 4 + 2 + i % 2] - anchor;
    double& log_prior = points.log_priors[2 * cell + i % 2];
    if (log_prior == -INFINITY && fall > 0 && std::isfinite(fall)) log_prior = anchor - steps * fall;
  }
}

}  // namespace

void extend_prior_tails(ParameterSpace& space, Points& points) {
  // e^690 is well within the range of a double, and a gap of e^-22 from a bound near 1 still has six digits.
  for (const double limit : {690.0, 22.0}) extend_from(limit, space, points);
}

}  // namespace shoal::fit
