// Each draw has a filter of its own. The draws already have their posterior weights, so the filters are mixed equally,
// and not by their likelihoods as replicates are.

#include "algorithm/filter/filter_draws.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <shoal/engine/run_driver.hpp>

#include "algorithm/approximate/advice.hpp"
#include "algorithm/common/angles.hpp"
#include "algorithm/common/batch_control.hpp"
#include "algorithm/common/indices.hpp"
#include "algorithm/common/mix_moments.hpp"
#include "algorithm/common/option_tables.hpp"
#include "algorithm/common/pooled_likelihood.hpp"
#include "algorithm/common/rounding_check.hpp"
#include "algorithm/common/row_outputs.hpp"
#include "algorithm/common/unit_parameters.hpp"
#include "algorithm/filter/filter_errors.hpp"
#include "algorithm/fit/parameter_draws.hpp"

namespace shoal {
namespace {

constexpr std::size_t usual_filtered_draws = 100;

std::size_t draws_to_filter(const ParameterDraws& draws, const FilterOptions& options) {
  return options.replicates != 1 ? options.replicates : draws.sample_size(usual_filtered_draws);
}

double mean_over_draws(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

std::optional<double> error_over_draws(const std::vector<double>& values) {
  const double error = std::sqrt(sample_variance(values) / static_cast<double>(values.size()));
  return std::isfinite(error) ? std::optional(error) : std::nullopt;
}

// Appends one row of the records to the result. A filter whose weights have vanished is left out of the estimates.
void mix_row(const BatchFilter& batch, const Records& records, FilterResult& result) {
  const std::vector<double> totals = batch.log_likelihoods();
  const auto living = static_cast<double>(std::ssize(totals) - std::ranges::count(totals, -INFINITY));
  std::vector<double> shares(totals.size());
  double increment = 0, ess = 0, resampled = 0;
  for (std::size_t f = 0; f < shares.size(); ++f) {
    if (totals[f] == -INFINITY) continue;
    shares[f] = 1 / living;
    const Records::Entry& entry = records.at(0, f);
    increment += shares[f] * entry.increment, ess += shares[f] * entry.ess,
        resampled += entry.resampled ? shares[f] : 0;
  }
  if (living == 0 && !result.collapsed_at) result.collapsed_at = result.increments.size();
  const auto or_nan = [&](double value) { return living > 0 ? value : NAN; };
  result.increments.push_back(or_nan(increment));
  result.ess.push_back(or_nan(ess));
  result.resampled.push_back(or_nan(resampled));

  std::vector<Records::Moments> parts(shares.size());
  std::size_t monitor = 0;
  for (EstimateList* list : {&result.filtered, &result.predicted}) {
    for (Estimates& estimates : *list) {
      for (std::size_t f = 0; f < parts.size(); ++f) parts[f] = records.moments_at(0, f, monitor);
      const auto [mean, sd] = pooled_moments(parts, shares, batch.angles()[estimates.name]);
      estimates.mean.push_back(or_nan(mean)), estimates.sd.push_back(or_nan(sd));
      ++monitor;
    }
  }
  if (result.levels.empty()) return;
  append_quantiles(result.filtered, batch.sampler().population(), consecutive(result.filtered.size()), result.levels,
                   shares, batch.angles());
}

void warn_of_draws_weights(FilterResult& result) {
  if (const auto lost = std::ranges::count(result.replicates, -INFINITY); lost > 0) {
    result.warnings.push_back(
        fmt::format("all weights vanished in the filters of {} of the {} draws, which the later rows leave out", lost,
                    result.replicates.size()));
  }
  const WeightDiagnosis weights(result.ess, {}, {}, result.particles);
  result.low_ess_steps = weights.low_ess_rows;
  if (weights.low_ess_rows.empty()) return;
  result.warnings.push_back(low_ess_warning(result.particles, weights.low_ess_rows, {result.times, result.dates}));
}

FilterResult filter_over_draws(const SeriesAtDraws& series, const FilterOptions& options) {
  RunDriver driver(options.run, options.checkpoint);
  const BoundModel& model = series.model;
  check_quantile_levels(options.quantiles);
  refuse_twisted(options.method, "a filter over several draws");
  FilterDesign design = design_of(options, draws_to_filter(series.draws, options), options.particles);
  design.moments = options.moments || !options.quantiles.empty(), design.predicted = options.predicted;
  design.draws = !options.quantiles.empty();
  BatchFilter batch(model, design, driver.options());
  batch.set_parameters(series.draws.values(series.draws.sample(design.filters, driver.seed())));

  FilterResult result = {.times = model.rows().times(),
                         .levels = options.quantiles,
                         .observed = observed_columns(model),
                         .warnings = model.rows().warnings,
                         .method = batch.method(),
                         .parameters = series.draws.means(),
                         .dates = model.rows().dates,
                         .particles = batch.sampler().options().particles};
  warn_of_approximation(result.warnings, model.outline(), design);
  if (design.moments) result.filtered.add(model.outline().states, result.levels.size());
  if (design.moments) result.filtered.add(model.outline().derived, result.levels.size());
  if (design.predicted) result.predicted.add(model.outline().states);

  identify_run(driver.checkpoint(), "filter over draws", model, batch.sampler());
  identify_data(driver.checkpoint(), model);
  identify_options(driver.checkpoint().identify("parameters", fingerprint_of(batch.sampler().filter_inputs())),
                   options);
  driver.resume([&](Archive& archive) {
    archive.record("filter_over_draws")
        .field("batch", batch)
        .field("increments", result.increments)
        .field("ess", result.ess)
        .field("resampled", result.resampled)
        .field("filtered", result.filtered)
        .field("predicted", result.predicted);
  });
  while (batch.rows_done() < model.rows().count) {
    mix_row(batch, batch.advance(1), result);
    driver.completed({"rows", batch.rows_done(), model.rows().count});
  }
  driver.save();
  check_rounding(model, batch.sampler());
  result.replicates = batch.log_likelihoods();
  result.log_likelihood = mean_over_draws(result.replicates);
  result.standard_error = error_over_draws(result.replicates);
  warn_of_draws_weights(result);
  driver.finish(result, batch.sampler().info());
  return result;
}

// Makes `mixed`, which is the equal mixture of `count` results, that of those and `next`.
void mix_panel(PanelResult& mixed, const PanelResult& next, std::size_t count, const Angles& angles) {
  const double share = 1 / static_cast<double>(count + 1);
  for (const auto member : {&PanelResult::log_likelihoods, &PanelResult::increments, &PanelResult::ess}) {
    std::ranges::transform(mixed.*member, next.*member, (mixed.*member).begin(),
                           [&](double a, double b) { return (1 - share) * a + share * b; });
  }
  for (std::size_t k = 0; k < mixed.filtered.size(); ++k) {
    mix_moments(mixed.filtered[k], next.filtered[k], share, angles[next.filtered[k].name]);
  }
  if (mixed.warnings.empty()) mixed.warnings = next.warnings;
}

}  // namespace

FilterResult filter_at_draws(const Model& model, const Data& data, const FilterOptions& options) {
  const SeriesAtDraws series(model, data, options.data, options.draws, options.set, "", "filter()");
  FilterOptions plain = options;
  plain.draws = {}, plain.data = series.data.options, plain.set = series.draws.named_values(0);
  FilterResult result =
      series.draws.size() == 1 ? filter(model, series.data.rows, plain) : filter_over_draws(series, plain);
  std::ranges::copy(series.draws.warnings, std::back_inserter(result.warnings));
  return result;
}

PanelResult filter_panel_at_draws(const Model& model, const Data& data, const FilterOptions& options) {
  const DataAsFitted fitted(model, data, options.data, options.draws, true);
  const BoundModel bound = fitted.described.with_rows(fitted.rows, fitted.options);
  fitted.fit.check_start(bound);
  const std::vector<std::string>& units = bound.rows().units;
  const std::vector<ParameterDraws> by_unit = draws_by_unit(bound, options.draws, options.set);
  FilterOptions plain = options;
  plain.draws = {}, plain.data = fitted.options;
  const auto filter_at = [&](std::size_t draw) {
    plain.set.clear();
    for (std::size_t u = 0; u < units.size(); ++u) {
      for (const auto& [name, value] : by_unit[u].named_values(draw)) {
        plain.set.emplace_back(units[u].empty() ? name : unit_name(name, units[u]), value);
      }
    }
    return filter_panel(model, fitted.rows, plain);
  };

  PanelResult result;
  if (by_unit.front().size() == 1) {
    result = filter_at(0);
  } else {
    RunDriver driver(options.run, options.checkpoint);
    plain.run = driver.options(), plain.run.progress = {}, plain.checkpoint = {}, plain.replicates = 1;
    const std::vector<std::size_t> used =
        by_unit.front().sample(draws_to_filter(by_unit.front(), options), driver.seed());
    const Angles angles(bound);
    result = filter_at(used.front());
    std::vector<double> totals = {result.log_likelihood};
    identify_data(driver.checkpoint().identify("command", "filter --unit over draws"), bound);
    driver.checkpoint().identify("seed", std::to_string(driver.seed()));
    // The first draw's results stand for the model, the parameters and the options.
    driver.checkpoint().identify("first filter", fingerprint_of(result.log_likelihoods, used));
    driver.resume([&](Archive& archive) {
      archive.record("filter_panel_over_draws")
          .field("totals", totals)
          .field("log_likelihoods", result.log_likelihoods)
          .field("increments", result.increments)
          .field("ess", result.ess)
          .field("filtered", result.filtered);
    });
    while (totals.size() < used.size()) {
      plain.run.seed = driver.seed() + totals.size();
      const PanelResult next = filter_at(used[totals.size()]);
      mix_panel(result, next, totals.size(), angles);
      totals.push_back(next.log_likelihood);
      driver.completed({"draws", totals.size(), used.size()});
    }
    driver.save();
    result.log_likelihood = mean_over_draws(totals), result.standard_error = error_over_draws(totals);
    driver.finish(result, result.run);
  }
  std::ranges::copy(by_unit.front().warnings, std::back_inserter(result.warnings));
  return result;
}

}  // namespace shoal
