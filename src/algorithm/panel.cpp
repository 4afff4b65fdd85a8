#include <fmt/core.h>

#include <algorithm>
#include <shoal/algorithm/panel.hpp>
#include <shoal/engine/checkpointing.hpp>

#include "algorithm/batch_tools.hpp"
#include "algorithm/checks_0_1.hpp"
#include "algorithm/filter_errors.hpp"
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

// Adds one tick to a unit's replicates' `totals`, and pools them by those.
void pool(const Records& records, std::size_t tick, std::size_t unit, std::span<double> totals, std::size_t at,
          PanelResult& result) {
  const double before = log_mean_exp(totals);
  if (before == -INFINITY) return;
  const auto filter = [&](std::size_t replicate) { return replicate * result.units.size() + unit; };
  double ess = 0;
  for (std::size_t r = 0; r < totals.size(); ++r) {
    if (totals[r] == -INFINITY) continue;
    totals[r] += records.at(tick, filter(r)).increment;
    ess += records.at(tick, filter(r)).ess;
  }
  result.increments[at] = log_mean_exp(totals) - before;
  result.ess[at] = ess / static_cast<double>(totals.size());
  if (result.increments[at] == -INFINITY) return;
  std::vector<double> shares(totals.begin(), totals.end());
  normalise_log_weights(shares);
  for (std::size_t k = 0; k < result.filtered.size(); ++k) {
    const auto average = [&](auto of) {
      double total = 0;
      for (std::size_t r = 0; r < shares.size(); ++r) {
        if (shares[r] > 0) total += shares[r] * of(records.moments_at(tick, filter(r), k));
      }
      return total;
    };
    const double mean = result.filtered[k].mean[at] = average([](const auto& own) { return own.mean; });
    result.filtered[k].sd[at] =
        std::sqrt(average([&](const auto& own) { return own.sd * own.sd + std::pow(own.mean - mean, 2); }));
  }
}

void conclude(PanelResult& result, std::span<const double> totals, const FilterOptions& options) {
  std::vector<std::string> collapsed, thin;
  double variance = 0;
  const double least = low_ess(options.particles);
  for (std::size_t u = 0; u < result.units.size(); ++u) {
    const PooledLikelihood pooled(totals.subspan(u * options.replicates, options.replicates));
    result.log_likelihoods.push_back(pooled.value);
    result.log_likelihood += pooled.value;
    variance += pooled.variance;
    const std::span ess = std::span(result.ess).subspan(u * result.rows, result.rows);
    if (pooled.value == -INFINITY) {
      collapsed.push_back(result.units[u]);
    } else if (std::ranges::any_of(ess, [&](double size) { return size < least; })) {
      thin.push_back(result.units[u]);
    }
  }
  if (std::isfinite(variance)) result.standard_error = std::sqrt(variance);
  if (!collapsed.empty()) result.warnings.push_back("all weights vanished in the filter of " + listed(collapsed));
  if (thin.empty()) return;
  result.warnings.push_back(fmt::format("the ESS fell below {:.3g} for {}: use more particles", least, listed(thin)));
}

}  // namespace

std::string unit_name(const std::string& parameter, const std::string& unit) {
  return parameter.ends_with(']') ? fmt::format("{},{}]", parameter.substr(0, parameter.size() - 1), unit)
                                  : fmt::format("{}[{}]", parameter, unit);
}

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

  const std::vector<double> blank(units * rows.count, NAN);
  PanelResult result = {.units = rows.units, .rows = rows.count, .times = blank, .increments = blank, .ess = blank};
  result.warnings = rows.warnings;
  result.dates = rows.dates;
  for (std::size_t u = 0; u < units; ++u) std::ranges::copy(rows.times(u), &result.times[u * rows.count]);
  for (const auto* names : {&bound.outline().states, &bound.outline().derived}) {
    for (std::size_t k = 0; options.moments && k < names->size(); ++k) {
      result.filtered.push_back({(*names)[k], blank, blank});
    }
  }
  std::vector<double> totals(filters);  // [unit][replicate]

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
        .field("filtered", result.filtered);
  };
  checkpoint.restore(state);
  if (const auto checks = ChecksOf01::of(checkpoint)) checks->filters(batch, result.increments);
  Pacer pacer(static_cast<double>(filters * options.particles), most_records / filters / (1 + result.filtered.size()));
  while (batch.rows_done() < rows.count) {
    const std::size_t first = batch.rows_done(), count = pacer.next(rows.count - first);
    const Records records = batch.advance(count);
    for (std::size_t u = 0; u < units; ++u) {
      const std::span own = std::span(totals).subspan(u * options.replicates, options.replicates);
      for (std::size_t row = first; row < std::min(first + count, rows.lengths[u]); ++row) {
        pool(records, row - first, u, own, u * rows.count + row, result);
      }
    }
    if (options.run.progress) options.run.progress({"rows", batch.rows_done(), rows.count});
    checkpoint.poll(state);
  }
  checkpoint.save(state);
  conclude(result, totals, options);
  result.run = batch.sampler().info();
  result.run.seconds = stopwatch.seconds();
  return result;
}

Dataset PanelResult::dataset() const {
  Dataset all;
  all.group("units").labels("unit", units).add("log_likelihood", {"unit"}, log_likelihoods);
  Dataset::Group& group = all.group("filter").labels("unit", units).counter("row", rows);
  const std::vector<std::string> over = {"unit", "row"};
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
