#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <shoal/io/csv.hpp>
#include <shoal/support/error.hpp>

#include "io/csv_cell.hpp"
#include "io/csv_columns.hpp"
#include "io/lines.hpp"
#include "support/option_name.hpp"

namespace shoal {
namespace io {
namespace {

enum class Reading { WholeFile, RowByRow };

// Reads the rows below a table's header, and checks each one's number of cells.
class TableRows {
 public:
  TableRows(Lines& lines, const CsvOptions& options, Reading reading)
      : lines_(lines), warn_(options.warn), layout_(read_layout(reading)), splitter_(layout_.separator) {
    bool has_title = false;
    for (const CsvRow* row = next_of_any_kind(); row && row->line < layout_.header_line; row = next_of_any_kind()) {
      has_title |= !row->blank();
    }
    if (has_title) warn(layout_.header_line, "this is taken as the header, and the text above it is left out");
  }

  const CsvLayout& layout() const { return layout_; }
  const std::vector<std::string>& warnings() const { return warnings_; }
  // The first line that was left out for holding only separators, with rows after it; 0 if there is none.
  std::size_t line_of_empty_cells() const { return line_of_empty_cells_; }

  const CsvRow* next() {
    const bool one_column = layout_.names.size() == 1;
    std::size_t empty_line = 0;
    const CsvRow* row = next_of_any_kind();
    // Blank rows are skipped. But a lone "" in a file of one column is a row, since pandas writes a missing value that
    // way.
    for (; row && row->blank() && !(one_column && row->cells.size() == 1); row = next_of_any_kind()) {
      if (empty_line == 0 && (one_column || row->cells.size() > 1)) empty_line = row->line;
    }
    if (row == nullptr) {
      if (empty_line != 0) warn(empty_line, "empty rows at the end are left out; write NA for a missing value");
      return nullptr;
    }
    if (empty_line != 0 && one_column) fail_empty(empty_line);
    if (line_of_empty_cells_ == 0) line_of_empty_cells_ = empty_line;
    check_shape(*row);
    return row;
  }

  [[noreturn]] void fail(std::size_t line, std::string_view why) const {
    throw InputError(fmt::format("{}, line {}: {}", lines_.source(), line, why));
  }

  [[noreturn]] void fail_empty(std::size_t line) const {
    fail(line, "this empty row may or may not stand for a missing value; write NA in it, or remove it");
  }

  [[noreturn]] void fail_footer(std::size_t line) const {
    fail(line, "this looks like a row of totals or a note, not data; remove it");
  }

  void warn(std::size_t line, std::string_view what) {
    const std::string message = fmt::format("{}, line {}: {}", lines_.source(), line, what);
    warn_ ? warn_(message) : warnings_.push_back(message);
  }

 private:
  // Finds the separator and header from the first lines. A stream must not wait for a second row, so it uses only one.
  CsvLayout read_layout(Reading reading) {
    constexpr std::size_t most_lines = 200;
    for (std::size_t bytes = 0;
         first_lines_.size() < most_lines && (bytes < max_csv_row_bytes || first_lines_.size() < 3);) {
      std::optional<std::string_view> line = lines_.next();
      if (!line) break;
      if (first_lines_.empty()) line = without_signature(*line);
      check_length(first_lines_.size() + 1, line->size());
      bytes += first_lines_.emplace_back(*line).size();
      if (reading == Reading::RowByRow && find_layout(first_lines_).has_row) break;
    }
    CsvLayout layout = find_layout(first_lines_);
    if (layout.names.empty()) {
      const bool has_quote =
          std::ranges::any_of(first_lines_, [](const std::string& line) { return line.starts_with('"'); });
      throw InputError(lines_.source() + (has_quote ? " starts with a quote that is never closed" : " is empty"));
    }
    if (layout.header_line == 0)
      throw InputError(lines_.source() + " has no header: add a line that names its columns");
    return layout;
  }

  std::string_view without_signature(std::string_view first_line) const {
    if (first_line.starts_with("\xFF\xFE") || first_line.starts_with("\xFE\xFF")) {
      throw InputError(lines_.source() + " is in UTF-16: give " + option_name("encoding", "UTF-16"));
    }
    if (first_line.find('\0') != std::string_view::npos || first_line.starts_with("PK\3\4") ||
        first_line.starts_with("\x89HDF")) {
      throw InputError(lines_.source() +
                       " is not text in UTF-8: if it is a workbook or is compressed, save it as CSV; if it is in "
                       "UTF-16, give " +
                       option_name("encoding", "UTF-16"));
    }
    return without_byte_order_mark(first_line);
  }

  void check_length(std::size_t line, std::size_t bytes) const {
    if (bytes <= max_csv_row_bytes) return;
    fail(line, fmt::format("the row is longer than the limit of {} MiB, or has a quote that is never closed",
                           max_csv_row_bytes >> 20));
  }

  std::optional<std::string_view> next_line() {
    if (replayed_ < first_lines_.size()) return first_lines_[replayed_++];
    return lines_.next();
  }

  const CsvRow* next_of_any_kind() {
    while (const auto line = next_line()) {
      const bool complete = splitter_.feed(*line);
      check_length(splitter_.row().line, splitter_.row_bytes() - 1);
      if (complete) return &splitter_.row();
    }
    if (splitter_.inside_quotes()) fail(splitter_.row().line, "a quote opens here and is never closed");
    return nullptr;
  }

