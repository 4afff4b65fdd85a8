#pragma once
// Groups a table's rows into units, and sorts them by time.

#include <shoal/model/rows.hpp>

namespace shoal::detail {

// Whether a value of DataOptions::time names a column. An empty text and "none" do not.
bool names_a_time_column(const std::string& time);
// The column that holds the times of DataOptions::inputs.
std::string time_column_of_inputs(const DataOptions& options);

// A table with just one column, which holds these times.
Data table_of_times(const std::string& column, const std::vector<double>& times, bool dates);

// A label without the differences that typing and spreadsheets introduce: case, accents, spaces, punctuation at its
// ends, and 7 written as 07 or 7.0.
std::string plain_spelling(const std::string& label);

using RowsByUnit = std::vector<std::vector<std::size_t>>;

// The row numbers of each unit, given each row's label. Units are in order of appearance.
RowsByUnit rows_by_unit(const std::vector<std::string>& labels);

// The table with each unit's rows in order of time. If they already are, it is returned unchanged. Otherwise the units
// come one after another, in order of appearance. A `unit` that is not a column is ignored.
Data in_time_order(const Data& table, const std::string& time, const std::string& unit);

// Each row's unit label. Throws an InputError for a label that is missing, is not UTF-8, or may be a misspelling of
// another.
std::vector<std::string> unit_labels(const Data& table, const std::string& unit, const std::string& time);

}  // namespace shoal::detail
