#pragma once
// What `simulate` and `forecast` share.

#include <shoal/algorithm/simulate/simulate.hpp>

#include "cli/command.hpp"
#include "cli/last_row.hpp"

namespace shoal::cli {

namespace takes {
inline Options paths() {
  return {{"paths", "N", "the number of paths, such as 100000 or 1e5 (default 10000)"},
          {"keep", "K", "how many whole paths the result holds (default 10)"},
          {"quantiles", "LEVELS", "the quantiles to report, or none, which is faster (default 0.025,0.5,0.975)"},
          {"states-only", "", "draw no observations"}};
}
}  // namespace takes

inline PathOptions path_options(const Arguments& args, std::size_t usual_count = PathOptions().count) {
  const PathOptions usual;
  return {.count = args.count("paths", usual_count),
          .keep = args.count("keep", usual.keep),
          .quantiles = args.numbers("quantiles", usual.quantiles),
          .observations = !args.flag("states-only")};
}

inline void summarise(Session& session, const Simulation& result, bool independent) {
  session.warn(result.warnings);
  Summary::Grid last = last_row(result.estimates, result.levels);
  if (independent) {
    last.columns.insert(last.columns.begin() + 1, "standard_error");
    for (auto& [name, row] : last.rows) row.insert(row.begin() + 1, result.standard_errors(name).back());
  }
  session.summary.add("paths", result.count)
      .add("rows", result.times.size())
      .add("last_time", format_time(result.times.back(), result.dates))
      .add("last_row", last);
}

}  // namespace shoal::cli
