#include <fmt/core.h>

#include <cmath>
#include <map>
#include <shoal/algorithm/diagnostics/tune.hpp>

#include "command/command.hpp"
#include "support/option_name.hpp"

namespace shoal::command {
namespace {

struct ValidateCommand : Command {
  TrialOptions options;

  ValidateCommand()
      : Command("validate", "Run an OpenCL device and the CPU in lockstep, and compare each stage", {Likelihood}) {
    runs_on_ranks = false;
    add_algorithm(options, [&] { add_unit_option(); });
  }

  void execute() override {
    prepare(options);
    if (!unit.empty())
      throw InputError(
          fmt::format("validate takes one series, but {} splits the data into a panel: give it the rows of one unit",
                      option_name("unit", unit)));
    const Validation result = validate(model(), data(), options);
    Summary::Grid stages = {.columns = {"largest_difference", "tolerance", "compared", "outliers", "allowed"}};
    Summary::Texts verdicts, places;
    std::string failures;
    for (const Comparison* part : result.parts()) {
      const auto number = [](std::uint64_t count) { return static_cast<double>(count); };
      stages.rows.push_back(
          {part->name,
           {part->largest, part->tolerance, number(part->compared), number(part->outliers), number(part->allowed)}});
      verdicts.emplace_back(part->name, !part->passed() ? "mismatch" : part->compared == 0 ? "never ran" : "ok");
      if (!part->worst.empty()) places.emplace_back(part->name, part->worst);
      if (!part->passed()) failures += fmt::format("\n  {}: {}", part->name, part->failure);
    }
    summary.add("passed", result.passed()).add("verdicts", verdicts).add("stages", stages);
    summary.add("largest_at", places).add("reference", result.reference);
    finish(result.run);
    if (!result.passed()) throw Error("the device does not match the CPU backend:" + failures);
  }
};

#if SHOAL_WITH_OPENCL
// The seconds of each candidate, as one curve over the local sizes for each amount of work per item.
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
#endif

struct TuneCommand : Command {
  TrialOptions options;

  TuneCommand()
      : Command("tune", "Time the filter's launch sizes on an OpenCL device, and store the fastest", {Likelihood}) {
    runs_on_ranks = false;
    add_algorithm(options, [&] { add_output_options(); });
  }

  void execute() override {
#if SHOAL_WITH_OPENCL
    prepare(options);
    const auto [tuning, info] = tune(model(), data(), options);
    Summary::Grid candidates = {.columns = { "local_size", "work_per_item", "seconds" }};
    for (const auto& [candidate, verdict, seconds, failure] : tuning.rows) {
      candidates.rows.push_back({fmt::format("{}x{}", candidate.local_size, candidate.work_per_item),
                                 { static_cast<double>(candidate.local_size),
                                   static_cast<double>(candidate.work_per_item),
                                   verdict == opencl::Verdict::Timed ? seconds : NAN }});
    }
    summary.add_to_json("local_size", tuning.best.local_size).add_to_json("work_per_item", tuning.best.work_per_item);
    summary.add_to_json("speedup", tuning.speedup).add_to_json("stored", tuning.stored);
    summary.add_to_json("candidates", candidates);
    finish(
        info, [result = curves(tuning)] { return result; }, tuning.table());
#else
    throw InputError("tune needs OpenCL, and shoal was built with SHOAL_WITH_OPENCL off");
#endif
  }
};

}  // namespace

std::unique_ptr<Command> validate_command() { return std::make_unique<ValidateCommand>(); }
std::unique_ptr<Command> tune_command() { return std::make_unique<TuneCommand>(); }

}  // namespace shoal::command
