#include <fmt/format.h>

#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <set>
#include <shoal/data/dates.hpp>
#include <shoal/support/error.hpp>

#include "data/data_table.hpp"
#include "data/date_reader.hpp"

namespace shoal {
namespace detail {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return c >= 'a' && c <= 'z'; }

// A run of digits, or a month's name (which has no digits).
struct Field {
  int value = -1;
  int digits = 0;
  bool is_name() const { return value > 0 && digits == 0; }
  bool is_short() const { return digits == 1 || digits == 2; }
};

class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}
  bool done() const { return rest_.empty(); }

  bool take(std::string_view word) {
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  // Consumes a run of any of these characters. Returns the first, or 0 if there was none.
  char take_any(std::string_view characters) {
    const std::string_view run = take_while([&](char c) { return characters.find(c) != std::string_view::npos; });
    return run.empty() ? '\0' : run.front();
  }

  Field number() {
    const std::string_view run = take_while(is_digit);
    Field field{.digits = static_cast<int>(run.size())};
    std::from_chars(run.data(), run.data() + run.size(), field.value);
    return field;
  }

  double fraction() {
    double value = 0, unit = 1;
    for (const char digit : take_while(is_digit)) value += (digit - '0') * (unit /= 10);
    return value;
  }

  Field number_or_month() {
    static constexpr std::array<std::string_view, 12> months{"january",   "february", "march",    "april",
                                                             "may",       "june",     "july",     "august",
                                                             "september", "october",  "november", "december"};
    const std::string_view word = take_while(is_letter);
    if (word.empty()) return number();
    for (int month = 0; month < 12; ++month) {
      if (word.size() >= 3 && months[month].starts_with(word)) return {.value = month + 1};
    }
    return {};
  }

 private:
  template <class Predicate>
  std::string_view take_while(Predicate holds) {
    std::size_t length = 0;
    while (length < rest_.size() && holds(rest_[length])) ++length;
    const std::string_view run = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return run;
  }

  std::string_view rest_;
};

double day_number(Field year, Field month, Field day) {
  if (year.digits != 4 || !(month.is_short() || month.is_name()) || !day.is_short()) return NAN;
  const auto date = std::chrono::year(year.value) / month.value / day.value;
  return date.ok() ? static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count()) : NAN;
}

// The day of an ISO week, whose first day is Monday. Week 1 is the one that holds 4 January.
double week_day_number(Field year, Field week, Field day) {
  using namespace std::chrono;
  if (year.digits != 4 || !week.is_short() || day.digits != 1 || day.value < 1 || day.value > 7) return NAN;
  const sys_days fourth = std::chrono::year(year.value) / January / 4;
  const sys_days monday = fourth - (weekday(fourth) - Monday) + weeks(week.value - 1);
  if (year_month_day(monday + days(3)).year() != std::chrono::year(year.value)) return NAN;
  return static_cast<double>(monday.time_since_epoch().count() + day.value - 1);
}

// The first day of 2000Q1, Q1 2000, 2000M01, 2020-W02 or 2020-W02-3; NaN for any other text.
double read_period(Scanner text) {
  const auto quarter_start = [](Field year, Field quarter) {
    return quarter.digits == 1 ? day_number(year, {3 * quarter.value - 2, 2}, {1, 1}) : NAN;
  };
  double day = NAN;
  if (text.take("q")) {
    const Field quarter = text.number();
    text.take_any("-/. ");
    day = quarter_start(text.number(), quarter);
    return text.done() ? day : NAN;
  }
  const Field year = text.number();
  text.take_any("-/.: ");
  if (text.take("q")) {
    day = quarter_start(year, text.number());
  } else if (text.take("w")) {
    const Field week = text.number();
    day = week_day_number(year, week, text.take("-") ? text.number() : Field{1, 1});
  } else if (text.take("m")) {
    day = day_number(year, text.number(), {1, 1});
  }
  return text.done() ? day : NAN;
}

// Reads a time zone, as seconds east of Greenwich. Returns NaN if the text is not a zone.
double read_zone(Scanner& text) {
  if (text.done() || text.take("z") || text.take("utc") || text.take("gmt")) return 0;
  const int sign = text.take("+") ? 1 : text.take("-") ? -1 : 0;
  const Field first = text.number();
  if (sign == 0 || (first.digits != 2 && first.digits != 4)) return NAN;
  const int hours = first.digits == 4 ? first.value / 100 : first.value;
  const int minutes = first.digits == 4 ? first.value % 100 : text.take(":") ? text.number().value : 0;
  if (hours > 23 || minutes < 0 || minutes > 59) return NAN;
  return sign * (hours * 3600 + minutes * 60);
}

// The rest of the text as seconds after midnight UTC; NaN for what is not a time of day.
double read_clock(Scanner& text) {
  if (text.done()) return 0;
  if (!text.take_any("t ,")) return NAN;
  Field hour = text.number();
  const Field minute = text.take(":") ? text.number() : Field{};
  const Field second = text.take(":") ? text.number() : Field{0, 2};
  const double fraction = text.take(".") || text.take(",") ? text.fraction() : 0;
  if (!hour.is_short() || minute.digits != 2 || second.digits != 2) return NAN;
  text.take_any(" ");
  if (const bool afternoon = text.take("pm"); afternoon || text.take("am")) {
    if (hour.value < 1 || hour.value > 12) return NAN;
    hour.value = hour.value % 12 + (afternoon ? 12 : 0);
    text.take_any(" ");
  }
  const double seconds = hour.value * 3600 + minute.value * 60 + second.value + fraction;
  const double zone = read_zone(text);
  return text.done() && minute.value < 60 && second.value <= 60 && seconds <= 86400 ? seconds - zone : NAN;
}

