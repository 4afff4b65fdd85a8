#pragma once
// How a table's rows fall into units and into the order of time.

#include <shoal/model/rows.hpp>

namespace shoal::detail {

// Whether DataOptions::time is a column, and not a way of saying that rows are at 1, 2, 3...
bool names_a_time_column(const std::string& time);
// The column that holds the times of DataOptions::inputs.
std::string time_column_of_inputs(const DataOptions& options);

// A table of one column.
Data table_of_times(const std::string& column, const std::vector<double>& times, bool dates);

using RowsByUnit = std::vector<std::vector<std::size_t>>;

// Units are in order of appearance.
RowsByUnit rows_by_unit(const std::vector<std::string>& labels);

// The rows of each unit in the order of their times. A table that is so already is left as it is; any other has its
// units one after another, in order of appearance. `unit` need not be a column.
Data in_time_order(const Data& table, const std::string& time, const std::string& unit);

// Each row's unit. An InputError for a label that is missing, is not text, or may be another spelling of another.
std::vector<std::string> unit_labels(const Data& table, const std::string& unit, const std::string& time);

}  // namespace shoal::detail
