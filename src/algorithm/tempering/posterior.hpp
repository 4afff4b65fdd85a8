#pragma once
// From the islands' last particles to the summaries, the draws and the doubts about them.

#include <shoal/algorithm/tempering/sample.hpp>

#include "algorithm/common/angles.hpp"
#include "algorithm/tempering/evidence.hpp"

namespace shoal::tempering {

// `values` is [variable][round][island][particle], with `each` of the last. Sets the result's posterior and draws, and
// adds to its warnings.
void summarise(const std::vector<std::string>& names, const std::vector<std::vector<double>>& values, std::size_t each,
               const Pooled& evidence, const Angles& angles, std::size_t threads, SampleResult& result);

}  // namespace shoal::tempering
