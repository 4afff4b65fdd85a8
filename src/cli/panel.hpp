#pragma once
// The options of the commands that take a panel.

#include <shoal/algorithm/filter/filter.hpp>

#include "cli/command.hpp"

namespace shoal::cli {

namespace takes {
inline Options unit() {
  return {{"unit", "COLUMN", "the column that splits a panel into series, each with its filter"}};
}
inline Options per_unit() {
  return unit() + Options{{"per-unit", "NAMES", "parameters that each unit has its own of; repeatable", true}};
}
}  // namespace takes

// `filter --unit`.
void filter_units(Session& session, const FilterOptions& options);

}  // namespace shoal::cli
