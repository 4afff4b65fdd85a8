#include "data/time_columns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <shoal/support/error.hpp>

#include "data/data_table.hpp"
#include "data/date_reader.hpp"
#include "support/numbers.hpp"

namespace shoal::detail {
namespace {

constexpr std::size_t fewest_telling_rows = 3;

bool is_among(std::string_view word, std::string_view list) {
  return list.find(fmt::format(" {} ", word)) != list.npos;
}

// The words of a header, in lower case. "sampleTime" and "sample_time" both give "sample" and "time".
std::vector<std::string> words_of(const std::string& header) {
  std::vector<std::string> words(1);
  unsigned char last = ' ';
  for (const unsigned char c : trimmed(header)) {
    const bool separates = std::string_view(" _.-/()[]").find(static_cast<char>(c)) != std::string_view::npos;
    if (separates || (std::isupper(c) != 0 && std::islower(last) != 0)) words.emplace_back();
    if (!separates) words.back() += static_cast<char>(std::tolower(c));
    last = c;
  }
  std::erase(words, "");
  return words;
}

std::optional<int> fineness_of_word(const std::string& word) {
  static constexpr std::array<std::string_view, 9> names = {
      " year years yr ",
      " quarter qtr ",
      " month months ",
      " week weeks wk epiweek ",
      " day days doy date dates ",
      " hour hours ",
      " minute minutes ",
      " second seconds ",
      " time times t timestamp datetime timestep timepoint elapsed "};
  const auto* found = std::ranges::find_if(names, [&](std::string_view list) { return is_among(word, list); });
  return found != names.end() ? std::optional(static_cast<int>(found - names.begin())) : std::nullopt;
}

struct TimeName {
  int fineness;
  bool is_doubtful;  // The name could also be a covariate's, like "observation_time" or "days_since_rain".
};

// Recognises a header that names times, such as "Week", "time (h)", "study_day" or "days_since_onset", but not
// "day_length" or "days_to_expiry".
std::optional<TimeName> read_header(const std::string& header) {
  const std::vector<std::string> words = words_of(header);
  const auto is_unit = [](const std::string& word) {
    return fineness_of_word(word) ||
           is_among(word, " s sec ms min h hr hrs d in number no index utc point step stamp ");
  };
  const auto qualifies = [](const std::string& word) {
    return is_among(word, " obs observation sample sampling measurement study visit calendar decimal epi iso mmwr ");
  };
  const auto relates = [&](const std::string& word) {
    return qualifies(word) || is_among(word, " of since after post from ");
  };
  const auto main = std::ranges::find_if_not(words, qualifies);
  const std::optional<int> fineness = main != words.end() ? fineness_of_word(*main) : std::nullopt;
  const auto rest = std::find_if_not(main, words.end(), is_unit);
  if (!fineness || (rest != words.end() && !relates(*rest))) return std::nullopt;
  return TimeName{*fineness, main != words.begin() || rest != words.end() || *main == "elapsed"};
}

// Whether the values are monotone, or repeat one rising sequence as a panel's times do.
bool behave_as_times(const std::vector<double>& values) {
  if (values.size() < fewest_telling_rows) return false;
  const auto again = std::ranges::is_sorted_until(values);
  return std::ranges::is_sorted(values, std::greater()) || std::equal(again, values.end(), values.begin());
}

// Whether a header such as "q" or "season" could name a part of a year. It counts only beside a column of years.
bool may_divide_a_year(const std::string& header) {
  return is_among(folded(header), " q m w mo mon period season half semester trimester biweek fortnight dekad ");
}

// Hours since midnight, from 9:30 or 09:30:15.
std::optional<double> clock_time(std::string_view text) {
  if (text.find(':') == text.npos) return std::nullopt;
  const std::optional<DateReadings> date = read_date(fmt::format("1970-01-01 {}", text));
  return date ? std::optional(24 * date->day_first) : std::nullopt;
}

enum class ShortYear { None, Last, First };

// The labels with their two-digit years in full, each in the century that is nearest to the year before it.
std::vector<std::string> with_centuries(std::vector<std::string> labels, ShortYear place) {
  double year = 1990;
  for (std::string& label : labels) {
    const auto separates = [](unsigned char c) { return std::isalnum(c) == 0; };
    // A label needs three fields to have a year, since the 20 of "Jan-20" may be a day.
    if (place == ShortYear::None || std::ranges::count_if(label, separates) < 2) continue;
    const std::size_t at = place == ShortYear::First ? 0 : label.size() - 2;
    const std::optional<double> digits = parse_number(label.substr(at, 2));
    if (!digits) continue;
    year = *digits + 100 * std::round((year - *digits) / 100);
    label.replace(at, 2, fmt::format("{}", year));
  }
  return labels;
}

// The reading of unclear dates under which they go forward most regularly, or else the first that is possible.
std::vector<double> likeliest_dates(const std::vector<std::string>& labels) {
  std::vector<double> best;
  double least_span = INFINITY;
  for (const ShortYear place : {ShortYear::None, ShortYear::Last, ShortYear::First}) {
    const std::vector<std::string> full = with_centuries(labels, place);
    for (const auto order : {&DateReadings::day_first, &DateReadings::month_first}) {
      std::vector<double> dates;
      for (const std::string& label : full) {
        const std::optional<DateReadings> date = read_date(label);
        if (!date || std::isnan(*date.*order)) break;
        dates.push_back(*date.*order);
      }
      if (dates.size() < labels.size()) continue;
      const double span = std::ranges::is_sorted(dates) ? dates.back() - dates.front() : INFINITY;
      if (best.empty() || span < least_span) best = dates, least_span = span;
    }
  }
  return best;
}

void guess_times(TimeColumn& column) {
  if (column.labels.size() < fewest_telling_rows) return;
  if (std::ranges::all_of(column.labels, [](const std::string& label) { return clock_time(label).has_value(); })) {
    for (const std::string& label : column.labels) column.times.push_back(clock_time(label).value_or(NAN));
    column.dates = false, column.fineness = in_hours;
  } else if (column.times = likeliest_dates(column.labels); !column.times.empty()) {
    column.dates = true, column.fineness = in_days;
  }
}

// The times of a column that is monotone apart from a few missing cells, which still shows the rows' order and spacing.
// Missing cells are interpolated, or extrapolated by steps of 1 at the ends. Any other column gives no times.
std::vector<double> times_across_holes(const Data& data, std::size_t index) {
  const DataTable::Column& column = data.table().columns[index];
  const Cells& cells = *column.cells;
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < data.rows(); ++row) {
    const bool is_text = !cells.flaws.empty() && cells.flaws[row] == CellFlaw::Text;
    if (is_text || !std::isnan(cells.numbers[row])) rows.push_back(row);
  }
  if (rows.size() < fewest_telling_rows || rows.size() == data.rows() || 2 * rows.size() <= data.rows()) return {};
  std::vector<double> known;
  try {
    known = data.select(rows).times(column.name);
  } catch (const InputError&) {
    return {};
  }
  const double direction = known[1] > known[0] ? 1 : -1;
  const auto turns = [&](double a, double b) { return direction * (b - a) <= 0; };
  if (std::ranges::adjacent_find(known, turns) != known.end()) return {};
  std::vector<double> times(data.rows());
  for (std::size_t row = 0, last = 0; row < times.size(); ++row) {
    if (last + 1 < rows.size() && rows[last + 1] == row) ++last;
    const bool between = rows[last] < row && last + 1 < rows.size();
    const double step =
        between ? (known[last + 1] - known[last]) / static_cast<double>(rows[last + 1] - rows[last]) : direction;
    times[row] = known[last] + step * (static_cast<double>(row) - static_cast<double>(rows[last]));
  }
  return times;
}

// The name that the model knows a column by; nothing if the column is taken, or shares its header.
std::optional<std::string> free_name(const DataTable& table, std::size_t index, const std::vector<std::string>& taken) {
  const std::string& header = table.columns[index].name;
  const auto alias = std::ranges::find(table.aliases, index, [](const auto& entry) { return entry.second; });
  const std::string& name = alias != table.aliases.end() ? alias->first : header;
  const bool is_taken = std::ranges::count(taken, folded(name), folded) > 0;
  if (is_taken || std::ranges::count(table.columns, header, &DataTable::Column::name) > 1) return std::nullopt;
  return name;
}

bool names_a_cycle(const std::string& header, const std::string& first_label) {
  const std::string name = folded(header);
  const auto holds = [&](const char* word) { return name.find(word) != name.npos; };
  const double year = parse_number(first_label.substr(0, 4)).value_or(0);
  return std::ranges::any_of(std::array{"year", "yy", "season", "month", "week", "day", "dow", "cycle"}, holds) ||
         (year >= 1500 && year <= 2200);
}

}  // namespace

