// The times of a forecast's rows, continued from those of the data.

#include "algorithm/simulate/forecast_start.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "model/row_order.hpp"
#include "support/option_name.hpp"

namespace shoal {
namespace {

constexpr std::size_t most_horizon = 10'000'000;

// The dates that follow, if these are a fixed number of months apart, on one day of the month or on the last.
std::optional<std::vector<double>> months_ahead(const std::vector<double>& times, std::size_t horizon) {
  using namespace std::chrono;
  const auto date_of = [](double time) { return year_month_day(sys_days(days(static_cast<int>(std::floor(time))))); };
  const auto month_of = [&](double time) { return date_of(time).year() / date_of(time).month(); };
  const months step = times.size() < 2 ? months(0) : month_of(times[1]) - month_of(times[0]);
  if (step <= months(0) || static_cast<double>(step.count()) * static_cast<double>(horizon) > 12 * 5000) return {};
  for (const day wanted : {day(31), date_of(times[0]).day()}) {
    std::vector<double> all(times.size() + horizon);
    for (std::size_t r = 0; r < all.size(); ++r) {
      const year_month own = month_of(times[0]) + step * static_cast<int>(r);
      const sys_days date = own / std::min(wanted, (own / last).day());
      all[r] = static_cast<double>(date.time_since_epoch().count()) + (times[0] - std::floor(times[0]));
    }
    const auto same = [](double a, double b) { return std::abs(a - b) < 1e-6; };
    if (std::equal(times.begin(), times.end(), all.begin(), same))
      return std::vector(all.begin() + std::ssize(times), all.end());
  }
  return {};
}

// The times that follow, if these are evenly spaced. The tolerance allows for rounded times, such as 1891.083 for a
// month.
std::optional<std::vector<double>> steps_ahead(const std::vector<double>& times, std::size_t horizon) {
  const double gap = (times.back() - times.front()) / static_cast<double>(times.size() - 1);
  const auto uneven = [&](double a, double b) { return std::abs(b - a - gap) > 0.015 * gap; };
  if (times.size() < 2 || std::ranges::adjacent_find(times, uneven) != times.end()) return {};
  std::vector<double> ahead(horizon);
  for (std::size_t r = 0; r < ahead.size(); ++r) ahead[r] = times.back() + gap * static_cast<double>(r + 1);
  return ahead;
}

// The weekdays that follow, if these dates are trading days: Monday to Friday, but for a few holidays.
std::optional<std::vector<double>> weekdays_ahead(const std::vector<double>& times, std::size_t horizon) {
  const auto is_weekday = [](double time) {
    using namespace std::chrono;
    return weekday(sys_days(days(static_cast<int>(std::floor(time))))).iso_encoding() <= 5;
  };
  const auto next_weekday = [&](double time) {
    while (!is_weekday(++time)) {
    }
    return time;
  };
  std::size_t skips = 0;
  for (std::size_t r = 1; r < times.size(); ++r) {
    if (std::floor(times[r]) == std::floor(times[r - 1])) return {};
    if (std::floor(times[r]) != std::floor(next_weekday(times[r - 1]))) ++skips;
  }
  if (times.size() < 3 || 5 * skips >= times.size() || !std::ranges::all_of(times, is_weekday)) return {};
  std::vector<double> ahead = {next_weekday(times.back())};
  while (ahead.size() < horizon) ahead.push_back(next_weekday(ahead.back()));
  return ahead;
}

}  // namespace

Data rows_ahead(const Data& data, const ForecastOptions& options) {
  const std::string& column = options.data.time;
  if (options.future.rows() > 0) return detail::in_time_order(options.future, column, options.data.unit);
  if (!options.future.names().empty()) throw InputError("the table of future rows has none");
  if (options.horizon < 1 || options.horizon > most_horizon) {
    throw InputError(fmt::format("the horizon must be from 1 to {} rows", most_horizon));
  }
  if (!detail::names_a_time_column(column) || data.rows() == 0) {
    return Data().add("(row)", std::vector<double>(options.horizon));
  }
  const std::vector<double> times = data.times(column);
  const bool dates = data.holds_dates(column);
  std::optional<std::vector<double>> ahead = dates ? months_ahead(times, options.horizon) : std::nullopt;
  if (!ahead) ahead = steps_ahead(times, options.horizon);
  if (!ahead && dates) ahead = weekdays_ahead(times, options.horizon);
  // If times repeat, any row ahead will do: reading the rows then reports the repeat, which is the more useful error.
  if (!ahead && std::ranges::adjacent_find(times) != times.end()) ahead = std::vector{times.back() + 1};
  if (!ahead) {
    throw InputError("the rows are not evenly spaced, so give the times of those ahead with " + option_name("future"));
  }
  return detail::table_of_times(column, *ahead, dates);
}

}  // namespace shoal
