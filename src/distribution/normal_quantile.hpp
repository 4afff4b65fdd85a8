#pragma once
// The inverse of the standard normal CDF, as a polynomial without branches.

#include <shoal/trace/real.hpp>

namespace shoal {

// The standard normal quantile that has probability `above` above it and `below` below it. It is valid as far into the
// tails as a uniform draw reaches. The relative error is a few roundings in single precision and 3e-13 in double.
// scripts/fit_normal_quantile.py generates the coefficients.
Real normal_above(const Real& above, const Real& below);

}  // namespace shoal
