#include "algorithm/common/row_outputs.hpp"

namespace shoal {

NamedColumns observed_columns(const BoundModel& model) {
  NamedColumns columns;
  for (const std::string& name : model.outline().observations) {
    columns.emplace_back(name, model.rows().observed(columns.size()));
  }
  return columns;
}

void write_observed(Dataset& result, const NamedColumns& observed, const std::vector<double>& times, bool dates) {
  if (observed.empty()) return;
  Dataset::Group& group = result.group("observed_data").coordinates("time", times, dates);
  for (const auto& [name, values] : observed) group.add(name, {"time"}, values);
}

void append(Estimates& estimates, const DrawSummary& summary) {
  estimates.mean.push_back(summary.mean);
  estimates.sd.push_back(summary.sd);
  for (std::size_t k = 0; k < summary.quantiles.size(); ++k) estimates.quantiles[k].push_back(summary.quantiles[k]);
}

}  // namespace shoal
