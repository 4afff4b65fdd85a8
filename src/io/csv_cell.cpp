#include "io/csv_cell.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <string>

#include "data/data_table.hpp"
#include "data/date_reader.hpp"

namespace shoal::io {
namespace {

bool take(std::string_view& text, std::initializer_list<std::string_view> choices) {
  const auto* found = std::ranges::find_if(choices, [&](std::string_view start) { return text.starts_with(start); });
  if (found != choices.end()) text.remove_prefix(found->size());
  return found != choices.end();
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

std::optional<double> plain_number(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

// Groups of three digits may be separated by an apostrophe, any kind of space, or the mark that is not the decimal one.
std::optional<double> written_number(std::string_view text, std::string_view mark, std::string_view other_mark) {
  std::string plain = !take(text, {"+"}) && take(text, {"-", "\u2212"}) ? "-" : "";
  const std::string_view first = take_digits(text);
  plain += first;
  const bool may_group = !first.empty() && first.size() <= 3 && first.front() != '0';
  while (may_group && take(text, {other_mark, " ", "'", "\u2019", "\u00a0", "\u2009", "\u202f"})) {
    const std::string_view group = take_digits(text);
    if (group.size() != 3) return std::nullopt;
    plain += group;
  }
  const bool has_mark = take(text, {mark});
  if (text.starts_with('.') || (first.empty() && !has_mark)) return std::nullopt;
  if (has_mark) plain += '.';
  return plain_number(plain += text);
}

std::optional<double> word_value(std::string_view cell) {
  if (cell.size() > 5) return std::nullopt;
  const std::string word = detail::folded(cell);
  if (word == "true" || word == "false") return word == "true";
  for (const std::string_view missing : {"", ".", "na", "n/a", "#n/a", "<na>", "null"}) {
    if (word == missing) return NAN;
  }
  return std::nullopt;
}

}  // namespace

NumberReadings read_number(std::string_view cell) {
  if (const auto value = plain_number(cell)) {
    const std::size_t point = cell.find('.');
    if (point == std::string_view::npos) return {value, value};
    return {value, cell.size() - point == 4 ? written_number(cell, ",", ".") : std::nullopt};
  }
  if (const auto value = word_value(cell)) return {value, value};
  return {written_number(cell, ".", ","), written_number(cell, ",", ".")};
}

CellKind kind_of(std::string_view cell) {
  const auto is_letter = [](unsigned char c) { return c >= 0x80 || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z'); };
  const auto [point, comma] = read_number(cell);
  if (point && std::isnan(*point)) return CellKind::Missing;
  // "inf" and "true" are numbers in a column, but they also name columns.
  if ((point || comma) && !std::ranges::all_of(cell, is_letter)) return CellKind::Number;
  if (detail::read_date(cell)) return CellKind::Date;
  const bool bracketed = cell.starts_with('(') || cell.starts_with('[');
  return !bracketed && std::ranges::any_of(cell, is_letter) ? CellKind::Word : CellKind::Symbol;
}

}  // namespace shoal::io
