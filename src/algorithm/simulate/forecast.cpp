#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <shoal/algorithm/simulate/forecast.hpp>
#include <shoal/engine/checkpointing.hpp>
#include <shoal/engine/chunk_sizer.hpp>

#include "algorithm/common/checks_0_1.hpp"
#include "algorithm/common/one_unit.hpp"
#include "algorithm/common/rounding_check.hpp"
#include "algorithm/filter/filter_errors.hpp"
#include "algorithm/simulate/forecast_draws.hpp"
#include "algorithm/simulate/path_simulator.hpp"
#include "algorithm/simulate/picks.hpp"
#include "algorithm/simulate/rows_ahead.hpp"
#include "data/data_table.hpp"
#include "model/row_order.hpp"

namespace shoal {
namespace {

BoundModel bind(const BoundModel& described, const Data& data, const ForecastOptions& options) {
  const Data future = rows_ahead(data, options);
  described.require("a forecast", {Capability::States});
  for (const std::string& name : described.outline().inputs) {
    if (future.has(name) || options.data.inputs.has(name)) continue;
    throw InputError(fmt::format("a forecast needs the values of {} ahead: give them in --future or --inputs", name));
  }
  return described.with_rows(data, options.data, future);
}

// One filter for each of the draws `used`.
BatchFilter filters_for(const BoundModel& model, const ForecastDraws& draws, const std::vector<std::size_t>& used,
                        const ForecastOptions& options, const RunOptions& run) {
  const std::size_t usual = used.size() == 1 ? 10'000 : 1'000;
  BatchFilter batch(model,
                    {.particles = options.particles != 0 ? options.particles : usual,
                     .filters = used.size(),
                     .method = options.method,
                     .resampler = options.resampler,
                     .threshold = options.threshold},
                    run);
  const std::vector<double> shared = model.outline().values(options.set);
  std::vector<double> values(used.size() * shared.size());
  for (std::size_t i = 0; i < shared.size(); ++i) {
    const double* drawn = draws.in_past[i] ? draws.column(model.outline().parameters[i].name).data() : nullptr;
    for (std::size_t f = 0; f < used.size(); ++f) values[f * shared.size() + i] = drawn ? drawn[used[f]] : shared[i];
  }
  batch.set_parameters(values);
  return batch;
}

// Filters `count` rows, and notes their mean ESS, and those at which it is low.
void advance(BatchFilter& batch, std::size_t count, std::vector<double>& sizes, std::vector<std::size_t>& low_steps) {
  const std::size_t first = batch.rows_done();
  const Records records = batch.advance(count);
  for (std::size_t r = 0; r < count; ++r) {
    double ess = 0;
    for (std::size_t f = 0; f < records.filters; ++f)
      ess += records.at(r, f).ess / static_cast<double>(records.filters);
    sizes[first + r] = ess;
    if (ess < low_ess(batch.sampler().options().particles)) low_steps.push_back(first + r);
  }
}

double effective_number(std::span<const double> weights) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  return total * total / std::inner_product(weights.begin(), weights.end(), weights.begin(), 0.0);
}

// Each filter's particles, with weights that sum to its draw's.
std::vector<double> particle_weights(const BatchFilter& batch, const std::vector<double>& shares) {
  const Population& population = batch.sampler().population();
  std::vector<double> weights = population.read(Population::log_weights);
  const std::vector<Tally> tallies = population.tallies();
  for (std::size_t f = 0; f < tallies.size(); ++f) {
    if (const std::optional<std::uint32_t> step = tallies[f].collapsed_at) {
      const Rows& rows = batch.model().rows();
      throw Error(fmt::format("all weights vanished at step {} (time {}), so there is no state to forecast from", *step,
                              format_time(rows.row(*step)[RowLayout::to], rows.dates)));
    }
    normalise_log_weights(std::span(weights).subspan(f * population.shape.particles, population.shape.particles),
                          shares[f]);
  }
  return weights;
}

}  // namespace

