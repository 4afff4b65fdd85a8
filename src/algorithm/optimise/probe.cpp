#include "algorithm/optimise/probe.hpp"

#include <algorithm>

namespace shoal::fit {
namespace {

constexpr std::uint32_t most_probes = 20, rounds_of_a_probe = most_probes + 2;
constexpr double probe_growth = 4, longest_transformed_probe = 4, largest_transformed_scale = 2;

// The log-likelihood of each unit at a point, and the sd of one filter's estimate of it.
struct ProbedCentre {
  ProbedCentre(SearchSpace& space, LikelihoodSurface& surface, const VectorXd& point, std::uint32_t round) {
    constexpr std::size_t replicates = 6;
    const std::vector<double> values =
        surface.at(repeated(space.constrained(space.cells_of(point)), replicates), {round, probe_family});
    for (std::size_t unit = 0; unit < space.units(); ++unit) {
      std::vector<double> own;
      for (std::size_t at = unit; at < values.size(); at += space.units()) own.push_back(values[at]);
      means.push_back(point_total(own, 0, replicates) / replicates);
      variances.push_back(sample_variance(own));
    }
  }

  std::vector<double> means, variances;
};

// The search along one coordinate for a step over which the log-likelihood bends by a few units.
struct Bracket {
  // Takes the changes of the log-likelihood a step up and a step down. Returns the step to try next.
  double next_step(double step, double up, double down, double noise, bool transformed) {
    const double bend = -(up + down) / 2, wanted = 1 + 2 * noise;
    // Where the log-likelihood is convex, the step itself is the best guess at the scale and at a higher point.
    const bool concave = bend > wanted && std::isfinite(bend);
    scale = concave ? step / std::sqrt(2 * bend) : step;
    if (std::max(up, down) > rise) rise = std::max(up, down), to_higher = up > down ? step : -step;
    if (concave && scale * scale * std::pow((up - down) / (2 * step), 2) / 2 > rise) {
      to_higher = step * (up - down) / (4 * bend);
    }
    if (bend <= wanted && trend >= 0 && !(transformed && step >= longest_transformed_probe)) {
      trend = 1;
      return step * probe_growth;
    }
    if (bend > wanted * probe_growth * probe_growth && trend <= 0) {
      trend = -1;
      return step / probe_growth;
    }
    done = true;
    return step;
  }

