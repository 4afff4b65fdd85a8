#include "io/csv_columns.hpp"

#include <algorithm>
#include <cmath>

#include "io/csv_cell.hpp"

namespace shoal::io {
namespace {

using detail::CellFlaw;
using detail::Cells;

void push(Cells& cells, std::string_view text, double number, CellFlaw flaw = CellFlaw::None) {
  cells.text.push_back(text);
  cells.numbers.push_back(number);
  cells.flaws.push_back(flaw);
}

// In a column with both 963 and 1.120, the point separates thousands: decimals would be written 963.000 or 1.12.
bool points_look_like_thousands(const Cells& cells) {
  bool whole_number = false, final_zero = false;
  for (std::size_t row = 0; row < cells.flaws.size(); ++row) {
    whole_number |= !std::isnan(cells.numbers[row]);
    final_zero |= cells.flaws[row] == CellFlaw::UnclearMark && cells.text[row].ends_with('0');
  }
  return whole_number && final_zero;
}

void settle_unclear(Cells& cells, DecimalMark mark) {
  for (std::size_t row = 0; row < cells.flaws.size() && mark != DecimalMark::Auto; ++row) {
    if (cells.flaws[row] != CellFlaw::UnclearMark) continue;
    const auto [point, comma] = read_number(cells.text[row]);
    cells.numbers[row] = (mark == DecimalMark::Point ? point : comma).value_or(NAN);
    cells.flaws[row] = CellFlaw::None;
  }
}

}  // namespace

CsvColumns::CsvColumns(const CsvLayout& layout, DecimalMark chosen) : separator_(layout.separator) {
  for (std::size_t i = 0; i < layout.names.size(); ++i) {
    // A first column without a name holds R's or pandas' row names, which may be the times.
    if (i == 0 || !layout.names[i].empty()) columns_.push_back({layout.names[i], i, chosen});
  }
}

void CsvColumns::Column::add(std::string_view cell) {
  const auto [point, comma] = read_number(cell);
  if (point && comma) {
    const bool clear = *point == *comma || std::isnan(*point);
    return clear ? push(cells, cell, *point) : push(cells, cell, NAN, CellFlaw::UnclearMark);
  }
  if (!point && !comma) {
    has_text = true;
    return push(cells, cell, NAN, CellFlaw::Text);
  }
  if (mark == DecimalMark::Auto) mark = point ? DecimalMark::Point : DecimalMark::Comma;
  const std::optional<double> value = mark == DecimalMark::Point ? point : comma;
  push(cells, cell, value.value_or(NAN), value ? CellFlaw::None : CellFlaw::OtherMark);
}

void CsvColumns::add(const CsvRow& row) {
  lines_.push_back(row.line);
  for (Column& column : columns_) {
    if (column.index < row.cells.size()) {
      column.add(row.cells[column.index]);
    } else {
      push(column.cells, {}, NAN, CellFlaw::Absent);
    }
  }
}

std::vector<std::string> CsvColumns::names() const {
  std::vector<std::string> names;
  names.reserve(columns_.size());
  for (const Column& column : columns_) names.push_back(column.name);
  return names;
}

// The decimal mark that the columns of numbers agree on, or Auto if they do not.
DecimalMark CsvColumns::mark_of_file() const {
  const auto shown = [&](DecimalMark mark) {
    return std::ranges::any_of(columns_, [&](const Column& column) { return !column.has_text && column.mark == mark; });
  };
  const bool point = shown(DecimalMark::Point), comma = shown(DecimalMark::Comma);
  return point == comma ? DecimalMark::Auto : point ? DecimalMark::Point : DecimalMark::Comma;
}

DecimalMark CsvColumns::mark_for(const Column& column, DecimalMark of_file) const {
  if (column.mark != DecimalMark::Auto) return column.mark;
  const Cells& cells = column.cells;
  const std::size_t unclear = std::ranges::find(cells.flaws, CellFlaw::UnclearMark) - cells.flaws.begin();
  const bool with_point = unclear < cells.flaws.size() && cells.text[unclear].find('.') != std::string_view::npos;
  // In a comma-separated file, "1,2" in another column is likelier a list than a sign that points separate thousands.
  if (of_file == DecimalMark::Comma && with_point && separator_ == ',') return DecimalMark::Auto;
  if (of_file != DecimalMark::Auto) return of_file;
  const bool usual = separator_ == ',' || (separator_ != ';' && !points_look_like_thousands(cells));
  return with_point && usual ? DecimalMark::Point : DecimalMark::Auto;
}

detail::DataTable CsvColumns::take(const std::string& source) {
  detail::DataTable table{.source = source};
  table.origins = std::make_shared<const std::vector<std::size_t>>(std::exchange(lines_, {}));
  const DecimalMark of_file = mark_of_file();
  for (Column& column : columns_) {
    const DecimalMark mark = mark_for(column, of_file);
    // Keep the decimal mark, so that a stream's later rows are read in the same way as these.
    if (std::ranges::count(column.cells.flaws, CellFlaw::UnclearMark) > 0) column.mark = mark;
    settle_unclear(column.cells, mark);
    Cells cells = std::exchange(column.cells, {});
    if (std::ranges::count(cells.flaws, CellFlaw::None) == std::ssize(cells.flaws)) cells.flaws.clear();
    table.columns.push_back({column.name, std::make_shared<const Cells>(std::move(cells)), column.index + 1});
  }
  return table;
}

}  // namespace shoal::io
