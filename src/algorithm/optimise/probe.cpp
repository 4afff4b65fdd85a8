#include "algorithm/optimise/probe.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace shoal::fit {
namespace {

constexpr std::uint32_t most_probes = 20, rounds_of_a_probe = most_probes + 2;
constexpr double probe_growth = 4, longest_transformed_probe = 4, largest_transformed_scale = 2;

// A filter for each unit's own parameter would take time in the square of the units. So on a noisy surface, an array
// with an element for each of more units than this is not tried element by element.
constexpr std::size_t most_tried_singly = 32;

// A number that the coordinates of such an array share, and that no other place in a point has.
std::size_t probed_with(const SearchSpace& space, const LikelihoodSurface& surface, Index i) {
  const Outline& outline = space.model().outline();
  const ParameterOutline& own = outline.parameters[space.coordinate(space.coordinate_at(i)).parameter];
  const bool is_long = own.array_size > most_tried_singly && own.array_size == outline.units.count();
  const bool together = is_long && !surface.is_exact() && !Support::is_joint(own.kind);
  return together ? own.array_first : space.parameters() + static_cast<std::size_t>(i);
}

// The sets of coordinates that a probe moves together.
using ProbeGroups = std::vector<std::vector<std::size_t>>;

ProbeGroups probe_groups(const SearchSpace& space, const LikelihoodSurface& surface) {
  ProbeGroups groups;
  std::map<std::size_t, std::size_t> places;
  for (std::size_t k = 0; k < space.width(); ++k) {
    const auto [entry, added] = places.emplace(probed_with(space, surface, space.index(0, k)), groups.size());
    if (added) groups.emplace_back();
    groups[entry->second].push_back(k);
  }
  return groups;
}

// Appends the cells of `point`, with a group's coordinates moved by `multiple` times their `steps`.
void append_moved(const SearchSpace& space, std::vector<double>& cells, const VectorXd& point,
                  const std::vector<std::size_t>& group, const VectorXd& steps, double multiple) {
  VectorXd moved = point;
  for (std::size_t unit = 0; unit < space.units(); ++unit) {
    for (const std::size_t k : group) {
      const Index i = space.index(unit, k);
      moved[i] = point[i] + multiple * steps[i];
    }
  }
  std::ranges::copy(space.cells_of(moved), std::back_inserter(cells));
}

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
// The coordinates of a group take equal shares of the change that they make together.
std::vector<Bracket> bracket_coordinates(SearchSpace& space, LikelihoodSurface& surface, const VectorXd& point,
                                         const ProbeGroups& groups, const ProbedCentre& level,
                                         std::uint32_t first_round) {
  const std::size_t units = space.units();
  std::vector<Bracket> brackets(static_cast<std::size_t>(space.dimension()));
  VectorXd steps = space.guessed_scales(point) / probe_growth;
  for (std::uint32_t round = first_round; round < first_round + most_probes; ++round) {
    ProbeGroups open;
    std::vector<double> cells;
    for (const std::vector<std::size_t>& group : groups) {
      bool done = true;
      for (std::size_t unit = 0; unit < units; ++unit) done = done && brackets[space.index(unit, group[0])].done;
      if (done) continue;
      open.push_back(group);
      for (const double side : {1, -1}) append_moved(space, cells, point, group, steps, side);
    }
    if (open.empty()) break;
    const std::vector<double> values = surface.at(space.constrained(cells), {round, probe_family});
    VectorXd up = VectorXd::Zero(point.size()), down = up, variances = up;
    for (std::size_t at = 0; at < open.size() * units; ++at) {
      const std::size_t unit = at % units, pair = at / units;
      const auto size = static_cast<double>(open[pair].size());
      for (const std::size_t k : open[pair]) {
        const Index i = space.index(unit, k);
        up[i] += (values[2 * pair * units + unit] - level.means[unit]) / size;
        down[i] += (values[(2 * pair + 1) * units + unit] - level.means[unit]) / size;
        variances[i] += level.variances[unit] / (size * size);
      }
    }
    for (Index i = 0; i < point.size(); ++i) {
      if (brackets[i].done) continue;
      steps[i] = brackets[i].next_step(steps[i], up[i], down[i], std::sqrt(variances[i]), space.is_transformed(i));
    }
  }
  return brackets;
}

// A bound that a coordinate may have reached.
struct BoundTrial {
  using Side = std::pair<std::size_t, double>;  // probed_with() of the coordinate, and 1 for an upper bound or else -1.

  ReachedBound bound;
  Side side;
  double nearness = 0, tried_at = 0;  // How far the coordinate is towards the bound, and its value in the trial.
};

// The noise of all the units' likelihood can hide what one unit's parameter does to it. So an element of a long array
// is tried only if the search took it very near to the bound, or much nearer than the array's median.
void drop_distant_elements(std::vector<BoundTrial>& trials) {
  constexpr double very_near = 7, much_nearer = 2;
  std::map<BoundTrial::Side, std::vector<double>> arrays;
  for (const BoundTrial& trial : trials) arrays[trial.side].push_back(trial.nearness);
  for (auto& [side, values] : arrays) std::ranges::sort(values);
  std::erase_if(trials, [&](const BoundTrial& trial) {
    const std::vector<double>& own = arrays[trial.side];
    return own.size() > 1 && trial.nearness < std::min(very_near, own[own.size() / 2] + much_nearer);
  });
}

// Removes and returns the trials of single coordinates, and the few of each long array that are nearest to the bound.
std::vector<BoundTrial> take_nearest(std::vector<BoundTrial>& trials) {
  constexpr std::size_t few = 8;
  std::map<BoundTrial::Side, std::multiset<double, std::greater<>>> nearest;
  for (const BoundTrial& trial : trials) {
    auto& own = nearest[trial.side];
    own.insert(trial.nearness);
    if (own.size() > few) own.erase(std::prev(own.end()));
  }
  const auto is_taken = [&](const BoundTrial& trial) { return !(trial.nearness < *nearest[trial.side].rbegin()); };
  std::vector<BoundTrial> taken;
  std::ranges::copy_if(trials, std::back_inserter(taken), is_taken);
  std::erase_if(trials, is_taken);
  return taken;
}

}  // namespace

