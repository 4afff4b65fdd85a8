// Reads the data, the table of inputs and the future rows into the rows of numbers that a traced model takes.

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <shoal/model/rows.hpp>
#include <shoal/support/archive.hpp>
#include <shoal/support/error.hpp>

#include "model/checks.hpp"
#include "model/declared_columns.hpp"
#include "model/input_grids.hpp"
#include "model/row_needs.hpp"
#include "model/row_order.hpp"
#include "model/time_review.hpp"
#include "support/lists.hpp"
#include "support/option_name.hpp"

namespace shoal {
namespace {

using detail::Grid;
using detail::InputGrids;

struct Unit {
  std::string label;
  Data data;
};

// The table's units, each in order of time. Without a column of units there is one, with an empty label.
std::vector<Unit> split(const Data& table, const std::string& column, const std::string& time) {
  const Data data = detail::in_time_order(table, time, column);
  if (column.empty()) return {{"", data}};
  const std::vector<std::string> labels = detail::unit_labels(data, column, time);
  const detail::RowsByUnit members = detail::rows_by_unit(labels);
  std::vector<Unit> units;
  units.reserve(members.size());
  for (const std::vector<std::size_t>& rows : members) units.push_back({labels[rows[0]], data.select(rows)});
  return units;
}

// The same units, with their columns as the model declared them.
std::vector<Unit> declared_units(const Outline& outline, std::vector<Unit> units, const std::string& time) {
  for (Unit& unit : units) unit.data = detail::as_declared(outline, unit.data, time);
  return units;
}

const Data& data_of(const std::vector<Unit>& units, const std::string& label, const char* table) {
  for (const Unit& unit : units) {
    if (unit.label == label || unit.label.empty()) return unit.data;
  }
  throw InputError(fmt::format("{} has no rows for the unit '{}'", table, label));
}

const std::vector<double>& covariate(const Data& data, const std::string& name) {
  const std::vector<double>& values = data.column(name);
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (!std::isnan(values[row])) continue;
    throw InputError(
        fmt::format("{}: the covariate is missing, and only an observation may be", data.where(row, name)));
  }
  return values;
}

const std::vector<double>& finite_covariate(const Data& data, const std::string& name) {
  const std::vector<double>& values = covariate(data, name);
  const auto infinite = std::ranges::find_if(values, [](double value) { return std::isinf(value); });
  if (infinite == values.end()) return values;
  throw InputError(data.where(infinite - values.begin(), name) + ": a covariate that is interpolated must be finite");
}

// Whether a time may come again: never, twice with the values before and after a jump, or any number of times.
enum class Repeats { Refused, Jumps, Allowed };

// The rows' times, which must increase from `last`. Without a column they are the row numbers, after `rows_before`.
std::vector<double> times_of(const Data& data, const std::string& column, std::size_t rows_before, double last,
                             Repeats repeats = Repeats::Refused) {
  std::vector<double> times = column.empty() ? std::vector<double>(data.rows()) : data.times(column);
  if (column.empty()) std::iota(times.begin(), times.end(), static_cast<double>(rows_before) + 1);
  for (std::size_t row = 0; row < times.size(); last = times[row++]) {
    if (times[row] > last || (repeats == Repeats::Allowed && times[row] == last)) continue;
    // The first time may not repeat, because that is the sign of a table with two series.
    if (repeats == Repeats::Jumps && row > 1 && times[row] == last && times[row - 2] < last) continue;
    const bool dates = data.holds_dates(column);
    const std::string cure = ": if the table holds several series, name their column with " + option_name("unit");
    throw InputError(fmt::format("{}: times must increase, but {} follows {}{}", data.where(row, column),
                                 format_time(times[row], dates), format_time(last, dates),
                                 times[row] == last ? cure : ""));
  }
  return times;
}

// Appends the times and values of the column `name` to a grid.
void extend(Grid& grid, const Data& data, const std::string& time, const std::string& name,
            Repeats repeats = Repeats::Refused) {
  if (data.rows() == 0) return;
  const std::vector<double> times =
      times_of(data, time, grid.times.size(), grid.times.empty() ? -INFINITY : grid.times.back(), repeats);
  const std::vector<double>& values = finite_covariate(data, name);
  grid.times.insert(grid.times.end(), times.begin(), times.end());
  grid.values.insert(grid.values.end(), values.begin(), values.end());
}

// Covariates given for the future rows are a scenario, so after the data's last row they replace the table of inputs.
void replace_future(Grid& grid, const Data& past, const Data& ahead, const std::string& time, const std::string& name) {
  const double last = times_of(past, time, 0, -INFINITY).back();
  if (!grid.covers(last, last)) return;
  const double value = grid.at(last);
  const auto kept = static_cast<std::size_t>(std::ranges::upper_bound(grid.times, last) - grid.times.begin());
  grid.times.resize(kept);
  grid.values.resize(kept);
  if (kept == 0 || grid.times.back() < last) grid.times.push_back(last), grid.values.push_back(value);
  const std::vector<double> times = times_of(ahead, time, past.rows(), last), values = finite_covariate(ahead, name);
  grid.times.insert(grid.times.end(), times.begin(), times.end());
  grid.values.insert(grid.values.end(), values.begin(), values.end());
}

// Decides which inputs are interpolated, and builds their grids.
void add_grids(InputGrids& all, const std::vector<Unit>& units, const std::vector<Unit>& future,
               const DataOptions& options, DataUse use) {
  Outline& outline = all.outline;
  const bool given = !options.inputs.names().empty();
  const std::string time = detail::time_column_of_inputs(options);
  for (const std::string& name : outline.inputs) all.separate.push_back(options.inputs.has(name));
  if (given && std::ranges::count(all.separate, true) == 0) {
    throw InputError(fmt::format("the table of inputs has no column that {} reads; its inputs are {}", outline.name,
                                 listed(outline.inputs)));
  }
  if (given && options.inputs.rows() == 0) throw InputError("the table of inputs has no rows");
  if (given) all.dates = options.inputs.holds_dates(time);
  const bool by_unit = !options.unit.empty() && options.inputs.has(options.unit);
  const std::vector<Unit> inputs =
      declared_units(outline, split(options.inputs, by_unit ? options.unit : "", time), time);
  for (const Unit& unit : inputs) {
    if (given && !unit.data.holds_dates(time)) detail::check_not_packed(unit.data.times(time), unit.data, time);
  }

  for (std::size_t i = 0; i < outline.inputs.size(); ++i) {
    const std::string& name = outline.inputs[i];
    if (outline.interpolated[i] && !all.separate[i] && use == DataUse::Stream) {
      throw InputError(fmt::format("{} is interpolated, so rows that come one at a time need it in {}", name,
                                   option_name("inputs")));
    }
    std::vector<Grid>& grids = all.grids.emplace_back(all.separate[i] || outline.interpolated[i] ? units.size() : 0);
    for (std::size_t u = 0; u < grids.size(); ++u) {
      grids[u].stepwise = outline.needs->interpolations[i] == Interpolation::Step;
      if (all.separate[i]) {
        extend(grids[u], data_of(inputs, units[u].label, "the table of inputs"), time, name, Repeats::Jumps);
        const Data& ahead = data_of(future, units[u].label, "the table of future rows");
        if (ahead.has(name)) replace_future(grids[u], units[u].data, ahead, all.time, name);
      } else {
        extend(grids[u], units[u].data, all.time, name);
        extend(grids[u], data_of(future, units[u].label, "the table of future rows"), all.time, name);
      }
    }
    const auto changes = [](const Grid& grid) { return std::ranges::min(grid.values) < std::ranges::max(grid.values); };
    all.changes.push_back(all.separate[i] && std::ranges::any_of(grids, changes));
    const bool read_between = outline.needs->read_in_steps[i] || (outline.needs->read_at_start[i] && all.start);
    all.follows_time.push_back(all.changes[i] && read_between);
    if (all.follows_time[i]) outline.interpolated[i] = true;
  }
  all.layout = RowLayout(outline);
  for (std::size_t i = 0; i < outline.inputs.size(); ++i) {
    const auto shares_times = [&](std::size_t other) {
      return outline.interpolated[other] &&
             std::ranges::equal(all.grids[other], all.grids[i], {}, &Grid::times, &Grid::times);
    };
    std::size_t first = 0;
    while (first < i && !shares_times(first)) ++first;
    all.same_times.push_back(first);
  }
  all.make_tables();
}

// The rows, the start and the table of inputs must agree on whether times are dates or numbers.
void check_scales(const InputGrids& all, bool dates) {
  const detail::RowNeeds& needs = *all.outline.needs;
  const bool starts_at_date = all.start_is_models && needs.starts_at_date;
  if (!dates && (starts_at_date || (needs.uses_dates && needs.reads_time))) {
    throw InputError(fmt::format("{} {}, but the rows' times are numbers: name a column of dates with {}",
                                 all.outline.name, starts_at_date ? "starts at a date" : "computes with dates",
                                 option_name("time")));
  }
  if (dates && all.start && all.start_is_models && !starts_at_date) {
    throw InputError(fmt::format("{} starts at time {}, but the rows have dates: give its date with {}",
                                 all.outline.name, *all.start, option_name("start")));
  }
  if (all.dates && *all.dates != dates) {
    throw InputError(fmt::format("the times of the inputs are {}, but those of the data are {}: see {}",
                                 dates ? "numbers" : "dates", dates ? "dates" : "numbers", option_name("time")));
  }
}

// Writes each input's value, and the span of each interpolated one, into the rows.
void write_inputs(const InputGrids& all, std::size_t unit, const Data& data, bool dates, double* first_row) {
  const RowLayout& layout = all.layout;
  for (std::size_t i = 0; i < all.outline.inputs.size(); ++i) {
    const std::string& name = all.outline.inputs[i];
    const bool interpolated = all.outline.interpolated[i];
    const std::vector<double>* column = all.separate[i] ? nullptr : &covariate(data, name);
    const std::size_t span = all.span_of(i), shared = all.span_of(all.same_times[i]);
    for (std::size_t r = 0; r < data.rows(); ++r) {
      double* row = first_row + r * layout.width;
      if (column != nullptr) row[layout.inputs + i] = (*column)[r];
      if (all.grids[i].empty()) continue;
      const Grid& grid = all.grids[i][unit];
      const double from = row[interpolated ? RowLayout::from : RowLayout::to], to = row[RowLayout::to];
      if (!grid.covers(from, to)) {
        throw InputError(fmt::format("the input {} is known from {} to {}, but the run needs it at {}: extend it in {}",
                                     name, format_time(grid.times.front(), dates),
                                     format_time(grid.times.back(), dates),
                                     format_time(from < grid.times.front() ? from : to, dates), option_name("inputs")));
      }
      if (column == nullptr) row[layout.inputs + i] = grid.at(to);
      if (interpolated && shared == span) write_span(grid, from, to, row + span);
      if (interpolated && shared != span) std::copy_n(row + shared, RowLayout::span_width, row + span);
    }
  }
}

}  // namespace

