// simulate(): draws paths of a model's states and observations, for one series or a panel.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <shoal/algorithm/simulate/simulate.hpp>

#include <shoal/backend/choice.hpp>
#include <shoal/engine/run_driver.hpp>
#include <shoal/model/model_trace.hpp>
#include "algorithm/common/indices.hpp"
#include "algorithm/common/option_tables.hpp"
#include "algorithm/common/picks.hpp"
#include "algorithm/common/unit_parameters.hpp"
#include "algorithm/fit/parameter_draws.hpp"
#include "algorithm/simulate/path_simulator.hpp"
#include "algorithm/upgrade/checks_0_1.hpp"
#include "data/data_table.hpp"
#include "model/declarations.hpp"
#include "model/row_order.hpp"
#include "support/option_name.hpp"

namespace shoal {
namespace {

constexpr std::size_t most_rows = 10'000'000, most_prior_draws = 1 << 20;

// For each parameter, whether every path draws its own value from the prior.
std::vector<bool> drawn_from_prior(const BoundModel& model, const ParameterValues& set) {
  const Outline& outline = model.outline();
  model.require("a simulation from the prior", {Capability::PriorDraws});
  std::vector<bool> drawn(outline.parameters.size());
  for (std::size_t i = 0; i < drawn.size(); ++i) drawn[i] = outline.parameters[i].has_prior;
  for (const auto& [name, value] : set) {
    for (const std::size_t place : outline.find_parameters(name)) drawn[place] = false;
  }
  return drawn;
}

// The units of a panel must share each path's parameters, so their draws from the prior are made first, as a table.
Data table_of_prior_draws(const BoundModel& model, const SimulateOptions& options, std::uint64_t seed) {
  ParameterValues shared = options.set;
  take_unit_values(model, shared);
  const std::vector<bool> drawn = drawn_from_prior(model, shared);
  const std::vector<std::string> names = model.outline().parameter_names();
  Sampler sampler({.particles = std::clamp<std::size_t>(options.paths.count, 1, most_prior_draws),
                   .columns = names,
                   .run = {.seed = seed, .backend = host_backend()}});
  const Sampler::Step step = sampler.add_step([&](Particle& draw) {
    ModelTrace traced(model, draw.filter_inputs(0, names.size()));
    traced.draw_prior(drawn);
    draw.set(0, traced.parameters());
  });
  sampler.set_filter_inputs(model.outline().values(shared));
  sampler.set_streams({max_filters});
  sampler.iterate(step);
  Data table;
  for (std::size_t i = 0; i < names.size(); ++i) table.add(names[i], sampler.population().read(i));
  return table;
}

// The data, of whose observations only the gaps may be read, with the settings of the fit behind the options' draws.
struct RowsToSimulate {
  RowsToSimulate(const Model& model_class, const Data& data, const SimulateOptions& options)
      : fitted(model_class, data, options.data, options.draws, true), model(bind(model_class, options.gaps)) {
    fitted.fit.check_start(model);
    if (!options.prior || !has_draws(options.draws)) return;
    throw InputError(fmt::format("the parameters come either from {} or from {}", option_name("prior"),
                                 option_name("draws", "", "from")));
  }

  BoundModel bind(const Model& model_class, bool reads_gaps) const {
    if (reads_gaps) return fitted.described.with_rows(fitted.rows, fitted.options);
    if (!fitted.fit.whole_columns) return {model_class, fitted.rows, fitted.options, DataUse::Simulate};
    Data rows = fitted.rows;
    for (const std::string& name : fitted.described.outline().observations) {
      if (!rows.has(name)) rows.add(name, std::vector<double>(rows.rows(), NAN));
    }
    return fitted.described.with_rows(rows, fitted.options);
  }

