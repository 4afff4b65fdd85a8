#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <shoal/algorithm/batch_filter.hpp>

#include "algorithm/filter_steps.hpp"
#include "support/lists.hpp"

namespace shoal {
namespace {

enum Lane : std::uint8_t { main_lane, look_ahead_lane, prediction_lane, start_lane };

constexpr std::array method_names = {"auto", "bootstrap", "guided", "auxiliary"};

FilterMethod resolved(const BoundModel& model, FilterMethod method) {
  const Outline& outline = model.outline();
  const bool proposes = outline.has_proposal || outline.has_initial_proposal;
  if (method == FilterMethod::Auto) {
    method = outline.has_look_ahead ? FilterMethod::Auxiliary
             : proposes             ? FilterMethod::Guided
                                    : FilterMethod::Bootstrap;
  }
  const std::string name = fmt::format("the {} filter", name_of(method));
  model.require(name, {Capability::States, Capability::Likelihood});
  if (method == FilterMethod::Auxiliary) model.require(name, {Capability::LookAhead});
  if (method == FilterMethod::Guided || (method == FilterMethod::Auxiliary && proposes)) {
    model.require(name, {Capability::Proposal});
  }
  return method;
}

}  // namespace

const char* name_of(FilterMethod method) { return method_names.at(static_cast<std::size_t>(method)); }

FilterMethod parse_filter_method(std::string_view name) {
  const auto* found = std::find(method_names.begin(), method_names.end(), name);
  if (found != method_names.end()) return static_cast<FilterMethod>(found - method_names.begin());
  throw InputError(fmt::format("there is no filter method named '{}'; there are {}", name,
                               listed({method_names.begin(), method_names.end()})));
}

BatchFilter::BatchFilter(const BoundModel& model, const FilterDesign& design, const RunOptions& options)
    : model_(model),
      method_(resolved(model, design.method)),
      sampler_({.particles = design.particles,
                .columns = FilterSteps(model, design, method_).columns(),
                .filters = design.filters,
                .resampler = design.resampler,
                .threshold = design.threshold,
                .expected_ticks = design.passes * static_cast<double>(std::max<std::size_t>(model.rows().count, 1)),
                .run = options}),
      inputs_(model.outline().parameters.size() + design.extra_inputs),
      empty_rows_are_neutral_(model.outline().ignores_empty_rows && !design.hooks_weigh) {
  const FilterSteps steps(model, design, method_);
  const Outline& outline = model.outline();
  const bool moves_first = model.rows().moves_first, auxiliary = method_ == FilterMethod::Auxiliary;
  if (design.moments) filtered_monitors_ = outline.states.size() + outline.derived.size();
  if (design.predicted) predicted_monitors_ = outline.states.size();

  if (design.predicted) {
    later_rows_ = {{{.stage = steps.predict(sampler_, false), .lane = prediction_lane}}, 0};
  }
  if (auxiliary) later_rows_.ticks.push_back({.stage = steps.look_ahead(sampler_), .lane = look_ahead_lane});
  later_rows_.ticks.push_back({.stage = steps.advance(sampler_), .lane = main_lane, .threshold = design.threshold});

  if (moves_first) {
    first_row_ = later_rows_;
    first_row_.ticks.insert(first_row_.ticks.begin(), {.stage = steps.start(sampler_, false), .lane = start_lane});
    if (design.predicted) first_row_.prediction = 1;
    if (!auxiliary) first_row_.ticks.back().threshold = resample_never;
  } else {
    if (design.predicted) first_row_ = {{{.stage = steps.predict(sampler_, true), .lane = prediction_lane}}, 0};
    first_row_.ticks.push_back({.stage = steps.start(sampler_, true), .lane = main_lane});
  }
  set_defaults();
}

BatchFilter::BatchFilter(const BatchFilter& like, Sampler sampler)
    : model_(like.model_),
      method_(like.method_),
      sampler_(std::move(sampler)),
      first_row_(like.first_row_),
      later_rows_(like.later_rows_),
      inputs_(like.inputs_),
      filtered_monitors_(like.filtered_monitors_),
      predicted_monitors_(like.predicted_monitors_),
      empty_rows_are_neutral_(like.empty_rows_are_neutral_) {}

void BatchFilter::set_defaults() {
  std::vector<double> values(inputs_);
  std::ranges::transform(model_.outline().parameters, values.begin(), &ParameterOutline::value);
  set_parameters(values);
  const std::size_t count = model_.rows().units.size();
  std::vector<std::uint32_t> units(count > 1 ? sampler_.options().filters : 0);
  for (std::size_t f = 0; f < units.size(); ++f) units[f] = static_cast<std::uint32_t>(f % count);
  set_units(std::move(units));
}

BatchFilter BatchFilter::fork() { return {*this, sampler_.fork()}; }

BatchFilter BatchFilter::resized(std::size_t filters, std::size_t particles) const {
  BatchFilter other(*this, sampler_.resized(filters, particles));
  other.set_defaults();
  return other;
}

void BatchFilter::set_parameters(std::span<const double> values) {
  const std::size_t filters = sampler_.options().filters;
  if (values.size() == filters * inputs_) return sampler_.set_filter_inputs(values);
  if (values.size() != inputs_) {
    throw InputError(fmt::format("{} values were given for {} filters of {} each", values.size(), filters, inputs_));
  }
  std::vector<double> all(filters * inputs_);
  for (std::size_t f = 0; f < filters; ++f) std::ranges::copy(values, all.data() + f * inputs_);
  sampler_.set_filter_inputs(all);
}

void BatchFilter::restart(std::uint64_t first_stream) {
  std::vector<std::uint64_t> streams(sampler_.options().filters);
  std::iota(streams.begin(), streams.end(), first_stream);
  sampler_.set_streams(std::move(streams));
  sampler_.reset();
}

Records BatchFilter::advance(std::size_t count, bool record) {
  const Rows& rows = model_.rows();
  const std::size_t first = std::min(rows_done(), rows.count);
  return run_rows(rows.values.data() + first * rows.layout.width, std::min(count, rows.count - first),
                  rows.units.size(), rows.count * rows.layout.width, record);
}

Records BatchFilter::feed(std::span<const double> rows, bool record, Lineages* lines) {
  return run_rows(rows.data(), rows.size() / model_.rows().layout.width, 1, 0, record, lines);
}

std::vector<double> BatchFilter::run(std::span<const double> parameters, std::uint64_t first_stream) {
  set_parameters(parameters);
  restart(first_stream);
  advance(SIZE_MAX, false);
  return log_likelihoods();
}

std::vector<double> BatchFilter::log_likelihoods() const {
  const std::vector<Tally> tallies = sampler_.population().tallies();
  std::vector<double> totals(tallies.size());
  std::ranges::transform(tallies, totals.begin(), &Tally::log_z);
  return totals;
}

Records BatchFilter::run_rows(const double* rows, std::size_t count, std::size_t units, std::size_t unit_stride,
                              bool record, Lineages* lines) {
  const RowLayout& layout = model_.rows().layout;
  const std::size_t first = rows_done();
  if (first + count > UINT32_MAX) throw InputError(fmt::format("a filter may have at most {} rows", UINT32_MAX));
  Schedule schedule = {.row_inputs = layout.width, .record = record, .lines = lines};
  schedule.ticks.reserve(count * later_rows_.ticks.size() + 1);
  schedule.rows.reserve(units * schedule.ticks.capacity() * layout.width);
  for (std::size_t unit = 0; unit < units; ++unit) {
    for (std::size_t r = 0; r < count; ++r) {
      const double* row = rows + unit * unit_stride + r * layout.width;
      const bool neutral =
          empty_rows_are_neutral_ && units == 1 &&
          std::all_of(row + RowLayout::observations, row + layout.inputs, [](double y) { return std::isnan(y); });
      for (Tick tick : (first + r == 0 ? first_row_ : later_rows_).ticks) {
        schedule.rows.insert(schedule.rows.end(), row, row + layout.width);
        tick.step = static_cast<std::uint32_t>(first + r);
        tick.neutral = neutral;
        if (unit == 0) schedule.ticks.push_back(tick);
      }
    }
  }
  Records records = sampler_.run(std::move(schedule));
  return record ? by_row(std::move(records), first, count) : records;
}

// A row's increment is the sum over its ticks, and all else is as its last tick left it.
Records BatchFilter::by_row(Records ticks, std::size_t first_row, std::size_t count) const {
  if (ticks.entries.size() == count * ticks.filters) return ticks;
  Records rows = {.filters = ticks.filters, .monitors = filtered_monitors_ + predicted_monitors_};
  rows.entries.reserve(count * rows.filters);
  rows.moments.reserve(count * rows.filters * rows.monitors);
  for (std::size_t r = 0, first = 0; r < count; ++r) {
    const Pattern& pattern = first_row + r == 0 ? first_row_ : later_rows_;
    const std::size_t last = first + pattern.ticks.size() - 1;
    for (std::size_t f = 0; f < rows.filters; ++f) {
      Records::Entry entry = ticks.at(last, f);
      for (std::size_t t = first; t < last; ++t) {
        const double part = ticks.at(t, f).increment;
        entry.increment = part == -INFINITY || entry.increment == -INFINITY ? -INFINITY : entry.increment + part;
      }
      rows.entries.push_back(entry);
      for (std::size_t m = 0; m < filtered_monitors_; ++m) rows.moments.push_back(ticks.moments_at(last, f, m));
      for (std::size_t m = 0; m < predicted_monitors_; ++m) {
        rows.moments.push_back(ticks.moments_at(first + pattern.prediction.value_or(0), f, m));
      }
    }
    first = last + 1;
  }
  return rows;
}

}  // namespace shoal