  void check_shape(const CsvRow& row) {
    if (row.lines > 1 && swallows_a_row(row, layout_.separator)) {
      fail(row.line, "a quote opens here and takes in the next row; remove it, or close it on this line");
    }
    const std::size_t width = layout_.names.size(), count = row.cells.size();
    if (first_count_ == 0) first_count_ = count;
    if (layout_.separator == ' ' && count != width) {
      fail(row.line,
           fmt::format("the row has {} cells between spaces, but the header on line {} has {}; write NA for a "
                       "missing value, and put quotes around a cell with a space",
                       count, layout_.header_line, width));
    }
    if (count <= width) return;
    // Spare separators are harmless when every row has them. In one row they suggest that a cell was split.
    if (count <= first_count_ &&
        std::all_of(&row.cells[width], &row.cells.back() + 1, std::mem_fn(&std::string::empty))) {
      return;
    }
    fail(row.line, fmt::format("the row has {} cells, but the header on line {} has {}; name every column{}", count,
                               layout_.header_line, width,
                               layout_.separator == ',' ? ", and put quotes around a cell with a comma" : ""));
  }

  Lines& lines_;
  std::function<void(const std::string&)> warn_;
  std::vector<std::string> warnings_;  // Kept only when there is no `warn_` to tell.
  std::vector<std::string> first_lines_;
  std::size_t replayed_ = 0;
  CsvLayout layout_;
  RowSplitter splitter_;
  std::size_t first_count_ = 0;
  std::size_t line_of_empty_cells_ = 0;
};

Data read_table(Lines& lines, const CsvOptions& options) {
  TableRows rows(lines, options, Reading::WholeFile);
  CsvColumns columns(rows.layout(), options.decimal);
  while (const CsvRow* row = rows.next()) {
    columns.add(*row);
    if (columns.cell_count() > max_csv_cells) {
      rows.fail(row->line, fmt::format("the table has more than the limit of {} cells", max_csv_cells));
    }
  }
  if (columns.cell_count() == 0) rows.fail(rows.layout().header_line, "the header has no rows under it");

  detail::DataTable table = columns.take(lines.source());
  if (starts_with_units(table))
    rows.fail(table.origins->front(), "this looks like a row of units, not data; remove it");
  if (ends_with_footer(table)) rows.fail_footer(table.origins->back());
  if (const std::size_t line = rows.line_of_empty_cells()) {
    if (!has_key_column(table)) rows.fail_empty(line);
    rows.warn(line, "rows with no values are left out; write NA for a missing value");
  }
  table.warnings = rows.warnings();
  return Data(std::move(table));
}

}  // namespace
}  // namespace io

DecimalMark parse_decimal_mark(std::string_view name) {
  const std::string word = detail::folded(name);
  if (word == "auto") return DecimalMark::Auto;
  if (word == "point" || word == ".") return DecimalMark::Point;
  if (word == "comma" || word == ",") return DecimalMark::Comma;
  throw InputError(fmt::format("the decimal mark is auto, point or comma, not {}", detail::shown(name)));
}

Data read_csv(const std::string& path, const CsvOptions& options) {
  io::Lines lines(path, max_csv_bytes, options.encoding);
  return io::read_table(lines, options);
}

Data parse_csv(std::string_view text, const std::string& source, const CsvOptions& options) {
  io::Lines lines(text, source, options.encoding);
  return io::read_table(lines, options);
}

struct CsvStream::State {
  State(const std::string& path, const CsvOptions& options)
      : lines(path, std::numeric_limits<std::uint64_t>::max(), options.encoding, options.should_stop),
        rows(lines, options, io::Reading::RowByRow),
        columns(rows.layout(), options.decimal) {}

  io::Lines lines;
  io::TableRows rows;
  io::CsvColumns columns;
  std::size_t leading_values = 0;  // How many consecutive rows have begun with a number or a date.
};

CsvStream::CsvStream(const std::string& path, const CsvOptions& options)
    : state_(std::make_unique<State>(path, options)) {}
CsvStream::CsvStream(CsvStream&&) noexcept = default;
CsvStream::~CsvStream() = default;

std::vector<std::string> CsvStream::names() const { return state_->columns.names(); }

const std::vector<std::string>& CsvStream::warnings() const { return state_->rows.warnings(); }

std::optional<Data> CsvStream::next() {
  const io::CsvRow* row = state_->rows.next();
  if (row == nullptr) return std::nullopt;
  if (const std::size_t line = state_->rows.line_of_empty_cells()) state_->rows.fail_empty(line);
  // A stream cannot see whether a row is the last. So a footer is detected only by a first column that turns to text.
  const io::CellKind kind = io::kind_of(row->cells.front());
  if (row->cells.size() > 1 && state_->leading_values > 1 && io::is_text(kind) &&
      !io::read_number(row->cells[0]).point) {
    state_->rows.fail_footer(row->line);
  }
  state_->leading_values = io::is_value(kind) ? state_->leading_values + 1 : 0;
  state_->columns.add(*row);
  return Data(state_->columns.take(state_->lines.source()));
}

}  // namespace shoal
