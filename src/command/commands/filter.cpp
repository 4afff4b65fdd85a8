#include <cmath>
#include <shoal/algorithm/filter/panel.hpp>
#include <shoal/engine/checkpointing.hpp>

#include "algorithm/filter/stream_rows.hpp"
#include "command/streaming_command.hpp"

namespace shoal::command {
namespace {

struct FilterCommand : StreamingCommand {
  FilterOptions options;
  FilterResult result;
  PanelResult panel;
  std::optional<OnlineFilter> online;

  FilterCommand() : StreamingCommand("filter", "Estimate the log-likelihood and the states", {States, Likelihood}) {
    add_algorithm(options, [&] { add_unit_option(); });
  }

  void execute() override {
    if (has_stream()) return answer_stream(options.data, options.run);
    prepare(options);
    unit.empty() ? filter_series() : filter_units();
  }

  void filter_series();
  void filter_units();
  const BoundModel& open_stream(Checkpoint& checkpoint, const Data& first_row) override;
  Answer take_row(const Data& row) override;
  std::size_t rows_taken() const override { return online->rows(); }
  void transfer_stream(Archive& archive) override { archive(*online); }
};

void FilterCommand::filter_series() {
  // A report asks for quantiles, because a band of mean +/- 2 sd can leave a state's support. A run with a checkpoint
  // does not, since quantiles are part of what is saved, and it could then be resumed only with a report.
  const bool has_quantiles =
      options.moments && options.method != FilterMethod::Twisted && !is_approximate(options.method);
  const bool reports = !table.find("report")->given.empty();
  if (reports && has_quantiles && !table.given(&options.quantiles) && options.checkpoint.path().empty())
    options.quantiles = {0.025, 0.975};
  result = filter(model(), data(), options);
  double least_ess = INFINITY, resamplings = 0;
  for (std::size_t r = 0; r < result.times.size() && !std::isnan(result.ess[r]); ++r) {
    least_ess = std::min(least_ess, result.ess[r]);
    resamplings += result.resampled[r];
  }
  summary.add("log_likelihood", result.log_likelihood).add("standard_error", result.standard_error);
  summary.add("collapsed_at", result.collapsed_at).add("rows", result.times.size()).add("particles", result.particles);
  summary.add("replicates", options.replicates > 1 ? Summary::Value(result.replicates) : Summary::Value());
  summary.add("least_ess", least_ess).add("resamplings", resamplings).add("method", name_of(result.method));
  summary.add("parameters", result.parameters);
  summary.add("last_row", grid_of(result.filtered, result.levels, result.times.size() - 1));
  summary.add_to_json("low_ess_steps", result.low_ess_steps);
  finish_with(result);
}

void FilterCommand::filter_units() {
  panel = filter_panel(model(), data(), options);
  Summary::Grid units = {.columns = {"log_likelihood"}};
  for (std::size_t u = 0; u < panel.units.size(); ++u)
    units.rows.push_back({panel.units[u], {panel.log_likelihoods[u]}});
  summary.add("log_likelihood", panel.log_likelihood).add("standard_error", panel.standard_error);
  summary.add("rows", data().rows()).add("particles", panel.particles).add("method", name_of(panel.method));
  summary.add("units", units);
  finish_with(panel);
}

const BoundModel& FilterCommand::open_stream(Checkpoint& checkpoint, const Data& first_row) {
  const BatchFilter& batch = online.emplace(model(), options).batch();
  // Every row has the header's columns, so an observation that it lacks could never come. Reading it gives the error.
  for (const std::string& absent : absent_observations(batch.model().outline(), first_row)) first_row.column(absent);
  identify_run(checkpoint, "filter --data -", batch.model(), batch.sampler(), first_row);
  checkpoint.identify("filter method", name_of(batch.method()))
      .identify("parameters", fingerprint_of(batch.sampler().filter_inputs()));
  return batch.model();
}

StreamingCommand::Answer FilterCommand::take_row(const Data& row) {
  const FilterResult update = online->update(row);
  Answer answer = {
      update.times[0], update.dates, {{"log_likelihood", update.log_likelihood}}, update.run, update.warnings};
  const Dataset all = update.dataset();
  for (const Dataset::Variable& variable : all.group("filter").variables()) {
    answer.values.emplace_back(variable.name, variable.values[0]);
  }
  return answer;
}

}  // namespace

std::unique_ptr<Command> filter_command() { return std::make_unique<FilterCommand>(); }

}  // namespace shoal::command
