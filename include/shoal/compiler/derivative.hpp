#pragma once
/// \file
/// Derivatives of traced code, by reverse-mode differentiation.
///
/// The function may branch, loop, index arrays, check its values and assign to Reals from outside, all of which
/// happens once. A loop stays rolled and needs no memory for its passes. Whatever the function reads besides its
/// argument is held fixed. It may not draw, set a stage's outputs, or take a derivative itself.

#include <functional>
#include <shoal/trace/matrix.hpp>

namespace shoal {

/// A function's value at a point, and its derivative by each element of the point.
struct ValueAndGradient {
  Real value;       ///< The value.
  Vector gradient;  ///< As long as the point.
};

/// The like for a function that gives a Vector.
struct ValueAndJacobian {
  Vector value;     ///< The value.
  Matrix jacobian;  ///< A row for each element of the value, and a column for each of the point.
};

/// `function(x)` and its gradient. \throws ModelError, which says why, if it cannot be differentiated.
ValueAndGradient value_and_gradient(const std::function<Real(const Vector&)>& function, const Vector& x,
                                    SourceLine where = {});

/// `function(x)` and its Jacobian. \throws ModelError, which says why, if it cannot be differentiated.
ValueAndJacobian value_and_jacobian(const std::function<Vector(const Vector&)>& function, const Vector& x,
                                    SourceLine where = {});

}  // namespace shoal
