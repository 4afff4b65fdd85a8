#include "algorithm/optimise/standard_errors.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "support/lists.hpp"

namespace shoal::fit {
namespace {

// The derivatives of the estimates by the coordinates: [estimate][coordinate].
MatrixXd estimates_jacobian(SearchSpace& space, const VectorXd& point) {
  VectorXd steps(point.size());
  for (Index i = 0; i < point.size(); ++i) steps[i] = 1e-4 * (space.is_transformed(i) ? 1 : 1 + std::abs(point[i]));
  std::vector<double> cells;
  for (std::size_t k = 0; k < space.width(); ++k) {
    for (const double side : {1, -1}) space.append_moved(cells, point, k, steps, side);
  }
  const std::vector<double> parameters = space.constrained(cells);
  const std::size_t size = space.held().size();
  MatrixXd jacobian = MatrixXd::Zero(std::ssize(space.reported()), point.size());
  for (Index e = 0; e < jacobian.rows(); ++e) {
    const std::size_t place = space.reported()[e].place;
    for (std::size_t k = 0; k < space.width(); ++k) {
      const Index i = space.index(place / space.parameters(), k);
      jacobian(e, i) = (parameters[2 * k * size + place] - parameters[(2 * k + 1) * size + place]) / (2 * steps[i]);
    }
  }
  return jacobian;
}

}  // namespace

// The information is scaled to a unit diagonal first, so that the parameters' units do not affect the decomposition.
InformationAxes::InformationAxes(const MatrixXd& information, const std::vector<ReachedBound>& bounds)
    : flat(information.rows(), 0), scales(VectorXd::Ones(information.rows())) {
  std::vector<Index> free;
  for (Index i = 0; i < information.rows(); ++i) {
    if (information(i, i) != 0) scales[i] = 1 / std::sqrt(std::abs(information(i, i)));
    if (std::ranges::count(bounds, i, &ReachedBound::index) == 0) free.push_back(i);
  }
  MatrixXd scaling = MatrixXd::Zero(information.rows(), std::ssize(free));
  for (Index j = 0; j < scaling.cols(); ++j) scaling(free[j], j) = scales[free[j]];
  const Spectrum spectrum(sandwich(scaling.transpose(), information));
  strengths_ = spectrum.values;
  axes = product(scaling, spectrum.vectors);
  std::vector<bool> is_flat(free.size());
  for (Index j = 0; j < axes.cols(); ++j) {
    is_flat[j] = !(strengths_[j] > 0);
    if (!is_flat[j]) axes.col(j) /= std::sqrt(strengths_[j]);
  }
  move_to_flat(is_flat);
}

void InformationAxes::move_to_flat(const std::vector<bool>& is_flat) {
  Index kept = 0;
  for (Index j = 0; j < axes.cols(); ++j) {
    if (is_flat[j]) {
      flat.conservativeResize(Eigen::NoChange, flat.cols() + 1);
      flat.col(flat.cols() - 1) = axes.col(j);
    } else {
      strengths_[kept] = strengths_[j];
      axes.col(kept++) = axes.col(j);
    }
  }
  axes.conservativeResize(Eigen::NoChange, kept);
}

// Along a ridge the true curvature is 0, and differences give only their own error. A small true curvature looks the
// same, so the log-likelihood is evaluated a short way along each axis. It falls much less than predicted along a
// straight ridge, and much more where the axis is a tangent to a curved ridge.
void InformationAxes::find_flat_axes(SearchSpace& space, LikelihoodSurface& surface, const VectorXd& point) {
  const bool is_single = surface.sampler().options().run.precision == Precision::Single;
  const double share = is_single ? 0.3 : 0.05, allowed_ratio = 4;
  std::vector<double> cells = space.cells_of(point);
  for (Index j = 0; j < axes.cols(); ++j) {
    for (const double side : {share, -share}) {
      std::ranges::copy(space.cells_of(point + side * axes.col(j)), std::back_inserter(cells));
    }
  }
  const std::vector<double> values = surface.at(space.constrained(cells), {});
  const auto total = [&](std::size_t at) { return point_total(values, at, space.units()); };
  std::vector<bool> is_flat(axes.cols());
  for (std::size_t j = 0; j < is_flat.size(); ++j) {
    const double ratio = (2 * total(0) - total(2 * j + 1) - total(2 * j + 2)) / (share * share);
    is_flat[j] = !(ratio > 1 / allowed_ratio && ratio < allowed_ratio);
  }
  move_to_flat(is_flat);
}

std::vector<std::size_t> estimates_along(const SearchSpace& space, const MatrixXd& directions, const VectorXd& scales,
                                         double share) {
  std::vector<std::size_t> moved;
  for (Index j = 0; j < directions.cols(); ++j) {
    const VectorXd moves = directions.col(j).cwiseQuotient(scales).cwiseAbs();
    for (Index i = 0; i < moves.size(); ++i) {
      if (moves[i] > share * moves.maxCoeff()) moved.push_back(space.estimate_at(i));
    }
  }
  std::ranges::sort(moved);
  moved.erase(std::unique(moved.begin(), moved.end()), moved.end());
  return moved;
}

void set_standard_errors(MleResult& result, SearchSpace& space, const VectorXd& point,
                         const InformationAxes& information, const std::vector<ReachedBound>& bounds) {
  const MatrixXd moves = product(estimates_jacobian(space, point), information.axes);
  const MatrixXd covariance = product(moves, moves.transpose());
  VectorXd errors = covariance.diagonal().cwiseSqrt();
  for (const ReachedBound& reached : bounds) errors[static_cast<Index>(reached.estimate)] = NAN;
  std::vector<std::string> undetermined;
  for (const std::size_t estimate : estimates_along(space, information.flat, information.scales, 0.01)) {
    errors[static_cast<Index>(estimate)] = NAN;
    undetermined.push_back(space.reported()[estimate].name);
  }
  for (Index e = 0; e < errors.size(); ++e) {
    result.standard_errors.emplace_back(space.reported()[e].name, errors[e]);
    for (Index other = 0; other < errors.size(); ++other) {
      result.correlations.push_back(covariance(e, other) / (errors[e] * errors[other]));
    }
  }
  if (undetermined.empty()) return;
  result.warnings.push_back(fmt::format(
      "the data does not determine {}: the likelihood is flat along a ridge, or rises without end, so other values fit "
      "as well and there is no standard error",
      listed(undetermined)));
}

}  // namespace shoal::fit
