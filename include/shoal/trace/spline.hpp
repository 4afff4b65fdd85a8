#pragma once
/// \file
/// \ingroup language
/// Spline bases, for smooth functions whose shape a model estimates.

#include <cstddef>
#include <shoal/trace/vector.hpp>

namespace shoal {

/// The values at `t` of `count` periodic B-splines with evenly spaced knots. They sum to 1, and spline k peaks at
/// k * period / count. So `dot(coefficients, periodic_spline_basis(t, 6, 1))` is a smooth function that repeats with a
/// period of 1. \throws ModelError unless `count` is positive and `degree` is from 0 to 20.
Vector periodic_spline_basis(const Real& t, std::size_t count, const Real& period, int degree = 3,
                             SourceLine where = {});

}  // namespace shoal
