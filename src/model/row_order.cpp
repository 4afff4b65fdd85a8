#include "model/row_order.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <shoal/support/error.hpp>

#include "model/data_table.hpp"
#include "support/numbers.hpp"

namespace shoal::detail {
namespace {

using RowsByUnit = std::vector<std::vector<std::size_t>>;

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

// What is left of a label without the differences that typing and spreadsheets make: case, spaces, 7 as 07 or 7.0.
std::string plain_spelling(const std::string& label) {
  if (const std::optional<double> number = parse_number(label); number && std::abs(*number) < 1e15) {
    return fmt::format("{}", *number);
  }
  std::string plain = folded(label);
  for (std::size_t at = 0; (at = plain.find("\u00a0")) != std::string::npos;) plain.erase(at, 2);
  std::erase(plain, ' ');
  return plain;
}

// The genotypes Aa and aa are observed at the same times. A slip in typing fills a gap in the other's times.
bool run_side_by_side(const std::vector<double>& times, const std::vector<std::size_t>& a,
                      const std::vector<std::size_t>& b) {
  if (times.empty()) return false;
  std::set<double> of_a;
  for (const std::size_t row : a) of_a.insert(times[row]);
  const auto shared = std::ranges::count_if(b, [&](std::size_t row) { return of_a.contains(times[row]); });
  return shared > 1 && 2 * shared > std::min(std::ssize(a), std::ssize(b));
}

}  // namespace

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

Data in_time_order(const Data& table, const std::string& time, const std::string& unit) {
  if (!names_a_time_column(time) || table.rows() < 2) return table;
  const std::vector<double> times = table.times(time);
  const auto time_of = [&](std::size_t row) { return times[row]; };
  const bool is_panel = !unit.empty() && table.has(unit);
  std::vector<std::size_t> order;
  bool sorted = true;
  for (auto& rows : rows_by_unit(is_panel ? table.labels(unit) : std::vector<std::string>(table.rows()))) {
    if (!std::ranges::is_sorted(rows, {}, time_of)) {
      sorted = false;
      // In a table that is newest first, so are the two values of a jump at one time.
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
    if (!is_utf8(label)) throw fault(fmt::format("{} {}", shown(label), not_utf8));
    const std::string plain = plain_spelling(label);
    for (auto [other, end] = spellings.equal_range(plain); other != end; ++other) {
      if (times.empty() && names_a_time_column(time) && table.has(time)) times = table.times(time);
      if (run_side_by_side(times, *other->second, rows)) continue;
      throw fault(fmt::format("{} and {} may be one unit or two: spell them alike, or rename one", shown(label),
                              shown(labels[other->second->front()])));
    }
    spellings.emplace(plain, &rows);
  }
  return labels;
}

}  // namespace shoal::detail
