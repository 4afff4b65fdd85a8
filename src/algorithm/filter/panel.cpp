#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <shoal/algorithm/filter/panel.hpp>
#include <shoal/engine/checkpointing.hpp>

#include "algorithm/common/angles.hpp"
#include "algorithm/common/batch_control.hpp"
#include "algorithm/common/checks_0_1.hpp"
#include "algorithm/common/heartbeat.hpp"
#include "algorithm/common/input_checks.hpp"
#include "algorithm/common/rounding_check.hpp"
#include "algorithm/common/unit_parameters.hpp"
#include "algorithm/filter/filter_errors.hpp"
#include "support/lists.hpp"

namespace shoal {
namespace {

// [replicate][unit][parameter]. A unit's own value wins over one for all.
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

// Streams and sums follow the order of the labels, so that the order of a file's rows changes no bit.
std::vector<std::size_t> by_label(const std::vector<std::string>& units) {
  std::vector<std::size_t> order(units.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t u) { return std::string_view(units[u]); });
  return order;
}

std::vector<std::uint64_t> streams_by_label(const std::vector<std::string>& units, std::size_t filters) {
  const std::vector<std::size_t> order = by_label(units);
  std::vector<std::uint64_t> streams(filters);
  for (std::size_t f = 0; f < filters; ++f) streams[f - f % units.size() + order[f % units.size()]] = f;
  return streams;
}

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

// A checkpoint may hold padded values where this result has none.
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

// Adds one tick to the `totals` of a unit's replicates, and pools them by those. In the records, the first is `first`
// and the others follow at even steps.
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

// `variance` is the least that the weights allow one replicate's total.
void conclude(PanelResult& result, std::span<const double> totals, double variance, const FilterOptions& options) {
  std::vector<std::string> collapsed, poor, lagging, understated;
  PooledLikelihood whole;
  result.log_likelihoods.resize(result.units.size());
  for (const std::size_t u : by_label(result.units)) {
    const std::span replicates = totals.subspan(u * options.replicates, options.replicates);
    const PooledLikelihood pooled(replicates);
    const WeightDiagnosis weights(std::span(result.ess).subspan(result.starts[u], result.lengths[u]), {}, replicates,
                                  options.particles);
    result.log_likelihoods[u] = pooled.value;
    whole += pooled;
    if (pooled.value == -INFINITY) {
      collapsed.push_back(result.units[u]);
      continue;
    }
    if (!weights.poor_rows.empty()) poor.push_back(result.units[u]);
    if (weights.lags && options.replicates == 1) lagging.push_back(result.units[u]);
    if (pooled.understates_bias) understated.push_back(result.units[u]);
  }
  result.log_likelihood = whole.value;
  if (std::isfinite(whole.variance)) result.standard_error = whole.standard_error();
  std::vector<std::string>& warnings = result.warnings;
  if (!collapsed.empty()) warnings.push_back("all weights vanished in the filter of " + listed(collapsed));
  if (!poor.empty()) {
    warnings.push_back(
        fmt::format("the ESS fell below {:.3g} for {}, so the states at some rows rest on a few particles: use more",
                    low_ess(options.particles), listed(poor)));
  }
  if (!understated.empty()) warnings.push_back(understated_error_warning(" of " + listed(understated)));
  if (options.replicates > 1 || !collapsed.empty()) return;
  if (const auto warning = lone_filter_warning(lagging.empty() ? "" : "in " + listed(lagging), variance)) {
    warnings.push_back(*warning);
  }
}

}  // namespace

PanelResult filter_panel(const Model& model, const Data& data, const FilterOptions& options) {
  const Stopwatch stopwatch;
  if (options.predicted || !options.quantiles.empty()) {
    throw InputError("a panel's filters give means and sds, but neither quantiles nor predictions");
  }
  const BoundModel bound(model, data, options.data);
  const Rows& rows = bound.rows();
  const std::size_t units = rows.units.size(), filters = units * options.replicates;
  check_range("the number of replicates", options.replicates, 1, max_filters / units);
  Checkpoint checkpoint = options.checkpoint;
  FilterDesign design = design_of(options, filters, options.particles);
  design.moments = options.moments;
  BatchFilter batch(bound, design, seeded(options.run, checkpoint));
  batch.set_parameters(values_by_filter(bound, options));
  batch.sampler().set_streams(streams_by_label(rows.units, filters));

  PanelResult result = blank_result(bound, options.moments);
  std::vector<double> totals(filters);  // [unit][replicate]
  std::vector<double> variances(units);

  identify_run(checkpoint, "filter --unit", bound, batch.sampler());
  identify_data(checkpoint, bound);
  checkpoint.identify("filter method", name_of(batch.method()))
      .identify("parameters", fingerprint_of(batch.sampler().filter_inputs(), options.moments));
  const auto state = [&](Archive& archive) {
    archive.record("filter_panel")
        .field("batch", batch)
        .field("totals", totals)
        .field("increments", result.increments)
        .field("ess", result.ess)
        .field("filtered", result.filtered)
        .optional_field("variances", variances);
  };
  checkpoint.restore(state);
  if (const auto checks = ChecksOf01::of(checkpoint)) checks->filters(batch, result.increments);
  drop_saved_padding(result);
  while (batch.rows_done() < rows.count) {
    // A stretch has every replicate of some units, the first replicates first.
    const BatchFilter::Stretch& stretch = batch.stretch();
    const std::size_t running = stretch.filters.size();
    ChunkSizer pacer(static_cast<double>(running * options.particles),
                     most_records / running / (1 + result.filtered.size()));
    while (batch.rows_done() < stretch.end) {
      const std::size_t first = batch.rows_done(), count = pacer.next(stretch.end - first);
      const Records records = batch.advance_stretch(count);
      for (std::size_t k = 0; k < running / options.replicates; ++k) {
        const std::size_t u = stretch.filters[k];
        const std::span own = std::span(totals).subspan(u * options.replicates, options.replicates);
        for (std::size_t row = first; row < std::min(first + count, rows.lengths[u]); ++row) {
          const std::size_t at = result.starts[u] + row;
          pool(records, row - first, k, own, at, batch, result);
          if (row > 0 && records.at(row - first, k).resampled) {
            variances[u] += weighing_variance(result.ess[at - 1], options.particles);
          }
          if (row + 1 == rows.lengths[u]) variances[u] += weighing_variance(result.ess[at], options.particles);
        }
      }
      if (options.run.progress) options.run.progress({"rows", batch.rows_done(), rows.count});
      checkpoint.poll(state);
    }
  }
  checkpoint.try_save(state);
  check_rounding(bound, batch.sampler());
  conclude(result, totals, std::reduce(variances.begin(), variances.end()), options);
  result.run = batch.sampler().info();
  result.run.seconds = stopwatch.seconds();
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
  group.add("row_time", over, times, dates).add("increment", over, increments).add("ess", over, ess);
  for (const Estimates& estimates : filtered) {
    group.add(statistic_name(estimates.name, "mean"), over, estimates.mean);
    group.add(statistic_name(estimates.name, "sd"), over, estimates.sd);
  }
  all.set("log_likelihood", log_likelihood);
  if (standard_error) all.set("standard_error", *standard_error);
  return all;
}

}  // namespace shoal