std::string format_time(double time, bool dates) { return dates ? format_date(time) : fmt::format("{:.12g}", time); }

RowLayout::RowLayout(const Outline& outline)
    : inputs(observations + outline.observations.size()),
      previous(inputs + outline.inputs.size()),
      spans(previous + (outline.reads_previous_observations ? outline.observations.size() : 0)),
      width(spans + span_width * static_cast<std::size_t>(std::ranges::count(outline.interpolated, true))) {}

void RowReader::read(const Data& data, std::vector<double>& rows, Observations observations) {
  read_declared(detail::as_declared(grids_->outline, data, grids_->time), rows, observations);
}

void RowReader::read_declared(const Data& data, std::vector<double>& rows, Observations observations) {
  if (data.rows() == 0) return;
  const InputGrids& all = *grids_;
  const RowLayout& layout = all.layout;
  const bool fresh = last_.empty(), dates = !all.time.empty() && data.holds_dates(all.time);
  check_scales(all, dates);
  const std::size_t done = fresh ? 0 : static_cast<std::size_t>(last_[RowLayout::index]) + 1;
  const std::vector<double> times = times_of(data, all.time, done, fresh ? -INFINITY : last_[RowLayout::to],
                                             all.shares_times ? Repeats::Allowed : Repeats::Refused);
  const auto review = std::make_shared<detail::TimeReview>(review_ ? *review_ : detail::TimeReview());
  // Future rows may be numbered from 1 again, which matters only to a model that reads the times.
  const bool is_ahead = !fresh && observations == Observations::Ignored;
  if (!is_ahead || all.outline.needs->reads_gap || all.outline.needs->reads_time) review->add(all, data, times, done);
  const double start = fresh ? all.start.value_or(times[0]) : last_[RowLayout::to];
  if (!(start <= times[0]) || !std::isfinite(start)) {
    throw InputError(fmt::format(
        "the initial state is at {}, but it must be at or before the first row, at {}: see {} and {}",
        format_time(start, dates), format_time(times[0], dates), option_name("start"), option_name("time")));
  }

  std::vector<double> added(times.size() * layout.width);
  for (std::size_t r = 0; r < times.size(); ++r) {
    double* row = &added[r * layout.width];
    row[RowLayout::index] = static_cast<double>(done + r);
    row[RowLayout::from] = r == 0 ? start : times[r - 1];
    row[RowLayout::to] = times[r];
  }
  for (std::size_t i = 0; i < all.outline.observations.size(); ++i) {
    const std::vector<double>* column =
        observations == Observations::Required ? &data.column(all.outline.observations[i]) : nullptr;
    double before = fresh ? 0 : last_[RowLayout::observations + i];
    for (std::size_t r = 0; r < times.size(); ++r) {
      double* row = &added[r * layout.width];
      if (layout.spans > layout.previous) row[layout.previous + i] = before;
      before = row[RowLayout::observations + i] = column != nullptr ? (*column)[r] : NAN;
    }
  }
  write_inputs(all, unit_, data, dates, added.data());
  if (fresh) detail::check_counters_have_run(all, added.data(), observations);
  detail::check_covariate_times(all, added);
  detail::check_missing_values(all, data, added, observations == Observations::Ignored);
  review_ = review;
  last_.assign(added.end() - static_cast<std::ptrdiff_t>(layout.width), added.end());
  rows.insert(rows.end(), added.begin(), added.end());
}

