#include <shoal/algorithm/smooth/smooth.hpp>

#include "algorithm/common/option_tables.hpp"

namespace shoal {

constexpr EnumNames<Smoother, 4> smoothers = {"smoother", {"auto", "genealogy", "fixed-lag", "backward"}};

const char* name_of(Smoother smoother) { return smoothers[smoother]; }
Smoother parse_smoother(std::string_view name) { return smoothers.parse(name); }

void add_options(OptionTable& table, SmoothOptions& o) {
  const std::string smoother = fingerprint_of(o.smoother, o.moves, o.particles);
  const std::string outputs = fingerprint_of(o.keep, o.quantiles);
  add_set_option(table, o.set);
  table.add("only", &o.only, "UNIT", "the unit of a panel to smooth");
  table.add("particles", &o.particles, "N", "by default 10000, raised until every row rests on enough of them")
      .identifies("smoother", smoother);
  table.add("replicates", &o.replicates, "K", "pool the paths of K independent filters; by default 200 where needed");
  table.add("smoother", choice_of(o.smoother, smoothers), "S", "the algorithm (auto is backward if the model allows)")
      .identifies("smoother", smoother);
  table.add("lag", &o.lag, "K", "smooth each row by the next K alone, in bounded memory; by default K is chosen")
      .identifies("lag", o.lag ? std::to_string(*o.lag) : "none");
  table.add("moves", &o.moves, "K", "Metropolis steps at each row of a backward path").identifies("smoother", smoother);
  table.add("keep", &o.keep, "K", "how many whole paths the result holds").identifies("outputs", outputs);
  table.add("quantiles", &o.quantiles, "LEVELS", "the quantiles to report, or none").identifies("outputs", outputs);
  add_filtering_options(table, o);
}

}  // namespace shoal
