#pragma once
// A Jacobian that may be taken inside a function that is itself being differentiated.

#include <functional>
#include <shoal/trace/matrix.hpp>

namespace shoal {

// The Jacobian of `function` at `x`, which any derivative around it treats as a constant.
Matrix detached_jacobian(const std::function<Vector(const Vector&)>& function, const Vector& x, SourceLine where);

}  // namespace shoal
