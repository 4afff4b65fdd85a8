#include <algorithm>
#include <shoal/algorithm/smooth/smooth.hpp>

#include "command/command.hpp"

namespace shoal::command {
namespace {

struct SmoothCommand : Command {
  SmoothOptions options;
  Smoothing result;

  SmoothCommand()
      : Command("smooth", "Estimate the states at each row from all of the data, and draw paths",
                {States, Likelihood}) {
    runs_on_ranks = false;
    add_algorithm(options, [&] { add_unit_option(); });
  }

  void execute() override {
    prepare(options);
    result = smooth(model(), data(), options);
    summary.add("log_likelihood", result.log_likelihood).add("smoother", name_of(result.smoother));
    summary.add("method", name_of(result.method));
    summary.add("why", result.method_reason.empty() ? Summary::Value() : Summary::Value(result.method_reason));
    summary.add("rows", result.times.size()).add("particles", result.particles);
    summary.add("replicates", result.replicates > 1 ? std::optional(result.replicates) : std::nullopt);
    summary.add("lag", result.smoother == Smoother::FixedLag ? std::optional(result.lag) : std::nullopt);
    summary.add("least_ancestors", std::ranges::min(result.ancestors)).add("parameters", result.parameters);
    summary.add("first_row", grid_of(result.smoothed, result.levels, 0));
    finish_with(result);
  }
};

}  // namespace

std::unique_ptr<Command> smooth_command() { return std::make_unique<SmoothCommand>(); }

}  // namespace shoal::command
