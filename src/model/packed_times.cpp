// Detects dates that are written as plain numbers, such as 20200131 for a day or 20001 for a quarter. Read as numbers,
// they would leap at the end of each month or year.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <shoal/support/error.hpp>

#include "model/time_review.hpp"

namespace shoal::detail {
namespace {

// One field of a packed date, such as the month: its radix within the number, and its valid range.
struct Digits {
  int base, least, most;
};

constexpr Digits packed_year = {10'000, 1500, 2200}, short_year = {100, 0, 99}, packed_quarter = {10, 1, 4},
                 packed_month = {100, 1, 12}, packed_week = {100, 1, 53}, packed_day = {100, 1, 31},
                 day_of_year = {1000, 1, 366}, packed_hour = {100, 0, 24}, packed_sixty = {100, 0, 59};

// One way of writing a date or a time of day as a number.
struct Packing {
  std::vector<Digits> fields;  // The longest unit of time comes first.
  double scale = 1;            // Multiplying by this makes the number whole.
  // Whether fitting this packing is proof enough. Plain numbers fit the other packings by chance, so those count only
  // if unpacking makes the gaps even.
  bool distinctive = false;
};

const std::vector<Packing>& packings() {
  static const std::vector<Packing> all = {
      {{packed_year, packed_week}, 1, true},  // This matches months too.
      {{packed_year, packed_month, packed_day}, 1, true},
      {{packed_year, packed_month, packed_day, packed_hour}, 1, true},
      {{packed_year, packed_month, packed_day, packed_hour, packed_sixty}, 1, true},
      {{packed_year, packed_month, packed_day, packed_hour, packed_sixty, packed_sixty}, 1, true},
      {{packed_year, packed_quarter}},
      {{packed_year, packed_quarter}, 10},
      {{packed_year, packed_month}, 100},
      {{packed_year, packed_week}, 100},
      {{packed_year, {100, 1, 4}}, 100},
      {{packed_year, packed_month, packed_day}, 10'000},
      {{packed_year, day_of_year}},
      {{packed_year, day_of_year}, 1000},
      {{short_year, packed_month}},
      {{short_year, packed_month, packed_day}},
      {{packed_hour, packed_sixty}},
      {{packed_hour, packed_sixty}, 100},
      {{packed_hour, packed_sixty, packed_sixty}}};
  return all;
}

struct Unpacked {
  double digits;  // The number after scaling.
  double count;   // The time in units of the last field, as if every month had 31 days and every year 53 weeks.
};

std::optional<Unpacked> unpacked(double time, const Packing& packing) {
  const double digits = std::round(time * packing.scale);
  if (std::abs(digits - time * packing.scale) > 1e-6 || digits < 0) return std::nullopt;
  double rest = digits, count = 0, unit = 1;
  for (auto field = packing.fields.rbegin(); field != packing.fields.rend(); ++field) {
    const double value = std::fmod(rest, field->base);
    if (value < field->least || value > field->most) return std::nullopt;
    count += value * unit;
    unit *= field->most - field->least + 1;
    rest = (rest - value) / field->base;
  }
  return rest == 0 ? std::optional(Unpacked{digits, count}) : std::nullopt;
}

// If the times fit the packing, the first row at which they leap because a field starts again.
std::optional<std::size_t> first_leap(const std::vector<double>& times, const Packing& packing) {
  std::vector<std::pair<std::size_t, double>> leaps;  // The row of each leap, and its gap after unpacking.
  std::map<double, std::size_t> plain_gaps;
  std::optional<Unpacked> last;
  for (std::size_t row = 0; row < times.size(); ++row) {
    const std::optional<Unpacked> now = unpacked(times[row], packing);
    if (!now) return std::nullopt;
    if (last) {
      const double gap = now->count - last->count;
      gap != now->digits - last->digits ? void(leaps.emplace_back(row, gap)) : void(++plain_gaps[gap]);
    }
    last = now;
  }
  if (leaps.empty()) return std::nullopt;
  if (packing.distinctive) return leaps[0].first;
  if (plain_gaps.empty()) return std::nullopt;
  const double usual = std::ranges::max_element(plain_gaps, {}, [](const auto& entry) { return entry.second; })->first;
  const int longest = packing.fields.back().most;
  // Unpacking gives every month and year its greatest length, so a shorter one makes a gap too long by up to this.
  const double surplus = longest == 31 ? 3 : longest == 53 || longest == 366 ? 1 : 0;
  // Times such as 30, 40, 50, 100, 150 look like a clock passing the hour, but only become sparser. A real clock would
  // go on from 100 with its usual gap.
  const bool is_clock = packing.fields.front().most == packed_hour.most;
  const auto goes_on = [&](std::size_t row) {
    return row + 1 < times.size() && std::round((times[row + 1] - times[row]) * packing.scale) == usual;
  };
  const auto even = [&](const auto& leap) {
    return leap.second >= usual && leap.second <= usual + surplus && (!is_clock || times[0] > 0 || goes_on(leap.first));
  };
  const bool evens_out = 2 * std::ranges::count_if(leaps, even) > std::ssize(leaps);
  return evens_out ? std::optional(leaps[0].first) : std::nullopt;
}

}  // namespace

bool are_packed(const std::vector<double>& times) {
  return std::ranges::any_of(packings(),
                             [&](const Packing& packing) { return first_leap(times, packing).has_value(); });
}

void check_not_packed(const std::vector<double>& times, const Data& data, const std::string& column) {
  for (const Packing& packing : packings()) {
    const std::optional<std::size_t> leap = first_leap(times, packing);
    if (!leap) continue;
    const std::size_t earlier = times.size() - data.rows();
    throw InputError(fmt::format(
        "{}: {} and {} look like dates or times of day, but as numbers they are {:.6g} apart: write dates as 2020-01, "
        "2020-01-31 or 2020-01-31T23:00, or count the times from the first",
        data.where(std::max(*leap, earlier) - earlier, column), times[*leap - 1], times[*leap],
        times[*leap] - times[*leap - 1]));
  }
}

}  // namespace shoal::detail
