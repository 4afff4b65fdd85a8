#pragma once
// Columns that a model reads in another form than the file's: text, which becomes positions among labels, and lists of
// observations, whose lines become one row for each time.

#include <shoal/data/data.hpp>
#include <shoal/model/outline.hpp>

namespace shoal::detail {

// The distinct values of a column, in order of size if all are numbers, and otherwise in alphabetical order.
std::vector<std::string> levels_of(const Data& data, const std::string& column);

// The table with each of the model's text columns replaced by positions.
Data with_positions(const Outline& outline, Data data);

// A column as numbers that the model reads as it would the column itself, for storing with a result.
std::vector<double> storable_column(const Outline& outline, const Data& data, const std::string& column);

// The table with each column that `levels` names turned from positions back into labels.
Data with_labels(const std::map<std::string, std::vector<std::string>>& levels, Data data);

// One series, in order of `time`, with positions for its text and with the model's lists gathered into rows.
Data as_declared(const Outline& outline, const Data& data, const std::string& time);

}  // namespace shoal::detail
