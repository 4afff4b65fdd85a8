#pragma once
// Columns that a model reads in another form than the file's: text, which becomes positions among labels, and lists of
// observations, whose lines become one row for each time.

#include <shoal/data/data.hpp>
#include <shoal/model/outline.hpp>

namespace shoal::detail {

// The distinct values of a column, in order of size if all are numbers, and otherwise in alphabetical order.
std::vector<std::string> levels_of(const Data& data, const std::string& column);

// The table with each of the model's text columns replaced by the labels' indices.
Data with_positions(const Outline& outline, Data data);

// A column as numbers, to be stored with a result. If they are read back, the model sees the same values as it did.
std::vector<double> storable_column(const Outline& outline, const Data& data, const std::string& column);

// The table with each column that `levels` names turned from indices back into labels.
Data with_labels(const std::map<std::string, std::vector<std::string>>& levels, Data data);

// Converts one series, sorted by `time`, to the form that the model declares: text becomes indices of labels, and the
// lines of each observation list are gathered into rows.
Data as_declared(const Outline& outline, const Data& data, const std::string& time);

}  // namespace shoal::detail
