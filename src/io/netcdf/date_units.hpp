#pragma once
// Dates in a .nc file. A time of day is stored as a whole number of some unit, since other programs turn a fraction of
// a day into a time that is some nanoseconds out.

#include <array>
#include <cmath>

namespace shoal::io {

struct DateUnit {
  const char* name;
  double per_day;

  double count_of(double days) const {
    return std::floor(days) * per_day + std::round((days - std::floor(days)) * per_day);
  }
  double days_of(double count) const {
    const double whole = std::floor(count / per_day);
    return whole + (count - whole * per_day) / per_day;
  }
};

inline constexpr std::array<DateUnit, 4> date_units = {{{"days since 1970-01-01", 1},
                                                        {"seconds since 1970-01-01", 86400},
                                                        {"milliseconds since 1970-01-01", 86400e3},
                                                        {"microseconds since 1970-01-01", 86400e6}}};

// The least 64-bit integer, which NumPy too takes for a missing time.
inline constexpr double missing_date = -0x1p63;

}  // namespace shoal::io
