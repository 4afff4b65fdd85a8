#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <shoal/algorithm/filter/batch_filter.hpp>

#include "algorithm/common/angles.hpp"
#include "algorithm/filter/filter_steps.hpp"
#include "backend/common/fault.hpp"
#include "support/lists.hpp"

namespace shoal {
namespace {

enum Substream : std::uint8_t { main_substream, look_ahead_substream, prediction_substream, start_substream };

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

// The filters of ended units are carried along, doing nothing, until they are half of a stretch's. So the samplers of
// all the later stretches together are no larger than the first's.
std::vector<BatchFilter::Stretch> stretches_of(const std::vector<std::size_t>& lengths, std::size_t rows) {
  std::vector<std::size_t> filters(lengths.size());
  std::iota(filters.begin(), filters.end(), 0);
  std::vector<BatchFilter::Stretch> stretches;
  while (!filters.empty()) {
    std::vector<std::size_t> own(filters.size());
    std::ranges::transform(filters, own.begin(), [&](std::size_t f) { return lengths[f]; });
    const auto median = own.begin() + (std::ssize(own) - 1) / 2;
    std::ranges::nth_element(own, median);
    stretches.push_back({*median, filters});
    std::erase_if(filters, [&](std::size_t f) { return lengths[f] <= *median; });
  }
  stretches.back().end = rows;
  return stretches;
}

double mean_length(const Rows& rows) {
  return static_cast<double>(std::reduce(rows.lengths.begin(), rows.lengths.end())) /
         static_cast<double>(rows.lengths.size());
}

// The middle row of the longest unit.
std::vector<double> typical_row(const Rows& rows) {
  if (rows.count == 0) return {};
  const auto longest = std::ranges::max_element(rows.lengths);
  const std::span<const double> row = rows.row(*longest / 2, static_cast<std::size_t>(longest - rows.lengths.begin()));
  return {row.begin(), row.end()};
}

// A tick's monitors are its variables, and then the cosine and sine of each angle among them.
void append_moments(std::vector<Records::Moments>& moments, const Records& ticks, std::size_t tick, std::size_t filter,
                    const std::vector<std::optional<AngleRange>>& variables) {
  std::size_t next = variables.size();
  for (std::size_t k = 0; k < variables.size(); ++k) {
    const auto monitor = [&](std::size_t m) { return ticks.moments_at(tick, filter, m); };
    moments.push_back(variables[k] ? circular_moments(monitor(next), monitor(next + 1), *variables[k]) : monitor(k));
    next += variables[k] ? 2 : 0;
  }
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
      angles_(design.moments || design.predicted ? std::make_shared<const Angles>(model) : nullptr),
      sampler_({.particles = design.particles,
                .columns = FilterSteps(model, design, method_, angles_.get()).columns(),
                .filters = design.filters,
                .resampler = design.resampler,
                .threshold = design.threshold,
                .expected_ticks = design.passes * std::max(mean_length(model.rows()), 1.0),
                .run = options,
                .typical_row = typical_row(model.rows())}),
      inputs_(model.outline().parameters.size() + design.extra_inputs),
      empty_rows_are_neutral_(model.outline().ignores_empty_rows && !design.hooks_weigh),
      has_hooks_(design.before || design.after) {
  const FilterSteps steps(model, design, method_, angles_.get());
  const Outline& outline = model.outline();
  const bool moves_first = model.rows().moves_first, auxiliary = method_ == FilterMethod::Auxiliary;
  if (design.moments) filtered_monitors_ = outline.states.size() + outline.derived.size();
  if (design.predicted) predicted_monitors_ = outline.states.size();

  if (design.predicted) {
    later_rows_ = {{{.stage = steps.predict(sampler_, false), .substream = prediction_substream}}, 0};
  }
  if (auxiliary) later_rows_.ticks.push_back({.stage = steps.look_ahead(sampler_), .substream = look_ahead_substream});
  later_rows_.ticks.push_back(
      {.stage = steps.advance(sampler_), .substream = main_substream, .threshold = design.threshold});

  if (moves_first) {
    first_row_ = later_rows_;
    first_row_.ticks.insert(first_row_.ticks.begin(),
                            {.stage = steps.start(sampler_, false), .substream = start_substream});
    if (design.predicted) first_row_.prediction = 1;
    if (!auxiliary) first_row_.ticks.back().threshold = resample_never;
  } else {
    if (design.predicted)
      first_row_ = {{{.stage = steps.predict(sampler_, true), .substream = prediction_substream}}, 0};
    first_row_.ticks.push_back({.stage = steps.start(sampler_, true), .substream = main_substream});
  }
  set_defaults();
}

BatchFilter::BatchFilter(const BatchFilter& like, Sampler sampler)
    : model_(like.model_),
      method_(like.method_),
      angles_(like.angles_),
      sampler_(std::move(sampler)),
      first_row_(like.first_row_),
      later_rows_(like.later_rows_),
      inputs_(like.inputs_),
      filtered_monitors_(like.filtered_monitors_),
      predicted_monitors_(like.predicted_monitors_),
      empty_rows_are_neutral_(like.empty_rows_are_neutral_),
      has_hooks_(like.has_hooks_),
      units_(like.units_),
      stretches_(like.stretches_) {}

void BatchFilter::set_defaults() {
  std::vector<double> values(inputs_);
  std::ranges::transform(model_.outline().parameters, values.begin(), &ParameterOutline::value);
  set_parameters(values);
  const std::size_t count = model_.rows().units.size();
  std::vector<std::uint32_t> units(count > 1 ? sampler_.options().filters : 0);
  for (std::size_t f = 0; f < units.size(); ++f) units[f] = static_cast<std::uint32_t>(f % count);
  set_units(std::move(units));
}

// Hooks may keep values in the history, which stays with its sampler, so with them no filter is left behind.
void BatchFilter::set_units(std::vector<std::uint32_t> units) {
  const Rows& rows = model_.rows();
  if (!units.empty() && std::ranges::max(units) >= rows.units.size()) {
    throw InputError(fmt::format("a filter is to read unit {}, of {}", std::ranges::max(units), rows.units.size()));
  }
  sampler_.set_data_sets(units);
  units_ = std::move(units);
  std::vector<std::size_t> lengths(sampler_.options().filters, rows.count);
  for (std::size_t f = 0; f < units_.size() && !has_hooks_; ++f) lengths[f] = rows.lengths[units_[f]];
  stretches_ = stretches_of(lengths, rows.count);
}

// 0.1 recorded no cosines and sines of angles.
void BatchFilter::serialize(Archive& archive) { sampler_.serialize(archive, !angles_ || !angles_->any()); }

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
  if (stretches_.size() == 1) return advance_stretch(count, record);
  const std::size_t first = rows_done(), rows = model_.rows().count;
  const std::size_t last = first + std::min(count, rows - std::min(first, rows));
  Records all = {.filters = sampler_.options().filters, .monitors = filtered_monitors_ + predicted_monitors_};
  all.entries.resize(record ? (last - first) * all.filters : 0, {0, NAN, false});
  all.moments.resize(all.entries.size() * all.monitors, {NAN, NAN});
  while (rows_done() < last) {
    const std::vector<std::size_t>& filters = stretch().filters;
    const std::size_t done = rows_done() - first;
    const Records part = advance_stretch(last - rows_done(), record);
    for (std::size_t at = 0; at < part.entries.size(); ++at) {
      const std::size_t place = (done + at / filters.size()) * all.filters + filters[at % filters.size()];
      all.entries[place] = part.entries[at];
      std::copy_n(part.moments.data() + at * part.monitors, all.monitors, all.moments.data() + place * all.monitors);
    }
  }
  return all;
}

const BatchFilter::Stretch& BatchFilter::stretch() const {
  return *std::ranges::upper_bound(stretches_.begin(), stretches_.end() - 1, rows_done(), {}, &Stretch::end);
}

Records BatchFilter::advance_stretch(std::size_t count, bool record) {
  const Stretch& next = stretch();
  const std::size_t first = rows_done();
  count = std::min(count, next.end - std::min(first, next.end));
  const bool apart = count > 0 && &next != &stretches_.front();
  std::vector<std::uint32_t> every(apart ? 0 : model_.rows().units.size());
  std::iota(every.begin(), every.end(), 0);
  Records records = apart ? run_apart(next, count, record) : sampler_.run(schedule_units(every, count, record));
  return record ? by_row(std::move(records), first, count) : records;
}

// The stretch's filters are copied to a sampler of their own and back. They keep their streams, and so their results.
Records BatchFilter::run_apart(const Stretch& stretch, std::size_t count, bool record) {
  const std::vector<std::size_t>& filters = stretch.filters;
  if (!survivors_.contains(filters.size())) {
    survivors_.emplace(filters.size(), sampler_.resized(filters.size(), sampler_.options().particles));
  }
  Sampler& apart = survivors_.at(filters.size());
  std::vector<Population::Transfer> out, back;
  std::vector<std::uint64_t> streams;
  std::vector<std::uint32_t> units, data_sets;
  std::map<std::uint32_t, std::uint32_t> places;  // of the units
  for (std::size_t k = 0; k < filters.size(); ++k) {
    out.push_back({filters[k], k});
    back.push_back({k, filters[k]});
    streams.push_back(sampler_.streams()[filters[k]]);
    const auto [place, added] = places.emplace(units_[filters[k]], units.size());
    if (added) units.push_back(place->first);
    data_sets.push_back(place->second);
  }
  apart.copy_filters(sampler_, out);
  apart.set_streams(std::move(streams));
  apart.set_data_sets(std::move(data_sets));
  Records records;
  try {
    records = apart.run(schedule_units(units, count, record));
  } catch (const ParticleError& error) {
    throw particle_error(cause_of(error), error.step, filters[error.filter], error.particle, units_.size());
  }
  sampler_.copy_filters(apart, back);
  sampler_.set_data_sets(units_);
  // A batch that goes through the data once has no more use for it.
  if (record && rows_done() == stretch.end) survivors_.clear();
  return records;
}

// Past its end a unit repeats its last row, numbered -1.
Schedule BatchFilter::schedule_units(const std::vector<std::uint32_t>& units, std::size_t count, bool record) const {
  const Rows& rows = model_.rows();
  std::vector<double> padding(rows.layout.width);
  const auto row = [&, first = rows_done()](std::size_t data_set, std::size_t r) {
    const std::size_t unit = units[data_set];
    if (first + r < rows.lengths[unit]) return rows.row(first + r, unit);
    std::ranges::copy(rows.row(rows.lengths[unit] - 1, unit), padding.begin());
    padding[RowLayout::index] = -1;
    return std::span<const double>(padding);
  };
  Schedule ticks = schedule(row, units.size(), count);
  ticks.record = record;
  return ticks;
}

Records BatchFilter::feed(std::span<const double> rows, bool record, Lineages* lines) {
  const std::size_t first = rows_done(), width = model_.rows().layout.width, count = rows.size() / width;
  Schedule ticks = schedule([&](std::size_t, std::size_t r) { return rows.subspan(r * width, width); }, 1, count);
  ticks.record = record, ticks.lines = lines;
  Records records = sampler_.run(std::move(ticks));
  return record ? by_row(std::move(records), first, count) : records;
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

// The next `count` rows of each data set, which `row` gives by the data set and the row's place among them.
Schedule BatchFilter::schedule(const std::function<std::span<const double>(std::size_t, std::size_t)>& row,
                               std::size_t data_sets, std::size_t count) const {
  const RowLayout& layout = model_.rows().layout;
  const std::size_t first = rows_done();
  if (first + count > UINT32_MAX) throw InputError(fmt::format("a filter may have at most {} rows", UINT32_MAX));
  Schedule schedule = {.row_inputs = layout.width};
  schedule.ticks.reserve(count * later_rows_.ticks.size() + 1);
  schedule.rows.reserve(data_sets * schedule.ticks.capacity() * layout.width);
  for (std::size_t data_set = 0; data_set < data_sets; ++data_set) {
    for (std::size_t r = 0; r < count; ++r) {
      const std::span<const double> values = row(data_set, r);
      const bool neutral = empty_rows_are_neutral_ && units_.empty() &&
                           std::all_of(values.data() + RowLayout::observations, values.data() + layout.inputs,
                                       [](double y) { return std::isnan(y); });
      for (Tick tick : (first + r == 0 ? first_row_ : later_rows_).ticks) {
        schedule.rows.insert(schedule.rows.end(), values.begin(), values.end());
        tick.step = static_cast<std::uint32_t>(first + r);
        tick.neutral = neutral;
        if (data_set == 0) schedule.ticks.push_back(tick);
      }
    }
  }
  return schedule;
}

// A row's increment is the sum over its ticks, and all else is as its last tick left it.
Records BatchFilter::by_row(Records ticks, std::size_t first_row, std::size_t count) const {
  const bool has_angles = angles_ && angles_->any();
  if (ticks.entries.size() == count * ticks.filters && !has_angles) return ticks;
  const Outline& outline = model_.outline();
  std::vector<std::optional<AngleRange>> filtered(filtered_monitors_), predicted(predicted_monitors_);
  for (std::size_t k = 0, states = outline.states.size(); has_angles && k < states + outline.derived.size(); ++k) {
    const auto range = (*angles_)[k < states ? outline.states[k] : outline.derived[k - states]];
    if (k < filtered.size()) filtered[k] = range;
    if (k < predicted.size()) predicted[k] = range;
  }
  Records rows = {.filters = ticks.filters, .monitors = filtered_monitors_ + predicted_monitors_};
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
      ticks.entries[r * rows.filters + f] = entry;  // in the place of a tick that has been read
      append_moments(rows.moments, ticks, last, f, filtered);
      append_moments(rows.moments, ticks, first + pattern.prediction.value_or(0), f, predicted);
    }
    first = last + 1;
  }
  rows.entries = std::move(ticks.entries);
  rows.entries.resize(count * rows.filters);
  return rows;
}

}  // namespace shoal
