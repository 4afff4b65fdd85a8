#include "model/time_review.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <shoal/support/error.hpp>

#include "data/data_table.hpp"
#include "model/input_grids.hpp"
#include "model/row_needs.hpp"
#include "support/option_name.hpp"

namespace shoal::detail {
namespace {

constexpr std::size_t remembered_rows = 64;

// The columns that the model reads, and the column of units. None of these is taken for a column of times.
std::vector<std::string> columns_in_use(const InputGrids& run) {
  std::vector<std::string> names = run.outline.observations;
  names.insert(names.end(), run.outline.inputs.begin(), run.outline.inputs.end());
  names.push_back(run.unit);
  return names;
}

// Whether the model depends on the rows' actual times, and whether it depends at least on the gaps between them.
bool reads_places(const InputGrids& run) {
  return run.outline.needs->reads_time || std::ranges::count(run.separate, true) > 0;
}
bool reads_spacing(const InputGrids& run) { return run.outline.needs->reads_gap || reads_places(run); }

// The run's column of times or, if it has none, the columns that look as if they hold times.
std::vector<TimeColumn> columns_to_review(const InputGrids& run, const Data& rows, const std::vector<double>& times) {
  if (!run.time.empty()) return {{run.time, in_any_unit, rows.holds_dates(run.time), times}};
  std::vector<TimeColumn> columns = time_columns_of(rows, columns_in_use(run));
  if (!columns.empty() || !reads_spacing(run) || rows.names().empty()) return columns;
  if (auto first = rising_first_column(rows, columns_in_use(run))) columns.push_back(std::move(*first));
  return columns;
}

std::string text_of(const TimeColumn& column, std::size_t row) {
  return column.is_guessed() ? column.labels[row] : format_time(column.times[row], column.dates);
}

template <class Order>
bool runs_strictly(const TimeColumn& column, Order order) {
  const auto breaks = [&](double a, double b) { return !order(a, b); };
  return !column.times.empty() && std::ranges::adjacent_find(column.times, breaks) == column.times.end();
}

// Whether a fall from `from` to `to` is just a part of a date starting again, as January follows December.
bool wraps(const TimeColumn& column, double from, double to) {
  if (column.dates || to > (column.fineness >= in_hours ? 12 : 1)) return false;
  switch (column.fineness) {
    case in_quarters: return from == 4;
    case in_months: return from == 11 + to;
    case in_weeks: return from == 52 || from == 53;
    case in_days: return from == 6 + to || from == 365 || from == 366;
    case in_hours: return (from >= 12 && from <= 24 && to < from - 6) || (from == 12 && to == 1);
    case in_minutes:
    case in_seconds: return from >= 30 && from <= 60;
    default: return false;
  }
}

// Whether the dates are consecutive working days, apart from a few holidays.
bool are_trading_days(const std::vector<double>& dates) {
  const auto weekday = [](double date) { return static_cast<int>(date + 4 - 7 * std::floor((date + 4) / 7)); };
  constexpr int sunday = 1 << 0, friday = 1 << 5, saturday = 1 << 6;
  constexpr double longest_holiday = 12;
  return std::ranges::any_of(std::array{saturday | sunday, friday | saturday, sunday}, [&](int closed) {
    const auto is_closed = [&](double date) { return (closed >> weekday(date) & 1) != 0; };
    std::size_t holidays = 0;
    for (std::size_t row = 1; row < dates.size(); ++row) {
      const double day = std::floor(dates[row]);
      double next = std::floor(dates[row - 1]) + 1;
      while (is_closed(next)) ++next;
      if (day < next || day > next + longest_holiday) return false;
      holidays += day > next ? 1 : 0;
    }
    return std::ranges::none_of(dates, is_closed) && holidays <= 2 + dates.size() / 10;
  });
}

Gaps gaps_of(TimeColumn column) {
  // Rows of a stream that share a time have no move between them.
  column.times.erase(std::unique(column.times.begin(), column.times.end()), column.times.end());
  if (!column.dates && are_packed(column.times)) return {};  // The leaps of packed dates are not real gaps.
  Gaps gaps = {.trading_days = column.dates && are_trading_days(column.times)};
  for (std::size_t row = 1; row < column.times.size(); ++row) {
    gaps.least = std::min(gaps.least, column.times[row] - column.times[row - 1]);
    gaps.most = std::max(gaps.most, column.times[row] - column.times[row - 1]);
  }
  return gaps;
}

// Compares a table's columns of times with the default of 1, 2, 3...
class DefaultTimes {
 public:
  // Each column starts with `earlier` remembered rows before those of `data`. Its first value is for row number
  // `first`.
  DefaultTimes(const InputGrids& run, const Data& data, std::vector<TimeColumn> columns, std::size_t earlier,
               double first)
      : run_(run), data_(data), columns_(std::move(columns)), earlier_(earlier), first_(first) {
    std::erase_if(columns_, [&](const TimeColumn& column) {
      const bool constant = column.times.size() > 1 && std::ranges::min(column.times) == std::ranges::max(column.times);
      const bool temperature =
          (column.name == "T" || column.name.starts_with("T_")) && !runs_strictly(column, std::less());
      return constant || (temperature && !runs_strictly(column, std::greater()));
    });
  }

