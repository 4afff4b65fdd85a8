#pragma once
// Gamma draws of scale 1, and Dirichlet draws. Nothing here checks its arguments, but every loop ends even if they are
// invalid.

#include <shoal/trace/vector.hpp>

namespace shoal {

// A draw from Gamma(shape, 1). It may underflow to 0.
Real gamma_draw(const Real& shape);

// A Dirichlet draw. Each element has full relative accuracy, unless it underflows to 0.
Vector proportions_draw(const Vector& shapes);

}  // namespace shoal
