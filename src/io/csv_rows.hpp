#pragma once

#include <csv.h>

#include <string>
#include <string_view>
#include <vector>

namespace shoal::io {

struct CsvRow {
  std::vector<std::string> cells;  // Without quotes or padding. An empty line has none.
  std::size_t line = 0;            // Where it starts, from 1.
  std::size_t lines = 0;           // More than 1 when a quoted cell holds line breaks.

  bool blank() const;
};

/// Splits lines into rows of cells, with libcsv. A space as the separator stands for any run of spaces and tabs.
class RowSplitter {
 public:
  explicit RowSplitter(char separator);
  RowSplitter(const RowSplitter&) = delete;
  RowSplitter& operator=(const RowSplitter&) = delete;
  ~RowSplitter() { csv_free(&parser_); }

  /// Takes the next line, and returns whether it completes row().
  bool feed(std::string_view line);
  const CsvRow& row() const { return row_; }
  /// Whether the last line ended inside quotes.
  bool inside_quotes() const { return !complete_; }
  /// The size of row() in the file.
  std::size_t row_bytes() const { return row_bytes_; }

 private:
  bool by_spaces_;
  csv_parser parser_{};
  CsvRow row_{.line = 1};
  std::size_t row_bytes_ = 0;
  bool complete_ = true;
};

}  // namespace shoal::io
