#pragma once
// Whether the times that a run gives its rows are the times that the file means.

#include <cmath>
#include <optional>
#include <shoal/data/data.hpp>
#include <string>
#include <vector>

#include "data/time_columns.hpp"

namespace shoal::detail {

struct InputGrids;

// Throws an InputError if numbers such as 2020013123 or 2000.12 are dates, and so would leap at the end of each day or
// year. `times` ends with the column's own.
void check_not_packed(const std::vector<double>& times, const Data& data, const std::string& column);

bool are_packed(const std::vector<double>& times);

// The gaps between the rows of one or more series.
struct Gaps {
  void include(const Gaps& other);
  // If they vary and the model moves in the same way whatever they are.
  std::optional<std::string> warning(const InputGrids& run) const;

  double least = INFINITY, most = 0;
  bool trading_days = true;  // they skip only weekends and holidays
  std::string column;        // that holds the times, if the run does not use it
};

// Looks over the tables of one series as they come.
class TimeReview {
 public:
  // Throws an InputError if the run's times are packed dates, or are 1, 2, 3... and a column says otherwise.
  void add(const InputGrids& run, const Data& rows, std::size_t rows_before);

  Gaps gaps;

 private:
  std::vector<TimeColumn> latest_;  // the last few rows, for a series that comes a row at a time
};

}  // namespace shoal::detail
