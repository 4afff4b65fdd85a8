#pragma once
// The part of Population::squared_shares() that is the same on every backend.

#include <functional>
#include <shoal/backend/common/backend.hpp>

#include "backend/common/histogram.hpp"

namespace shoal {

// A backend's part: it turns weights into masses by the scale, and sums them over consecutive runs of particles that
// cover the filter. The sums are exact, so the lengths of the runs do not change the result.
using SumFamilies = std::function<std::vector<histogram::FamilyMasses>(const histogram::Scale& scale)>;

double squared_shares_from(const Population& population, const Families& families, const SumFamilies& sum_runs);

}  // namespace shoal