  // Throws if the columns contradict the default. Returns the column that gives the times, if one does by itself.
  const TimeColumn* check() const {
    std::vector<const TimeColumn*> rising;
    for (const TimeColumn& column : columns_) {
      if (runs_strictly(column, std::less())) rising.push_back(&column);
    }
    const bool dates_rise = std::ranges::any_of(rising, &TimeColumn::dates);
    for (const TimeColumn& column : columns_) {
      if (!dates_rise && column.dates && runs_strictly(column, std::greater())) refuse_order(column, 1);
    }
    if (rising.empty()) return check_together(), nullptr;
    const auto agrees = [&](const TimeColumn* column) { return !first_contradiction(*column); };
    if (const auto found = std::ranges::find_if(rising, agrees); found != rising.end()) return *found;
    refuse_values(*rising[0], first_contradiction(*rising[0]).value_or(0));
  }

 private:
  // The expected gap between rows. Times of day have no natural unit, so their gaps need only be equal.
  static double step_of(const TimeColumn& column) { return column.is_clock() ? column.times[1] - column.times[0] : 1; }

  // The first row whose time differs from the default in a way that affects the model.
  std::optional<std::size_t> first_contradiction(const TimeColumn& column) const {
    const RowNeeds& needs = *run_.outline.needs;
    const bool placed = reads_places(run_);
    const double step = step_of(column);
    // A start of 0 with years such as 1978 can only be meant for rows at 1, 2, 3..., so those origins may differ.
    const bool shares_origin = needs.reads_gap && run_.start && column.times[0] - first_ - *run_.start < 100;
    for (std::size_t row = 0; row < column.times.size() && reads_spacing(run_); ++row) {
      const double origin = column.dates || column.is_clock() || !(placed || shares_origin) ? column.times[0] : first_;
      if (std::abs(column.times[row] - origin - step * static_cast<double>(row)) > 1e-6) return row;
    }
    return std::nullopt;
  }

  // Checks columns that give the time together, such as a year and a month. At each row, the coarsest column that
  // changes must go forward.
  void check_together() const {
    const auto readable = std::ranges::find_if(columns_, [](const TimeColumn& c) { return !c.times.empty(); });
    if (readable == columns_.end()) return;
    std::vector<std::size_t> restarts;  // The rows of `data` at which a part of the date starts again.
    for (std::size_t row = 1; row < readable->times.size(); ++row) {
      const auto changes = [&](const TimeColumn& c) {
        return c.times.empty() ? c.labels[row] != c.labels[row - 1] : c.times[row] != c.times[row - 1];
      };
      const auto column = std::ranges::find_if(columns_, changes);
      if (column == columns_.end()) refuse_order(*readable, row);
      if (column->times.empty()) continue;
      const double from = column->times[row - 1], to = column->times[row];
      if (to < from && !wraps(*column, from, to)) refuse_order(*column, row);
      if (to < from && row > earlier_) restarts.push_back(row - earlier_);
    }
    if (!restarts.empty()) check_one_series(*readable, restarts);
    if (reads_spacing(run_)) check_even(columns_.back());
  }

  // Week 1 after week 52 usually means the next year. This refuses it if another column shows that a new series, such
  // as another town's, starts there.
  void check_one_series(const TimeColumn& column, const std::vector<std::size_t>& restarts) const {
    const std::optional<std::string> series = column_of_series(data_, columns_in_use(run_), restarts);
    if (!series) return;
    refuse(column, earlier_ + restarts[0], fmt::format("the times start again for each {}", shown(*series)),
           " and, for several series, " + option_name("unit", *series));
  }

  // The finest part of a date must rise by 1 in each row, until it starts again.
  void check_even(const TimeColumn& part) const {
    if (part.is_clock()) return;
    for (std::size_t row = 1; row < part.times.size(); ++row) {
      const double from = part.times[row - 1], to = part.times[row];
      if (to == from + 1 || (to < from && to <= 1)) continue;
      throw InputError(
          fmt::format("{0}: {1} follows {2} and {3} depends on the times, but without {4} the rows are at 1, 2, 3...: "
                      "put the whole "
                      "date or time in one column for {4}, or give {5} to take the rows as they come",
                      data_.where(std::max(row, earlier_) - earlier_, part.name), text_of(part, row),
                      text_of(part, row - 1), run_.outline.name, option_name("time"), option_name("time", "none")));
    }
  }

