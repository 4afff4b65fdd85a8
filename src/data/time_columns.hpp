#pragma once
// Finding the columns of a table that hold times, when the user has named none.

#include <optional>
#include <shoal/data/data.hpp>
#include <string>
#include <vector>

namespace shoal::detail {

enum Fineness { in_years, in_quarters, in_months, in_weeks, in_days, in_hours, in_minutes, in_seconds, in_any_unit };

// A column that holds times, or a part of a date such as the month.
struct TimeColumn {
  // Whether `times` is a guess from ambiguous labels, such as 3/2/20 or 09:30, which Data::times() refuses.
  bool is_guessed() const { return !times.empty() && !labels.empty(); }
  bool is_clock() const { return is_guessed() && !dates; }

  std::string name;
  int fineness;
  bool dates = false;
  std::vector<double> times;        // set if the times can be read or guessed
  std::vector<std::string> labels;  // set if they cannot be read for certain, as with the names of months
};

// The columns that hold dates or have a name such as "week", the coarsest first. Those in `taken` are left out.
std::vector<TimeColumn> time_columns_of(const Data& data, const std::vector<std::string>& taken);

// The table's first column, whatever its name, if it is not `taken` and rises by steps other than 1.
std::optional<TimeColumn> rising_first_column(const Data& data, const std::vector<std::string>& taken);

// A column that seems to name a panel's units: it is not `taken`, and its labels change exactly at `first_rows`.
std::optional<std::string> column_of_series(const Data& data, const std::vector<std::string>& taken,
                                            const std::vector<std::size_t>& first_rows);

}  // namespace shoal::detail
