#include <shoal/algorithm/optimise/if2.hpp>

#include "command/command.hpp"

namespace shoal::command {
namespace {

Summary::Grid intervals(const std::vector<LikelihoodCurve>& curves) {
  Summary::Grid grid = {.columns = {"best", "lower", "upper"}};
  for (const LikelihoodCurve& curve : curves) grid.rows.push_back({curve.name, {curve.best, curve.lower, curve.upper}});
  return grid;
}

Summary::Grid searches(const If2Result& result) {
  Summary::Grid grid = {.columns = {"initial", "log_likelihood", "standard_error"}};
  for (const If2Result::Start& start : result.starts) {
    grid.rows.push_back(
        {std::to_string(grid.rows.size()), {start.initial_log_likelihood, start.log_likelihood, start.standard_error}});
  }
  return grid;
}

struct If2Command : Command {
  If2Options options;
  If2Result result;

  If2Command()
      : Command("if2", "Maximise the likelihood by iterated filtering, with slices, profiles and intervals",
                {States, Likelihood}) {
    add_algorithm(options, [&] { add_unit_option(); });
  }

  void execute() override {
    prepare(options);
    result = if2(model(), data(), options);
    summary.add("log_likelihood", result.log_likelihood).add("standard_error", result.standard_error);
    summary.add(result.estimation).add("estimates", result.estimates).add("iterations", result.iterations);
    summary.add("method", name_of(result.method)).add("particles", result.particles).add("starts", searches(result));
    summary.add("slices", intervals(result.slices)).add("profiles", intervals(result.profiles));
    finish_with(result);
  }
};

}  // namespace

std::unique_ptr<Command> if2_command() { return std::make_unique<If2Command>(); }

}  // namespace shoal::command