  double scale = 1, rise = 0, to_higher = 0;
  int trend = 0;  // Whether the steps have been growing or shrinking.
  bool done = false;
};

// The units are independent given the shared coordinates, so one pair of points probes a coordinate in all of them.
std::vector<Bracket> bracket_coordinates(SearchSpace& space, LikelihoodSurface& surface, const VectorXd& point,
                                         const ProbedCentre& level, std::uint32_t first_round) {
  const std::size_t units = space.units();
  std::vector<Bracket> brackets(static_cast<std::size_t>(space.dimension()));
  VectorXd steps = space.guessed_scales(point) / probe_growth;
  for (std::uint32_t round = first_round; round < first_round + most_probes; ++round) {
    std::vector<std::size_t> open;
    std::vector<double> cells;
    for (std::size_t k = 0; k < space.width(); ++k) {
      bool done = true;
      for (std::size_t unit = 0; unit < units; ++unit) done = done && brackets[space.index(unit, k)].done;
      if (done) continue;
      open.push_back(k);
      for (const double side : {1, -1}) space.append_moved(cells, point, k, steps, side);
    }
    if (open.empty()) break;
    const std::vector<double> values = surface.at(space.constrained(cells), {round, probe_family});
    VectorXd up = VectorXd::Zero(point.size()), down = up, variances = up;
    for (std::size_t at = 0; at < open.size() * units; ++at) {
      const std::size_t unit = at % units, pair = at / units;
      const Index i = space.index(unit, open[pair]);
      up[i] += values[2 * pair * units + unit] - level.means[unit];
      down[i] += values[(2 * pair + 1) * units + unit] - level.means[unit];
      variances[i] += level.variances[unit];
    }
    for (Index i = 0; i < point.size(); ++i) {
      if (brackets[i].done) continue;
      steps[i] = brackets[i].next_step(steps[i], up[i], down[i], std::sqrt(variances[i]), space.is_transformed(i));
    }
  }
  return brackets;
}

}  // namespace

Probe::Probe(SearchSpace& space, LikelihoodSurface& surface, const VectorXd& point, const VectorXd& drift,
             std::uint32_t attempt)
    : scales(space.guessed_scales(point)) {
  const std::size_t units = space.units();
  const std::uint32_t round = attempt * rounds_of_a_probe;
  const ProbedCentre level(space, surface, point, round);
  if (!std::isfinite(point_total(level.means, 0, units))) return;
  const std::vector<Bracket> brackets = bracket_coordinates(space, surface, point, level, round + 1);

  // The highest of many noisy values is too high, so each promising point is evaluated afresh.
  VectorXd to_higher(point.size());
  for (Index i = 0; i < point.size(); ++i) {
    scales[i] = space.is_transformed(i) ? std::min(brackets[i].scale, largest_transformed_scale) : brackets[i].scale;
    to_higher[i] = brackets[i].to_higher;
  }
  std::vector<double> cells;
  for (std::size_t k = 0; k < space.width(); ++k) space.append_moved(cells, point, k, to_higher, 1);
  for (const double multiple : {1, 2, 4, 16}) {
    std::ranges::copy(space.cells_of(point + multiple * drift), std::back_inserter(cells));
  }
  const std::vector<double> values = surface.at(space.constrained(cells), {round + most_probes + 1, probe_family});
  constexpr double least_rise = 0.2, noise_sds = 4;
  double to_beat =
      point_total(level.means, 0, units) + least_rise + noise_sds * std::sqrt(point_total(level.variances, 0, units));
  for (std::size_t candidate = 0; candidate < values.size() / units; ++candidate) {
    if (!(point_total(values, candidate, units) > to_beat)) continue;
    to_beat = point_total(values, candidate, units);
    higher = space.vector_of(cells, candidate);
  }
}

std::vector<ReachedBound> reached_bounds(SearchSpace& space, ReplicatedLikelihood& evaluator, const VectorXd& point,
                                         const PooledLikelihood& at_point) {
  // Each unit of a coordinate takes its parameter about e times nearer to the bound.
  constexpr double to_bound = 10, at_bound = 40, clearly_lower = 10, rounding = 1e-3;
  const auto with = [&](Index i, double value) {
    VectorXd moved = point;
    moved[i] = value;
    return space.constrained(space.cells_of(moved));
  };
  std::vector<ReachedBound> candidates, reached;
  std::vector<double> near_bounds;
  for (Index i = 0; i < point.size(); ++i) {
    if (!space.is_transformed(i)) continue;
    const std::size_t estimate = space.estimate_at(i), place = space.reported()[estimate].place;
    for (const double side : {-1, 1}) {
      const double bound = with(i, side * at_bound)[place];
      const double first_move = std::abs(with(i, side)[place] - with(i, 0)[place]);
      if (!(std::abs(with(i, 2 * side * at_bound)[place] - bound) < first_move)) continue;  // This side has no bound.
      candidates.push_back({i, estimate, std::abs(bound) < 1e-15 ? 0 : bound});
      const double reached_so_far = std::max(side * point[i], 0.0);
      // A parameter that already rounds to its bound may not be moved onto it, where the model could fail.
      const bool rounds = std::abs(with(i, point[i])[place] - bound) < 1e-9 * std::abs(bound);
      std::ranges::copy(with(i, side * (reached_so_far + (rounds ? 0 : to_bound))), std::back_inserter(near_bounds));
    }
  }
  if (candidates.empty()) return reached;

  // One filter rules out most bounds, and replicates judge the rest.
  const std::vector<double> first = evaluator.surface->at(near_bounds, {UINT32_MAX, probe_family});
  const std::size_t size = space.held().size();
  const double noise = at_point.sd();
  for (std::size_t c = 0; c < candidates.size(); ++c) {
    if (!(point_total(first, c, space.units()) > at_point.value - clearly_lower * (1 + noise))) continue;
    if (!reached.empty() && reached.back().index == candidates[c].index) continue;
    const PooledLikelihood there = evaluator({&near_bounds[c * size], &near_bounds[c * size] + size}).front();
    const double error = std::sqrt(2 * std::min(at_point.variance, there.variance));
    if (there.value >= at_point.value - rounding - 5 * error) reached.push_back(candidates[c]);
  }
  return reached;
}

}  // namespace shoal::fit
