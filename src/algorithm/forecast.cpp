#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>
#include <shoal/algorithm/forecast.hpp>
#include <shoal/algorithm/panel.hpp>
#include <shoal/engine/checkpointing.hpp>
#include <shoal/engine/pacer.hpp>
#include <shoal/support/digest.hpp>

#include "algorithm/batch_tools.hpp"
#include "algorithm/filter_errors.hpp"
#include "algorithm/one_unit.hpp"
#include "algorithm/path_simulator.hpp"
#include "algorithm/picks.hpp"
#include "support/lists.hpp"

namespace shoal {
namespace {

constexpr std::size_t most_horizon = 10'000'000;
constexpr const char *state_time = "(time)", *state_data = "(data)";

// A whole number that stands for the observations, in whatever order their columns come.
double digest_of_columns(NamedColumns observed) {
  std::ranges::sort(observed, {}, &NamedColumns::value_type::first);
  for (auto& [name, values] : observed)
    std::ranges::replace_if(
        values, [](double y) { return std::isnan(y); }, NAN);
  Archive archive;
  archive(observed);
  return static_cast<double>(digest_of(archive.bytes()) >> 12);
}

// The dates that follow, if these are a fixed number of months apart, on one day of the month or on the last.
std::optional<std::vector<double>> months_ahead(const std::vector<double>& times, std::size_t horizon) {
  using namespace std::chrono;
  const auto date_of = [](double time) { return year_month_day(sys_days(days(static_cast<int>(std::floor(time))))); };
  const auto month_of = [&](double time) { return date_of(time).year() / date_of(time).month(); };
  const months step = times.size() < 2 ? months(0) : month_of(times[1]) - month_of(times[0]);
  if (step <= months(0) || static_cast<double>(step.count()) * static_cast<double>(horizon) > 12 * 5000) return {};
  for (const day wanted : {day(31), date_of(times[0]).day()}) {
    std::vector<double> all(times.size() + horizon);
    for (std::size_t r = 0; r < all.size(); ++r) {
      const year_month own = month_of(times[0]) + step * static_cast<int>(r);
      const sys_days date = own / std::min(wanted, (own / last).day());
      all[r] = static_cast<double>(date.time_since_epoch().count()) + (times[0] - std::floor(times[0]));
    }
    const auto same = [](double a, double b) { return std::abs(a - b) < 1e-6; };
    if (std::equal(times.begin(), times.end(), all.begin(), same))
      return std::vector(all.begin() + std::ssize(times), all.end());
  }
  return {};
}

Data dated_rows(const std::string& column, const std::vector<double>& times) {
  std::vector<std::string> cells(times.size());
  std::ranges::transform(times, cells.begin(), format_date);
  return Data().add_text(column, cells);
}

Data rows_ahead(const Data& data, const ForecastOptions& options) {
  if (options.future.rows() > 0) return options.future;
  if (!options.future.names().empty()) throw InputError("the table of future rows has none");
  if (options.horizon < 1 || options.horizon > most_horizon) {
    throw InputError(fmt::format("the horizon must be from 1 to {} rows", most_horizon));
  }
  const std::string& column = options.data.time;
  std::vector<double> ahead(options.horizon);
  if (column.empty() || data.rows() == 0) return Data().add("(row)", std::move(ahead));

  const std::vector<double> times = data.times(column);
  if (const auto dates = data.holds_dates(column) ? months_ahead(times, options.horizon) : std::nullopt) {
    return dated_rows(column, *dates);
  }
  // Times such as 1891.083 are evenly spaced but for their rounding.
  const double gap = (times.back() - times.front()) / static_cast<double>(times.size() - 1);
  const auto uneven = [&](double a, double b) { return std::abs(b - a - gap) > 0.015 * gap; };
  if (times.size() < 2 || (std::ranges::is_sorted(times) && std::ranges::adjacent_find(times, uneven) != times.end())) {
    throw InputError("the rows are not evenly spaced, so give the times of those ahead with --future FILE");
  }
  for (std::size_t r = 0; r < ahead.size(); ++r) ahead[r] = times.back() + gap * static_cast<double>(r + 1);
  return data.holds_dates(column) ? dated_rows(column, ahead) : Data().add(column, std::move(ahead));
}

BoundModel bind(const BoundModel& described, const Data& data, const ForecastOptions& options) {
  const Data future = rows_ahead(data, options);
  described.require("a forecast", {Capability::States});
  for (const std::string& name : described.outline().inputs) {
    if (future.has(name) || options.data.inputs.has(name)) continue;
    throw InputError(fmt::format("a forecast needs the values of {} ahead: give them in --future or --inputs", name));
  }
  return described.with_rows(data, options.data, future);
}

// The table of draws, checked against the model.
struct Draws {
  Draws(const BoundModel& model, const ForecastOptions& options, std::size_t past, const NamedColumns& observed)
      : table(options.draws) {
    const Outline& outline = model.outline();
    const std::string& unit = model.rows().units.front();
    for (const std::string& name : outline.parameter_names()) {
      if (!unit.empty() && has(unit_name(name, unit))) table.add(name, column(unit_name(name, unit)));
      own.push_back(has(name));
    }
    if (table.names().empty()) return;
    if (table.rows() == 0) throw InputError("the table of draws has no rows");
    const bool has_parameters = std::ranges::count(own, true) > 0;
    check_parameters(outline, options.set);
    const auto absent = std::ranges::find_if_not(outline.states, [&](const std::string& name) { return has(name); });
    has_states = absent == outline.states.end();
    if (!has_states && !has_parameters) {
      throw InputError(fmt::format("the draws have none of the parameters of {} ({}), and lack its state {}",
                                   outline.name, listed(outline.parameter_names()), *absent));
    }
    weights = has("weight") && !declares(outline, "weight") ? column("weight") : std::vector<double>(table.rows(), 1);
    if (*std::ranges::min_element(weights) < 0 || *std::ranges::max_element(weights) == 0) {
      throw InputError("the draws' weights must be at least 0, and not all 0");
    }
    const std::optional<std::string> mismatch = has_states ? mismatch_of_states(model, past, observed) : std::nullopt;
    if (!mismatch) return;
    if (!has_parameters) throw InputError(*mismatch);
    warnings.push_back(*mismatch + ", so only their parameters are used, and the data is filtered anew");
    has_states = false;
  }

