// Checking the grid of a slice or profile, and warning of what its curve shows.

#include "algorithm/optimise/profile.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "algorithm/common/input_checks.hpp"
#include "algorithm/optimise/curve.hpp"

namespace shoal::fit {

ParameterGrid::ParameterGrid(const ParameterRange& range, const ParameterSpace& space,
                             const std::vector<ParameterRange>& all)
    : name(range.name) {
  constexpr std::size_t most_points = 1000;
  const Outline& outline = space.model().outline();
  const std::vector<std::size_t> places = outline.find_parameters(name);
  place = places.front();
  if (places.size() > 1 || space.is_per_unit(place) || outline.parameters[place].kind != Support::Kind::Continuous) {
    throw InputError(
        fmt::format("a slice or profile needs one continuous number that all units share, but {} is not", name));
  }
  if (std::ranges::count(all, name, &ParameterRange::name) > 1) throw InputError(name + " is given two ranges");
  check_range("the number of points in a range", range.points, 5, most_points);
  if (!(range.from < range.to && std::isfinite(range.to - range.from))) {
    throw InputError(fmt::format("the range of {} must rise, but it is from {} to {}", name, range.from, range.to));
  }
  outline.values({{name, range.from}}),
      outline.values({{name, range.to}});  // Each refuses a value outside the support.
  for (std::size_t i = 0; i < range.points; ++i) {
    values.push_back(std::lerp(range.from, range.to, static_cast<double>(i) / static_cast<double>(range.points - 1)));
  }
}

std::vector<double> ParameterGrid::along(const std::vector<double>& point, std::size_t parameters,
                                         std::size_t copies) const {
  std::vector<double> all;
  for (std::size_t i = 0; i < values.size() * copies; ++i) {
    for (std::size_t at = 0; at < point.size(); ++at)
      all.push_back(at % parameters == place ? values[i / copies] : point[at]);
  }
  return all;
}

LikelihoodCurve ParameterGrid::curve(const std::vector<PooledLikelihood>& estimates, double level, const char* kind,
                                     If2Result& fit) const {
  LikelihoodCurve curve = {name, values};
  double excess = 0;
  // A bias that the points share moves the whole curve but not its peak, so only their sds count here.
  for (const PooledLikelihood& estimate : estimates) {
    curve.log_likelihoods.push_back(estimate.value);
    curve.standard_errors.push_back(estimate.sd());
    excess = std::fmax(excess, estimate.value - fit.log_likelihood - 3 * std::hypot(estimate.sd(), fit.standard_error));
  }
  summarise_curve(curve, level);
  if (std::isnan(curve.lower) || std::isnan(curve.upper)) {
    fit.warnings.push_back(
        fmt::format("the {} of {} does not fall far enough on both sides to close its interval", kind, name));
  } else if (curve.upper - curve.lower < 2 * (values[1] - values[0])) {
    fit.warnings.push_back(
        fmt::format("the {} of {} has too few points within its interval: narrow the range", kind, name));
  }
  if (excess > ReplicatedLikelihood::notable_gap && fit.estimation.free[place]) {
    fit.warnings.push_back(fmt::format(
        "the {} of {} rises above the estimate, which is therefore not the maximum: use more iterations", kind, name));
  }
  return curve;
}

}  // namespace shoal::fit
