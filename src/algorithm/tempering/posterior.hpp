#pragma once
// The posterior that sample() reports: summaries and draws from the islands' last particles, and warnings about them.

#include <shoal/algorithm/tempering/sample.hpp>

#include "algorithm/common/angles.hpp"
#include "algorithm/tempering/bridge.hpp"
#include "algorithm/tempering/evidence.hpp"

namespace shoal::tempering {

// Sets the result's posterior and draws, and adds to its warnings. `values` is [variable][round][island][particle],
// with `each` particles an island in each round of moves.
void summarise(const std::vector<std::string>& names, const std::vector<std::vector<double>>& values, std::size_t each,
               const PooledEvidence& evidence, const Angles& angles, std::size_t threads, SampleResult& result);

// Warns if particles are stuck at a bound, or the log-likelihood is too large, in single precision.
void warn_of_precision(SampleResult& result, const StaticTarget& target, const Population& population);
// Withholds the evidence under an improper prior, and says what it means under a prior with a factor.
void qualify_evidence(SampleResult& result, const Outline& outline);
// Counts the draws at which a solver failed or the arithmetic overflowed, on the way to the posterior and then around
// it, and warns of them. `first_overflow` describes the first of the latter, if there was any.
void warn_of_failed_draws(SampleResult& result, std::size_t on_the_way, const BridgeEstimate& bridge,
                          const std::string& first_overflow);
// Warns of values that the user set for estimated parameters, since sample() has no use for a starting point.
void warn_of_unused_values(SampleResult& result, const Outline& outline);

}  // namespace shoal::tempering
