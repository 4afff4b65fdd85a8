#pragma once
/// \file
/// \ingroup language
/// A solver for stiff ordinary differential equations.

#include <shoal/trace/integrate.hpp>

namespace shoal {

/// The solution of a stiff system x' = slope(x) after `gap`, by the adaptive Rosenbrock method ROS34PW2 of Rang and
/// Angermann (2005), which has order 3 and is L-stable. It is used as dormand_prince() is, in derivatives too. Each
/// substep differentiates `slope`, which therefore must not draw or call plain C++.
Vector rosenbrock(const VectorField& slope, const Vector& x, const Real& gap, const StepControl& control = {},
                  SourceLine where = {});

/// The solution of a stiff system x' = slope(t, x) at `start + gap`, by an adaptive Rosenbrock method.
Vector rosenbrock(const TimedVectorField& slope, const Vector& x, const Real& start, const Real& gap,
                  const StepControl& control = {}, SourceLine where = {});

}  // namespace shoal
