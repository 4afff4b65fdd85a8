#include <shoal/algorithm/smc2/smc2.hpp>

#include "algorithm/common/option_tables.hpp"

namespace shoal {

void add_options(OptionTable& table, Smc2Options& o) {
  add_options(table, o.parameters);
  table.add("draws", &o.draws, "M", "parameter particles, each with a filter");
  table.add("particles", &o.particles, "N", "particles in each filter at first, raised when acceptance falls");
  table.add("max_particles", &o.max_particles, "N", "the most that those may be raised to")
      .identifies("limit of particles", std::to_string(o.max_particles));
  add_filtering_options(table, o);
}

}  // namespace shoal
