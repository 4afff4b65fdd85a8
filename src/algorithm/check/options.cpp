#include <shoal/algorithm/check/check.hpp>

#include "algorithm/common/option_tables.hpp"

namespace shoal {

void add_options(OptionTable& table, CheckOptions& o) {
  add_set_option(table, o.set);
  table.add("only", &o.only, "UNIT", "the unit of a panel to check");
  table.add("particles", &o.particles, "N", "particles in the filter; by default 10000, or 1000 in each of several");
  table.add("replicates", &o.replicates, "K", "the most draws to filter, and the filters behind the posterior bands");
  table.add("predictions", &o.predictions, "N", "the values drawn at each row");
  table.add("worst", &o.worst, "K", "how many of the worst rows to list");
  table.add("quantiles", &o.quantiles, "LEVELS", "the levels of the bands");
  table.add("predictive", &o.predictive, "", "a state-space model's posterior predictive bands")
      .spelled("no-predictive");
  add_filtering_options(table, o);
}

}  // namespace shoal
