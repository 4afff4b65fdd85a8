#pragma once
// The check that every log factor must pass before it becomes part of a weight.

#include <shoal/trace/real.hpp>

namespace shoal {

// Returns `log_factor`, and makes its use an error if it is NaN or +infinity.
Real checked_log_factor(const Real& log_factor);

}  // namespace shoal
