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
  shoal::Simulation result;

  SimulateCommand()
      : Command("simulate", "Draw paths of the states and observations, and summarise them", {Capability::Simulation}) {
    reads_observations = false;
    add_algorithm(options, [&] {
      table.add("particles", &particles, "N", "another name for " + option_name("paths")).rival = &options.paths.count;
      add_file("write_data", write_data, "write the first path as a CSV file of data", check_csv_output,
               [this](const std::string& path) { write_csv(result.table(0, time_column()), path); });
    });
    table.of(&options.rows)->rival = table.of(&options.step)->rival = &data_source.path;
  }

  std::string time_column() const { return detail::names_a_time_column(time) ? time : "time"; }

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
    if (table.given(&write_data)) options.paths.keep = std::max<std::size_t>(options.paths.keep, 1);
    const Data no_rows = {{time_column(), {}}};
    prepare(options, has_data ? nullptr : &no_rows);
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
      table.add(
          "from", &from_source.path, "FILE",
          "a fit's output, or a CSV file with a row for each draw; a value that is set then changes only the future");
    });
  }

  void execute() override {
    if (table.given(&options.horizon) && has(future_source)) {
      throw InputError(option_name("future") + " gives the rows ahead, so omit " + option_name("horizon"));
    }
    options.draws = read_from(*this, options.set);
    if (has(future_source)) options.future = read_table(future_source);
    prepare(options);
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
