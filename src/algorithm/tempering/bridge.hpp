#pragma once
// The evidence from the posterior's side, by bridge sampling (Meng and Wong 1996). It needs only that the last draws be
// right, so an abrupt change of the target on the way to them cannot bias it.

#include <shoal/algorithm/tempering/sample.hpp>

#include "algorithm/tempering/student_mixture.hpp"

namespace shoal::tempering {

struct BridgeEstimate {
  double log_evidence = NAN, standard_error = NAN;
  std::size_t draws = 0;          // from the fitted distribution
  std::size_t failed_solves = 0;  // among those
};

// Fits a distribution to half of the islands, and bridges between new draws from it and the other half. A `reference`
// of several components suits several modes better, and takes the place of that fit. There is no
// estimate with fewer than 4 islands, or if the posterior has no density in the coordinates.
BridgeEstimate bridge_estimate(const StaticTarget& target, const Snapshot& posterior, const StudentMixture& reference,
                               const RunOptions& run);

// Puts the bridge's estimate into a result that has the product of the mean weights, and returns whether it took the
// place of that. It does so only if it is precise and the draws have mixed, and then if it shows the product to be too
// low, if the run began at a reference, or if `may_prefer` and it is much the more precise. Otherwise any disagreement
// widens the standard error.
bool reconcile(SampleResult& result, const BridgeEstimate& bridge, bool draws_mixed, bool may_prefer);

}  // namespace shoal::tempering
