#include "model/time_review.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <shoal/support/error.hpp>

#include "model/data_table.hpp"
#include "model/input_grids.hpp"
#include "model/row_needs.hpp"

namespace shoal::detail {
namespace {

using TimeColumn = TimeReview::Column;

constexpr std::size_t remembered_rows = 64;

enum Fineness { in_years, in_quarters, in_months, in_weeks, in_days, in_hours, in_minutes, in_seconds, in_any_unit };

std::optional<int> fineness_of_word(std::string_view word) {
  static constexpr std::array<std::string_view, 9> names = {" year years yr ",
                                                            " quarter qtr ",
                                                            " month months ",
                                                            " week weeks wk epiweek ",
                                                            " day days doy date dates ",
                                                            " hour hours ",
                                                            " minute minutes ",
                                                            " second seconds ",
                                                            " time times t timestamp datetime timestep timepoint "};
  const auto has_word = [key = fmt::format(" {} ", word)](std::string_view list) {
    return list.find(key) != list.npos;
  };
  const auto* found = std::ranges::find_if(names, has_word);
  return found != names.end() ? std::optional(static_cast<int>(found - names.begin())) : std::nullopt;
}

// For a header such as "Week", "time (h)" or "t_days", but not "day_length".
std::optional<int> fineness_of_header(const std::string& header) {
  std::vector<std::string> words(1);
  for (const char c : folded(header)) {
    const bool separates = std::string_view(" _.-/()[]").find(c) != std::string_view::npos;
    if (!separates) words.back() += c;
    if (separates && !words.back().empty()) words.emplace_back();
  }
  const auto is_unit = [](const std::string& word) {
    constexpr std::string_view units = "  s sec ms min h hr hrs d in number no index utc ";
    return fineness_of_word(word) || units.find(' ' + word + ' ') != std::string_view::npos;
  };
  return std::all_of(words.begin() + 1, words.end(), is_unit) ? fineness_of_word(words[0]) : std::nullopt;
}

// Those that the model reads are its own business.
std::vector<TimeColumn> time_columns_of(const InputGrids& run, const Data& data) {
  const DataTable& table = data.table();
  std::vector<std::string> taken = {folded(run.unit)};
  for (const auto* names : {&run.outline.observations, &run.outline.inputs}) {
    for (const std::string& name : *names) taken.push_back(folded(name));
  }
  std::vector<TimeColumn> found;
  for (std::size_t index = 0; index < table.columns.size(); ++index) {
    const std::string& header = table.columns[index].name;
    const auto alias = std::ranges::find(table.aliases, index, [](const auto& entry) { return entry.second; });
    const std::string& meaning = alias != table.aliases.end() ? alias->first : header;
    const std::optional<int> named = fineness_of_header(meaning);
    if (!named && table.columns[index].cells->flaws.empty()) continue;
    if (std::ranges::count(taken, folded(meaning)) > 0) continue;
    if (std::ranges::count(table.columns, header, &DataTable::Column::name) > 1) continue;
    TimeColumn column = {header, named.value_or(in_days), data.holds_dates(header)};
    if (!named && !column.dates) continue;
    try {
      column.times = data.times(header);
      if (column.dates) column.fineness = in_days;
    } catch (const InputError&) {
      if (!named) continue;
      column.labels = data.labels(header);
    }
    found.push_back(std::move(column));
  }
  std::ranges::stable_sort(found, {}, &TimeColumn::fineness);
  return found;
}

template <class Order>
bool runs_strictly(const TimeColumn& column, Order order) {
  const auto breaks = [&](double a, double b) { return !order(a, b); };
  return !column.times.empty() && std::ranges::adjacent_find(column.times, breaks) == column.times.end();
}

// A part of a date starts again: January follows December.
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

Gaps gaps_of(const TimeColumn& column) {
  if (!column.dates && are_packed(column.times)) return {};  // their leaps are no gaps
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
  // The columns hold `earlier` rows before the table's, and their first is row number `first`.
  DefaultTimes(const InputGrids& run, const Data& data, std::vector<TimeColumn> columns, std::size_t earlier,
               double first)
      : run_(run), data_(data), columns_(std::move(columns)), earlier_(earlier), first_(first) {
    std::erase_if(columns_, [&](const TimeColumn& column) {
      const bool constant = column.times.size() > 1 && std::ranges::min(column.times) == std::ranges::max(column.times);
      const bool temperature = column.name == "T" && !runs_strictly(column, std::less());
      return constant || (temperature && !runs_strictly(column, std::greater()));
    });
  }

  // Gives the column that best stands for the times, if any does alone.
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
  // The first row at which the model would notice the difference.
  std::optional<std::size_t> first_contradiction(const TimeColumn& column) const {
    const RowNeeds& needs = *run_.outline.needs;
    const bool placed = needs.reads_time || std::ranges::count(run_.separate, true) > 0;
    // A start of 0 before years such as 1978 can only be meant for rows at 1, 2, 3...
    const bool shares_origin = needs.reads_gap && run_.start && column.times[0] - first_ - *run_.start < 100;
    for (std::size_t row = 0; row < column.times.size() && (placed || needs.reads_gap); ++row) {
      const double origin = column.dates || !(placed || shares_origin) ? column.times[0] : first_;
      if (std::abs(column.times[row] - origin - static_cast<double>(row)) > 1e-6) return row;
    }
    return std::nullopt;
  }

  // Columns such as the year and the month give the time together: the coarsest that changes must go forward.
  void check_together() const {
    const auto readable = std::ranges::find_if(columns_, [](const TimeColumn& c) { return !c.times.empty(); });
    for (std::size_t row = 1; readable != columns_.end() && row < readable->times.size(); ++row) {
      const auto changes = [&](const TimeColumn& c) {
        return c.times.empty() ? c.labels[row] != c.labels[row - 1] : c.times[row] != c.times[row - 1];
      };
      const auto column = std::ranges::find_if(columns_, changes);
      if (column == columns_.end()) refuse_order(*readable, row);
      if (column->times.empty()) continue;
      const double from = column->times[row - 1], to = column->times[row];
      if (to < from && !wraps(*column, from, to)) refuse_order(*column, row);
    }
  }

  [[noreturn]] void refuse(const TimeColumn& column, std::size_t row, const std::string& problem,
                           const std::string& cure) const {
    throw InputError(
        fmt::format("{}: {}, but without --time the rows are at 1, 2, 3...: give --time {}{}, or --time none "
                    "to take the rows as they come",
                    data_.where(std::max(row, earlier_) - earlier_, column.name), problem,
                    column.name.find(' ') == std::string::npos ? column.name : shown(column.name), cure));
  }

  [[noreturn]] void refuse_order(const TimeColumn& column, std::size_t row) const {
    std::vector<double> sorted = column.times;
    std::ranges::sort(sorted);
    const bool repeats = std::ranges::adjacent_find(sorted) != sorted.end();
    const double from = column.times[row - 1], to = column.times[row];
    const std::string problem =
        from == to
            ? fmt::format("the time {} repeats", format_time(to, column.dates))
            : fmt::format("the {} fall from {} to {}{}", column.dates ? "dates" : "times",
                          format_time(from, column.dates), format_time(to, column.dates), repeats ? " and repeat" : "");
    refuse(column, row, problem, repeats ? " and, for several series, --unit COLUMN" : ", which sorts them");
  }

  [[noreturn]] void refuse_values(const TimeColumn& column, std::size_t row) const {
    const auto text = [&](std::size_t r) { return format_time(column.times[r], column.dates); };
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

void TimeReview::add(const InputGrids& run, const Data& rows, std::size_t rows_before) {
  if (run.outline.is_static() || run.times_are_ignored) return;
  std::vector<TimeColumn> columns =
      run.time.empty()
          ? time_columns_of(run, rows)
          : std::vector{TimeColumn{run.time, in_any_unit, rows.holds_dates(run.time), rows.times(run.time)}};
  const auto continues = [](const TimeColumn& a, const TimeColumn& b) {
    return folded(a.name) == folded(b.name) && a.dates == b.dates && a.times.empty() == b.times.empty();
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
