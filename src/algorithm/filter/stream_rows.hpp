#pragma once
// What an OnlineFilter allows of its rows that a whole table may not have: absent columns, and a time that repeats.

#include <shoal/model/bound_model.hpp>
#include <span>

namespace shoal {

// The observations for which the table has no column.
std::vector<std::string> absent_observations(const Outline& outline, const Data& table);

// The table with a column of missing values for each observation that it lacks. A column that the model does not read
// may be a misspelt observation, so it adds a warning, and is an InputError if the table has no observation at all.
Data with_absent_observations(const Outline& outline, const Data& table, const std::string& time,
                              std::vector<std::string>& warnings);

// Returns the rows at the latest time once `added` has followed `latest`, which were those at the latest time before.
// Throws an InputError if the model cannot take a second row at one time, or if a row of `latest` has come again.
std::vector<double> rows_at_latest_time(const BoundModel& model, std::span<const double> latest,
                                        std::span<const double> added, bool dates);

// A row with nothing observed and no move, at the time of `row` and with its covariates.
std::vector<double> empty_row_at(const RowLayout& layout, std::span<const double> row);

}  // namespace shoal
