#pragma once
// Columns that a model reads in another form than the file's: text, which becomes positions among labels, and lists of
// observations and long tables of units, whose lines become one row for each time.

#include <shoal/data/data.hpp>
#include <shoal/model/outline.hpp>

namespace shoal::detail {

struct Declaration;
struct Declarations;

// The distinct values of a column, in order of size if all are numbers, and otherwise in alphabetical order.
std::vector<std::string> levels_of(const Data& data, const std::string& column);

// The table with each of the model's text columns replaced by the labels' indices.
Data with_positions(const Outline& outline, Data data);

// A column as numbers, to be stored with a result. If they are read back, the model sees the same values as it did.
std::vector<double> storable_column(const Outline& outline, const Data& data, const std::string& column);

// The table with each column that `levels` names turned from indices back into labels.
Data with_labels(const std::map<std::string, std::vector<std::string>>& levels, Data data);

// A long table has a line for each unit and time, and one column `name` for a model's whole array `name[LABEL]`. This
// gives the first such array of a table, or null if it has none.
const Declaration* array_in_one_column(const Declarations& declared, const Data& table);

// The labels of an array's elements.
std::vector<std::string> element_labels(const Declarations& declared, const Declaration& array);

// A long table, with a row for each time and a column for each element, which is missing where its unit has no line. It
// gives nothing for any other table.
std::optional<Data> side_by_side(const Declarations& declared, const Data& table, const std::string& time,
                                 const std::string& unit);

// The reverse of side_by_side(): a line for each row and each of `labels`, which go in the column `unit`.
Data one_under_another(const Data& table, const std::string& unit, const std::vector<std::string>& labels);

// Converts one series, sorted by `time`, to the form that the model declares: text becomes indices of labels, and the
// lines of each observation list are gathered into rows.
Data as_declared(const Outline& outline, const Data& data, const std::string& time);

}  // namespace shoal::detail
