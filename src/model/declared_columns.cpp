#include "model/declared_columns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <shoal/support/error.hpp>
#include <span>

#include "data/data_table.hpp"
#include "model/declarations.hpp"
#include "model/row_needs.hpp"
#include "model/row_order.hpp"
#include "support/lists.hpp"
#include "support/numbers.hpp"

namespace shoal::detail {
namespace {

bool all_numbers(const std::vector<std::string>& labels) {
  return std::ranges::all_of(labels, [](const std::string& label) { return parse_number(label).has_value(); });
}

// Each cell's position among `labels`, or NaN where it is missing. A cell that is none of them exactly may be another
// spelling of one. In a table built in code, it may also be the position itself.
std::vector<double> positions_of(const Data& data, const std::string& column, const std::vector<std::string>& labels) {
  std::map<std::string, double> known;
  std::multimap<std::string, double> spellings;
  for (std::size_t k = 0; k < labels.size(); ++k) {
    known.emplace(labels[k], k);
    spellings.emplace(plain_spelling(labels[k]), k);
  }
  for (std::size_t k = 0; data.source().empty() && k < labels.size() && !all_numbers(labels); ++k) {
    known.emplace(std::to_string(k), k);
  }
  const std::vector<std::string> cells = data.labels(column);
  const std::vector<bool> missing = data.missing(column);
  std::vector<double> positions(cells.size(), NAN);
  for (std::size_t row = 0; row < cells.size(); ++row) {
    if (!known.contains(cells[row])) {
      if (missing[row]) continue;
      const std::string plain = plain_spelling(cells[row]);
      if (spellings.count(plain) != 1) {
        throw InputError(fmt::format("{}: {} is not one of the model's labels, which are {}", data.where(row, column),
                                     shown(cells[row]), listed(labels)));
      }
      known.emplace(cells[row], spellings.find(plain)->second);
    }
    positions[row] = known.at(cells[row]);
  }
  return positions;
}

// One value of a column for each time. The lines of a time must agree on it, but all except one may leave it out.
// `cure` says how to declare a column in which they differ.
std::vector<double> merged(const Data& data, const std::string& column, const std::vector<std::size_t>& row_of,
                           const char* cure) {
  const std::vector<double>& cells = data.column(column);
  std::vector<double> values(std::ranges::max(row_of) + 1, NAN);
  for (std::size_t line = 0; line < cells.size(); ++line) {
    double& value = values[row_of[line]];
    if (std::isnan(value)) value = cells[line];
    if (std::isnan(cells[line]) || cells[line] == value) continue;
    throw InputError(
        fmt::format("{}: this differs from another line of the same time: if each line has its own, declare it {}",
                    data.where(line, column), cure));
  }
  return values;
}

// Gathers the file's lines for each time into one row. Each line fills the same element of every observation list.
Data gathered(const Outline& outline, const Data& data, const std::string& time,
              const std::map<std::string, std::size_t>& lists) {
  const std::vector<double> times = names_a_time_column(time) ? data.times(time) : std::vector<double>();
  std::vector<std::size_t> first_lines, row_of;
  for (std::size_t line = 0; line < data.rows(); ++line) {
    if (line == 0 || times.empty() || times[line] != times[line - 1]) first_lines.push_back(line);
    row_of.push_back(first_lines.size() - 1);
  }
  Data rows = data.select(first_lines);
  for (const std::vector<std::string>* columns : {&outline.observations, &outline.inputs}) {
    for (const std::string& column : *columns) {
      if (data.has(column)) rows.add(column, merged(data, column, row_of, "with observation_list()"));
    }
  }

  std::vector<bool> used(data.rows());  // Whether the line has a value of some list.
  for (const auto& [column, size] : lists) {
    const std::vector<double>& cells = data.column(column);
    for (std::size_t line = 0; line < cells.size(); ++line) used[line] = used[line] || !std::isnan(cells[line]);
  }
  for (const auto& [column, size] : lists) {
    const std::vector<double>& cells = data.column(column);
    std::vector<std::vector<double>> elements(size, std::vector<double>(rows.rows(), NAN));
    std::vector<std::size_t> counts(rows.rows());
    for (std::size_t line = 0; line < cells.size(); ++line) {
      if (!used[line]) continue;
      const std::size_t element = counts[row_of[line]]++;
      if (element == size) {
        throw InputError(fmt::format("{}: this time has more than the {} values that observation_list() makes room for",
                                     data.where(line, column), size));
      }
      elements[element][row_of[line]] = cells[line];
    }
    for (std::size_t k = 0; k < size; ++k) rows.add(fmt::format("{}[{}]", column, k), std::move(elements[k]));
  }
  return rows;
}

// Whether a table has one column for all the elements of an array of observations or inputs.
bool is_in_one_column(const Declarations& declared, const Declaration& array, const Data& table) {
  const bool is_read = array.role == Role::Observed || array.role == Role::Input;
  if (!is_read || array.size == 0 || declared.lists.contains(array.name) || !table.has(array.name)) return false;
  return std::ranges::all_of(
      std::span(declared.names[array.role]).subspan(array.first, array.size),
      [&](const std::string& name) { return name.starts_with(array.name + '[') && !table.has(name); });
}

// For each line of a long table, its row when the units lie side by side. A unit's second line at one time, as at a
// covariate's jump, goes in a second row. With no times, each unit's lines count from 0.
std::vector<std::size_t> rows_by_time(const Data& table, const std::string& time, const std::string& unit) {
  const std::vector<double> times = names_a_time_column(time) ? table.times(time) : std::vector<double>(table.rows());
  std::map<std::pair<double, std::size_t>, std::vector<std::size_t>> lines;
  for (const std::vector<std::size_t>& own : rows_by_unit(unit_labels(table, unit, time))) {
    std::map<double, std::size_t> earlier;
    for (const std::size_t line : own) lines[{times[line], earlier[times[line]]++}].push_back(line);
  }
  std::vector<std::size_t> row_of(table.rows());
  for (std::size_t row = 0; const auto& [key, own] : lines) {
    for (const std::size_t line : own) row_of[line] = row;
    ++row;
  }
  return row_of;
}

}  // namespace

const Declaration* array_in_one_column(const Declarations& declared, const Data& table) {
  const auto found = std::ranges::find_if(
      declared.all, [&](const Declaration& array) { return is_in_one_column(declared, array, table); });
  return found == declared.all.end() ? nullptr : &*found;
}

std::vector<std::string> element_labels(const Declarations& declared, const Declaration& array) {
  std::vector<std::string> labels;
  for (const std::string& name : std::span(declared.names[array.role]).subspan(array.first, array.size)) {
    labels.push_back(name.substr(array.name.size() + 1, name.size() - array.name.size() - 2));
  }
  return labels;
}

Data one_under_another(const Data& table, const std::string& unit, const std::vector<std::string>& labels) {
  const std::vector<std::string> names = table.names();
  const std::set<std::string> present(names.begin(), names.end());
  const auto element = [](const std::string& array, const std::string& label) {
    return fmt::format("{}[{}]", array, label);
  };
  std::vector<std::string> cells;
  for (std::size_t row = 0; row < table.rows(); ++row) cells.insert(cells.end(), labels.begin(), labels.end());
  Data lines;
  lines.add_text(unit, cells);
  std::set<std::string> written;
  for (const std::string& name : names) {
    if (written.contains(name)) continue;
    const std::string array = name.substr(0, name.find('['));
    const bool by_unit =
        name == element(array, labels[0]) &&
        std::ranges::all_of(labels, [&](const std::string& label) { return present.contains(element(array, label)); });
    for (std::size_t u = 0; u < labels.size(); ++u) {
      const std::vector<std::string> own =
          table.labels(*written.insert(by_unit ? element(array, labels[u]) : name).first);
      for (std::size_t row = 0; row < own.size(); ++row) cells[row * labels.size() + u] = own[row];
    }
    lines.add_text(by_unit ? array : name, cells);
  }
  return lines;
}

std::optional<Data> side_by_side(const Declarations& declared, const Data& table, const std::string& time,
                                 const std::string& unit) {
  if (table.rows() == 0 || !table.has(unit) || array_in_one_column(declared, table) == nullptr) return std::nullopt;
  const Data lines = in_time_order(table, time, unit);
  const std::vector<std::size_t> row_of = rows_by_time(lines, time, unit);
  std::vector<std::size_t> a_line_of_each(std::ranges::max(row_of) + 1);
  for (std::size_t line = 0; line < lines.rows(); ++line) a_line_of_each[row_of[line]] = line;
  Data rows = lines.select(a_line_of_each);

  for (const Role role : {Role::Observed, Role::Input}) {
    for (const std::string& column : declared.names[role]) {
      if (!lines.has(column) || declared.levels.contains(column)) continue;
      rows.add(column, merged(lines, column, row_of, "as an array with an element for each unit"));
    }
  }
  for (const Declaration& array : declared.all) {
    if (!is_in_one_column(declared, array, lines)) continue;
    const std::vector<std::string> labels = element_labels(declared, array);
    const std::vector<double> positions = positions_of(lines, unit, labels), &cells = lines.column(array.name);
    std::vector<std::vector<double>> elements(array.size, std::vector<double>(rows.rows(), NAN));
    for (std::size_t line = 0; line < cells.size(); ++line) {
      if (std::isnan(positions[line])) throw InputError(lines.where(line, unit) + ": the unit is missing");
      elements[static_cast<std::size_t>(positions[line])][row_of[line]] = cells[line];
    }
    for (std::size_t k = 0; k < array.size; ++k)
      rows.add(declared.names[array.role][array.first + k], std::move(elements[k]));
  }
  return rows;
}

std::vector<std::string> levels_of(const Data& data, const std::string& column) {
  const std::vector<std::string> cells = data.labels(column);
  const std::vector<bool> missing = data.missing(column);
  std::map<std::string, std::string> by_spelling;
  for (const std::vector<std::size_t>& rows : rows_by_unit(cells)) {
    const std::string& cell = cells[rows[0]];
    if (missing[rows[0]] || cell.empty()) continue;
    const auto fault = [&](const std::string& why) { return InputError(data.where(rows[0], column) + ": " + why); };
    if (!is_utf8(cell)) throw fault(not_utf8(cell));
    const auto [other, added] = by_spelling.emplace(plain_spelling(cell), cell);
    if (added) continue;
    throw fault(fmt::format("{} and {} may be one level or two: spell them alike, or list the Labels in the model",
                            shown(cell), shown(other->second)));
  }
  std::vector<std::string> levels;
  levels.reserve(by_spelling.size());
  for (const auto& [plain, cell] : by_spelling) levels.push_back(cell);
  if (all_numbers(levels)) std::ranges::sort(levels, {}, [](const std::string& level) { return parse_number(level); });
  return levels;
}

Data with_positions(const Outline& outline, Data data) {
  for (const auto& [column, labels] : outline.levels) {
    if (data.has(column)) data.add(column, positions_of(data, column, labels));
  }
  return data;
}

std::vector<double> storable_column(const Outline& outline, const Data& data, const std::string& column) {
  const auto levels = outline.levels.find(column);
  const bool is_text = levels != outline.levels.end() && !all_numbers(levels->second);
  return is_text ? positions_of(data, column, levels->second) : data.column(column);
}

Data with_labels(const std::map<std::string, std::vector<std::string>>& levels, Data data) {
  for (const auto& [column, labels] : levels) {
    if (!data.has(column)) continue;
    std::vector<std::string> cells;
    for (const double position : data.column(column)) {
      const bool valid =
          position >= 0 && position < static_cast<double>(labels.size()) && position == std::floor(position);
      if (!valid && !std::isnan(position)) {
        throw ModelError(
            fmt::format("{} has {} labels, so its values must be whole numbers from 0 to {}, but one is {}", column,
                        labels.size(), labels.size() - 1, position));
      }
      cells.push_back(valid ? labels[static_cast<std::size_t>(position)] : "");
    }
    data.add_text(column, cells);
  }
  return data;
}

Data as_declared(const Outline& outline, const Data& data, const std::string& time) {
  std::map<std::string, std::size_t> lists = outline.needs->lists;
  // A table may already have a column for each element, as simulated data does.
  std::erase_if(lists, [&](const auto& list) { return !data.has(list.first); });
  const Data numbers = with_positions(outline, data);
  return lists.empty() || data.rows() == 0 ? numbers : gathered(outline, numbers, time, lists);
}

}  // namespace shoal::detail