std::vector<TimeColumn> time_columns_of(const Data& data, const std::vector<std::string>& taken) {
  const DataTable& table = data.table();
  std::vector<TimeColumn> found, divisions;
  for (std::size_t index = 0; index < table.columns.size(); ++index) {
    const std::string& header = table.columns[index].name;
    const std::optional<std::string> name = free_name(table, index, taken);
    if (!name) continue;
    const std::optional<TimeName> named = read_header(*name);
    const bool dates = !table.columns[index].cells->flaws.empty() && data.holds_dates(header);
    if (!named && !dates) {
      if (may_divide_a_year(*name)) divisions.push_back({header, in_any_unit, false, {}, data.labels(header)});
      continue;
    }
    TimeColumn column = {header, named ? named->fineness : in_days, dates};
    try {
      column.times = data.times(header);
      if (dates) column.fineness = in_days;
    } catch (const InputError&) {
      column.times = times_across_holes(data, index);
      if (column.times.empty() && !named) continue;
      if (column.times.empty()) column.labels = data.labels(header), guess_times(column);
    }
    const bool has_dates = column.dates && !column.times.empty();
    if (named && named->is_doubtful && !has_dates && !behave_as_times(column.times)) continue;
    found.push_back(std::move(column));
  }
  std::ranges::stable_sort(found, {}, &TimeColumn::fineness);
  if (!found.empty() && found.back().fineness == in_years)
    found.insert(found.end(), divisions.begin(), divisions.end());
  return found;
}

