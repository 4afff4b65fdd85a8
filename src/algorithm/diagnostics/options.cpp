#include <shoal/algorithm/diagnostics/validate.hpp>

#include "algorithm/common/option_tables.hpp"

namespace shoal {

void add_options(OptionTable& table, TrialOptions& o) {
  add_set_option(table, o.set);
  table.add("particles", &o.particles, "N", "the number of particles, such as 100000 or 1e5");
  table.add("filters", &o.filters, "K", "run a batch of K filters, as a fit does");
  table.add("moments", &o.moments, "", "the filtered moments, which a fit does not compute").spelled("no-moments");
  add_filtering_options(table, o);
}

}  // namespace shoal
