#pragma once

#include <shoal/algorithm/optimise/if2.hpp>

namespace shoal::fit {

// Sets a curve's smoothed values, peak and interval from its points.
void summarise_curve(LikelihoodCurve& curve, double level);

}  // namespace shoal::fit
