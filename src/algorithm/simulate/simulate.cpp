// simulate(): draws paths of a model's states and observations, and turns them into tables.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <shoal/algorithm/simulate/simulate.hpp>

#include <shoal/engine/run_driver.hpp>
#include "algorithm/common/option_tables.hpp"
#include "algorithm/simulate/path_simulator.hpp"
#include "algorithm/upgrade/checks_0_1.hpp"
#include "model/declarations.hpp"
#include "model/declared_columns.hpp"
#include "model/row_order.hpp"
#include "support/names.hpp"
#include "support/option_name.hpp"

namespace shoal {
namespace {

constexpr std::size_t most_rows = 10'000'000;

// For each parameter, whether every path draws its own value from the prior.
std::vector<bool> drawn_from_prior(const BoundModel& model, const SimulateOptions& options) {
  const Outline& outline = model.outline();
  std::vector<bool> drawn(outline.parameters.size());
  if (!options.prior) return drawn;
  model.require("a simulation from the prior", {Capability::PriorDraws});
  for (std::size_t i = 0; i < drawn.size(); ++i) drawn[i] = outline.parameters[i].has_prior;
  for (const auto& [name, value] : options.set) {
    for (const std::size_t place : outline.find_parameters(name)) drawn[place] = false;
  }
  return drawn;
}

}  // namespace

Simulation simulate(const Model& model, const Data& data, const SimulateOptions& options) {
  RunDriver driver(options.run, options.checkpoint);
  const BoundModel bound(model, data, options.data, DataUse::Simulate);
  const std::vector<double> parameters = bound.outline().values(options.set);
  PathSimulator simulator(bound, options.paths, parameters, drawn_from_prior(bound, options), 0, driver.options());

  Checkpoint& checkpoint = driver.checkpoint();
  identify_run(checkpoint, "simulate", bound, simulator.sampler());
  identify_data(checkpoint, bound);
  identify_options(checkpoint.identify("parameters", fingerprint_of(parameters)), options);
  driver.resume([&](Archive& archive) { archive(simulator); });
  if (const auto checks = ChecksOf01::of(checkpoint)) {
    checks->paths(bound, simulator.estimates(), options,
                  [&](const auto& again) { return simulate(model, data, again); });
  }
  Simulation result = simulator.run(driver);
  driver.finish(result, result.run);
  return result;
}

Simulation simulate(const Model& model, const SimulateOptions& options) {
  if (options.rows < 1 || options.rows > most_rows) {
    throw InputError(
        fmt::format("a simulation needs data for its times, or {} from 1 to {}", option_name("rows"), most_rows));
  }
  if (!(options.step > 0 && options.step < INFINITY)) {
    throw InputError(fmt::format("the step between rows must be above 0, but it is {}", options.step));
  }
  const double start = options.data.start.value_or(declarations_of(model).start.value_or(0));
  std::vector<double> times(options.rows);
  for (std::size_t r = 0; r < times.size(); ++r) times[r] = start + options.step * static_cast<double>(r + 1);
  SimulateOptions timed = options;
  if (!detail::names_a_time_column(timed.data.time)) timed.data.time = "time";
  return simulate(model, Data().add(timed.data.time, std::move(times)), timed);
}

std::vector<double> Simulation::standard_errors(std::string_view variable) const {
  std::vector<double> errors = estimates[variable].sd;
  for (double& error : errors)
    error = count > 1 ? error * std::sqrt(1 / static_cast<double>(count - 1) + 1 / effective_starts) : NAN;
  return errors;
}

Data Simulation::table(std::size_t path, const std::string& time) const {
  if (path >= kept) throw InputError(fmt::format("path {} was not kept; {} were", path, kept));
  const auto is_variable = [&](const std::string& name) {
    return std::ranges::count(paths, name, &Column::first) + std::ranges::count(inputs, name, &Column::first) > 0;
  };
  const auto is_other_input = [&](const Column& input) { return input.first == time && input.second != times; };
  const bool is_read = std::ranges::count(observations, time) > 0 || std::ranges::any_of(inputs, is_other_input);
  const std::string header = is_read ? spare_name(time, is_variable) : time;
  Data table = detail::table_of_times(header, times, dates);
  for (const auto& [name, values] : inputs) {
    if (name != header) table.add(name, values);
  }
  for (const auto& [name, values] : paths) {
    const double* first = values.data() + path * times.size();
    table.add(name == header ? spare_name(name, is_variable) : name, {first, first + times.size()});
  }
  return detail::with_labels(labels, table);
}

Dataset Simulation::dataset(const std::string& name) const {
  Dataset all;
  Dataset::Group& summary = all.group(name).coordinates("time", times, dates);
  estimates.write(summary, levels);
  all.set("paths", count);
  if (kept == 0) return all;
  Dataset::Group& whole = all.group("paths").counter("path", kept).coordinates("time", times, dates);
  for (const auto& [variable, values] : paths) whole.add(variable, {"path", "time"}, values);
  for (const auto& [parameter, values] : parameters) {
    if (std::ranges::count(values, values[0]) == std::ssize(values)) {
      whole.add(parameter, {}, {values[0]});
    } else {
      whole.add(parameter, {"path"}, values);
    }
  }
  return all;
}

}  // namespace shoal
