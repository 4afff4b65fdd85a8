#include "io/csv_columns.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "data/data_table.hpp"
#include "io/csv_cell.hpp"
#include "io/csv_rows.hpp"

namespace shoal::io {
namespace {

// How many cells of each kind a row has, within the table's width.
struct Census {
  std::size_t words = 0;
  std::size_t values = 0;
  std::size_t not_text = 0;
};

Census census_of(const CsvRow& row, std::size_t width) {
  Census census;
  for (std::size_t i = 0; i < std::min(width, row.cells.size()); ++i) {
    const CellKind kind = kind_of(row.cells[i]);
    census.words += kind == CellKind::Word;
    census.values += is_value(kind);
    census.not_text += !is_text(kind);
  }
  return census;
}

std::vector<CsvRow> filled_rows(const std::vector<std::string>& lines, char separator) {
  std::vector<CsvRow> rows;
  RowSplitter splitter(separator);
  for (const std::string& line : lines) {
    if (splitter.feed(line) && !splitter.row().blank()) rows.push_back(splitter.row());
  }
  return rows;
}

// The number of columns. It is taken from the last rows, which are the likeliest to be data.
std::size_t table_width(const std::vector<CsvRow>& rows) {
  std::size_t width = 0;
  for (std::size_t i = rows.size() - std::min<std::size_t>(10, (rows.size() + 1) / 2); i < rows.size(); ++i) {
    width = std::max(width, rows[i].cells.size());
  }
  return width;
}

// The header is the row that names the most columns. Ties go to a row with no values that data follows directly.
std::size_t header_index(const std::vector<CsvRow>& rows, const std::vector<Census>& census) {
  const auto rank = [&](std::size_t i) {
    return std::tuple(census[i].words, census[i].values == 0, i + 1 < rows.size() ? census[i + 1].not_text : 0);
  };
  std::size_t best = 0;
  for (std::size_t i = 1; i < rows.size(); ++i) {
    if (rank(i) > rank(best)) best = i;
  }
  // If the header is repeated, as in files that were joined, its first copy is used.
  return std::ranges::find(rows, rows[best].cells, &CsvRow::cells) - rows.begin();
}

// R's write.table() leaves the row names out of the header. But an extra cell may also come from a decimal comma or an
// unnamed column. So the first cells are taken for row names only if they are quoted, as R quotes them, or if they
// number many rows beside a single column. In a space-separated file any numbering is enough, unless the extra cell
// could be the thousands of a number such as 1 234.
bool has_row_names(const std::vector<std::string>& lines, const std::vector<CsvRow>& rows, std::size_t header,
                   char separator) {
  const std::size_t named = rows[header].cells.size();
  const auto ends_in_thousands = [](const CsvRow& row) {
    const std::vector<std::string>& cells = row.cells;
    return cells.size() > 1 && read_number(cells[cells.size() - 2] + ' ' + cells.back()).point;
  };
  const auto first_row = rows.begin() + static_cast<std::ptrdiff_t>(header) + 1;
  const bool may_count = (named == 1 && rows.size() > header + 20) ||
                         (separator == ' ' && !std::all_of(first_row, rows.end(), ends_in_thousands));
  const std::size_t from_zero = separator == ' ' && first_row != rows.end() && first_row->cells.front() == "0" ? 1 : 0;
  bool last_column_used = false;
  for (std::size_t i = header + 1; i < rows.size(); ++i) {
    const std::vector<std::string>& cells = rows[i].cells;
    const bool counts = cells.front() == std::to_string(i - header - from_zero),
               quoted = lines[rows[i].line - 1].starts_with('"');
    if (cells.size() != named + 1 || !(quoted || (may_count && counts))) return false;
    last_column_used |= !cells.back().empty();
  }
  return last_column_used;
}

struct ScoredLayout {
  CsvLayout layout;
  std::size_t values = 0;  // Cells read as numbers or dates, plus 1; 0 if the separator separates nothing.
};

ScoredLayout read_with(const std::vector<std::string>& lines, char separator) {
  const std::vector<CsvRow> rows = filled_rows(lines, separator);
  if (rows.empty()) return {};
  const std::size_t width = table_width(rows);
  std::vector<Census> census;
  census.reserve(rows.size());
  for (const CsvRow& row : rows) {
    const bool after_mark = separator == ' ' && row.cells.front() == "#";
    census.push_back(census_of(row, width + (after_mark ? 1 : 0)));
  }
  const std::size_t header = header_index(rows, census);

  ScoredLayout reading{{separator, rows[header].line, rows[header].cells}, 1};
  std::vector<std::string>& names = reading.layout.names;
  if (census[header].words == 0) reading.layout.header_line = 0;
  if (names.front().starts_with("# ")) names.front().erase(0, 2);  // As NumPy writes a header.
  if (separator == ' ' && names.front() == "#") names.erase(names.begin());
  if (has_row_names(lines, rows, header, separator)) names.emplace(names.begin());
  for (std::size_t i = header + 1; i < rows.size(); ++i) {
    reading.values += census[i].values;
    reading.layout.has_row |= census[i].not_text > 0;
  }
  if (std::min(width, names.size()) < 2) reading.values = 0;
  return reading;
}

// Whether the lines under the header are each one value, such as 1 234 or 22 Jan 1978. They are still a table if the
// text before the first space numbers the rows.
bool is_one_column(const std::vector<std::string>& lines, const CsvLayout& layout) {
  bool counts = true;
  double last = -INFINITY;
  for (std::size_t i = layout.header_line; i < lines.size(); ++i) {
    const std::string_view line = detail::trimmed(lines[i]);
    if (line.empty()) continue;
    const CellKind kind = kind_of(line);
    if (is_text(kind)) return false;
    const double first = read_number(line.substr(0, line.find(' '))).point.value_or(NAN);
    counts &=
        kind == CellKind::Number && line.find(' ') != std::string_view::npos && first > std::exchange(last, first);
  }
  return !counts;
}

}  // namespace

CsvLayout find_layout(const std::vector<std::string>& lines) {
  ScoredLayout best = read_with(lines, '\t');
  for (const char separator : {';', ',', '|'}) {
    const auto holds_it = [&](const std::string& line) { return line.find(separator) != std::string::npos; };
    if (std::ranges::none_of(lines, holds_it)) continue;
    if (ScoredLayout other = read_with(lines, separator); other.values > best.values) best = std::move(other);
  }
  const ScoredLayout spaced = read_with(lines, ' ');
  if (spaced.values <= std::max<std::size_t>(best.values, 1) || spaced.layout.header_line == 0) return best.layout;
  if (best.values == 0) return is_one_column(lines, best.layout) ? best.layout : spaced.layout;
  // A title with a comma in it may have been taken for the header.
  const bool is_below = spaced.layout.header_line > best.layout.header_line &&
                        lines[spaced.layout.header_line - 1].find(best.layout.separator) == std::string::npos;
  return is_below ? spaced.layout : best.layout;
}

}  // namespace shoal::io
