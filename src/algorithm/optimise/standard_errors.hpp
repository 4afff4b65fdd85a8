#pragma once
// From the observed information in unconstrained space to the standard errors and correlations of the estimates.

#include <shoal/algorithm/optimise/mle.hpp>

#include "algorithm/optimise/probe.hpp"

namespace shoal::fit {

// The observed information, split into independent directions. Coordinates on a bound are held where they are.
class InformationAxes {
 public:
  InformationAxes(const MatrixXd& information, const std::vector<ReachedBound>& bounds);

  // Moves to `flat` the weak axes along which an exact log-likelihood does not fall as the information says it should.
  void find_flat_axes(SearchSpace& space, LikelihoodSurface& surface, const VectorXd& point);
  // The inverse of the information, over the axes that are not flat.
  MatrixXd covariance() const { return product(axes, axes.transpose()); }

  MatrixXd axes;    // Each column is a move of one standard error.
  MatrixXd flat;    // Each column is a direction that the data does not determine.
  VectorXd scales;  // By coordinate: its standard error if the others were known.

 private:
  void move_to_flat(const std::vector<bool>& is_flat);

  VectorXd strengths_;  // By axis: its curvature, relative to that along the coordinates that make it up.
};

// Sets the result's standard errors and correlations by the delta method, and warns of those that do not exist.
void set_standard_errors(MleResult& result, SearchSpace& space, const VectorXd& point,
                         const InformationAxes& information, const std::vector<ReachedBound>& bounds);

// The places among the estimates of those that some of `directions` move, when each coordinate is measured in `scales`.
// A move counts if it is more than `share` of the largest.
std::vector<std::size_t> estimates_along(const SearchSpace& space, const MatrixXd& directions, const VectorXd& scales,
                                         double share);

}  // namespace shoal::fit
