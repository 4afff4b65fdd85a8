#pragma once
// Gamma draws of scale 1, and what is made from them. Nothing here checks its arguments, and all of it ends on any.

#include <shoal/trace/vector.hpp>

namespace shoal {

// It may underflow to 0.
Real gamma_draw(const Real& shape);

// A Dirichlet draw. Each element has full relative accuracy, unless it underflows to 0.
Vector proportions_draw(const Vector& shapes);

}  // namespace shoal
