#include <fmt/format.h>

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <cmath>
#include <shoal/data/data.hpp>
#include <shoal/support/error.hpp>

#include "data/data_table.hpp"
#include "data/date_reader.hpp"
#include "support/option_name.hpp"

namespace shoal {

using detail::CellFlaw;
using detail::Cells;
using detail::DataTable;
using detail::folded;
using detail::shown;

std::string_view detail::trimmed(std::string_view text) {
  constexpr std::string_view no_break_space = "\xC2\xA0";
  const auto is_space = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
  while (!text.empty() && (is_space(text.front()) || text.starts_with(no_break_space))) {
    text.remove_prefix(is_space(text.front()) ? 1 : 2);
  }
  while (!text.empty() && (is_space(text.back()) || text.ends_with(no_break_space))) {
    text.remove_suffix(is_space(text.back()) ? 1 : 2);
  }
  return text;
}

std::string detail::folded(std::string_view name) {
  std::string lower(trimmed(name));
  for (std::size_t i = 0; i < lower.size(); ++i) {
    const auto c = static_cast<unsigned char>(lower[i]);
    const bool accented_capital = i > 0 && lower[i - 1] == '\xC3' && c >= 0x80 && c <= 0x9E && c != 0x97;
    if ((c >= 'A' && c <= 'Z') || accented_capital) lower[i] = static_cast<char>(c + 0x20);
  }
  return lower;
}

bool detail::is_utf8(std::string_view text) {
  namespace utf = boost::locale::utf;
  for (const char *next = text.data(), *end = next + text.size(); next != end;) {
    if (!utf::is_valid_codepoint(utf::utf_traits<char>::decode(next, end))) return false;
  }
  return true;
}

std::string detail::not_utf8(std::string_view text) {
  return shown(text) + " is not UTF-8: name the file's encoding, as in " + option_name("encoding", "windows-1252");
}

std::string detail::shown(std::string_view text) {
  std::size_t length = std::min<std::size_t>(text.size(), 60);
  // Never cut a UTF-8 character in two.
  while (length > 0 && length < text.size() && (text[length] & 0xC0) == 0x80) --length;
  return fmt::format("{:?}{}", text.substr(0, length), length < text.size() ? "..." : "");
}

namespace {

std::string title(const DataTable& table) { return table.source.empty() ? "the data" : table.source; }

std::string list_columns(const DataTable& table) {
  constexpr std::size_t most = 30;
  if (table.columns.empty()) return "it has no columns";
  std::string list = "its columns are ";
  for (std::size_t i = 0; i < std::min(most, table.columns.size()); ++i) {
    list += (i == 0 ? "" : ", ") + shown(table.columns[i].name);
  }
  return table.columns.size() > most ? fmt::format("{} and {} more", list, table.columns.size() - most) : list;
}

enum class Aliases { Use, Ignore };

// The columns that best match a name. An exact match beats one that ignores case, and an alias beats a header.
std::vector<std::size_t> matches(const DataTable& table, std::string_view name, Aliases aliases) {
  std::vector<std::size_t> found;
  const std::string lower = folded(name);
  for (const bool exact : {true, false}) {
    const auto is_match = [&](const std::string& other) { return exact ? other == name : folded(other) == lower; };
    for (const auto& [alias, index] : table.aliases) {
      if (aliases == Aliases::Use && is_match(alias)) found.push_back(index);
    }
    if (!found.empty()) break;
    for (auto [place, last] = table.by_folded_name.equal_range(lower); place != last; ++place) {
      if (is_match(table.columns[place->second].name)) found.push_back(place->second);
    }
    if (!found.empty()) break;
  }
  return found;
}

std::size_t index_of(const DataTable& table, std::string_view name, Aliases aliases = Aliases::Use) {
  const std::vector<std::size_t> found = matches(table, name, aliases);
  if (found.size() == 1) return found.front();
  for (const DataTable::Column& column : table.columns) {
    if (!found.empty() || detail::is_utf8(column.name)) continue;
    throw InputError(fmt::format("{} has no column named {}; {}. The header {}", title(table), shown(name),
                                 list_columns(table), detail::not_utf8(column.name)));
  }
  throw InputError(fmt::format("{} has {} named {}; {}. Say which to use with {}{}", title(table),
                               found.empty() ? "no column" : fmt::format("{} columns", found.size()), shown(name),
                               list_columns(table), option_name("alias", "NAME=HEADER", "column"),
                               found.empty() ? "" : ", or rename one"));
}

const Cells& cells_of(const DataTable& table, std::string_view name) {
  return *table.columns[index_of(table, name)].cells;
}

void put(DataTable& table, std::string name, Cells cells) {
  if (!table.columns.empty() && cells.numbers.size() != table.columns.front().cells->numbers.size()) {
    throw InputError(fmt::format("column {} has {} rows, but {} has {}", shown(name), cells.numbers.size(),
                                 title(table), table.columns.front().cells->numbers.size()));
  }
  std::erase_if(table.aliases, [&](const auto& alias) { return alias.first == name; });
  const std::size_t index = table.find(name);
  if (index == table.columns.size()) table.by_folded_name.emplace(folded(name), index), table.columns.emplace_back();
  table.columns[index] = {std::move(name), std::make_shared<const Cells>(std::move(cells))};
}

void rebuild_index(DataTable& table) {
  table.by_folded_name.clear();
  for (std::size_t k = 0; k < table.columns.size(); ++k) table.by_folded_name.emplace(folded(table.columns[k].name), k);
}

std::string explain(CellFlaw flaw, std::string_view cell) {
  if (!detail::is_utf8(cell)) return detail::not_utf8(cell);
  switch (flaw) {
    case CellFlaw::UnclearMark:
      return shown(cell) + " may hold a decimal mark or a thousands separator; give " +
             option_name("decimal", "point") + " or " + option_name("decimal", "comma");
    case CellFlaw::OtherMark:
      return shown(cell) + " does not use the decimal mark that the column is read with; see " + option_name("decimal");
    case CellFlaw::Absent: return "the row ends before this column";
    default: return shown(cell) + " is not a number (write NA, or nothing, for a missing value)";
  }
}

}  // namespace

Data::Data() : Data(DataTable{}) {}

Data::Data(DataTable table) : table_(std::make_shared<DataTable>(std::move(table))) { rebuild_index(edit()); }

std::size_t DataTable::find(std::string_view name) const {
  for (auto [place, last] = by_folded_name.equal_range(folded(name)); place != last; ++place) {
    if (columns[place->second].name == name) return place->second;
  }
  return columns.size();
}

Data::Data(std::initializer_list<std::pair<std::string, std::vector<double>>> columns) : Data() {
  for (const auto& [name, values] : columns) add(name, values);
}

// A table that no other Data shares is changed in place, so that adding many columns takes linear time.
DataTable& Data::edit() {
  if (table_.use_count() > 1) table_ = std::make_shared<DataTable>(*table_);
  return const_cast<DataTable&>(*table_);
}

Data& Data::add(std::string name, std::vector<double> values) {
  put(edit(), std::move(name), {.numbers = std::move(values)});
  return *this;
}

Data& Data::add_text(std::string name, const std::vector<std::string>& cells) {
  Cells column{.numbers = std::vector<double>(cells.size(), NAN)};
  for (const std::string& cell : cells) {
    const std::string_view text = detail::trimmed(cell);
    column.text.push_back(text);
    column.flaws.push_back(text.empty() ? CellFlaw::None : CellFlaw::Text);
  }
  put(edit(), std::move(name), std::move(column));
  return *this;
}

Data& Data::alias(std::string name, std::string_view header) {
  const std::size_t index = index_of(*table_, header, Aliases::Ignore);
  auto& aliases = edit().aliases;
  std::erase_if(aliases, [&](const auto& alias) { return alias.first == name; });
  aliases.emplace_back(std::move(name), index);
  return *this;
}

Data& Data::rename(std::string_view header, std::string name) {
  const std::size_t index = index_of(*table_, header, Aliases::Ignore);
  DataTable& table = edit();
  table.columns[index].name = std::move(name);
  rebuild_index(table);
  return *this;
}

std::size_t Data::rows() const { return table_->columns.empty() ? 0 : table_->columns.front().cells->numbers.size(); }

std::vector<std::string> Data::names() const {
  std::vector<std::string> names;
  names.reserve(table_->columns.size());
  for (const auto& column : table_->columns) names.push_back(column.name);
  return names;
}

const std::string& Data::source() const { return table_->source; }

const std::vector<std::string>& Data::warnings() const { return table_->warnings; }

bool Data::has(std::string_view name) const { return !matches(*table_, name, Aliases::Use).empty(); }

const std::vector<double>& Data::column(std::string_view name) const {
  const Cells& cells = cells_of(*table_, name);
  for (std::size_t row = 0; row < cells.flaws.size(); ++row) {
    if (cells.flaws[row] == CellFlaw::None) continue;
    throw InputError(where(row, name) + ": " + explain(cells.flaws[row], cells.text[row]));
  }
  return cells.numbers;
}

std::vector<std::string> Data::labels(std::string_view name) const {
  const Cells& cells = cells_of(*table_, name);
  std::vector<std::string> labels(rows());
  for (std::size_t row = 0; row < labels.size(); ++row) {
    if (!cells.text.empty()) {
      labels[row] = cells.text[row];
    } else if (!std::isnan(cells.numbers[row])) {
      labels[row] = fmt::format("{}", cells.numbers[row]);
    }
  }
  return labels;
}

std::vector<bool> Data::missing(std::string_view name) const {
  const Cells& cells = cells_of(*table_, name);
  std::vector<bool> flags(rows());
  for (std::size_t row = 0; row < flags.size(); ++row) {
    flags[row] = std::isnan(cells.numbers[row]) && (cells.flaws.empty() || cells.flaws[row] == CellFlaw::None);
  }
  return flags;
}

bool Data::holds_dates(std::string_view name) const {
  const Cells& cells = cells_of(*table_, name);
  for (std::size_t row = 0; row < cells.flaws.size(); ++row) {
    if (cells.flaws[row] == CellFlaw::Text) return true;
    if (!std::isnan(cells.numbers[row])) return false;
  }
  return false;
}

std::vector<double> Data::times(std::string_view name) const {
  const auto fail = [&](std::size_t row, const std::string& why) { throw InputError(where(row, name) + ": " + why); };
  if (!holds_dates(name)) {
    const std::vector<double>& numbers = column(name);
    for (std::size_t row = 0; row < numbers.size(); ++row) {
      if (!std::isfinite(numbers[row])) fail(row, "the time is missing or infinite");
    }
    return numbers;
  }

  const detail::TextCells& text = cells_of(*table_, name).text;
  std::vector<double> day_first(rows()), month_first(rows());
  bool may_be_day_first = true, may_be_month_first = true;
  for (std::size_t row = 0; row < rows(); ++row) {
    if (text[row].empty()) fail(row, "the time is missing");
    const auto date = detail::read_date(text[row]);
    if (!date)
      fail(row, shown(text[row]) + " is not a date such as 1978-01-22, 1978-01-22T06:30:00, 1978Q1 or 1978-W03");
    may_be_day_first &= !std::isnan(day_first[row] = date->day_first);
    may_be_month_first &= !std::isnan(month_first[row] = date->month_first);
    if (!may_be_day_first && !may_be_month_first) {
      fail(row, shown(text[row]) + " has its day and month in another order than the dates above it");
    }
  }
  if (may_be_day_first && may_be_month_first && day_first != month_first) {
    const Cells& cells = cells_of(*table_, name);
    if (const auto is_day_first = detail::has_day_first((cells.whole ? *cells.whole : cells).text)) {
      return *is_day_first ? day_first : month_first;
    }
    const std::size_t row = std::ranges::mismatch(day_first, month_first).in1 - day_first.begin();
    fail(row, fmt::format("{} may be {} or {}; write the dates as YYYY-MM-DD", shown(text[row]),
                          format_date(day_first[row]), format_date(month_first[row])));
  }
  return may_be_day_first ? day_first : month_first;
}

Data Data::select(const std::vector<std::size_t>& indices) const {
  Data selected = *this;
  DataTable& table = selected.edit();
  std::vector<std::size_t> origins;
  origins.reserve(indices.size());
  for (const std::size_t row : indices) {
    if (row >= rows()) throw InputError(fmt::format("{} has {} rows, so none of index {}", title(table), rows(), row));
    origins.push_back(table.origins ? (*table.origins)[row] : row + 1);
  }
  table.origins = std::make_shared<const std::vector<std::size_t>>(std::move(origins));
  for (auto& column : table.columns) {
    const Cells& all = *column.cells;
    Cells some{.whole = all.whole ? all.whole : column.cells};
    for (const std::size_t row : indices) {
      some.numbers.push_back(all.numbers[row]);
      if (!all.text.empty()) some.text.push_back(all.text[row]);
      if (!all.flaws.empty()) some.flaws.push_back(all.flaws[row]);
    }
    column.cells = std::make_shared<const Cells>(std::move(some));
  }
  return selected;
}

std::string Data::where(std::size_t row, std::string_view name) const {
  const DataTable::Column& column = table_->columns[index_of(*table_, name)];
  const std::size_t origin = table_->origins && row < rows() ? (*table_->origins)[row] : row + 1;
  const std::string header = shown(column.name);
  if (table_->source.empty()) return fmt::format("row {}, column {}", origin, header);
  if (column.position == 0) return fmt::format("{}, line {}, added column {}", table_->source, origin, header);
  return fmt::format("{}, line {}, column {} ({})", table_->source, origin, column.position, header);
}

}  // namespace shoal
