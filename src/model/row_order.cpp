#include "model/row_order.hpp"

#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>
#include <clocale>
#include <map>
#include <set>
#include <shoal/support/error.hpp>

#include "data/data_table.hpp"
#include "support/numbers.hpp"

namespace shoal::detail {
namespace {

// Replaces accented and full-width letters by ASCII ones, whatever the program's locale. Other characters are kept.
std::string transliterated(std::string_view text) {
  static const locale_t unicode = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = ::uselocale(unicode);
  iconv_t converter = ::iconv_open("ASCII//TRANSLIT", "UTF-8");
  std::string plain;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end) {
    for (end = start + 1; end < text.size() && (text[end] & 0xC0) == 0x80;) ++end;
    std::string character(text.substr(start, end - start)), ascii(16, '\0');
    char *from = character.data(), *to = ascii.data();
    std::size_t left = character.size(), room = ascii.size();
    if (reinterpret_cast<std::intptr_t>(converter) != -1) ::iconv(converter, &from, &left, &to, &room);
    ascii.resize(ascii.size() - room);
    plain += left > 0 || ascii == "?" ? character : ascii;
  }
  if (reinterpret_cast<std::intptr_t>(converter) != -1) ::iconv_close(converter);
  ::uselocale(before);
  return plain;
}

// Whether two units are mostly observed at the same times. Such units are distinct even if their labels are alike, as
// with the genotypes Aa and aa. A mistyped label would instead fill a gap in the other unit's times.
bool run_side_by_side(const std::vector<double>& times, const std::vector<std::size_t>& a,
                      const std::vector<std::size_t>& b) {
  if (times.empty()) return false;
  std::set<double> of_a;
  for (const std::size_t row : a) of_a.insert(times[row]);
  const auto shared = std::ranges::count_if(b, [&](std::size_t row) { return of_a.contains(times[row]); });
  return shared > 1 && 2 * shared > std::min(std::ssize(a), std::ssize(b));
}

// Refuses a panel in which one unit has a single row, another lacks exactly that row, and all the rest are equally
// long. The single row's label is then a typing mistake, however it is spelt.
void check_no_stray_row(const Data& table, const std::string& unit, const std::string& time,
                        const std::vector<std::string>& labels, RowsByUnit units) {
  const auto length = [](const std::vector<std::size_t>& rows) { return rows.size(); };
  std::ranges::stable_sort(units, {}, length);
  if (units.size() < 3 || units[0].size() != 1 || units[1].size() < 4) return;
  if (units[1].size() + 1 != units[2].size() || units[2].size() != units.back().size()) return;
  const std::size_t stray = units[0][0];
  if (names_a_time_column(time) && table.has(time)) {
    const std::vector<double> times = table.times(time);
    const auto has_its_time = [&](std::size_t row) { return times[row] == times[stray]; };
    if (std::ranges::any_of(units[1], has_its_time) || std::ranges::none_of(units[2], has_its_time)) return;
  } else if (stray < units[1].front() || stray > units[1].back()) {
    return;
  }
  throw InputError(
      fmt::format("{}: this is the only row of {}, and the only one that {} lacks: spell them alike or, if they are "
                  "two units, give the first another row with NA in it",
                  table.where(stray, unit), shown(labels[stray]), shown(labels[units[1][0]])));
}

}  // namespace

std::string plain_spelling(const std::string& label) {
  const bool is_ascii = std::ranges::all_of(label, [](unsigned char c) { return c < 0x80; });
  std::string plain = folded(is_ascii ? label : transliterated(label));
  if (const std::optional<double> number = parse_number(plain); number && std::abs(*number) < 1e15) {
    return fmt::format("{}", *number);
  }
  std::erase_if(plain, [](unsigned char c) { return c <= ' '; });
  constexpr const char* marks = ".,;:*_'\"`";
  plain.erase(plain.find_last_not_of(marks) + 1);
  return plain.erase(0, plain.find_first_not_of(marks));
}

bool names_a_time_column(const std::string& time) { return !time.empty() && time != "none"; }

std::string time_column_of_inputs(const DataOptions& options) {
  const bool shared =
      names_a_time_column(options.time) && (options.inputs.has(options.time) || !options.inputs.has("time"));
  return shared ? options.time : "time";
}

Data table_of_times(const std::string& column, const std::vector<double>& times, bool dates) {
  if (!dates) return Data().add(column, times);
  std::vector<std::string> cells(times.size());
  std::ranges::transform(times, cells.begin(), format_date);
  return Data().add_text(column, cells);
}

RowsByUnit rows_by_unit(const std::vector<std::string>& labels) {
  std::map<std::string_view, std::size_t> places;
  RowsByUnit units;
  for (std::size_t row = 0; row < labels.size(); ++row) {
    const auto [place, added] = places.emplace(labels[row], units.size());
    if (added) units.emplace_back();
    units[place->second].push_back(row);
  }
  return units;
}

Data in_time_order(const Data& table, const std::string& time, const std::string& unit) {
  if (!names_a_time_column(time) || table.rows() < 2) return table;
  const std::vector<double> times = table.times(time);
  if (std::ranges::is_sorted(times)) return table;
  const auto time_of = [&](std::size_t row) { return times[row]; };
  const bool is_panel = !unit.empty() && table.has(unit);
  std::vector<std::size_t> order;
  bool sorted = true;
  for (auto& rows : rows_by_unit(is_panel ? table.labels(unit) : std::vector<std::string>(table.rows()))) {
    if (!std::ranges::is_sorted(rows, {}, time_of)) {
      sorted = false;
      // A table that runs newest first is reversed before sorting. A covariate's jump is two rows with one time, and a
      // stable sort alone would leave those in the wrong order.
      if (std::ranges::is_sorted(rows, std::greater(), time_of)) std::ranges::reverse(rows);
      std::ranges::stable_sort(rows, {}, time_of);
    }
    order.insert(order.end(), rows.begin(), rows.end());
  }
  return sorted ? table : table.select(order);
}

std::vector<std::string> unit_labels(const Data& table, const std::string& unit, const std::string& time) {
  std::vector<std::string> labels = table.labels(unit);
  const RowsByUnit units = rows_by_unit(labels);
  std::vector<double> times;
  std::multimap<std::string, const std::vector<std::size_t>*> spellings;
  for (const std::vector<std::size_t>& rows : units) {
    const std::string& label = labels[rows.front()];
    const auto fault = [&](const std::string& why) { return InputError(table.where(rows.front(), unit) + ": " + why); };
    if (label.empty()) throw fault("the unit is missing");
    if (!is_utf8(label)) throw fault(not_utf8(label));
    const std::string plain = plain_spelling(label);
    for (auto [other, end] = spellings.equal_range(plain); other != end; ++other) {
      if (times.empty() && names_a_time_column(time) && table.has(time)) times = table.times(time);
      if (run_side_by_side(times, *other->second, rows)) continue;
      throw fault(fmt::format("{} and {} may be one unit or two: spell them alike, or rename one", shown(label),
                              shown(labels[other->second->front()])));
    }
    spellings.emplace(plain, &rows);
  }
  check_no_stray_row(table, unit, time, labels, units);
  return labels;
}

}  // namespace shoal::detail
