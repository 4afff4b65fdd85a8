#pragma once
// The mean and the variance that an observation's distribution gives it, as an ensemble Kalman filter needs them.
//
// A distribution with no formulas for them gives a draw as its mean, and a variance of 0. Over many particles, the
// spread of those draws then stands for the variance.

#include <shoal/distribution/distribution.hpp>

namespace shoal::detail {

MeanVariance moments_of_observation(const Distribution& law, SourceLine where);

// The mean and the variance of each element, given the elements of `values` before it.
std::vector<MeanVariance> moments_of_observations(const Multivariate& law, const Vector& values, SourceLine where);

}  // namespace shoal::detail
