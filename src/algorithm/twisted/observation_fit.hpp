#pragma once
// A quadratic approximation to one row's log-likelihood, over the region where the states are likely to lie.

#include <shoal/compiler/derivative.hpp>

#include "algorithm/twisted/twist.hpp"

namespace shoal::twisted {

struct ObservationFit {
  Real value;           // at the centre
  Quadratic quadratic;  // about the centre
  Real tail_misfit;     // about the variance of the log weights that comes from tails heavier than the quadratic's
};

// Averages the slope and the curvature of `log_likelihood` over Normal(centre, root root'), where `root` is lower
// triangular and may have columns of zeros. Negative curvature is dropped.
//
// It takes the gradient at the three points of the Gauss-Hermite rule along each column of `root`. By Stein's identity,
// the mean curvature is the covariance of the gradient with the point, so no second derivative is needed.
ObservationFit fit_observation(const std::function<Real(const Vector&)>& log_likelihood, const Vector& centre,
                               const Matrix& root);

}  // namespace shoal::twisted