  // A default would silently stand in for a parameter that the draws lack.
  void check_parameters(const Outline& outline, const ParameterValues& set) {
    std::vector<bool> given = own;
    for (const auto& [name, value] : set) {
      for (const std::size_t place : outline.find_parameters(name)) own[place] = false, given[place] = true;
    }
    const std::vector<std::string> columns = table.names();
    std::vector<std::string> lacking;
    for (std::size_t i = 0; i < own.size(); ++i) {
      if (given[i]) continue;
      const std::string& name = outline.parameters[i].name;
      if (outline.parameters[i].has_prior) lacking.push_back(name);
      std::vector<std::string> by_unit;
      std::ranges::copy_if(columns, std::back_inserter(by_unit),
                           [&](const std::string& column) { return is_unit_name(column, name); });
      if (by_unit.empty()) continue;
      throw InputError(fmt::format(
          "the draws have {} only for units of a panel, as {}: name one of those with --unit COLUMN --only UNIT", name,
          listed(by_unit)));
    }
    if (lacking.empty()) return;
    warnings.push_back(fmt::format("the draws lack {}, so the model's default is used", listed(lacking)));
  }

  std::optional<std::string> mismatch_of_states(const BoundModel& model, std::size_t past,
                                                const NamedColumns& observed) const {
    const Rows& rows = model.rows();
    const double last = rows.row(past - 1)[RowLayout::to];
    if (has(state_time) && format_time(column(state_time)[0], false) != format_time(last, false)) {
      return fmt::format("the draws' states are at time {}, but the data ends at {}",
                         format_time(column(state_time)[0], rows.dates), format_time(last, rows.dates));
    }
    if (!has(state_data) || column(state_data)[0] == digest_of_columns(observed)) return std::nullopt;
    return "the draws' states were fitted to other observations than these";
  }

  static bool declares(const Outline& outline, const std::string& name) {
    return std::ranges::count(outline.states, name) + std::ranges::count(outline.parameter_names(), name) > 0;
  }
  // By its exact name, since a model may have both a parameter r and a state R.
  bool has(const std::string& name) const { return std::ranges::count(table.names(), name) > 0; }
  const std::vector<double>& column(const std::string& name) const {
    const std::vector<double>& values = table.column(name);
    for (std::size_t row = 0; row < values.size(); ++row) {
      if (!std::isfinite(values[row])) throw InputError(table.where(row, name) + ": a draw must be a finite number");
    }
    return values;
  }

