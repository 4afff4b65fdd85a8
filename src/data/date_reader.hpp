#pragma once

#include <optional>
#include <string_view>

namespace shoal::detail {

/// A date's day number under each order in which 01/02/2024 can be read; NaN where that order gives no date.
/// The two are equal for a form that leaves no doubt.
struct DateReadings {
  double day_first;
  double month_first;
};

/// Reads 1978-01-22, 1978/1/22, 1978-01, 22.01.1978, 22 Jan 1978, January 22, 1978 or 1/22/1978, then perhaps a time
/// of day and a zone. A period, such as 1978Q1, 1978M01 or 1978-W03, is its first day. The year has four digits.
std::optional<DateReadings> read_date(std::string_view text);

class TextCells;

/// Whether a column of dates such as 01/02/2024 has its days first; nothing if the column does not show it.
std::optional<bool> has_day_first(const TextCells& column);

}  // namespace shoal::detail
