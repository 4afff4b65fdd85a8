#pragma once

#include <shoal/trace/real.hpp>

namespace shoal {

// The normal quantile with probability `above` above it and `below` below, for tails as thin as a uniform draw's. The
// relative error is a few roundings in single precision and 3e-13 in double. scripts/fit_normal_quantile.py gives the
// fit.
Real normal_above(const Real& above, const Real& below);

}  // namespace shoal
