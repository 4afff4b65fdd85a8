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
  starts_on_bound = range.from == outline.parameters[place].lower;
  ends_on_bound = range.to == outline.parameters[place].upper;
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
  const bool is_too_noisy = summarise_curve(curve, level);
  // An interval that reaches a bound of the support ends there.
  if (starts_on_bound && std::isnan(curve.lower) && !std::isnan(curve.best)) curve.lower = values.front();
  if (ends_on_bound && std::isnan(curve.upper) && !std::isnan(curve.best)) curve.upper = values.back();
  if (std::isnan(curve.lower) || std::isnan(curve.upper)) {
    fit.warnings.push_back(
        fmt::format("the {} of {} {}", kind, name,
                    is_too_noisy ? "is too noisy to close its interval: use more points, particles or iterations"
                                 : "does not fall far enough on both sides to close its interval"));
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

void add_local_slices(MleResult& result, SearchSpace& space, LikelihoodSurface& surface, const VectorXd& point,
                      const VectorXd& scales) {
  constexpr std::size_t most_slices = 12;
  constexpr int points_on_a_side = 10;
  constexpr double reach_in_scales = 3;
  for (Index i = 0; i < point.size() && result.local_slices.size() < most_slices; ++i) {
    const std::size_t estimate = space.estimate_at(i);
    if (std::isnan(result.standard_errors[estimate].second)) continue;
    const double reach = reach_in_scales * (space.is_transformed(i) ? std::min(scales[i], 1.0) : scales[i]);
    std::vector<double> cells;
    for (int step = -points_on_a_side; step <= points_on_a_side; ++step) {
      VectorXd moved = point;
      moved[i] += reach * step / points_on_a_side;
      std::ranges::copy(space.cells_of(moved), std::back_inserter(cells));
    }
    const std::vector<double> parameters = space.constrained(cells), values = surface.at(parameters, {});
    LikelihoodCurve& slice = result.local_slices.emplace_back(LikelihoodCurve{space.reported()[estimate].name});
    for (std::size_t at = 0; at < values.size() / space.units(); ++at) {
      slice.values.push_back(space.estimates(parameters, at)[estimate]);
      slice.log_likelihoods.push_back(point_total(values, at, space.units()));
    }
  }
}

}  // namespace shoal::fit