  Data table;
  std::vector<bool> own;
  std::vector<double> weights = {1};
  bool has_states = false;
  std::vector<std::string> warnings;
};

// One filter for each of the draws `used`.
BatchFilter filters_for(const BoundModel& model, const Draws& draws, const std::vector<std::size_t>& used,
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
    const double* drawn = draws.own[i] ? draws.column(model.outline().parameters[i].name).data() : nullptr;
    for (std::size_t f = 0; f < used.size(); ++f) values[f * shared.size() + i] = drawn ? drawn[used[f]] : shared[i];
  }
  batch.set_parameters(values);
  return batch;
}

// Filters `count` rows, and notes those at which the mean ESS is low.
void advance(BatchFilter& batch, std::size_t count, std::vector<std::size_t>& low_steps) {
  const std::size_t first = batch.rows_done();
  const Records records = batch.advance(count);
  for (std::size_t r = 0; r < count; ++r) {
    double ess = 0;
    for (std::size_t f = 0; f < records.filters; ++f)
      ess += records.at(r, f).ess / static_cast<double>(records.filters);
    if (ess < low_ess(batch.sampler().options().particles)) low_steps.push_back(first + r);
  }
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
  const OneUnit unit(all_data, given.data.unit, given.only, "a forecast");
  const Data& data = unit.rows();
  const BoundModel bound = bind(BoundModel(model, all_data, given.data, DataUse::Describe), data, given);
  ForecastOptions options = given;
  options.set = unit.settings(bound.outline(), given.set);
  const Outline& outline = bound.outline();
  NamedColumns observed;
  for (const std::string& name : outline.observations) observed.emplace_back(name, data.column(name));
  const Draws draws(bound, options, data.rows(), observed);
  const std::size_t past = data.rows(), paths = options.paths.count;
  RunOptions run = options.run;
  Checkpoint checkpoint = options.checkpoint;
  recall_seed(run, checkpoint);
  const std::uint64_t seed = *(run.seed = run.seed.value_or(fresh_seed()));
  PathSimulator simulator(bound, options.paths, outline.values(options.set), draws.own, past, run);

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
    if (draws.has(name)) drawn.push_back(draws.table.column(name));
  }
  checkpoint.identify("data", fingerprint_of(bound.rows().values))
      .identify("parameters", fingerprint_of(outline.values(options.set), drawn))
      .identify("filter", batch ? batch->sampler().fingerprint() : "none")
      .identify("outputs", fingerprint_of(options.paths.keep, options.paths.quantiles));
  const std::size_t particles = batch ? batch->sampler().options().particles : 1;
  bool started = false;
  std::vector<std::size_t> low_steps;
  const auto state = [&](Archive& archive) {
    Archive::Record record = archive.record("forecast");
    record.field("started", started).field("low_steps", low_steps);
    if (started) record.field("simulator", simulator);
    if (!started && batch) record.field("batch", *batch);
  };
  checkpoint.restore(state);

  if (!started) {
    for (Pacer pacer(static_cast<double>(particles * used.size())); batch && batch->rows_done() < past;) {
      advance(*batch, pacer.next(past - batch->rows_done()), low_steps);
      if (run.progress) run.progress({"filtered rows", batch->rows_done(), past});
      checkpoint.poll(state);
    }
    const Picks picks(batch ? particle_weights(*batch, shares) : shares, paths, seed, 1);
    const auto start_from = [&](const std::string& name, std::span<const double> sources) {
      simulator.write(name, [&](std::size_t first, std::span<double> values) { picks.take(sources, first, values); });
    };
    for (std::size_t k = 0; k < outline.states.size(); ++k) {
      const std::string& name = outline.states[k];
      start_from(name, batch ? batch->sampler().population().read(k) : draws.column(name));
    }
    for (std::size_t i = 0; i < draws.own.size(); ++i) {
      if (!draws.own[i]) continue;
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
  checkpoint.save(state);

  result.past_times.resize(past);
  if (!low_steps.empty())
    result.warnings.push_back(low_ess_warning(particles, low_steps, {result.past_times, result.dates}));
  result.warnings.insert(result.warnings.end(), draws.warnings.begin(), draws.warnings.end());
  result.observed = std::move(observed);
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

Data draws_of(const Dataset& fit) {
  const auto has_group = [&](const char* name) {
    return std::ranges::count(fit.groups(), name, &Dataset::Group::name) > 0;
  };
  const bool is_point = has_group("estimate") && !has_group("posterior");
  const Dataset::Group& posterior = fit.group(is_point ? "estimate" : "posterior");
  Data table;
  for (const Dataset::Variable& variable : posterior.variables()) {
    std::vector<std::string> over = variable.dimensions;
    const bool timed = !over.empty() && over.back() == "time";
    const auto is_draw = [](const std::string& name) {
      return name == "chain" || name == "draw" || name == "particle";
    };
    if ((std::erase_if(over, is_draw) == 0 && !is_point) || over.size() != (timed ? 1 : 0)) continue;
    const std::size_t length = timed ? posterior.dimension("time").size() : 1;
    std::vector<double> last(variable.values.size() / length);
    for (std::size_t i = 0; i < last.size(); ++i) last[i] = variable.values[(i + 1) * length - 1];
    if (timed) table.add(state_time, std::vector(last.size(), posterior.dimension("time").values.back()));
    table.add(variable.name, std::move(last));
  }
  if (table.rows() == 0) throw InputError("the group \"posterior\" holds no draws");
  if (table.has(state_time) && has_group("observed_data")) {
    NamedColumns observed;
    for (const Dataset::Variable& column : fit.group("observed_data").variables())
      observed.emplace_back(column.name, column.values);
    table.add(state_data, std::vector(table.rows(), digest_of_columns(std::move(observed))));
  }
  for (const Dataset::Group& group : fit.groups()) {
    for (const Dataset::Variable& held : group.variables()) {
      if (group.name() != "constant_data" || !held.dimensions.empty()) continue;
      table.add(held.name, std::vector(table.rows(), held.values.front()));
    }
  }
  return table;
}

}  // namespace shoal