std::optional<TimeColumn> rising_first_column(const Data& data, const std::vector<std::string>& taken) {
  const DataTable::Column& first = data.table().columns.front();
  const std::vector<double>& numbers = first.cells->numbers;
  const auto falters = [](double a, double b) { return !(a < b); };
  const auto leaps = [](double a, double b) { return b - a != 1; };
  if (numbers.size() <= fewest_telling_rows || first.name.empty() || !free_name(data.table(), 0, taken) ||
      std::ranges::adjacent_find(numbers, falters) != numbers.end() ||
      std::ranges::adjacent_find(numbers, leaps) == numbers.end()) {
    return std::nullopt;
  }
  return TimeColumn{first.name, in_any_unit, false, numbers};
}

std::optional<std::string> column_of_series(const Data& data, const std::vector<std::string>& taken,
                                            const std::vector<std::size_t>& first_rows) {
  const DataTable& table = data.table();
  for (std::size_t index = 0; index < table.columns.size(); ++index) {
    const std::string& header = table.columns[index].name;
    if (!free_name(table, index, taken)) continue;
    const std::vector<std::string> labels = data.labels(header);
    const std::vector<double>& numbers = table.columns[index].cells->numbers;
    std::vector<std::size_t> changes;
    for (std::size_t row = 1; row < labels.size(); ++row) {
      if (labels[row] != labels[row - 1]) changes.push_back(row);
    }
    // Numbered units count up by 1. Other numbers are taken for a covariate that changes once a year or once a day.
    const auto is_next = [&](std::size_t row) {
      return std::isnan(numbers[row]) || numbers[row] == numbers[row - 1] + 1;
    };
    if (changes == first_rows && std::ranges::all_of(changes, is_next) && !names_a_cycle(header, labels[0]))
      return header;
  }
  return std::nullopt;
}

}  // namespace shoal::detail
