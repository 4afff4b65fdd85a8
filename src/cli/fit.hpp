#pragma once
// What the commands that estimate parameters share.

#include <shoal/algorithm/diagnostics/draws.hpp>
#include <shoal/algorithm/fit/estimation.hpp>

#include "cli/command.hpp"

namespace shoal::cli {

namespace takes {
inline Options estimation() {
  return {{"set", "NAME=VALUE", "a held parameter's value, or where an estimated one starts; repeatable", true},
          {"fix", "NAME=VALUE", "hold a parameter at a value; repeatable", true},
          {"estimate", "NAMES", "estimate only these; by default all that have a prior; repeatable", true}};
}
}  // namespace takes

inline ParameterChoice parameter_choice(const Arguments& args) {
  return {args.values("set"), args.values("fix"), args.list("estimate")};
}

inline void add_estimation(Summary& summary, const Estimation& estimation) {
  summary.add("estimated", estimation.estimated).add("held", estimation.held);
}

inline Summary::Grid grid_of(const DrawSummaries& list) {
  Summary::Grid grid = {.columns = list.columns()};
  for (const DrawSummary& summary : list) grid.rows.emplace_back(summary.name, list.row(summary));
  return grid;
}

}  // namespace shoal::cli