std::vector<std::string> RowReader::take_warnings() {
  const std::optional<std::string> warning = review_ && !warned_ ? review_->gaps.warning(*grids_) : std::nullopt;
  warned_ |= warning.has_value();
  return warning ? std::vector{*warning} : std::vector<std::string>();
}

void RowReader::serialize(Archive& archive) { archive.record("RowReader").field("last", last_); }

Rows::Rows(const Outline& outline, const Data& data, const DataOptions& options, DataUse use, const Data& future)
    : layout(outline), units(1), lengths(1) {
  if (use == DataUse::Describe) return;
  for (const Data* table : {&data, &options.inputs, &future}) {
    warnings.insert(warnings.end(), table->warnings().begin(), table->warnings().end());
  }
  const bool streaming = use == DataUse::Stream;
  if (!streaming && data.rows() == 0) {
    throw InputError(fmt::format("{} has no rows", data.source().empty() ? "the data" : data.source()));
  }
  // A static model that reads nothing of the row gets one row, or its likelihood would count once for each.
  const bool runs_once = use == DataUse::Fit && outline.is_static() && !outline.needs->reads_row;
  const std::vector<Unit> past = declared_units(
      outline, split(runs_once ? data.select({0}) : data, streaming ? "" : options.unit, options.time), options.time);
  const std::vector<Unit> coming =
      declared_units(outline, split(future, future.has(options.unit) ? options.unit : "", options.time), options.time);
  const bool timed = detail::names_a_time_column(options.time);
  InputGrids all = {.outline = outline,
                    .layout = layout,
                    .time = timed ? options.time : "",
                    .start = options.start ? options.start : outline.start,
                    .start_is_models = !options.start,
                    .times_are_ignored = !timed && !options.time.empty(),
                    .shares_times = streaming && timed,
                    .unit = options.unit};
  add_grids(all, past, coming, options, use);
  layout = all.layout;
  grids_ = std::make_shared<const InputGrids>(std::move(all));
  if (streaming) {
    moves_first = grids_->start.has_value();
    may_rest = moves_first || grids_->shares_times;
    return;
  }

  dates = timed && data.holds_dates(options.time);
  detail::Gaps gaps;
  std::vector<std::vector<double>> by_unit(past.size());
  units.resize(past.size());
  lengths.resize(past.size());
  for (std::size_t u = 0; u < past.size(); ++u) {
    RowReader reader(grids_, u);
    using enum RowReader::Observations;
    reader.read_declared(past[u].data, by_unit[u], use == DataUse::Fit ? Required : Ignored);
    reader.read_declared(data_of(coming, past[u].label, "the table of future rows"), by_unit[u], Ignored);
    gaps.include(reader.review_->gaps);
    units[u] = past[u].label;
    lengths[u] = by_unit[u].size() / layout.width;
    (by_unit[u][RowLayout::from] < by_unit[u][RowLayout::to] ? moves_first : may_rest) = true;
  }
  may_rest &= moves_first;
  count = *std::ranges::max_element(lengths);
  ragged = std::ranges::min(lengths) < count;
  starts_.resize(lengths.size());
  std::exclusive_scan(lengths.begin(), lengths.end(), starts_.begin(), std::size_t{0});
  for (const std::vector<double>& own : by_unit) values.insert(values.end(), own.begin(), own.end());
  for (std::size_t at = 0; at < values.size(); at += layout.width) {
    for (std::size_t span = layout.spans; span < layout.width; span += RowLayout::span_width) {
      widest_span_ = std::max(widest_span_, detail::span_length(&values[at + span]));
    }
  }
  if (outline.is_static()) table_ = Table(values, layout.width);
  if (const auto warning = gaps.warning(*grids_)) warnings.push_back(*warning);
  if (outline.reads_gap) detail::check_first_move(*this, *grids_);
}

