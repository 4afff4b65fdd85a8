#include "io/csv_rows.hpp"

#include <algorithm>
#include <new>

#include "data/data_table.hpp"
#include "data/date_reader.hpp"

namespace shoal::io {
namespace {

// Whether a space lies between a date and its time of day. It is then no separator: R puts no quotes around 2020-01-31
// 06:30:00.
bool is_space_before_clock(std::string_view before, std::string_view after) {
  return after.size() > 3 && after[0] == ' ' && after[3] == ':' &&
         detail::read_date(before.substr(before.find_last_of('\t') + 1));
}

// The line with one tab for each run of spaces between its cells.
std::string with_tabs(std::string_view line, bool quoted) {
  std::string text;
  bool gap = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (!quoted && (line[i] == ' ' || line[i] == '\t') && !is_space_before_clock(text, line.substr(i))) {
      gap = !text.empty();
      continue;
    }
    if (std::exchange(gap, false)) text += '\t';
    text += line[i];
    quoted ^= line[i] == '"';
  }
  return text;
}

}  // namespace

bool CsvRow::blank() const { return std::ranges::all_of(cells, &std::string::empty); }

RowSplitter::RowSplitter(char separator) : by_spaces_(separator == ' ') {
  // The parser is not put in strict mode, since people leave quotes inside cells, as in 5" pipe.
  csv_init(&parser_, CSV_REPALL_NL);
  csv_set_delim(&parser_, by_spaces_ ? '\t' : separator);
  csv_set_blk_size(&parser_, 1 << 14);
}

bool RowSplitter::feed(std::string_view line) {
  const std::string tabbed = by_spaces_ ? with_tabs(line, inside_quotes()) : "";
  if (by_spaces_) line = tabbed;
  if (complete_) {
    row_.cells.clear();
    row_.line += std::exchange(row_.lines, 0);
    row_bytes_ = 0;
  }
  complete_ = false;
  ++row_.lines;
  row_bytes_ += line.size() + 1;
  const auto end_cell = [](void* text, std::size_t size, void* self) {
    static_cast<RowSplitter*>(self)->row_.cells.emplace_back(detail::trimmed({static_cast<char*>(text), size}));
  };
  const auto end_row = [](int, void* self) { static_cast<RowSplitter*>(self)->complete_ = true; };
  for (const std::string_view bytes : {line, std::string_view("\n")}) {
    if (bytes.empty()) continue;
    if (csv_parse(&parser_, bytes.data(), bytes.size(), end_cell, end_row, this) < bytes.size()) throw std::bad_alloc();
  }
  return complete_;
}

}  // namespace shoal::io
