// Rows that sit in a table but are not its data. Read as data, they would change a result with no bad cell in any
// column that the model uses.

#include "io/csv_columns.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "io/csv_cell.hpp"

namespace shoal::io {
namespace {

using detail::Cells;
using detail::DataTable;

// Unlike kind_of(), this knows that the cell is in a column, where "TRUE" and "Inf" are numbers.
CellKind kind_at(const Cells& cells, std::size_t row) {
  return std::isnan(cells.numbers[row]) ? kind_of(cells.text[row]) : CellKind::Number;
}

bool all_values(const Cells& cells, std::size_t begin, std::size_t end) {
  for (std::size_t row = begin; row < end; ++row) {
    if (!is_value(kind_at(cells, row))) return false;
  }
  return begin < end;
}

bool names_a_total(std::string_view cell) {
  std::string word = detail::folded(cell);
  if (word.ends_with(':')) word.pop_back();
  constexpr std::string_view totals[] = {"total", "totals", "grand total", "sum", "summe", "gesamt", "average", "mean"};
  return std::ranges::count(totals, word) > 0;
}

bool ends_with_its_sum(const std::vector<double>& numbers) {
  const auto add = [](double sum, double x) { return std::isnan(x) ? sum : sum + x; };
  const double sum = std::accumulate(numbers.begin(), numbers.end() - 1, 0.0, add);
  return std::abs(numbers.back() - sum) < 1e-9 * std::abs(sum);
}

}  // namespace

bool starts_with_units(const DataTable& table) {
  bool text_above_values = false;
  for (const auto& column : table.columns) {
    const Cells& cells = *column.cells;
    if (is_value(kind_at(cells, 0))) return false;
    text_above_values |=
        is_text(kind_at(cells, 0)) && all_values(cells, 1, std::min<std::size_t>(cells.text.size(), 4));
  }
  return text_above_values;
}

bool ends_with_footer(const DataTable& table) {
  const Cells& first = *table.columns.front().cells;
  const std::size_t last = first.text.size() - 1;
  if (last < 2 || table.columns.size() == 1) return false;  // The model checks a lone column itself.
  const CellKind kind = kind_at(first, last);
  const bool out_of_kind = !is_value(kind) && all_values(first, last - std::min<std::size_t>(last, 1000), last);
  if (out_of_kind && is_text(kind)) return true;
  return std::ranges::any_of(table.columns, [&](const DataTable::Column& column) {
    const Cells& cells = *column.cells;
    if (out_of_kind && last > 3 && ends_with_its_sum(cells.numbers)) return true;
    if (!names_a_total(cells.text[last])) return false;
    // The last row is not a footer if its word also appears earlier in the column, as an ordinary label.
    for (std::size_t row = 0; row < last; ++row) {
      if (cells.text[row] == cells.text[last]) return false;
    }
    return &cells == &first || all_values(cells, 0, last);
  });
}

bool has_key_column(const DataTable& table) {
  return std::ranges::any_of(table.columns, [](const DataTable::Column& column) {
    const Cells& cells = *column.cells;
    bool counts_up = cells.numbers.size() > 2, all_text = true;
    for (std::size_t row = 0; row < cells.numbers.size(); ++row) {
      counts_up &= row == 0 || cells.numbers[row] > cells.numbers[row - 1];
      all_text &= !cells.flaws.empty() && cells.flaws[row] == detail::CellFlaw::Text;
    }
    return counts_up || all_text;
  });
}

bool swallows_a_row(const CsvRow& row, char separator) {
  for (const std::string& cell : row.cells) {
    for (std::size_t start = 0, end = 0; start < cell.size(); start = end + 1) {
      end = std::min(cell.find('\n', start), cell.size());
      RowSplitter splitter(separator);
      splitter.feed(std::string_view(cell).substr(start, end - start));
      const std::vector<std::string>& pieces = splitter.row().cells;
      const auto holds_value = [](const std::string& piece) { return is_value(kind_of(piece)); };
      if (pieces.size() >= row.cells.size() && std::ranges::any_of(pieces, holds_value)) return true;
    }
  }
  return false;
}

}  // namespace shoal::io
