#pragma once
// Checks that a proposal covers the model's own support. One that does not would bias the filter without any sign.

#include <shoal/model/bound_model.hpp>

#include "model/inspection.hpp"

namespace shoal::detail {

// Simulates the model over the first few rows, at the default parameters. Returns a message if a proposal gives zero
// density to draws that hold a notable share of a row's likelihood.
std::optional<std::string> proposal_coverage_problem(const BoundModel& model, const ModelInspection& inspection);

}  // namespace shoal::detail
