// BatchFilter: the ticks that each row of the data needs, and the records that they give for each row. The part that
// deals with the units of a panel is in batch_units.cpp.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <shoal/algorithm/filter/batch_filter.hpp>
#include <shoal/backend/choice.hpp>

#include "algorithm/common/angles.hpp"
#include "algorithm/common/batch_control.hpp"
#include "algorithm/filter/filter_steps.hpp"
#include "algorithm/twisted/twists.hpp"

namespace shoal {
namespace {

// The ticks of one row make independent draws, because each kind of tick has its own substream.
enum Substream : std::uint8_t { main_substream, look_ahead_substream, prediction_substream, start_substream };

// The method that Auto stands for. Throws a ModelError if the model lacks what the method needs.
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

double mean_length(const Rows& rows) {
  return static_cast<double>(std::reduce(rows.lengths.begin(), rows.lengths.end())) /
         static_cast<double>(rows.lengths.size());
}

// The middle row of the longest unit, from which the choice of device judges the cost of a tick.
std::vector<double> typical_row(const Rows& rows) {
  if (rows.count == 0) return {};
  const auto longest = std::ranges::max_element(rows.lengths);
  const std::span<const double> row = rows.row(*longest / 2, static_cast<std::size_t>(longest - rows.lengths.begin()));
  return {row.begin(), row.end()};
}

}  // namespace

BatchFilter::BatchFilter(const BoundModel& model, const FilterDesign& design, const RunOptions& options)
    : model_(model),
      method_(resolved(model, design.method)),
      angles_(design.moments || design.predicted ? std::make_shared<const Angles>(model) : nullptr),
      integrated_(IntegratedFilter::of(model, design, method_, angles_.get())),
      twists_(method_ == FilterMethod::Twisted ? std::make_shared<twisted::Twists>(model, design, options) : nullptr),
      sampler_(
          {.particles = integrated_ ? integrated_->particles(design.particles) : design.particles,
           .columns = FilterSteps(model, design, method_, angles_.get(), integrated_.get(), twists_.get()).columns(),
           .filters = design.filters,
           .resampler = design.resampler,
           .threshold = design.threshold,
           .expected_ticks = design.passes * std::max(mean_length(model.rows()), 1.0),
           .run = options,
           .typical_row = typical_row(model.rows())}),
      inputs_(model.outline().parameters.size() + design.extra_inputs),
      empty_rows_are_neutral_(model.outline().ignores_empty_rows && !design.hooks_weigh && !twists_),
      has_hooks_(design.before || design.after) {
  const FilterSteps steps(model, design, method_, angles_.get(), integrated_.get(), twists_.get());
  const Outline& outline = model.outline();
  const bool moves_first = model.rows().moves_first, auxiliary = method_ == FilterMethod::Auxiliary;
  if (design.moments) filtered_monitors_ = outline.states.size() + outline.derived.size();
  if (design.predicted) predicted_monitors_ = outline.states.size();

  const std::vector<Sampler::Step> updates = steps.updates(sampler_);

  // A row takes up to three ticks: the prediction, the look-ahead, and the move with its weighing.
  if (design.predicted) {
    later_rows_ = {{{.stage = steps.predict(sampler_, false), .substream = prediction_substream}}, 0};
  }
  if (auxiliary) later_rows_.ticks.push_back({.stage = steps.look_ahead(sampler_), .substream = look_ahead_substream});
  later_rows_.ticks.push_back({.stage = steps.advance(sampler_),
                               .substream = main_substream,
                               .threshold = updates.empty() ? design.threshold : resample_never});

  // The first row also draws the initial states, in a tick of their own if they lie before its time.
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
  // An approximate filter has no look-ahead, and only the last of its updates may draw. The first removes any weights
  // that a hook has given.
  for (const Sampler::Step step : updates) {
    const double threshold = design.hooks_weigh && step == updates[0] ? resample_always : resample_never;
    for (Pattern* row : {&first_row_, &later_rows_})
      row->ticks.push_back({.stage = step, .substream = look_ahead_substream, .threshold = threshold});
  }
  if (twists_) twists_->prepare(sampler_);
  set_defaults();
}

BatchFilter::BatchFilter(const BatchFilter& like, Sampler sampler)
    : model_(like.model_),
      method_(like.method_),
      angles_(like.angles_),
      integrated_(like.integrated_),
      twists_(like.twists_),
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

// Version 0.1 did not record the cosines and sines of angles, so its archives lack their columns.
void BatchFilter::serialize(Archive& archive) { sampler_.serialize(archive, !angles_ || !angles_->any()); }

BatchFilter BatchFilter::fork() { return {*this, sampler_.fork()}; }

BatchFilter BatchFilter::resized(std::size_t filters, std::size_t particles) const {
  BatchFilter other(*this, sampler_.resized(filters, integrated_ ? integrated_->particles(particles) : particles));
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

void BatchFilter::restart(std::uint64_t first_stream) { shoal::restart(sampler_, first_stream); }

Records BatchFilter::feed(std::span<const double> rows, bool record, Families* lines) {
  const std::size_t first = rows_done(), width = model_.rows().layout.width, count = rows.size() / width;
  Schedule ticks = schedule([&](std::size_t, std::size_t r) { return rows.subspan(r * width, width); }, 1, count);
  ticks.record = record, ticks.families = lines;
  Records records = run_ticks(std::move(ticks));
  return record ? by_row(std::move(records), first, count) : records;
}

Records BatchFilter::run_ticks(Schedule ticks) {
  if (!twists_) return sampler_.run(std::move(ticks));
  if (twists_.use_count() > 1) twists_ = std::make_shared<twisted::Twists>(*twists_);
  return twists_->run(sampler_, std::move(ticks), units_);
}

FilterCost BatchFilter::cost() const {
  constexpr double each_tick = 200;  // to sum up a filter's weights and decide whether it resamples
  const std::vector<double>& row = sampler_.options().typical_row;
  FilterCost cost = {.each_filter = twists_ ? twists_->fit().operations(row) : 0};
  for (const Tick& tick : later_rows_.ticks) {
    cost.each_particle += operations_of({{sampler_.whole_plan().stages[tick.stage]}}, row).each_tick;
    cost.each_filter += each_tick;
  }
  return cost;
}

std::vector<double> BatchFilter::run(std::span<const double> parameters, std::uint64_t first_stream) {
  set_parameters(parameters);
  restart(first_stream);
  advance(SIZE_MAX, false);
  return log_likelihoods();
}

std::vector<double> BatchFilter::log_likelihoods() const { return log_zs(sampler_); }

// The ticks for the next `count` rows of each data set. `row(d, r)` gives the inputs of the rth of those rows in data
// set d.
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
      // A row with no observations leaves the weights as they are, and a neutral tick tells the backend so.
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

// Turns records by tick into records by row. A row's log-likelihood increment is the sum over its ticks, and its ESS
// and filtered moments are those of its last tick.
Records BatchFilter::by_row(Records ticks, std::size_t first_row, std::size_t count) const {
  const bool has_angles = angles_ && angles_->any();
  if (ticks.entries.size() == count * ticks.filters && !has_angles && !integrated_) return ticks;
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
        if (is_approximate(method_)) {  // Such a filter resamples, or collapses, before the row's last tick.
          entry.ess = std::fmin(entry.ess, ticks.at(t, f).ess), entry.resampled |= ticks.at(t, f).resampled;
        }
        entry.increment = part == -INFINITY || entry.increment == -INFINITY ? -INFINITY : entry.increment + part;
      }
      ticks.entries[r * rows.filters + f] = entry;  // This overwrites a tick that has already been read.
      const std::size_t prediction = first + pattern.prediction.value_or(0);
      append_moments(rows.moments, ticks, last, f, filtered);
      if (integrated_) integrated_->filtered.overwrite_moments(rows.moments, ticks, last, f);
      append_moments(rows.moments, ticks, prediction, f, predicted);
      if (integrated_) integrated_->predicted.overwrite_moments(rows.moments, ticks, prediction, f);
    }
    first = last + 1;
  }
  rows.entries = std::move(ticks.entries);
  rows.entries.resize(count * rows.filters);
  return rows;
}

}  // namespace shoal
