#pragma once
// A proposal that cannot give some of the states that the model can would bias the filter, with nothing to show for it.

#include <shoal/model/bound_model.hpp>

#include "model/inspection.hpp"

namespace shoal::detail {

// Draws from the model itself over the first rows, at the parameters' defaults, and says so if a proposal rules out
// draws that hold a notable share of a row's likelihood.
std::optional<std::string> proposal_coverage_problem(const BoundModel& model, const ModelInspection& inspection);

}  // namespace shoal::detail
