// filter_panel(): one batch with a filter for each unit and replicate, whose records are pooled unit by unit.

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <shoal/algorithm/filter/panel.hpp>

#include <shoal/engine/run_driver.hpp>
#include "algorithm/approximate/advice.hpp"
#include "algorithm/common/angles.hpp"
#include "algorithm/common/batch_control.hpp"
#include "algorithm/common/indices.hpp"
#include "algorithm/common/input_checks.hpp"
#include "algorithm/common/option_tables.hpp"
#include "algorithm/common/rounding_check.hpp"
#include "algorithm/common/unit_parameters.hpp"
#include "algorithm/filter/filter_draws.hpp"
#include "algorithm/filter/filter_errors.hpp"
#include "algorithm/filter/lost_modes.hpp"
#include "algorithm/upgrade/checks_0_1.hpp"
#include "support/lists.hpp"

namespace shoal {
namespace {

// Each filter's parameters, as [replicate][unit][parameter]. A value for one unit overrides a value for all units.
std::vector<double> values_by_filter(const BoundModel& model, const FilterOptions& options) {
  ParameterValues shared = options.set;
  std::vector<ParameterValues> own = take_unit_values(model, shared);
  std::vector<double> values;
  for (ParameterValues& set : own) set.insert(set.begin(), shared.begin(), shared.end());
  for (std::size_t f = 0; f < options.replicates * own.size(); ++f) {
    const std::vector<double> all = model.outline().values(own[f % own.size()]);
    values.insert(values.end(), all.begin(), all.end());
  }
  return values;
}

// The units in the order of their labels. Random streams and sums follow this order, so that the order of the units in
// a file does not change the results.
std::vector<std::size_t> by_label(const std::vector<std::string>& units) {
  std::vector<std::size_t> order = consecutive(units.size());
  std::ranges::sort(order, {}, [&](std::size_t u) { return std::string_view(units[u]); });
  return order;
}

std::vector<std::uint64_t> streams_by_label(const std::vector<std::string>& units, std::size_t filters) {
  const std::vector<std::size_t> order = by_label(units);
  std::vector<std::uint64_t> streams(filters);
  for (std::size_t f = 0; f < filters; ++f) streams[f - f % units.size() + order[f % units.size()]] = f;
  return streams;
}

// A result with room for every row. Units are padded to the longest, unless that would waste much memory.
PanelResult blank_result(const BoundModel& model, bool moments) {
  constexpr std::size_t harmless_padding = 1'000'000;
  const Rows& rows = model.rows();
  const std::size_t total = std::reduce(rows.lengths.begin(), rows.lengths.end());
  const std::size_t padding = rows.units.size() * rows.count - total;
  const bool padded = padding <= std::max(harmless_padding, 3 * total);
  PanelResult result = {.units = rows.units, .lengths = rows.lengths, .rows = padded ? rows.count : 0};
  for (std::size_t u = 0; u < rows.units.size(); ++u) {
    result.starts.push_back(result.times.size());
    std::ranges::copy(rows.times(u), std::back_inserter(result.times));
    if (padded) result.times.resize((u + 1) * rows.count, NAN);
  }
  const std::vector<double> blank(result.times.size(), NAN);
  result.increments = result.ess = blank;
  for (const auto* names : {&model.outline().states, &model.outline().derived}) {
    for (std::size_t k = 0; moments && k < names->size(); ++k) result.filtered.push_back({(*names)[k], blank, blank});
  }
  result.warnings = rows.warnings;
  result.dates = rows.dates;
  return result;
}

// Removes the padding from values that a checkpoint stored padded, if this result has none.
void drop_saved_padding(PanelResult& result) {
  const auto drop = [&](std::vector<double>& values) {
    if (values.size() <= result.times.size()) return;
    const std::size_t longest = values.size() / result.units.size();
    std::vector<double> packed;
    for (std::size_t u = 0; u < result.units.size(); ++u) {
      std::copy_n(&values[u * longest], result.lengths[u], std::back_inserter(packed));
    }
    values = std::move(packed);
  };
  drop(result.increments), drop(result.ess);
  for (Estimates& estimates : result.filtered) drop(estimates.mean), drop(estimates.sd);
}

// Adds one row's increments to the log-likelihoods (`totals`) of a unit's replicates, and writes the pooled increment,
// ESS and moments to place `at` of the result. A replicate counts in proportion to its likelihood. In the records, the
// unit's first replicate is filter `first`, and the others follow at equal intervals.
void pool(const Records& records, std::size_t tick, std::size_t first, std::span<double> totals, std::size_t at,
          const BatchFilter& batch, PanelResult& result) {
  const double before = log_mean_exp(totals);
  if (before == -INFINITY) return;
  const auto filter = [&](std::size_t replicate) { return first + replicate * (records.filters / totals.size()); };
  double ess = 0;
  for (std::size_t r = 0; r < totals.size(); ++r) {
    if (totals[r] == -INFINITY) continue;
    totals[r] += records.at(tick, filter(r)).increment;
    ess += records.at(tick, filter(r)).ess;
  }
  result.increments[at] = log_mean_exp(totals) - before;
  result.ess[at] = ess / static_cast<double>(totals.size());
  if (result.increments[at] == -INFINITY || result.filtered.empty()) return;
  std::vector<double> shares(totals.begin(), totals.end());
  normalise_log_weights(shares);
  std::vector<Records::Moments> parts(totals.size());
  for (std::size_t k = 0; k < result.filtered.size(); ++k) {
    Estimates& estimates = result.filtered[k];
    for (std::size_t r = 0; r < parts.size(); ++r) parts[r] = records.moments_at(tick, filter(r), k);
    const Records::Moments pooled = pooled_moments(parts, shares, batch.angles()[estimates.name]);
    estimates.mean[at] = pooled.mean, estimates.sd[at] = pooled.sd;
  }
}

// Pools the records of the rows from `first` on, for each unit of a stretch. Adds to each unit's `variances` the lower
// bound that its ESS puts on the variance of its log-likelihood.
void pool_rows(const Records& records, std::size_t first, const BatchFilter::Stretch& stretch, const BatchFilter& batch,
               std::span<double> totals, std::span<double> variances, PanelResult& result) {
  const std::size_t replicates = totals.size() / variances.size(), particles = batch.sampler().options().particles;
  // A stretch lists the first replicate of each of its units, then the second, and so on.
  for (std::size_t k = 0; k < stretch.filters.size() / replicates; ++k) {
    const std::size_t u = stretch.filters[k];
    for (std::size_t row = first; row < std::min(batch.rows_done(), result.lengths[u]); ++row) {
      const std::size_t at = result.starts[u] + row;
      pool(records, row - first, k, totals.subspan(u * replicates, replicates), at, batch, result);
      if (row > 0 && records.at(row - first, k).resampled)
        variances[u] += weighing_variance(result.ess[at - 1], particles);
      if (row + 1 == result.lengths[u]) variances[u] += weighing_variance(result.ess[at], particles);
    }
  }
}

// Sets the log-likelihoods, their standard error and the warnings. `variance` is the lower bound, from the ESS, on the
// variance of one replicate's log-likelihood over all units.
void conclude(PanelResult& result, std::span<const double> totals, double variance, const FilterOptions& options) {
  std::vector<std::string> collapsed, poor, behind, understated;
  PooledLikelihood whole;
  result.log_likelihoods.resize(result.units.size());
  for (const std::size_t u : by_label(result.units)) {
    const std::span replicates = totals.subspan(u * options.replicates, options.replicates);
    const PooledLikelihood pooled(replicates);
    const WeightDiagnosis weights(std::span(result.ess).subspan(result.starts[u], result.lengths[u]), {}, replicates,
                                  result.particles);
    result.log_likelihoods[u] = pooled.value;
    whole += pooled;
    if (pooled.value == -INFINITY) {
      collapsed.push_back(result.units[u]);
      continue;
    }
    if (!weights.low_pooled_ess_rows.empty()) poor.push_back(result.units[u]);
    if (weights.falls_behind && options.replicates == 1) behind.push_back(result.units[u]);
    if (pooled.understates_bias) understated.push_back(result.units[u]);
  }
  result.log_likelihood = whole.value;
  if (std::isfinite(whole.variance)) result.standard_error = whole.standard_error();
  std::vector<std::string>& warnings = result.warnings;
  if (!collapsed.empty()) warnings.push_back("all weights vanished in the filter of " + listed(collapsed));
  if (!poor.empty()) {
    warnings.push_back(
        fmt::format("the ESS fell below {:.3g} for {}, so the states at some rows rest on a few particles: use more",
                    low_ess(result.particles), listed(poor)));
  }
  if (!understated.empty()) warnings.push_back(understated_error_warning(" of " + listed(understated)));
  if (options.replicates > 1 || !collapsed.empty()) return;
  if (const auto warning = lone_filter_warning(behind.empty() ? "" : "in " + listed(behind), variance)) {
    warnings.push_back(*warning);
  }
}

}  // namespace

PanelResult filter_panel(const Model& model, const Data& data, const FilterOptions& options) {
  if (!options.draws.names().empty()) return filter_panel_at_draws(model, data, options);
  RunDriver driver(options.run, options.checkpoint);
  if (options.predicted || !options.quantiles.empty()) {
    throw InputError("a panel's filters give means and sds, but neither quantiles nor predictions");
  }
  const BoundModel bound(model, data, options.data);
  const Rows& rows = bound.rows();
  const std::size_t units = rows.units.size(), filters = units * options.replicates;
  check_range("the number of replicates", options.replicates, 1, max_filters / units);
  FilterDesign design = design_of(options, filters, options.particles);
  design.moments = options.moments && options.method != FilterMethod::Twisted;
  BatchFilter batch(bound, design, driver.options());
  batch.set_parameters(values_by_filter(bound, options));
  batch.sampler().set_streams(streams_by_label(rows.units, filters));

  PanelResult result = blank_result(bound, design.moments);
  result.method = batch.method();
  result.particles = batch.sampler().options().particles;
  warn_of_approximation(result.warnings, bound.outline(), design);
  std::vector<double> totals(filters);  // [unit][replicate]
  std::vector<double> variances(units);

  Checkpoint& checkpoint = driver.checkpoint();
  identify_run(checkpoint, "filter --unit", bound, batch.sampler());
  identify_data(checkpoint, bound);
  checkpoint.identify("filter method", name_of(batch.method()))
      .identify("parameters", fingerprint_of(batch.sampler().filter_inputs(), options.moments));
  if (is_approximate(batch.method())) identify_options(checkpoint, options);
  driver.resume([&](Archive& archive) {
    archive.record("filter_panel")
        .field("batch", batch)
        .field("totals", totals)
        .field("increments", result.increments)
        .field("ess", result.ess)
        .field("filtered", result.filtered)
        .optional_field("variances", variances);
  });
  if (const auto checks = ChecksOf01::of(checkpoint)) checks->filters(batch, result.increments);
  drop_saved_padding(result);
  while (batch.rows_done() < rows.count) {
    const BatchFilter::Stretch& stretch = batch.stretch();
    const std::size_t running = stretch.filters.size();
    ChunkSizer chunks(static_cast<double>(running * result.particles),
                      most_records / running / (1 + result.filtered.size()));
    while (batch.rows_done() < stretch.end) {
      const std::size_t first = batch.rows_done();
      pool_rows(batch.advance_stretch(chunks.next(stretch.end - first)), first, stretch, batch, totals, variances,
                result);
      driver.completed({"rows", batch.rows_done(), rows.count});
    }
  }
  driver.save();
  check_rounding(bound, batch.sampler());
  conclude(result, totals, std::reduce(variances.begin(), variances.end()), options);
  if (result.method == FilterMethod::Twisted) result.increments.clear();
  const std::span each_unit =
      std::span(batch.sampler().filter_inputs()).first(units * bound.outline().parameters.size());
  warn_of_lost_modes(result.warnings, bound, each_unit, options, driver.options());
  driver.finish(result, batch.sampler().info());
  return result;
}

Dataset PanelResult::dataset() const {
  Dataset all;
  Dataset::Group& by_unit = all.group("units").labels("unit", units).add("log_likelihood", {"unit"}, log_likelihoods);
  by_unit.add("rows", {"unit"}, std::vector<double>(lengths.begin(), lengths.end()));
  Dataset::Group& group = all.group("filter");
  const std::vector<std::string> over =
      rows > 0 ? std::vector<std::string>{"unit", "row"} : std::vector<std::string>{"row"};
  if (rows > 0) {
    group.labels("unit", units).counter("row", rows);
  } else {
    std::vector<double> places;
    for (std::size_t u = 0; u < units.size(); ++u) places.insert(places.end(), lengths[u], static_cast<double>(u));
    group.counter("row", times.size()).add("unit_index", over, places);
  }
  group.add("row_time", over, times, dates);
  if (method != FilterMethod::Twisted) group.add("increment", over, increments);
  group.add("ess", over, ess);
  for (const Estimates& estimates : filtered) {
    group.add(statistic_name(estimates.name, "mean"), over, estimates.mean);
    group.add(statistic_name(estimates.name, "sd"), over, estimates.sd);
  }
  all.set("log_likelihood", log_likelihood).set("method", name_of(method));
  if (standard_error) all.set("standard_error", *standard_error);
  return all;
}

}  // namespace shoal
