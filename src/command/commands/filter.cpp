#include <fmt/core.h>

#include <cmath>
#include <shoal/algorithm/filter/panel.hpp>
#include <shoal/engine/checkpointing.hpp>

#include "command/command.hpp"
#include "command/replay_guard.hpp"
#include "io/formats.hpp"
#include "model/row_order.hpp"

namespace shoal::command {
namespace {

struct FilterCommand : Command {
  FilterOptions options;
  FilterResult result;
  PanelResult panel;

  FilterCommand()
      : Command("filter",
                "Estimate the log-likelihood and the states; " + option_name("data", "-") +
                    " answers each row as it arrives",
                {States, Likelihood}) {
    add_algorithm(options, [&] { add_unit_option(); });
  }

  void execute() override {
    if (data_source.path == "-") return filter_stream();
    prepare(options);
    table.given(&unit) ? filter_units() : filter_series();
  }

  void filter_series();
  void filter_units();
  void filter_stream();
  void answer(const FilterResult& update, bool first);
};

void FilterCommand::filter_series() {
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

// Answers one row of a stream. The text is a line of CSV, under a header if it is the first.
void FilterCommand::answer(const FilterResult& update, bool first) {
  std::string header = "time", line = format_time(update.times[0], update.dates);
  Summary row;
  row.add("time", update.dates ? Summary::Value(line) : update.times[0]);
  const auto add = [&](const std::string& key, double value) {
    row.add(key, value);
    header += "," + io::text_cell(key);
    line += std::isnan(value) ? "," : fmt::format(",{}", value);
  };
  add("log_likelihood", update.log_likelihood);
  const Dataset all = update.dataset();
  for (const Dataset::Variable& variable : all.group("filter").variables()) add(variable.name, variable.values[0]);
  row.add("device", update.run.device).add("seed", update.run.seed).add("seconds", update.run.seconds);
  if (!first) return show(row, line + '\n');
  show(row, header + '\n' + line + '\n', fmt::format("device {}, seed {}\n", update.run.device, update.run.seed));
}

void FilterCommand::filter_stream() {
  const std::string with = "with " + option_name("data", "-");
  if (writes_files()) {
    throw InputError(fmt::format("{} each row is answered on standard output, so there is no {} or {}", with,
                                 option_name("output"), option_name("report")));
  }
  if (table.given(&unit)) throw InputError(with + " the rows are of one series, so there is no " + option_name("unit"));
  Checkpoint checkpoint = open_checkpoint(true);
  CsvStream stream("-", csv_options(data_source));
  std::optional<OnlineFilter> online;
  ReplayGuard guard;
  const auto state = [&](Archive& archive) {
    archive.record("stream").field("online", *online).optional_field("guard", guard);
  };
  bool guarded = false;
  Archive as_resumed;  // The state on resuming, kept while the rows since then may turn out to be repeats.
  const auto refuse_repeats = [&](const Data& row, bool first) {
    if (first && checkpoint.resuming()) state(as_resumed);
    const std::optional<std::size_t> repeated = guard.add(row, online->batch().model().outline(), online->rows());
    if (!guard.in_doubt()) as_resumed = {};
    if (!repeated) return;
    Archive earlier(as_resumed.bytes());
    state(earlier);
    if (!first) checkpoint.save(state);
    throw InputError(fmt::format(
        "standard input repeats the rows from row {0} on, which {1} has already counted: send only those after "
        "its {2} rows, or name the rows' times with {3}. The checkpoint still ends at row {2}",
        *repeated, checkpoint.path(), online->rows(), option_name("time")));
  };
  const auto next_row = [&] {
    try {
      return stream.next();
    } catch (const Interrupted&) {
      if (online) checkpoint.poll(state);
      throw;
    }
  };
  while (std::optional<Data> row = next_row()) {
    apply_columns(*row, true);
    const bool first = !online;
    if (first) {
      options.data = data_options(*row);
      connect(options.run);
      recall_seed(options.run, checkpoint);
      online.emplace(model(), options);
      identify_run(checkpoint, "filter --data -", online->batch().model(), online->batch().sampler(), *row);
      guarded = !detail::names_a_time_column(options.data.time) && !checkpoint.path().empty();
      checkpoint.identify("filter method", name_of(online->batch().method()))
          .identify("parameters", fingerprint_of(online->batch().sampler().filter_inputs()))
          .restore(state);
    }
    if (guarded) refuse_repeats(*row, first);
    const FilterResult update = online->update(*row);
    answer(update, first);
    warn_at_once(update.warnings);
    checkpoint.poll(state);
  }
  if (!online) throw InputError("standard input has no rows");
  checkpoint.save(state);
}

}  // namespace

std::unique_ptr<Command> filter_command() { return std::make_unique<FilterCommand>(); }

}  // namespace shoal::command