// Whether these dates read as the first days of regularly spaced months that continue into a new year. With day and
// month swapped, they would be the first few days of each January, which is far less likely.
bool are_monthly(const std::vector<double>& dates) {
  using namespace std::chrono;
  std::set<year_month> all;
  for (const double day : dates) {
    const year_month_day date(sys_days(days(static_cast<int>(std::floor(day)))));
    if (date.day() != 1d) return false;
    all.insert(date.year() / date.month());
  }
  months within = months::max(), across = months::max();
  for (auto before = all.begin(), next = std::next(before); next != all.end(); before = next++) {
    months& least = before->year() == next->year() ? within : across;
    least = std::min(least, *next - *before);
  }
  return within != months::max() && across <= within;
}

}  // namespace

std::optional<bool> has_day_first(const TextCells& column) {
  std::vector<double> day_first, month_first;
  for (std::size_t row = 0; row < column.size(); ++row) {
    const std::optional<DateReadings> date = read_date(column[row]);
    if (!date) continue;
    if (std::isnan(date->day_first) || std::isnan(date->month_first)) return std::isnan(date->month_first);
    day_first.push_back(date->day_first);
    month_first.push_back(date->month_first);
  }
  if (day_first.empty() || are_monthly(day_first) == are_monthly(month_first)) return std::nullopt;
  return are_monthly(day_first);
}

std::optional<DateReadings> read_date(std::string_view cell) {
  const std::string lower = folded(cell);
  Scanner text(lower);
  if (const double day = read_period(text); !std::isnan(day)) return DateReadings{day, day};
  const Field first = text.number_or_month();
  const char separator = text.take_any("-/. ");
  const Field second = text.number_or_month();

  DateReadings days{};
  if (text.done()) {
    // A year and a month are accepted only in unambiguous forms: 2000/01 may be a season, and 1.2000 is a number.
    const bool year_first = (separator == '-' && second.digits == 2) || second.is_name();
    const bool year_last = first.is_name() || separator == '/' || (separator == '-' && first.digits == 2);
    const Field day{1, 1};
    days.day_first = days.month_first = first.digits == 4 && year_first ? day_number(first, second, day)
                                        : year_last                     ? day_number(second, first, day)
                                                                        : NAN;
  } else {
    text.take_any("-/., ");
    const Field third = text.number();
    if (first.digits == 4) {
      days.day_first = days.month_first = day_number(first, second, third);
    } else if (first.is_name()) {
      days.day_first = days.month_first = day_number(third, first, second);
    } else if (second.is_name() || separator == '.') {
      days.day_first = days.month_first = day_number(third, second, first);
    } else {
      days = {day_number(third, second, first), day_number(third, first, second)};
    }
  }
  const double time_of_day = read_clock(text) / 86400;
  days = {days.day_first + time_of_day, days.month_first + time_of_day};
  if (std::isnan(days.day_first) && std::isnan(days.month_first)) return std::nullopt;
  return days;
}

}  // namespace detail

double parse_time(std::string_view text, bool dates) {
  text = detail::trimmed(text);
  if (dates) {
    const auto days = detail::read_date(text);
    if (days && days->day_first == days->month_first) return days->day_first;
    throw InputError(fmt::format("the times are dates, so {} must be a date such as 1978-01-22", detail::shown(text)));
  }
  double value = NAN;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, value).ptr == end && std::isfinite(value)) return value;
  throw InputError(fmt::format("the times are numbers, so {} must be a number too", detail::shown(text)));
}

std::string format_date(double days) {
  using namespace std::chrono;
  constexpr double year_0 = -719528, year_10000 = 2932897;
  if (!(days >= year_0 && days < year_10000)) return fmt::format("{}", days);
  // A time held in days has a rounding error of about a microsecond, which must not appear in the text.
  const double exact = (days - std::floor(days)) * 86400e6, rounded = std::round(exact / 1000) * 1000;
  const auto time = sys_days(std::chrono::days(static_cast<int>(std::floor(days)))) +
                    microseconds(std::llround(std::abs(exact - rounded) < 2 + std::abs(days) * 4e-5 ? rounded : exact));
  const sys_days midnight = floor<std::chrono::days>(time);
  const year_month_day date(midnight);
  std::string text = fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                                 static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
  const auto us = (time - midnight).count(), ms = us / 1000;
  if (us != 0) text += fmt::format("T{:02}:{:02}:{:02}", ms / 3600000, ms / 60000 % 60, ms / 1000 % 60);
  if (us % 1000000 != 0) text += fmt::format(".{:03}", ms % 1000);
  if (us % 1000 != 0) text += fmt::format("{:03}", us % 1000);
  return text;
}

}  // namespace shoal
