#pragma once

#include <shoal/io/csv.hpp>
#include <string>
#include <vector>

#include "data/data_table.hpp"
#include "io/csv_rows.hpp"

namespace shoal::io {

/// How a file lays out its table.
struct CsvLayout {
  char separator = '\t';           // In a file of one column it is a tab, so that a comma is part of a number.
  std::size_t header_line = 0;     // From 1; 0 when no line could be the header.
  std::vector<std::string> names;  // One for each cell of a row; "" where the header has none.
  bool has_row = false;            // Whether a row with a number, a date or a missing value follows the header.
};

/// The layout that best explains a file's first lines.
CsvLayout find_layout(const std::vector<std::string>& lines);

/// Gathers rows into columns of numbers, and works out each column's decimal mark.
class CsvColumns {
 public:
  CsvColumns(const CsvLayout& layout, DecimalMark chosen);

  void add(const CsvRow& row);
  std::size_t cell_count() const { return lines_.size() * columns_.size(); }
  std::vector<std::string> names() const;
  /// Returns the rows added since the last call. The decimal marks found in them also apply to later rows.
  detail::DataTable take(const std::string& source);

 private:
  struct Column {
    std::string name;
    std::size_t index = 0;                 // The position of its cell in a row.
    DecimalMark mark = DecimalMark::Auto;  // Auto until a cell is valid under only one mark.
    bool has_text = false;
    detail::Cells cells;

    void add(std::string_view cell);
  };

  DecimalMark mark_for(const Column& column, DecimalMark of_file) const;
  DecimalMark mark_of_file() const;

  char separator_;
  std::vector<Column> columns_;
  std::vector<std::size_t> lines_;
};

/// Whether the first row holds no number or date, and holds text above a column of them.
bool starts_with_units(const detail::DataTable& table);

/// Whether the last row is a row of totals or a note.
bool ends_with_footer(const detail::DataTable& table);

/// Whether some column tells the rows apart, as times do, so that a row of empty cells cannot be one of them.
bool has_key_column(const detail::DataTable& table);

/// Whether a quoted cell holds what looks like a whole row, as it does between two stray quotes.
bool swallows_a_row(const CsvRow& row, char separator);

}  // namespace shoal::io
