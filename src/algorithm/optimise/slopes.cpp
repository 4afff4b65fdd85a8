#include "algorithm/optimise/slopes.hpp"

#include <algorithm>

namespace shoal::fit {

Slopes::Slopes(SearchSpace& space, LikelihoodSurface& surface)
    : space_(space),
      surface_(surface),
      is_rough_(!surface.is_exact() || surface.sampler().options().run.precision == Precision::Single) {}

// The second difference that a step is adapted to give. It must be well above the noise of the log-likelihood. A step
// is then a hundredth of a standard error where the likelihood is exact, and a third of one where it is rough.
double Slopes::wanted_bend() const { return is_rough_ ? 0.1 : 1e-4; }

SlopePoint Slopes::point(const VectorXd& coordinates, std::vector<double> held) const {
  return {coordinates, space_.guessed_scales(coordinates) * std::sqrt(wanted_bend()) / 10, std::move(held)};
}

Slopes::CellSlopes Slopes::compiled(const std::vector<SlopePoint*>& points) {
  std::vector<double> cells, held, by_parameters;
  for (const SlopePoint* point : points) {
    std::ranges::copy(space_.cells_of(point->coordinates), std::back_inserter(cells));
    std::ranges::copy(point->held, std::back_inserter(held));
  }
  std::vector<double> values = surface_.at(space_.constrained(cells, held), {.gradients = &by_parameters});
  return {std::move(values), space_.by_coordinates(cells, held, by_parameters), {}};
}

// The units are independent given the shared coordinates, so one pair of points moves a coordinate in all of them.
Slopes::CellSlopes Slopes::of_cells(const std::vector<SlopePoint*>& points, bool by_differences) {
  if (!by_differences && surface_.has_gradient()) return compiled(points);
  const std::size_t units = space_.units(), width = space_.width(), variants = 2 * width + 1;
  std::vector<double> cells, held;
  for (const SlopePoint* point : points) {
    std::ranges::copy(space_.cells_of(point->coordinates), std::back_inserter(cells));
    for (std::size_t k = 0; k < width; ++k) {
      for (const double side : {1, -1}) space_.append_moved(cells, point->coordinates, k, point->steps, side);
    }
    std::ranges::copy(repeated(point->held, variants), std::back_inserter(held));
  }
  const std::vector<double> values =
      surface_.at(space_.constrained(cells, held),
                  {.family = quasi_newton_family, .groups = std::vector<std::size_t>(points.size() * variants, 0)});
  CellSlopes found;
  for (std::size_t cell = 0; cell < points.size() * units; ++cell) {
    const double* own = &values[cell / units * variants * units + cell % units];
    found.values.push_back(own[0]);
    for (std::size_t k = 0; k < width; ++k) {
      const double up = own[(2 * k + 1) * units] - own[0], down = own[(2 * k + 2) * units] - own[0];
      // Beside a point where the likelihood is 0, the difference is taken on the other side alone.
      const double rise = std::isfinite(up - down) ? (up - down) / 2
                          : std::isfinite(up)      ? up
                          : std::isfinite(down)    ? -down
                                                   : 0;
      found.gradients.push_back(rise / points[cell / units]->steps[space_.index(cell % units, k)]);
      found.bends.push_back(-(up + down));
    }
  }
  return found;
}

std::vector<Slope> Slopes::at(const std::vector<SlopePoint*>& points, bool curvature) {
  constexpr double least_change = 0.05, most_change = 8, longest_transformed_step = 0.5, longest_step = 1e15;
  const CellSlopes cells = of_cells(points, curvature);
  const std::size_t units = space_.units(), width = space_.width();
  std::vector<Slope> slopes;
  for (SlopePoint* point : points) {
    const std::size_t first = slopes.size() * units * width;
    Slope slope = {point_total(cells.values, slopes.size(), units), VectorXd::Zero(space_.dimension()), {}};
    VectorXd bends = slope.gradient;
    for (std::size_t at = 0; at < units * width; ++at) {
      slope.gradient[space_.index(at / width, at % width)] += cells.gradients[first + at];
      if (!cells.bends.empty()) bends[space_.index(at / width, at % width)] += cells.bends[first + at];
    }
    if (!slope.gradient.allFinite()) slope.log_likelihood = -INFINITY;
    if (!cells.bends.empty() && std::isfinite(slope.log_likelihood)) {
      slope.curvature = bends.cwiseQuotient(point->steps.cwiseAbs2());
      // Far from the maximum the log-likelihood is large, and so is its rounding error.
      const double wanted = std::max(wanted_bend(), std::abs(slope.log_likelihood) * (is_rough_ ? 1e-5 : 1e-11));
      for (Index i = 0; i < bends.size(); ++i) {
        const double change = std::clamp(std::sqrt(wanted / std::abs(bends[i])), least_change, most_change);
        point->steps[i] =
            std::min(point->steps[i] * change, space_.is_transformed(i) ? longest_transformed_step : longest_step);
      }
    }
    slopes.push_back(std::move(slope));
  }
  return slopes;
}

MatrixXd Slopes::information(SlopePoint& point) {
  constexpr std::size_t most_adaptations = 20;
  for (std::size_t adaptation = 0; adaptation < most_adaptations; ++adaptation) {
    const VectorXd before = point.steps;
    at({&point}, true);
    const VectorXd change = point.steps.cwiseQuotient(before);
    if (change.maxCoeff() < 2 && change.minCoeff() > 0.5) break;
  }
  const std::size_t units = space_.units(), width = space_.width();
  MatrixXd information = MatrixXd::Zero(space_.dimension(), space_.dimension());
  // Exact gradients allow a far shorter step, which leaves less of the third derivatives in the result.
  const double share = surface_.has_gradient() ? 0.01 : 1;
  std::vector<SlopePoint> moved(2 * width, point);
  std::vector<SlopePoint*> places;
  for (std::size_t m = 0; m < moved.size(); ++m) {
    std::vector<double> cells;
    space_.append_moved(cells, point.coordinates, m / 2, point.steps, m % 2 == 0 ? share : -share);
    moved[m].coordinates = space_.vector_of(cells);
    places.push_back(&moved[m]);
  }
  const std::vector<double> gradients = of_cells(places, false).gradients;
  for (std::size_t k = 0; k < width; ++k) {
    for (std::size_t at = 0; at < units * width; ++at) {
      const Index row = space_.index(at / width, k), column = space_.index(at / width, at % width);
      const double fall = gradients[(2 * k + 1) * units * width + at] - gradients[2 * k * units * width + at];
      if (std::isfinite(fall)) information(row, column) += fall / (2 * share * point.steps[row]);
    }
  }
  return (information + information.transpose()) / 2;
}

}  // namespace shoal::fit
