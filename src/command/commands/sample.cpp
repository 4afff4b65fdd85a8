#include <fmt/core.h>

#include <cmath>
#include <shoal/algorithm/tempering/sample.hpp>

#include "command/command.hpp"

namespace shoal::command {
namespace {

struct SampleCommand : Command {
  SampleOptions options;
  std::optional<std::size_t> stages;
  SampleResult result;

  SampleCommand()
      : Command("sample", "Sample a static model's posterior, and estimate its evidence",
                {Static, StartingValues, PriorDensity, Likelihood}) {
    add_algorithm(options, [&] {
      table.add("stages", &stages, "T", "a fixed schedule, whose temperature at stage t is (t / T)^4").rival =
          &options.temperatures;
    });
  }

  void fix_schedule(std::size_t count) {
    constexpr std::size_t most = 1'000'000;
    if (table.given(&options.temperatures)) {
      throw InputError(fmt::format("give {} or {}, not both", option_name("stages"), option_name("temperatures")));
    }
    if (count == 0 || count > most)
      throw InputError(fmt::format("{} must be from 1 to {}", option_name("stages"), most));
    for (std::size_t t = 1; t <= count; ++t) {
      options.temperatures.push_back(std::pow(static_cast<double>(t) / static_cast<double>(count), 4));
    }
  }

  bool model_reads_columns() {
    const BoundModel described(model(), {}, {}, DataUse::Describe);
    return !described.outline().observations.empty() || !described.outline().inputs.empty();
  }

  void execute() override {
    if (stages) fix_schedule(*stages);
    prepare(options);
    const Data rows = has(data_source) || model_reads_columns() ? data() : Data();
    result = sample(model(), rows, options);
    std::size_t moves = 0;
    for (const SampleStage& stage : result.stages) moves += stage.moves;
    summary.add("log_evidence", result.log_evidence).add("standard_error", result.standard_error);
    summary.add("path_log_evidence", result.path_log_evidence).add("path_standard_error", result.path_standard_error);
    summary.add("bridge_log_evidence", result.bridge_log_evidence);
    summary.add("bridge_standard_error", result.bridge_standard_error);
    summary.add("posterior", grid_of(result.posterior)).add(result.estimation).add("method", name_of(result.method));
    summary.add("move", name_of(result.move)).add("particles", result.particles).add("islands", result.islands);
    summary.add("stages", result.stages.size()).add("moves", moves).add("restarts", result.restarts);
    summary.add("start", result.from_reference ? "reference" : "prior")
        .add_to_json("failed_solves", result.failed_solves);
    finish_with(result);
  }
};

}  // namespace

std::unique_ptr<Command> sample_command() { return std::make_unique<SampleCommand>(); }

}  // namespace shoal::command
