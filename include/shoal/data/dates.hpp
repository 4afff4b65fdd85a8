#pragma once
/// \file
/// Dates as times. A date is the number of days since 1970-01-01 00:00 UTC, and a time of day is its fraction.

#include <string>
#include <string_view>

namespace shoal {

/// One time as `--start` gives it: an ISO date or date-time if the table's times are `dates`, else a number.
/// The other kind is an InputError, since it would lie on another scale.
/// \ingroup files
double parse_time(std::string_view text, bool dates);

/// `1978-01-22`, or `1978-01-22T06:30:00` when `days` is not whole; to the microsecond.
/// \ingroup files
std::string format_date(double days);

}  // namespace shoal
