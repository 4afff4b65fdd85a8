// OnlineFilter: advances a batch of replicate filters row by row, and pools their log-likelihoods and moments.

#include <fmt/core.h>
#include <tbb/concurrent_queue.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <shoal/algorithm/filter/filter.hpp>
#include <shoal/engine/chunk_sizer.hpp>

#include "algorithm/approximate/advice.hpp"
#include "algorithm/common/angles.hpp"
#include "algorithm/common/batch_control.hpp"
#include "algorithm/common/indices.hpp"
#include "algorithm/common/rounding_check.hpp"
#include "algorithm/filter/filter_errors.hpp"
#include "algorithm/filter/stream_rows.hpp"
#include "algorithm/integrated/integrated_filter.hpp"
#include "model/row_order.hpp"
#include "support/option_name.hpp"

namespace shoal {
namespace {

// The choice of device needs the length of the job, which a stream does not know.
constexpr double assumed_stream_rows = 1000;
// An update() is undone by filtering again from the last copy, which is at most about this many rows old.
constexpr std::size_t rows_between_snapshots = 32;

// A RunOptions::warn that holds warnings for the next update() to return. A RunDriver cannot do that here, because an
// OnlineFilter outlives each call. Copies of the filter share the queue, and may be on different threads.
struct HeldWarnings {
  void operator()(const std::string& warning) const { queue->push(warning); }
  std::shared_ptr<tbb::concurrent_queue<std::string>> queue = std::make_shared<tbb::concurrent_queue<std::string>>();
};

FilterOptions holding_warnings(FilterOptions options) {
  if (!options.run.warn) options.run.warn = HeldWarnings();
  return options;
}

// The twisted filter has no filtered moments, so it leaves out those that are given by default.
bool wants_moments(const FilterOptions& options) {
  return (options.moments && options.method != FilterMethod::Twisted) || !options.quantiles.empty();
}

FilterDesign design_for(const BoundModel& model, const FilterOptions& options) {
  check_quantile_levels(options.quantiles);
  if (!options.draws.names().empty()) throw InputError("an OnlineFilter takes no draws: give its parameters in set");
  if (options.replicates == 0) throw InputError("the number of replicates must be at least 1");
  if (model.rows().units.size() > 1)
    throw InputError("a filter takes one series, but the data has several units: use filter_panel()");
  FilterDesign design = design_of(options, options.replicates, options.particles);
  design.moments = wants_moments(options), design.predicted = options.predicted;
  design.quantiles = options.quantiles;
  if (model.rows().count == 0) design.passes = assumed_stream_rows;
  return design;
}

// Appends to each of `list` the pooled moments of its monitor, counting from `first_monitor`.
void add_moments(EstimateList& list, const Records& records, std::size_t tick, std::size_t first_monitor,
                 const std::vector<double>& shares, const BatchFilter& batch) {
  std::vector<Records::Moments> parts(list.empty() || records.filters == 1 ? 0 : records.filters);
  for (std::size_t k = 0; k < list.size(); ++k) {
    for (std::size_t f = 0; f < parts.size(); ++f) parts[f] = records.moments_at(tick, f, first_monitor + k);
    const Records::Moments pooled = parts.empty() ? records.moments_at(tick, 0, first_monitor + k)
                                                  : pooled_moments(parts, shares, batch.angles()[list[k].name]);
    list[k].mean.push_back(pooled.mean);
    list[k].sd.push_back(pooled.sd);
  }
}

}  // namespace

OnlineFilter::OnlineFilter(const Model& model, const FilterOptions& options)
    : OnlineFilter(BoundModel(model, {}, options.data, DataUse::Stream), holding_warnings(options)) {
  if (batch_.sampler().options().run.precision == Precision::Single) {
    rounding_ = std::make_shared<const RoundingCheck>(batch_.model());
  }
  if (!wants_moments(options) && !options.predicted) angles_ = std::make_shared<const Angles>(batch_.model());
}

OnlineFilter::OnlineFilter(const BoundModel& model, const FilterOptions& options)
    : options_(options),
      batch_(model, design_for(model, options), options.run),
      so_far_{model.rows().reader(), std::vector<double>(options.replicates)} {
  batch_.set_parameters(model.outline().values(options.set));
  if (options.genealogy && options.resampler == Resampler::Multinomial && options.replicates == 1 &&
      batch_.method() != FilterMethod::Exact && !is_approximate(batch_.method())) {
    batch_.sampler().population();  // This refuses a job that is too large before the genealogy takes any memory.
    lines_.emplace(options.particles);
  }
}

OnlineFilter OnlineFilter::fork() {
  OnlineFilter child = *this;
  child.batch_ = batch_.fork();
  child.snapshot_ = snapshot_ = {};
  return child;
}

void OnlineFilter::set(const ParameterValues& values) {
  ParameterValues all = blank_result().parameters;
  all.insert(all.end(), values.begin(), values.end());
  batch_.set_parameters(batch_.model().outline().values(all));
  snapshot_ = {};
}

double OnlineFilter::log_likelihood() const { return log_mean_exp(batch_.log_likelihoods()); }

void OnlineFilter::serialize(Archive& archive) {
  if (archive.reading()) snapshot_ = {};
  bool has_lines = lines_.has_value();
  Archive::Record record = archive.record("OnlineFilter");
  record.field("batch", batch_)
      .field("reader", so_far_.reader)
      .field("totals", so_far_.totals)
      .field("resamplings", so_far_.resamplings)
      .field("has_lines", has_lines);
  if (has_lines != lines_.has_value()) {
    throw InputError(fmt::format("the filter was saved {} {}", has_lines ? "without" : "with",
                                 option_name("genealogy", "false", "no-genealogy")));
  }
  if (lines_) record.field("lines", lines_->starts);
  if (archive.reading()) so_far_.latest_rows.clear();
  record.optional_field("latest_rows", so_far_.latest_rows);
}

FilterResult OnlineFilter::update(const Data& rows) {
  const Stopwatch stopwatch;
  const std::string& time = options_.data.time;
  FilterResult result = blank_result();
  result.dates = rows.rows() > 0 && detail::names_a_time_column(time) && rows.holds_dates(time);
  RowReader reader = so_far_.reader;
  std::vector<double> values;
  reader.read(with_absent_observations(batch_.model().outline(), rows, time, result.warnings), values);
  std::vector<double> latest = rows_at_latest_time(batch_.model(), so_far_.latest_rows, values, result.dates);
  std::ranges::move(reader.take_warnings(), std::back_inserter(result.warnings));
  const std::size_t width = batch_.model().rows().layout.width, before = this->rows();
  if (!snapshot_.batch || snapshot_.rows_since.size() >= rows_between_snapshots * width) {
    snapshot_ = {};  // Freed first, so that there are never three copies of the particles.
    snapshot_ = {std::make_shared<const BatchFilter>(batch_), lines_};
  }
  snapshot_.before_update = so_far_;
  snapshot_.values_before_update = snapshot_.rows_since.size();
  try {
    advance(values, result);
    conclude(result);
    // The rounding check is costly, so it runs only when the number of rows has passed a power of two.
    if (rounding_ && std::bit_width(this->rows()) > std::bit_width(before) && so_far_.totals.front() > -INFINITY) {
      const Sampler& sampler = batch_.sampler();
      (*rounding_)({sampler.population(), 0, sampler.filter_inputs(), values, this->rows()});
    }
  } catch (...) {
    undo_update();
    throw;
  }
  so_far_.reader = std::move(reader);
  so_far_.latest_rows = std::move(latest);
  snapshot_.rows_since.insert(snapshot_.rows_since.end(), values.begin(), values.end());
  const auto* held = options_.run.warn.target<HeldWarnings>();
  for (std::string warning; held != nullptr && held->queue->try_pop(warning);) result.warnings.push_back(warning);
  result.run.seconds = stopwatch.seconds();
  return result;
}

void OnlineFilter::undo_update() {
  if (!snapshot_.before_update) {
    throw InputError(
        "there is no update to undo: only the last can be, and only until the filter is changed or forked");
  }
  so_far_ = std::move(*snapshot_.before_update);
  snapshot_.before_update.reset();
  snapshot_.rows_since.resize(snapshot_.values_before_update);
  batch_ = *snapshot_.batch;
  lines_ = snapshot_.lines;
  batch_.feed(snapshot_.rows_since, false, lines_ ? &*lines_ : nullptr);
}

// The work is done on a fork, which has new random streams, and leaves this filter as it was if initial() fails.
void OnlineFilter::restart() {
  if (rows() == 0) return;
  if (so_far_.latest_rows.empty())
    throw InputError("a filter restored from this archive can restart after one more row");
  const RowLayout& layout = batch_.model().rows().layout;
  OnlineFilter fresh = fork();
  fresh.batch_.sampler().reset();
  if (lines_) fresh.lines_.emplace(options_.particles);
  fresh.so_far_ = {.reader = so_far_.reader,
                   .totals = std::vector<double>(options_.replicates),
                   .latest_rows = empty_row_at(layout, std::span(so_far_.latest_rows).last(layout.width))};
  FilterResult unused = blank_result();
  fresh.advance(fresh.so_far_.latest_rows, unused);
  *this = std::move(fresh);
}

FilterResult OnlineFilter::blank_result() const {
  const Outline& outline = batch_.model().outline();
  FilterResult result = {.levels = options_.quantiles, .method = batch_.method(), .dates = batch_.model().rows().dates};
  if (wants_moments(options_)) {
    result.filtered.add(outline.states, result.levels.size());
    result.filtered.add(outline.derived, result.levels.size());
  }
  if (options_.predicted) result.predicted.add(outline.states);
  for (const std::string& name : outline.observations) result.observed.emplace_back(name, std::vector<double>());
  for (std::size_t i = 0; i < outline.parameters.size(); ++i) {
    result.parameters.emplace_back(outline.parameters[i].name, batch_.sampler().filter_inputs()[i]);
  }
  return result;
}

void OnlineFilter::advance(std::span<const double> rows, FilterResult& result) {
  const std::size_t width = batch_.model().rows().layout.width;
  const std::size_t stride = options_.quantiles.empty() ? rows.size() : width;  // quantiles need each row's particles
  for (std::size_t at = 0; at < rows.size(); at += stride) {
    const std::size_t first_step = batch_.rows_done();
    Records records;
    try {
      records = batch_.feed(rows.subspan(at, stride), true, lines_ ? &*lines_ : nullptr);
    } catch (const ParticleError& error) {
      const double time = rows[at + (error.step - first_step) * width + RowLayout::to];
      throw ParticleError(fmt::format("at time {}, {}", format_time(time, result.dates), error.what()), error.step,
                          error.filter, error.particle);
    }
    double pooled = log_mean_exp(so_far_.totals);
    for (std::size_t r = 0; r < stride / width; ++r) {
      const double* row = &rows[at + r * width];
      result.times.push_back(row[RowLayout::to]);
      for (std::size_t i = 0; i < result.observed.size(); ++i) {
        result.observed[i].second.push_back(row[RowLayout::observations + i]);
      }
      pooled = pool(records, r, pooled, result);
    }
    if (!options_.quantiles.empty()) add_quantiles(result);
  }
}

// Appends one row of the records to the result. `before` is the pooled log-likelihood up to that row, and the return
// value includes the row.
double OnlineFilter::pool(const Records& records, std::size_t tick, double before, FilterResult& result) {
  const bool alone = records.filters == 1;
  const auto count = static_cast<double>(records.filters);
  const auto shares_for = [&](const EstimateList& list) {
    return alone || list.empty() ? std::vector<double>() : shares_of(so_far_.totals);
  };
  add_moments(result.predicted, records, tick, result.filtered.size(), shares_for(result.predicted), batch_);
  double ess = 0, resampled = 0;
  for (std::size_t f = 0; f < records.filters; ++f) {
    const Records::Entry& entry = records.at(tick, f);
    if (so_far_.totals[f] == -INFINITY) continue;
    so_far_.totals[f] += entry.increment;
    ess += entry.increment == -INFINITY ? 0 : entry.ess;
    resampled += entry.resampled ? 1 : 0;
  }
  so_far_.resamplings += records.at(tick).resampled ? 1 : 0;
  const double after = alone ? so_far_.totals[0] : log_mean_exp(so_far_.totals);
  const double increment = alone ? records.at(tick).increment : after - before;
  result.increments.push_back(increment);
  result.ess.push_back(std::isnan(increment) ? NAN : ess / count);
  result.resampled.push_back(std::isnan(increment) ? NAN : resampled / count);
  add_moments(result.filtered, records, tick, 0, shares_for(result.filtered), batch_);
  return after;
}

void OnlineFilter::add_quantiles(FilterResult& result) const {
  // The first columns are the states, and the derived quantities come straight after them.
  append_quantiles(result.filtered, batch_.sampler().population(), consecutive(result.filtered.size()), result.levels,
                   shares_of(so_far_.totals), batch_.angles());
  if (const IntegratedFilter* integrated = batch_.integrated()) {
    integrated->filtered.overwrite_quantiles(result.filtered, result.times.size() - 1, batch_.sampler());
  }
}

void OnlineFilter::conclude(FilterResult& result) const {
  const Sampler& sampler = batch_.sampler();
  const std::size_t first_step = rows() - result.times.size();
  result.replicates = batch_.log_likelihoods();
  result.log_likelihood = log_mean_exp(result.replicates);
  result.run = sampler.info();
  result.particles = sampler.options().particles;

  const StepTimes times = {result.times, result.dates, first_step};
  const Outline& outline = batch_.model().outline();
  if (first_step == 0) warn_of_approximation(result.warnings, outline, design_of(options_, 1, options_.particles));
  const std::size_t other_warnings = result.warnings.size();
  add_weight_errors(result, result.particles, times);
  if (result.warnings.size() > other_warnings || result.log_likelihood == -INFINITY) {
    point_to_approximations(result.warnings, outline, result.method);
  }
  if (result.log_likelihood == -INFINITY) {
    std::size_t step = 0;
    for (const Tally& tally : sampler.population().tallies())
      step = std::max<std::size_t>(step, tally.collapsed_at.value_or(0));
    result.collapsed_at = step;
    if (step < first_step) return;
    result.warnings.push_back(
        fmt::format("all weights vanished at {}: no particle can have given that row's data", times.text({step})));
  } else if (lines_ && rows() > 0) {
    add_genealogy_error(result, sampler.population(), *lines_, so_far_.resamplings);
  }
}

}  // namespace shoal
