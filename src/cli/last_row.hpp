#pragma once

#include <shoal/algorithm/common/estimates.hpp>

#include "cli/summary.hpp"

namespace shoal::cli {

// Each variable's mean, sd and quantiles at its last row.
inline Summary::Grid last_row(const EstimateList& list, const std::vector<double>& levels) {
  Summary::Grid grid = {.columns = {"mean", "sd"}};
  for (const double level : levels) grid.columns.push_back(quantile_name(level));
  for (const Estimates& estimates : list) {
    grid.rows.push_back({estimates.name, {estimates.mean.back(), estimates.sd.back()}});
    for (const std::vector<double>& quantile : estimates.quantiles) grid.rows.back().second.push_back(quantile.back());
  }
  return grid;
}

}  // namespace shoal::cli
