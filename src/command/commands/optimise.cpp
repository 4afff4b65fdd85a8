// The commands that maximise the likelihood: mle and if2.

#include <shoal/algorithm/optimise/mle.hpp>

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

// A table of many correlations is too wide to read, so only JSON has it.
void add_correlations(Summary& summary, const MleResult& result) {
  constexpr std::size_t most_shown = 8;
  Summary::Grid grid;
  const std::size_t count = result.estimates.size();
  for (const auto& [name, value] : result.estimates) {
    const double* row = &result.correlations[grid.rows.size() * count];
    grid.columns.push_back(name);
    grid.rows.push_back({name, {row, row + count}});
  }
  count <= most_shown ? summary.add("correlations", grid) : summary.add_to_json("correlations", grid);
}

void add_searches(Summary& summary, const If2Result& result, bool has_filter = true) {
  const auto if_any = [](std::size_t count) { return count > 0 ? std::optional<std::uint64_t>(count) : std::nullopt; };
  summary.add("on_bounds", result.on_bounds);
  if (has_filter) summary.add("method", name_of(result.method));
  if (result.particles > 0) summary.add("iterations", result.iterations).add("particles", result.particles);
  summary.add("restarts", if_any(result.restarts)).add("failed_particles", if_any(result.failed_particles));
  summary.add("starts", searches(result));
  summary.add("slices", intervals(result.slices)).add("profiles", intervals(result.profiles));
}

struct MleCommand : Command {
  MleOptions options;
  MleResult result;

  MleCommand()
      : Command("mle", "Find the maximum likelihood estimate, with standard errors, profiles and AIC", {Likelihood}) {
    add_algorithm(options, [&] { add_unit_option(); });
  }

  void execute() override {
    prepare(options);
    result = mle(model(), data(), options);
    summary.add("log_likelihood", result.log_likelihood).add("standard_error", result.standard_error);
    summary.add("aic", result.aic).add(result.estimation).add("estimates", result.estimates);
    summary.add("standard_errors", result.standard_errors);
    add_correlations(summary, result);
    summary.add("search", result.search);
    add_searches(summary, result, !result.is_static);
    finish_with(result);
  }
};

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
    summary.add(result.estimation).add("estimates", result.estimates);
    add_searches(summary, result);
    finish_with(result);
  }
};

}  // namespace

std::unique_ptr<Command> mle_command() { return std::make_unique<MleCommand>(); }
std::unique_ptr<Command> if2_command() { return std::make_unique<If2Command>(); }

}  // namespace shoal::command
