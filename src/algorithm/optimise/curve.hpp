#pragma once
// Smoothing a noisy slice or profile of the log-likelihood, and the confidence interval that it gives (after Ionides,
// Bretó, Park, Smith and King 2017).

#include <shoal/algorithm/optimise/if2.hpp>

namespace shoal::fit {

// Sets a curve's smoothed values, peak and interval from its points. Returns whether the interval has an open end that
// would close but for the allowance for Monte Carlo error.
bool summarise_curve(LikelihoodCurve& curve, double level);

}  // namespace shoal::fit
