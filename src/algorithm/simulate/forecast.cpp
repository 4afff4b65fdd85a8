// forecast(): finds the states at the data's last row, and simulates paths onward from them.

#include <fmt/core.h>

#include <shoal/algorithm/simulate/forecast.hpp>

#include <shoal/engine/run_driver.hpp>
#include "algorithm/common/one_unit.hpp"
#include "algorithm/common/option_tables.hpp"
#include "algorithm/simulate/forecast_start.hpp"
#include "algorithm/upgrade/checks_0_1.hpp"
#include "data/data_table.hpp"
#include "model/declared_columns.hpp"
#include "model/row_order.hpp"
#include "support/option_name.hpp"

namespace shoal {
namespace {

// What a forecast is asked for, after the settings of the fit behind the draws have been applied and checked.
struct ForecastRequest {
  FitSettings fit;
  ForecastOptions options;  // with the fit's choice of columns, and the unit's own parameters under their plain names
  Data data;                // the rows of one unit, in order of time and as the model declared its columns
  BoundModel model;         // with those rows, and then the rows ahead
};

ForecastRequest settle_request(const Model& model, const Data& all_data, ForecastOptions options) {
  const auto [fit, data_options, ordered, described] =
      DataAsFitted(model, all_data, options.data, options.draws, false);
  options.data = data_options;
  options.future = fit.with_columns(options.future);
  const OneUnit unit(ordered, options.data, options.only, "a forecast");
  const Data past = detail::as_declared(described.outline(), unit.rows(), options.data.time);
  const Data future = rows_ahead(past, options);
  described.require("a forecast", {Capability::States});
  for (const std::string& name : described.outline().inputs) {
    if (future.has(name) || options.data.inputs.has(name)) continue;
    throw InputError(fmt::format("a forecast needs the values of {} ahead: give them in {} or {}", name,
                                 option_name("future"), option_name("inputs")));
  }
  const BoundModel bound = described.with_rows(unit.rows(), options.data, future);
  fit.check_start(bound);
  options.set = unit.settings(bound.outline(), options.set);
  return {fit, std::move(options), past, bound};
}

void identify_forecast(Checkpoint& checkpoint, const ForecastRequest& request, const ForecastDraws& draws,
                       const std::optional<BatchFilter>& batch, const Sampler& paths) {
  std::vector<std::vector<double>> drawn = {draws.weights};
  for (const std::string& name : paths.options().columns) {
    if (draws.has(name)) drawn.push_back(draws.column(name));
  }
  identify_run(checkpoint, "forecast", request.model, paths);
  identify_data(checkpoint, request.model);
  checkpoint
      .identify("filter method", batch ? fmt::format("{} with {} particles", name_of(batch->method()),
                                                     batch->sampler().options().particles)
                                       : "none")
      .identify("parameters", fingerprint_of(request.model.outline().values(request.options.set), drawn))
      .identify("filter", batch ? batch->sampler().fingerprint() : "none");
  identify_options(checkpoint, request.options);
  if (batch && draws.in_table != draws.drawn) {
    checkpoint.identify("parameters before the scenario", fingerprint_of(batch->sampler().filter_inputs()));
  }
}

}  // namespace

Forecast forecast(const Model& model, const Data& all_data, const ForecastOptions& given) {
  RunDriver driver(given.run, given.checkpoint);
  const ForecastRequest request = settle_request(model, all_data, given);
  const auto& [fit, options, data, bound] = request;
  const ForecastDraws draws(bound, data, options, fit);
  const PathPlan plan = {.parameters = bound.outline().values(options.set),
                         .own = draws.drawn,
                         .first_row = data.rows(),
                         .scenario = Scenario(bound, options.changes, data.rows())};
  PathSimulator simulator(bound, options.paths, plan, driver.options());
  ForecastStart start(bound, draws, options, data.rows(), driver.options());

  identify_forecast(driver.checkpoint(), request, draws, start.batch(), simulator.sampler());
  plan.scenario.identify(driver.checkpoint());
  driver.resume([&](Archive& archive) {
    Archive::Record record = archive.record("forecast");
    start.serialize(record);
    if (start.done()) record.field("simulator", simulator);
  });
  if (const auto checks = ChecksOf01::of(driver.checkpoint())) {
    const auto again = [&](const ForecastOptions& other) { return forecast(model, all_data, other); };
    if (start.done()) checks->paths(bound, simulator.estimates(), given, again);
    if (!start.done() && start.batch()) checks->filters(*start.batch());
  }

  if (!start.done()) start.run(driver, simulator);
  Forecast result = {simulator.run(driver), bound.rows().times(), observed_in(bound.outline(), data)};
  result.past_times.resize(data.rows());
  start.conclude(result);
  result.warnings.insert(result.warnings.end(), draws.warnings.begin(), draws.warnings.end());
  driver.finish(result, result.run);
  return result;
}

Dataset Forecast::dataset() const {
  Dataset all = Simulation::dataset("forecast");
  Dataset::Group& given = all.group("observed_data").coordinates("time", past_times, dates);
  for (const auto& [name, values] : observed) given.add(name, {"time"}, values);
  if (method) all.set("method", name_of(*method));
  return all;
}

}  // namespace shoal
