#pragma once
/// \file
/// \ingroup language
/// Derivatives of traced code, by reverse-mode differentiation.
///
/// The function may branch, loop, index arrays, check its values and assign to Reals declared outside it; its checks
/// and assignments take effect once. Its loops are not unrolled, and need no memory for each pass. Everything that it
/// reads besides its argument is held fixed. It may not draw, set a stage's outputs, or take a derivative itself.

#include <functional>
#include <shoal/trace/matrix.hpp>

namespace shoal {

/// A function's value at a point, and its derivative by each element of the point.
struct ValueAndGradient {
  Real value;       ///< The function's value.
  Vector gradient;  ///< One derivative for each element of the point.
};

/// A vector function's value at a point, and its Jacobian there.
struct ValueAndJacobian {
  Vector value;     ///< The function's value.
  Matrix jacobian;  ///< A row for each element of the value, and a column for each of the point.
};

/// `function(x)` and its gradient. \throws ModelError, which says why, if it cannot be differentiated.
ValueAndGradient value_and_gradient(const std::function<Real(const Vector&)>& function, const Vector& x,
                                    SourceLine where = {});

/// `function(x)` and its Jacobian. \throws ModelError, which says why, if it cannot be differentiated.
ValueAndJacobian value_and_jacobian(const std::function<Vector(const Vector&)>& function, const Vector& x,
                                    SourceLine where = {});

}  // namespace shoal
