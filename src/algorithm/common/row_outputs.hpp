#pragma once
// Filling the parts of a result that have a value for each row of the data.

#include <shoal/algorithm/common/estimates.hpp>
#include <shoal/algorithm/diagnostics/draws.hpp>
#include <shoal/model/bound_model.hpp>

namespace shoal {

using NamedColumns = std::vector<std::pair<std::string, std::vector<double>>>;

// Each observation's name, and its values by row.
NamedColumns observed_columns(const BoundModel& model);
// Adds the `observed` columns to `result` as the group "observed_data", if there are any.
void write_observed(Dataset& result, const NamedColumns& observed, const std::vector<double>& times, bool dates);

// Adds the summary's mean, sd and quantiles to `estimates`, as its next row.
void append(Estimates& estimates, const DrawSummary& summary);

}  // namespace shoal
