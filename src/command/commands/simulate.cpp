#include <fmt/core.h>

#include <shoal/algorithm/simulate/forecast.hpp>
#include <shoal/io/csv_output.hpp>

#include "command/command.hpp"
#include "command/session.hpp"
#include "model/row_order.hpp"

namespace shoal::command {
namespace {

// Only paths that are `independent` give a mean's standard error.
void add_paths(Summary& summary, const shoal::Simulation& result, bool independent) {
  Summary::Grid last = grid_of(result.estimates, result.levels, result.times.size() - 1);
  if (independent) {
    last.columns.insert(last.columns.begin() + 1, "standard_error");
    for (auto& [name, row] : last.rows) row.insert(row.begin() + 1, result.standard_errors(name).back());
  }
  summary.add("paths", result.count).add("rows", result.times.size());
  summary.add("last_time", format_time(result.times.back(), result.dates)).add("last_row", last);
}

struct SimulateCommand : Command {
  SimulateOptions options;
  std::optional<std::size_t> particles;
  std::string write_data;
  std::optional<std::size_t> data_sets;
  shoal::Simulation result;
  PanelSimulation panel;

  SimulateCommand()
      : Command("simulate", "Draw paths of the states and observations, and summarise them", {Capability::Simulation}) {
    reads_observations = false;
    add_algorithm(options, [&] {
      table.add("particles", &particles, "N", "another name for " + option_name("paths")).rival = &options.paths.count;
      add_file("write_data", write_data, "write the first path as a CSV file of data", check_csv_output,
               [this](const std::string& path) {
                 write_csv(panel.units.empty() ? like_data(data_of(result)) : data_of(panel), path);
               });
      table.add("data_sets", &data_sets, "K", "write K paths there, numbered in the column data_set");
      add_unit_option();
    });
    table.of(&options.rows)->rival = table.of(&options.step)->rival = &data_source.path;
  }

  std::string time_column() const { return detail::names_a_time_column(time) ? time : "time"; }

  template <class Result>
  Data data_of(const Result& paths) const {
    return data_sets ? paths.tables(*data_sets, time_column()) : paths.table(0, time_column());
  }

  void keep_paths_to_write() {
    if (data_sets && (*data_sets == 0 || !table.given(&write_data))) {
      throw InputError(fmt::format("{} must be at least 1, and needs {}", option_name("data_sets"),
                                   option_name("write_data", "FILE")));
    }
    if (!table.given(&write_data)) return;
    options.paths.keep = std::max(options.paths.keep, data_sets.value_or(1));
    options.paths.count = std::max(options.paths.count, data_sets.value_or(0));
  }

  void simulate_units() {
    panel = simulate_panel(model(), data(), options);
    Summary::Grid last;
    for (const Estimates& estimates : panel.series.front().estimates) last.columns.push_back(estimates.name);
    for (const shoal::Simulation& own : panel.series) {
      std::vector<double>& means = last.rows.emplace_back(panel.units[last.rows.size()], 0).second;
      for (const Estimates& estimates : own.estimates) means.push_back(estimates.mean.back());
    }
    summary.add("paths", options.paths.count).add("rows", data().rows()).add("last_means", last);
    finish_with(panel);
  }

  void execute() override {
    const bool has_data = has(data_source);
    if (has_data == table.given(&options.rows) || (has_data && table.given(&options.step))) {
      throw InputError(fmt::format("simulate takes its rows' times either from {}, or from {} and {}",
                                   option_name("data", "FILE"), option_name("rows", "N"), option_name("step")));
    }
    if (table.of(&particles)->typed() > 0 && table.given(&options.paths.count)) {
      throw InputError(option_name("particles") + " is another name for " + option_name("paths") + ": give one");
    }
    if (particles && !table.given(&options.paths.count)) options.paths.count = *particles;
    keep_paths_to_write();
    const Data no_rows = {{time_column(), {}}};
    prepare(options, has_data ? nullptr : &no_rows);
    if (has_data && !unit.empty()) return simulate_units();
    if (!has_data && table.given(&unit) && table.of(&unit)->typed() > 0)
      throw InputError(option_name("unit") + " needs the units' rows, in " + option_name("data", "FILE"));
    options.data.unit.clear();
    result = has_data ? simulate(model(), data(), options) : simulate(model(), options);
    add_paths(summary, result, true);
    finish_with(result);
  }
};

struct ForecastCommand : Command {
  ForecastOptions options;
  Forecast result;

  ForecastCommand()
      : Command("forecast", "Draw paths onward from the last row of the data",
                {States, Likelihood, Capability::Simulation}) {
    add_algorithm(options, [&] {
      add_unit_option();
      table.add("future", &future_source.path, "FILE", "times and covariates of the rows ahead").rival =
          &options.horizon;
    });
  }

  void execute() override {
    if (table.given(&options.horizon) && has(future_source)) {
      throw InputError(option_name("future") + " gives the rows ahead, so omit " + option_name("horizon"));
    }
    prepare(options);
    if (has(future_source)) options.future = read_table(future_source);
    result = forecast(model(), data(), options);
    if (result.method) summary.add("method", name_of(*result.method));
    add_paths(summary, result, false);
    finish_with(result);
  }
};

}  // namespace

std::unique_ptr<Command> simulate_command() { return std::make_unique<SimulateCommand>(); }
std::unique_ptr<Command> forecast_command() { return std::make_unique<ForecastCommand>(); }

}  // namespace shoal::command