  DataAsFitted fitted;
  BoundModel model;
};

PathPlan plan_of_paths(const BoundModel& model, const ParameterDraws& draws, const SimulateOptions& options,
                       std::size_t unit) {
  return {.parameters = draws.values(0),
          .own = draws.varying(),
          .unit = unit,
          .gaps = options.gaps,
          .scenario = Scenario(model, options.changes, 0, unit)};
}

// Gives each path a draw. The choice depends only on the seed, so it is the same in each unit.
void hand_out_draws(const Outline& outline, const ParameterDraws& draws, std::uint64_t seed, PathSimulator& paths) {
  if (draws.size() == 1) return;
  const Picks picks(draws.weights, paths.sampler().options().particles, seed, 1);
  const std::vector<bool> varying = draws.varying();
  for (std::size_t i = 0; i < varying.size(); ++i) {
    if (!varying[i]) continue;
    const std::span<const double> column = draws.column(outline.parameters[i].name);
    paths.write(outline.parameters[i].name,
                [&](std::size_t first, std::span<double> values) { picks.take(column, first, values); });
  }
}

}  // namespace

Simulation simulate(const Model& model, const Data& data, const SimulateOptions& options) {
  RunDriver driver(options.run, options.checkpoint);
  const RowsToSimulate rows(model, data, options);
  const BoundModel& bound = rows.model;
  if (bound.rows().units.size() > 1) {
    throw InputError("a simulation takes one series, but the data has several units: use simulate_panel()");
  }
  const ParameterDraws draws = draws_by_unit(bound, options.draws, options.set).front();
  PathPlan plan = plan_of_paths(bound, draws, options, 0);
  if (options.prior) plan.from_prior = true, plan.own = drawn_from_prior(bound, options.set);
  PathSimulator simulator(bound, options.paths, plan, driver.options());
  hand_out_draws(bound.outline(), draws, driver.seed(), simulator);

  Checkpoint& checkpoint = driver.checkpoint();
  identify_run(checkpoint, "simulate", bound, simulator.sampler());
  identify_data(checkpoint, bound);
  identify_options(checkpoint.identify("parameters", fingerprint_of(plan.parameters)), options);
  if (draws.size() > 1)
    checkpoint.identify("draws", fingerprint_of(draws.values(consecutive(draws.size())), draws.weights));
  if (options.gaps) checkpoint.identify("gaps", "those of the data");
  plan.scenario.identify(checkpoint);
  driver.resume([&](Archive& archive) { archive(simulator); });
  if (const auto checks = ChecksOf01::of(checkpoint)) {
    checks->paths(bound, simulator.estimates(), options,
                  [&](const auto& again) { return simulate(model, data, again); });
  }
  Simulation result = simulator.run(driver);
  if (draws.size() > 1) result.effective_starts = static_cast<double>(draws.size());
  std::ranges::copy(draws.warnings, std::back_inserter(result.warnings));
  std::ranges::copy(warnings_of_other_columns(rows.fitted.fit, bound), std::back_inserter(result.warnings));
  driver.finish(result, result.run);
  return result;
}

PanelSimulation simulate_panel(const Model& model, const Data& data, const SimulateOptions& options) {
  if (!options.checkpoint.path().empty())
    throw InputError("the simulation of a panel takes no " + option_name("checkpoint"));
  RunDriver driver(options.run);
  const RowsToSimulate rows(model, data, options);
  const BoundModel& bound = rows.model;
  if (rows.fitted.options.unit.empty()) throw InputError("a panel needs its units' column, in " + option_name("unit"));
  const Data table = options.prior ? table_of_prior_draws(bound, options, driver.seed()) : options.draws;
  PanelSimulation result = {.unit_column = rows.fitted.options.unit,
                            .units = bound.rows().units,
                            .warnings = warnings_of_other_columns(rows.fitted.fit, bound)};
  RunOptions quiet = driver.options();
  quiet.progress = {};
  for (const ParameterDraws& draws : draws_by_unit(bound, table, options.set)) {
    const std::size_t unit = result.series.size();
    RunDriver own_driver(quiet);
    PathSimulator simulator(bound, options.paths, plan_of_paths(bound, draws, options, unit), quiet);
    hand_out_draws(bound.outline(), draws, driver.seed(), simulator);
    own_driver.resume([](Archive&) {});
    Simulation& own = result.series.emplace_back(simulator.run(own_driver));
    std::ranges::copy(draws.warnings, std::back_inserter(own.warnings));
    for (const std::string& warning : own.warnings) {
      if (std::ranges::count(result.warnings, warning) == 0) result.warnings.push_back(warning);
    }
    driver.report({"units", unit + 1, result.units.size()}), driver.throw_if_stopped();
  }
  driver.finish(result, result.series.front().run);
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
  if (options.gaps) throw InputError(option_name("gaps") + " needs data to take them from");
  const std::shared_ptr<const Dataset>& record = options.draws.table().fit;
  const FitSettings fit = record ? FitSettings(*record) : FitSettings();
  const double start = options.data.start.value_or(fit.start.value_or(declarations_of(model).start.value_or(0)));
  std::vector<double> times(options.rows);
  for (std::size_t r = 0; r < times.size(); ++r) times[r] = start + options.step * static_cast<double>(r + 1);
  SimulateOptions timed = options;
  if (fit.knows_data && !detail::names_a_time_column(fit.time) && options.step == 1 && start == 0) {
    return simulate(model, Data().add("(row)", std::move(times)), timed);
  }
  if (!detail::names_a_time_column(timed.data.time))
    timed.data.time = detail::names_a_time_column(fit.time) ? fit.time : "time";
  return simulate(model, detail::table_of_times(timed.data.time, times, fit.dates.value_or(false)), timed);
}

}  // namespace shoal