  [[noreturn]] void refuse(const TimeColumn& column, std::size_t row, const std::string& problem,
                           const std::string& cure) const {
    const std::string name = column.name.find(' ') == std::string::npos ? column.name : shown(column.name);
    throw InputError(fmt::format(
        "{}: {}, but without {} the rows are at 1, 2, 3...: {}give {}{}, or {} to take the rows as they come",
        data_.where(std::max(row, earlier_) - earlier_, column.name), problem, option_name("time"),
        column.is_guessed() ? "write them as 1978-01-22 or 1978-01-22T09:30 and " : "", option_name("time", name), cure,
        option_name("time", "none")));
  }

  // Throws for a column whose time repeats or falls at `row`.
  [[noreturn]] void refuse_order(const TimeColumn& column, std::size_t row) const {
    std::vector<double> sorted = column.times;
    std::ranges::sort(sorted);
    const bool repeats = std::ranges::adjacent_find(sorted) != sorted.end();
    const double from = column.times[row - 1], to = column.times[row];
    const std::string problem =
        from == to ? fmt::format("the time {} repeats", text_of(column, row))
                   : fmt::format("the {} fall from {} to {}{}", column.dates ? "dates" : "times",
                                 text_of(column, row - 1), text_of(column, row), repeats ? " and repeat" : "");
    refuse(column, row, problem,
           repeats ? " and, for several series, " + option_name("unit", "COLUMN") : ", which sorts them");
  }

  // Throws for a column whose time at `row` is not the default one, in a model that depends on it.
  [[noreturn]] void refuse_values(const TimeColumn& column, std::size_t row) const {
    const auto text = [&](std::size_t r) { return text_of(column, r); };
    const std::string times = row == 0 ? fmt::format("row {} is at {}", first_, text(0))
                                       : fmt::format("{} follows {}", text(row), text(row - 1));
    refuse(column, row, fmt::format("{} and {} depends on the times", times, run_.outline.name), "");
  }

  const InputGrids& run_;
  const Data& data_;
  std::vector<TimeColumn> columns_;
  std::size_t earlier_;
  double first_;
};

template <class T>
void keep_last(std::vector<T>& values) {
  if (values.size() > remembered_rows) values.erase(values.begin(), values.end() - remembered_rows);
}

}  // namespace

void Gaps::include(const Gaps& other) {
  least = std::min(least, other.least);
  most = std::max(most, other.most);
  trading_days &= other.trading_days;
  if (column.empty()) column = other.column;
}

std::optional<std::string> Gaps::warning(const InputGrids& run) const {
  if (run.outline.reads_gap || !(most > 1.5 * least) || (trading_days && !run.outline.needs->reads_time)) return {};
  return fmt::format(
      "the gaps between rows{} range from {:.6g} to {:.6g}, but move() never reads dt(), so it moves once for each row",
      column.empty() ? "" : " in the column " + shown(column), least, most);
}

void TimeReview::add(const InputGrids& run, const Data& rows, const std::vector<double>& times,
                     std::size_t rows_before) {
  if (run.outline.is_static() || run.times_are_ignored) return;
  std::vector<TimeColumn> columns = columns_to_review(run, rows, times);
  const auto continues = [](const TimeColumn& a, const TimeColumn& b) {
    return folded(a.name) == folded(b.name) && a.dates == b.dates && a.times.empty() == b.times.empty() &&
           !a.is_guessed() && !b.is_guessed();
  };
  std::size_t earlier = 0;
  if (std::ranges::equal(columns, latest_, continues)) {
    for (std::size_t k = 0; k < columns.size(); ++k) {
      columns[k].times.insert(columns[k].times.begin(), latest_[k].times.begin(), latest_[k].times.end());
      columns[k].labels.insert(columns[k].labels.begin(), latest_[k].labels.begin(), latest_[k].labels.end());
      earlier = latest_[k].times.size() + latest_[k].labels.size();
    }
  }

  if (!run.time.empty()) {
    const RowNeeds& needs = *run.outline.needs;
    if (!columns[0].dates && (needs.reads_gap || needs.reads_time)) check_not_packed(columns[0].times, rows, run.time);
    gaps.include(gaps_of(columns[0]));
  } else {
    const DefaultTimes default_times(run, rows, columns, earlier, static_cast<double>(rows_before - earlier) + 1);
    if (const TimeColumn* column = default_times.check()) {
      gaps.include(gaps_of(*column));
      gaps.column = column->name;
    }
  }
  for (TimeColumn& column : columns) keep_last(column.times), keep_last(column.labels);
  latest_ = std::move(columns);
}

}  // namespace shoal::detail
