#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <shoal/algorithm/diagnostics/tune.hpp>

#include "cli/trial.hpp"

namespace shoal::cli {
namespace {

#if SHOAL_WITH_OPENCL
// One curve over the local sizes for each amount of work.
Dataset curves(const opencl::TuningResult& tuning) {
  std::map<std::size_t, std::size_t> sizes, works;
  for (const opencl::TuningRow& row : tuning.rows) sizes[row.candidate.local_size], works[row.candidate.work_per_item];
  const auto numbered = [](std::map<std::size_t, std::size_t>& places) {
    std::vector<double> values;
    for (auto& [value, place] : places) place = values.size(), values.push_back(static_cast<double>(value));
    return values;
  };
  Dataset result;
  Dataset::Group& group = result.group("tuning");
  group.coordinates("work_per_item", numbered(works)).coordinates("local_size", numbered(sizes));
  std::vector<double> seconds(works.size() * sizes.size(), NAN);
  for (const opencl::TuningRow& row : tuning.rows) {
    if (row.verdict != opencl::Verdict::Timed) continue;
    seconds[works[row.candidate.work_per_item] * sizes.size() + sizes[row.candidate.local_size]] = row.seconds;
  }
  group.add("seconds", {"work_per_item", "local_size"}, seconds);
  return result;
}

void run_tune(Session& session) {
  const TuneResult result = tune(session.model(), session.data(), trial_options(session));
  const opencl::TuningResult& tuning = result.tuning;
  Summary::Grid candidates = {.columns = {"local_size", "work_per_item", "seconds"}};
  for (const auto& [candidate, verdict, seconds, failure] : tuning.rows) {
    candidates.rows.push_back({fmt::format("{}x{}", candidate.local_size, candidate.work_per_item),
                               {static_cast<double>(candidate.local_size), static_cast<double>(candidate.work_per_item),
                                verdict == opencl::Verdict::Timed ? seconds : NAN}});
  }
  session.summary.add_to_json("local_size", tuning.best.local_size)
      .add_to_json("work_per_item", tuning.best.work_per_item);
  session.summary.add_to_json("speedup", tuning.speedup)
      .add_to_json("stored", tuning.stored)
      .add_to_json("candidates", candidates);
  session.finish(
      result.run, [&] { return curves(tuning); }, tuning.table());
}
#else
void run_tune(Session&) { throw InputError("tune needs OpenCL, and shoal was built with SHOAL_WITH_OPENCL off"); }
#endif

}  // namespace

Command tune_command() {
  return {"tune", "Time the filter's launch sizes on an OpenCL device, and store the fastest",
          takes::trial() + takes::output(), run_tune, std::vector{Capability::Likelihood}};
}

}  // namespace shoal::cli
