#pragma once
/// \file
/// The table that a model's observations, covariates and times come from.

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <shoal/data/dates.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace shoal {

namespace detail {
struct DataTable;
}

/// Named columns of equal length, with NaN for a missing value. Copies share their columns, so they are cheap.
///
/// A name finds its column whatever the letter case or padding, and an exact match wins. A name that finds no column,
/// or several, is an InputError.
/// \ingroup files
class Data {
 public:
  /// A table with no columns and no rows.
  Data();
  /// A table written in code: `Data{{"year", {1871, 1872}}, {"flow", {1120, 1160}}}`.
  Data(std::initializer_list<std::pair<std::string, std::vector<double>>> columns);
  /// Wraps a table that a file reader has filled in.
  explicit Data(detail::DataTable table);
  /// The underlying table, for shoal's own use.
  const detail::DataTable& table() const { return *table_; }

  /// Adds a column of numbers, or replaces the one of exactly that name.
  Data& add(std::string name, std::vector<double> values);
  /// Adds a column of labels or dates, or replaces the one of exactly that name.
  Data& add_text(std::string name, const std::vector<std::string>& cells);
  /// Makes `name` find the column `header`, as `--column NAME=HEADER` does. Two aliases may swap two columns.
  Data& alias(std::string name, std::string_view header);
  /// Gives the column `header` another name.
  Data& rename(std::string_view header, std::string name);

  /// The number of rows.
  std::size_t rows() const;
  /// The columns' names, in order.
  std::vector<std::string> names() const;
  /// The file that the table was read from; empty for one built in code.
  const std::string& source() const;
  /// The parts of the file that were left out and might have been data, unless CsvOptions::warn was told of them. An
  /// algorithm adds these to the warnings of its result.
  const std::vector<std::string>& warnings() const;
  /// Whether `name` finds any column.
  bool has(std::string_view name) const;

  /// A column as numbers; an InputError names the first cell that is not one. The reference lasts as long as some
  /// copy of this table holds the column.
  const std::vector<double>& column(std::string_view name) const;
  /// A column as text, without padding. A missing number is "".
  std::vector<std::string> labels(std::string_view name) const;
  /// Flags the cells of a column that hold a missing value, such as NA or nothing, whether the rest are text or
  /// numbers.
  std::vector<bool> missing(std::string_view name) const;
  /// A column as times: numbers as they are, dates as days since 1970-01-01. Each must be present and finite. Their
  /// order is not checked, since the units of a panel each have their own.
  std::vector<double> times(std::string_view name) const;
  /// Whether times() reads this column as dates.
  bool holds_dates(std::string_view name) const;

  /// The given rows, counted from 0, in the given order. Messages still give their original lines.
  Data select(const std::vector<std::size_t>& indices) const;
  /// A cell's place, for messages: `nile.csv, line 5, column 2 ("flow")`, or `row 4, column "flow"` in a table
  /// built in code. `row` counts from 0, and the text from 1.
  std::string where(std::size_t row, std::string_view name) const;

 private:
  detail::DataTable& edit();

  std::shared_ptr<const detail::DataTable> table_;
};

}  // namespace shoal