Forecast forecast(const Model& model, const Data& all_data, const ForecastOptions& given) {
  const Stopwatch stopwatch;
  const std::shared_ptr<const Dataset> record = given.draws.table().fit;
  const FitSettings fit = record ? FitSettings(*record) : FitSettings();
  fit.check_model(model);
  const Data named = fit.with_checked_columns(all_data);
  ForecastOptions options = given;
  options.data = fit.completed(given.data, named);
  options.future = fit.with_columns(given.future);
  const Data ordered = detail::in_time_order(named, options.data.time, options.data.unit);
  const BoundModel described(model, ordered, options.data, DataUse::Describe);
  fit.check_options(described);
  const OneUnit unit(ordered, options.data, options.only, "a forecast");
  const Data& data = unit.rows();
  const BoundModel bound = bind(described, data, options);
  fit.check_start(bound);
  const Outline& outline = bound.outline();
  options.set = unit.settings(outline, given.set);
  const ForecastDraws draws(bound, data, options, fit);
  const std::size_t past = data.rows(), paths = options.paths.count;
  RunOptions run = options.run;
  Checkpoint checkpoint = options.checkpoint;
  recall_seed(run, checkpoint);
  const std::uint64_t seed = *(run.seed = run.seed.value_or(fresh_seed()));
  PathSimulator simulator(bound, options.paths, outline.values(options.set), draws.ahead, past, run);

  const bool samples = !draws.has_states && draws.weights.size() > max_filtered_draws;
  std::vector<std::size_t> every(draws.weights.size());
  std::iota(every.begin(), every.end(), 0);
  std::vector<std::size_t> used = samples ? std::vector<std::size_t>(max_filtered_draws) : every;
  if (samples) Picks(draws.weights, used.size(), seed, 0).take<std::size_t>(every, 0, used);
  const std::vector<double> shares = samples ? std::vector<double>(used.size(), 1) : draws.weights;
  std::optional<BatchFilter> batch;
  if (!draws.has_states) batch = filters_for(bound, draws, used, options, run);

  identify_run(checkpoint, "forecast", bound, simulator.sampler());
  std::vector<std::vector<double>> drawn = {draws.weights};
  for (const std::string& name : simulator.sampler().options().columns) {
    if (draws.has(name)) drawn.push_back(draws.column(name));
  }
  identify_data(checkpoint, bound);
  checkpoint
      .identify("filter method", batch ? fmt::format("{} with {} particles", name_of(batch->method()),
                                                     batch->sampler().options().particles)
                                       : "none")
      .identify("parameters", fingerprint_of(outline.values(options.set), drawn))
      .identify("filter", batch ? batch->sampler().fingerprint() : "none")
      .identify("outputs", fingerprint_of(options.paths.keep, options.paths.quantiles));
  if (batch && draws.in_past != draws.ahead) {
    checkpoint.identify("parameters before the scenario", fingerprint_of(batch->sampler().filter_inputs()));
  }
  const std::size_t particles = batch ? batch->sampler().options().particles : 1;
  bool started = false;
  std::vector<std::size_t> low_steps;
  std::vector<double> sizes(past, static_cast<double>(particles));
  double starts = INFINITY;
  const auto state = [&](Archive& archive) {
    Archive::Record record = archive.record("forecast");
    record.field("started", started)
        .field("low_steps", low_steps)
        .optional_field("ess", sizes)
        .optional_field("starts", starts);
    if (started) record.field("simulator", simulator);
    if (!started && batch) record.field("batch", *batch);
  };
  checkpoint.restore(state);
  if (const auto checks = ChecksOf01::of(checkpoint)) {
    if (!started && batch) checks->filters(*batch);
    if (started)
      checks->paths(bound, simulator.estimates(), given,
                    [&](const auto& again) { return forecast(model, all_data, again); });
  }

  if (!started) {
    for (ChunkSizer pacer(static_cast<double>(particles * used.size())); batch && batch->rows_done() < past;) {
      advance(*batch, pacer.next(past - batch->rows_done()), sizes, low_steps);
      if (run.progress) run.progress({"filtered rows", batch->rows_done(), past});
      checkpoint.poll(state);
    }
    if (batch) check_rounding(bound, batch->sampler(), past);
    const std::vector<double> weights = batch ? particle_weights(*batch, shares) : shares;
    // One set of parameters or states is given, and has no Monte Carlo error. Many are a sample.
    if (weights.size() > 1) starts = effective_number(shares.size() > 1 ? shares : weights);
    const Picks picks(weights, paths, seed, 1);
    const auto start_from = [&](const std::string& name, std::span<const double> sources) {
      simulator.write(name, [&](std::size_t first, std::span<double> values) { picks.take(sources, first, values); });
    };
    for (std::size_t k = 0; k < outline.states.size(); ++k) {
      const std::string& name = outline.states[k];
      start_from(name, batch ? batch->sampler().population().read(k) : draws.column(name));
    }
    for (std::size_t i = 0; i < draws.ahead.size(); ++i) {
      if (!draws.ahead[i]) continue;
      const std::vector<double>& by_draw = draws.column(outline.parameters[i].name);
      std::vector<double> by_particle;
      for (const std::size_t draw : used) by_particle.insert(by_particle.end(), particles, by_draw[draw]);
      start_from(outline.parameters[i].name, by_particle);
    }
    for (std::size_t i = 0; outline.reads_previous_observations && i < outline.observations.size(); ++i) {
      const double last = bound.rows().row(past - 1)[RowLayout::observations + i];
      simulator.write(outline.observations[i],
                      [&](std::size_t, std::span<double> values) { std::ranges::fill(values, last); });
    }
    started = true;
  }
  Forecast result = {simulator.run([&] { checkpoint.poll(state); }), bound.rows().times()};
  checkpoint.try_save(state);

  result.past_times.resize(past);
  if (!low_steps.empty())
    result.warnings.push_back(low_ess_warning(particles, low_steps, {result.past_times, result.dates}));
  if (const WeightDiagnosis weights(sizes, {}, {}, particles); weights.lags) {
    result.warnings.push_back(lag_warning("at " + StepTimes{result.past_times, result.dates}.text(weights.thin_rows),
                                          "the states that the forecast starts from may be wrong: use more particles"));
  }
  result.effective_starts = starts;
  result.warnings.insert(result.warnings.end(), draws.warnings.begin(), draws.warnings.end());
  result.observed = observed_in(outline, data);
  if (batch && batch->sampler().info().device != result.run.device) {
    result.run.device = fmt::format("{}, then {}", batch->sampler().info().device, result.run.device);
  }
  result.run.seconds = stopwatch.seconds();
  return result;
}

Dataset Forecast::dataset() const {
  Dataset all = Simulation::dataset("forecast");
  Dataset::Group& given = all.group("observed_data").coordinates("time", past_times, dates);
  for (const auto& [name, values] : observed) given.add(name, {"time"}, values);
  return all;
}

}  // namespace shoal
