#include <shoal/algorithm/check/check.hpp>

#include "command/command.hpp"

namespace shoal::command {
namespace {

struct CheckCommand : Command {
  CheckOptions options;
  CheckResult result;

  CheckCommand()
      : Command("check", "Compare the data with the model's predictions: bands, PIT values and the worst rows",
                {Likelihood}) {
    runs_on_ranks = false;
    add_algorithm(options, [&] {
      add_unit_option();
      add_output_options();
    });
  }

  void execute() override {
    prepare(options);
    result = check(model(), data(), options);
    Summary::Grid streams = {.columns = {"log_likelihood", "coverage", "uniformity_p", "lag_1", "independence_p"}};
    for (const StreamCheck& own : result.streams) {
      const double lag_1 = own.autocorrelation.empty() ? NAN : own.autocorrelation.front();
      streams.rows.push_back({own.name, {own.log_likelihood, own.coverage, own.uniformity, lag_1, own.independence}});
    }
    Summary::Grid worst = {.columns = {"observed", "expected", "sd", "pit", "log_likelihood"}};
    for (const WorstRow& row : result.worst) {
      worst.rows.push_back({result.label(row), {row.observed, row.expected, row.sd, row.pit, row.log_likelihood}});
    }
    summary.add("log_likelihood", result.log_likelihood).add("rows", result.times.size()).add("draws", result.draws);
    summary.add("streams", streams).add("worst_rows", worst);
    finish_with(result);
  }
};

}  // namespace

std::unique_ptr<Command> check_command() { return std::make_unique<CheckCommand>(); }

}  // namespace shoal::command
