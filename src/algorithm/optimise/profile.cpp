#include "algorithm/optimise/profile.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "algorithm/common/input_checks.hpp"
#include "algorithm/optimise/curve.hpp"

namespace shoal::fit {
namespace {

constexpr std::size_t most_points = 1000;

Estimation holding(Estimation estimation, std::size_t place) {
  estimation.free[place] = false;
  return estimation;
}

}  // namespace

Axis::Axis(const ParameterRange& range, const Space& space, const std::vector<ParameterRange>& all) : name(range.name) {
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
  outline.values({{name, range.from}}), outline.values({{name, range.to}});
  for (std::size_t i = 0; i < range.points; ++i) {
    values.push_back(std::lerp(range.from, range.to, static_cast<double>(i) / static_cast<double>(range.points - 1)));
  }
}

std::vector<double> Axis::along(const std::vector<double>& point, std::size_t parameters, std::size_t copies) const {
  std::vector<double> all;
  for (std::size_t i = 0; i < values.size() * copies; ++i) {
    for (std::size_t at = 0; at < point.size(); ++at)
      all.push_back(at % parameters == place ? values[i / copies] : point[at]);
  }
  return all;
}

LikelihoodCurve Axis::curve(const std::vector<ReplicatedLikelihood::Verdict>& verdicts, double level, const char* kind,
                            If2Result& fit) const {
  LikelihoodCurve curve = {name, values};
  double excess = 0;
  // A bias that the points share moves the whole curve, and not its peak.
  for (const ReplicatedLikelihood::Verdict& verdict : verdicts) {
    curve.log_likelihoods.push_back(verdict.value);
    curve.standard_errors.push_back(verdict.sd());
    excess = std::fmax(excess, verdict.value - fit.log_likelihood - 3 * std::hypot(verdict.sd(), fit.standard_error));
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

ProfileSearch::ProfileSearch(const Space& whole, const If2Options& options, const Axis& axis, std::size_t particles,
                             std::uint64_t family, const RunOptions& run)
    : space(whole.model(), holding(whole.estimation(), axis.place), options.per_unit, Transform::Integers::Refuse,
            whole.seed()),
      swarms(space, options, axis.values.size() * searches_at_a_point, particles, family, run) {}

void ProfileSearch::begin(const Axis& axis, const std::vector<double>& estimate) {
  const std::vector<double> start = space.unconstrain(estimate);
  std::vector<double> starts;
  for (std::size_t s = 0; s < swarms.count(); ++s) starts.insert(starts.end(), start.begin(), start.end());
  swarms.begin(starts, axis.along(space.estimation().values, space.parameters(), searches_at_a_point));
}

std::vector<double> ProfileSearch::conclude(ReplicatedLikelihood& judge) {
  const std::vector<double> found = swarms.parameters(swarms.ends());
  return judge.best_of(found, judge(found), searches_at_a_point);
}

}  // namespace shoal::fit
