#include "algorithm/twisted/observation_fit.hpp"

#include <numbers>
#include <shoal/trace/math.hpp>

#include "trace/limits.hpp"

namespace shoal::twisted {
namespace {

// The rule has its outer points this many sds from the centre, each with a weight of 1/6.
constexpr double outer_point = std::numbers::sqrt3;

// A positive semi-definite matrix near a symmetric one, which is returned unchanged if it is such a matrix already.
// This is a modified Cholesky factorisation (Gill and Murray 1974): a pivot is raised to 0 at least, and then as far as
// it takes for its column to add no more to a later diagonal element than that element has, or than the element
// between them.
Matrix without_negative_curvature(const Matrix& curvature) {
  const std::size_t size = curvature.rows();
  Matrix left = curvature, kept(size, size);
  for (std::size_t j = 0; j < size; ++j) {
    Real pivot = max(left(j, j), 0);
    for (std::size_t i = j + 1; i < size; ++i) {
      const Real below = abs(left(i, j));
      pivot = max(pivot, below * (below / max(max(left(i, i), below), smallest_normal())));
    }
    kept(j, j) += pivot;
    const Real reciprocal = select(pivot > 0, 1 / pivot, 0);
    for (std::size_t i = j + 1; i < size; ++i) {
      kept(i, j) += left(i, j);
      for (std::size_t k = j + 1; k <= i; ++k) {
        const Real part = left(i, j) * reciprocal * left(k, j);
        kept(i, k) += part;
        left(i, k) -= part;
      }
    }
  }
  for_symmetric(kept, [](Real&) {});
  return kept;
}

}  // namespace

ObservationFit fit_observation(const std::function<Real(const Vector&)>& log_likelihood, const Vector& centre,
                               const Matrix& root) {
  const std::size_t size = centre.size();
  const ValueAndGradient middle = value_and_gradient(log_likelihood, centre);
  Vector slope = middle.gradient;
  Matrix bends(size, size);                         // row j is the mean curvature times column j of `root`
  Vector secant_slopes(size), secant_shares(size);  // along each column of `root`
  Real misfit = 0;
  for (std::size_t j = 0; j < size; ++j) {
    const Vector axis = root.column(j);
    const ValueAndGradient above = value_and_gradient(log_likelihood, centre + outer_point * axis);
    const ValueAndGradient below = value_and_gradient(log_likelihood, centre - outer_point * axis);
    slope += (above.gradient + below.gradient - 2 * middle.gradient) * (1.0 / 6);
    const Vector bend = (below.gradient - above.gradient) * (0.5 / outer_point);
    for (std::size_t i = 0; i < size; ++i) bends(j, i) = bend[i];

    // The curvatures that the values and the gradients give differ by a quarter of the fourth derivative. Where that is
    // positive, the tails are heavy. It and any negative curvature are the terms that the quadratic leaves out.
    const Real curvature = dot(axis, bend);
    const Real fourth_derivative = 4 * ((2 * middle.value - above.value - below.value) * (1.0 / 3) - curvature);
    misfit += square(max(fourth_derivative, 0)) * (1.0 / 24) + square(min(curvature, 0)) * 0.5;

    // Around a sharp peak, the gradient at the centre jumps from sweep to sweep, and the secant is the steadier slope.
    secant_slopes[j] = (above.value - below.value) * (0.5 / outer_point);
    secant_shares[j] = clamp(fourth_derivative, 0, 1);
  }
  Vector corrections(size);
  for (std::size_t j = 0; j < size; ++j) {
    corrections[j] =
        select(secant_shares[j] > 0, secant_shares[j] * (secant_slopes[j] - dot(root.column(j), slope)), 0);
  }
  const Matrix scaled = bends * root, unscale = lower_inverse(root);
  const Matrix kept = without_negative_curvature(0.5 * (scaled + transpose(scaled)));
  return {middle.value, {slope + transpose(unscale) * corrections, transpose(unscale) * kept * unscale}, misfit};
}

}  // namespace shoal::twisted