Probe::Probe(SearchSpace& space, LikelihoodSurface& surface, const VectorXd& point, const VectorXd& drift,
             std::uint32_t attempt)
    : scales(space.guessed_scales(point)) {
  const std::size_t units = space.units();
  const std::uint32_t round = attempt * rounds_of_a_probe;
  const ProbedCentre level(space, surface, point, round);
  if (!std::isfinite(point_total(level.means, 0, units))) return;
  const ProbeGroups groups = probe_groups(space, surface);
  const std::vector<Bracket> brackets = bracket_coordinates(space, surface, point, groups, level, round + 1);

  // The highest of many noisy values is too high, so each promising point is evaluated afresh.
  VectorXd to_higher(point.size());
  for (Index i = 0; i < point.size(); ++i) {
    scales[i] = space.is_transformed(i) ? std::min(brackets[i].scale, largest_transformed_scale) : brackets[i].scale;
    to_higher[i] = brackets[i].to_higher;
  }
  std::vector<double> cells;
  for (const std::vector<std::size_t>& group : groups) append_moved(space, cells, point, group, to_higher, 1);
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
  std::vector<BoundTrial> waiting;
  for (Index i = 0; i < point.size(); ++i) {
    if (!space.is_transformed(i)) continue;
    const std::size_t estimate = space.estimate_at(i), place = space.reported()[estimate].place;
    for (const double side : {-1, 1}) {
      const double bound = with(i, side * at_bound)[place];
      const double first_move = std::abs(with(i, side)[place] - with(i, 0)[place]);
      if (!(std::abs(with(i, 2 * side * at_bound)[place] - bound) < first_move)) continue;  // This side has no bound.
      const double reached_so_far = std::max(side * point[i], 0.0);
      // A parameter that already rounds to its bound may not be moved onto it, where the model could fail.
      const bool rounds = std::abs(with(i, point[i])[place] - bound) < 1e-9 * std::abs(bound);
      waiting.push_back({{i, estimate, std::abs(bound) < 1e-15 ? 0 : bound},
                         {probed_with(space, *evaluator.surface, i), side},
                         side * point[i],
                         side * (reached_so_far + (rounds ? 0 : to_bound))});
    }
  }

  drop_distant_elements(waiting);

  // One filter rules out most bounds, and replicates judge the rest. An array's further elements are tried only while
  // some of those that are nearer to the bound have reached it.
  std::map<Index, ReachedBound> reached;
  const std::size_t size = space.held().size();
  const double noise = at_point.sd();
  while (!waiting.empty()) {
    const std::vector<BoundTrial> trials = take_nearest(waiting);
    std::vector<double> near_bounds;
    for (const BoundTrial& trial : trials)
      std::ranges::copy(with(trial.bound.index, trial.tried_at), std::back_inserter(near_bounds));
    const std::vector<double> first = evaluator.surface->at(near_bounds, {UINT32_MAX, probe_family});
    std::set<BoundTrial::Side> open;
    for (std::size_t c = 0; c < trials.size(); ++c) {
      if (!(point_total(first, c, space.units()) > at_point.value - clearly_lower * (1 + noise))) continue;
      if (reached.contains(trials[c].bound.index)) continue;
      const PooledLikelihood there = evaluator({&near_bounds[c * size], &near_bounds[c * size] + size}).front();
      // A poor fit at the bound is noisy, and that must not excuse it. But the point's own noise always counts, since
      // one lucky replicate raises its value by about its sd.
      const double error = std::sqrt(2 * std::min(at_point.variance, there.variance));
      if (!(there.value >= at_point.value - rounding - std::max(5 * error, 2 * noise))) continue;
      reached.emplace(trials[c].bound.index, trials[c].bound);
      open.insert(trials[c].side);
    }
    std::erase_if(waiting, [&](const BoundTrial& trial) { return !open.contains(trial.side); });
  }
  std::vector<ReachedBound> bounds;
  bounds.reserve(reached.size());
  for (const auto& [index, bound] : reached) bounds.push_back(bound);
  return bounds;
}

bool is_at_an_edge(SearchSpace& space, LikelihoodSurface& surface, const VectorXd& point, const VectorXd& gradient) {
  constexpr double share_of_scale = 1e-6, least_slope = 1e-3;
  VectorXd steps = space.guessed_scales(point);
  // A coordinate that has no slope may be where its parameter is about to round onto a bound.
  for (Index i = 0; i < steps.size(); ++i) {
    steps[i] *= std::abs(gradient[i]) * steps[i] > least_slope ? std::copysign(share_of_scale, gradient[i]) : 0;
  }
  std::vector<double> cells;
  for (std::size_t k = 0; k < space.width(); ++k) space.append_moved(cells, point, k, steps, 1);
  return std::ranges::min(surface.at(space.constrained(cells), {})) == -INFINITY;
}

}  // namespace shoal::fit
