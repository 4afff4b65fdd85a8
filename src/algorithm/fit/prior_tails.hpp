#pragma once
// The prior's density at coordinates whose parameters round to a bound of their support.
//
// Beta(0.01, 0.01) has a third of its mass nearer to 1 than any double, and Gamma(0.001, 0.001) half of its mass below
// the smallest. The density cannot be computed from such a parameter, and a chain that stayed out would miss that mass.
// But a density that follows a power law at a bound is log-linear in the coordinate, so it can be extrapolated.

#include "algorithm/fit/parameter_space.hpp"

namespace shoal::fit {

// Replaces each log prior that is -infinity for that reason by its extrapolation, provided that this falls outwards.
void extend_prior_tails(ParameterSpace& space, Points& points);

}  // namespace shoal::fit