std::vector<double> Rows::times(std::size_t unit) const {
  std::vector<double> times(lengths[unit]);
  for (std::size_t r = 0; r < times.size(); ++r) times[r] = row(r, unit)[RowLayout::to];
  return times;
}

std::vector<double> Rows::observed(std::size_t observation, std::size_t unit) const {
  std::vector<double> column(lengths[unit]);
  for (std::size_t r = 0; r < column.size(); ++r) column[r] = row(r, unit)[RowLayout::observations + observation];
  return column;
}

bool Rows::follows_time(std::size_t input) const { return grids_ && grids_->follows_time[input]; }

Real Rows::interpolate(std::size_t input, const Vector& row, const Real& elapsed) const {
  if (!grids_) throw InputError("the model interpolates an input, so tracing it needs the data");
  return interpolate_column(grids_->same_times[input], grids_->value_columns[input], row, elapsed);
}

std::optional<Real> Rows::interpolate(std::size_t first, std::size_t count, const Position& position, const Vector& row,
                                      const Real& elapsed) const {
  std::set<std::size_t> searched;
  std::vector<double> columns(count);
  for (std::size_t k = 0; k < count; ++k) {
    if (!follows_time(first + k)) continue;
    searched.insert(grids_->same_times[first + k]);
    columns[k] = grids_->value_columns[first + k];
  }
  if (searched.size() != 1) return std::nullopt;
  return interpolate_column(*searched.begin(), Table(std::move(columns))[checked_position(position, count)], row,
                            elapsed);
}

Real Rows::interpolate_column(std::size_t searched, const Real& column, const Vector& row, const Real& elapsed) const {
  const Table& table = grids_->tables[searched];
  return detail::interpolate(table, column, &row[static_cast<std::ptrdiff_t>(grids_->span_of(searched))],
                             widest_span_ != 0 ? widest_span_ : table.rows(), elapsed);
}

}  // namespace shoal
