#include <shoal/algorithm/filter/filter.hpp>

#include "algorithm/common/option_tables.hpp"

namespace shoal {

void add_options(OptionTable& table, FilterOptions& o) {
  const std::string outputs = fingerprint_of(o.moments, o.quantiles, o.genealogy);
  add_set_option(table, o.set);
  table.add("particles", &o.particles, "N", "the number of particles, such as 100000 or 1e5");
  table.add("replicates", &o.replicates, "K", "pool K independent filters, and give a standard error");
  table.add("quantiles", &o.quantiles, "LEVELS", "add filtered quantiles, such as 0.025,0.5,0.975")
      .identifies("outputs", outputs);
  table.add("predicted", &o.predicted, "", "add the states' moments before each row's observations")
      .identifies("predictions", o.predicted ? "given" : "not given");
  table.add("moments", &o.moments, "", "the filtered moments").spelled("no-moments").identifies("outputs", outputs);
  table.add("genealogy", &o.genealogy, "", "the multinomial resampler's standard error")
      .spelled("no-genealogy")
      .identifies("outputs", outputs);
  add_filtering_options(table, o);
}

}  // namespace shoal
