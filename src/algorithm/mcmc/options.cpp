#include <shoal/algorithm/mcmc/pgibbs.hpp>
#include <shoal/algorithm/mcmc/pmmh.hpp>

#include "algorithm/common/option_tables.hpp"

namespace shoal {
namespace {

template <class Options>
void add_chain_options(OptionTable& table, Options& o) {
  add_options(table, o.parameters);
  table.add("chains", &o.chains, "K", "how many chains run at once");
  table.add("draws", &o.draws, "N", "draws kept from each chain; a resumed run may ask for more");
  table.add("warmup", &o.warmup, "N", "iterations that tune, and are not kept; by default 1000 or more, as needed")
      .identifies("warm-up", o.warmup ? std::to_string(*o.warmup) : "as long as needed");
  table.add("thin", &o.thin, "K", "iterations for each draw").identifies("thinning", std::to_string(o.thin));
  table.add("keep_paths", &o.keep_paths, "", "keep a path of the states with each draw")
      .identifies("paths", o.keep_paths ? "kept" : "not kept");
}

}  // namespace

void add_options(OptionTable& table, PmmhOptions& o) {
  add_chain_options(table, o);
  add_per_unit_option(table, o.per_unit);
  table.add("particles", &o.particles, "N", "particles in each filter; by default chosen from the likelihood's noise")
      .identifies("number of particles", o.particles == 0 ? "chosen" : "given");
  add_filtering_options(table, o);
}

void add_options(OptionTable& table, PgibbsOptions& o) {
  add_chain_options(table, o);
  table.add("particles", &o.particles, "N", "particles in each conditional filter");
  table.add("moves", &o.moves, "K", "Metropolis steps in a sweep; by default 4 for each parameter").identifies();
}

}  // namespace shoal
