#pragma once
// Checks that the times which a run gives its rows are the times that the file means.

#include <cmath>
#include <optional>
#include <shoal/data/data.hpp>
#include <string>
#include <vector>

#include "data/time_columns.hpp"

namespace shoal::detail {

struct InputGrids;

// Throws an InputError if the times are dates written as numbers, such as 2020013123 or 2000.12, which would leap at
// the end of each day or year. `times` ends with the values of `column` in `data`.
void check_not_packed(const std::vector<double>& times, const Data& data, const std::string& column);

bool are_packed(const std::vector<double>& times);

// The range of the gaps in time between the rows of one or more series.
struct Gaps {
  void include(const Gaps& other);
  // A warning if the gaps vary but move() ignores their length.
  std::optional<std::string> warning(const InputGrids& run) const;

  double least = INFINITY, most = 0;
  bool trading_days = true;  // The dates skip only weekends and holidays.
  std::string column;        // The column that holds the times, if the run does not use it.
};

// Checks the times of one series, whose rows may come in several tables.
class TimeReview {
 public:
  // Throws an InputError if the run's times are dates written as numbers, or if the run puts the rows at 1, 2, 3... and
  // a column of times contradicts that. `times` are those that the run gives to `rows`.
  void add(const InputGrids& run, const Data& rows, const std::vector<double>& times, std::size_t rows_before);

  Gaps gaps;

 private:
  std::vector<TimeColumn> latest_;  // The times of the last few rows, for a series that comes a row at a time.
};

}  // namespace shoal::detail
