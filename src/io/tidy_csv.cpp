// A dataset as one long table: group,variable,DIMENSION...,value,text. Attributes are rows too, so that any CSV
// reader loads the file with no options.

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <shoal/io/csv.hpp>
#include <shoal/model/dates.hpp>
#include <shoal/support/error.hpp>

#include "io/csv_cell.hpp"
#include "io/csv_rows.hpp"
#include "io/formats.hpp"
#include "io/names.hpp"
#include "model/date_reader.hpp"

namespace shoal::io {
namespace {

using Texts = std::vector<std::string>;

constexpr std::string_view attribute_group = "attributes";

// A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
bool needs_apostrophe(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \n");
  return first != text.npos && std::string_view("=+-@\t\r'").find(text[first]) != text.npos;
}

std::string without_apostrophe(const std::string& cell) { return cell.substr(cell.starts_with('\'') ? 1 : 0); }

// In an order that agrees with each variable's own, so that the file shows how its values are laid out.
Texts dimension_columns(const Dataset& dataset) {
  std::multimap<std::size_t, const Texts*, std::greater<>> longest_first;
  for (const Dataset::Group& group : dataset.groups()) {
    for (const auto& variable : group.variables())
      longest_first.emplace(variable.dimensions.size(), &variable.dimensions);
  }
  Texts columns;
  for (const auto& [rank, dimensions] : longest_first) {
    auto later = columns.end();
    for (auto name = dimensions->rbegin(); name != dimensions->rend(); ++name) {
      const auto known = std::ranges::find(columns, *name);
      later = known != columns.end() ? known : columns.insert(later, *name);
    }
  }
  return columns;
}

class TidyWriter {
 public:
  TidyWriter(WholeFile& file, Texts columns) : file_(file), columns_(std::move(columns)) {
    text_ = "group,variable,";
    for (const std::string& name : columns_) text_ += text_cell(name) + ',';
    text_ += "value,text\n";
  }

  void add(const std::string& name, const Dataset::Value& value) {
    // A seed is text, since it may have more digits than a double holds.
    const std::string cell =
        std::holds_alternative<double>(value) ? text_of(value) + ',' : ',' + text_cell(text_of(value));
    text_ += fmt::format("{},{},{}{}\n", attribute_group, text_cell(name), std::string(columns_.size(), ','), cell);
  }

  void add(const Dataset::Group& group) {
    std::map<std::string, Texts> cells;
    for (const Dataset::Dimension& dimension : group.dimensions()) {
      Texts& own = cells[dimension.name];
      for (std::size_t i = 0; i < dimension.size(); ++i) {
        own.push_back(dimension.labels.empty() ? coordinate_text(dimension, i) : text_cell(dimension.labels[i]));
      }
    }
    for (const Dataset::Variable& variable : group.variables()) add(group.name(), variable, cells);
  }

  void flush() {
    file_.write(text_);
    text_.clear();
  }

 private:
  void add(const std::string& group, const Dataset::Variable& variable, const std::map<std::string, Texts>& cells) {
    struct Axis {
      const Texts* cells = nullptr;
      std::size_t stride = 1;
    };
    std::vector<Axis> axes(columns_.size());
    std::size_t stride = 1;
    for (auto name = variable.dimensions.rbegin(); name != variable.dimensions.rend(); ++name) {
      axes[std::ranges::find(columns_, *name) - columns_.begin()] = {&cells.at(*name), stride};
      stride *= cells.at(*name).size();
    }
    const std::string start = text_cell(group) + ',' + text_cell(variable.name) + ',';
    for (std::size_t i = 0; i < variable.values.size(); ++i) {
      text_ += start;
      for (const Axis& axis : axes) {
        if (axis.cells != nullptr) text_ += (*axis.cells)[i / axis.stride % axis.cells->size()];
        text_ += ',';
      }
      append_number(text_, variable.values[i]);
      text_ += ',';
      if (variable.dates && std::isfinite(variable.values[i])) text_ += format_date(variable.values[i]);
      text_ += '\n';
      if (text_.size() > 1 << 20) flush();
    }
  }

  WholeFile& file_;
  Texts columns_;
  std::string text_;
};

class TidyReader {
 public:
  explicit TidyReader(const std::string& path) : data_(read_csv(path)) {
    const Texts names = data_.names();
    if (names.size() < 4 || names[0] != "group" || names[1] != "variable" || names.back() != "text") {
      throw InputError(path + " is not a result of shoal's: its columns must be group,variable,...,value,text");
    }
    for (std::size_t i = 2; i + 2 < names.size(); ++i) axes_.push_back({names[i], data_.labels(names[i])});
  }

  Dataset read(const std::string& only) {
    const Texts groups = data_.labels("group"), names = data_.labels("variable"), texts = data_.labels("text");
    const std::vector<double>& values = data_.column("value");
    Dataset dataset;
    // By the row where each variable starts, so that they keep their order.
    std::map<std::pair<std::string_view, std::string_view>, std::size_t> starts;
    std::map<std::size_t, std::vector<std::size_t>> variables;
    for (std::size_t row = 0; row < groups.size(); ++row) {
      if (groups[row] == attribute_group) {
        dataset.set(without_apostrophe(names[row]), attribute(values[row], without_apostrophe(texts[row])));
      } else if (only.empty() || without_apostrophe(groups[row]) == only) {
        variables[starts.try_emplace({groups[row], names[row]}, row).first->second].push_back(row);
      }
    }
    for (const auto& [start, rows] : variables) {
      const bool dates = std::ranges::any_of(
          rows, [&](std::size_t row) { return !texts[row].empty() && detail::read_date(texts[row]); });
      add(dataset.group(without_apostrophe(groups[start])), without_apostrophe(names[start]), rows, values, dates);
    }
    return dataset;
  }

 private:
  struct Axis {
    std::string name;
    Texts cells;
    std::map<std::string, std::map<std::string_view, std::size_t>> positions;  // Of each coordinate, by group.
  };

  static Dataset::Value attribute(double number, const std::string& text) {
    if (!std::isnan(number)) return number;
    std::uint64_t count = 0;
    std::from_chars(text.data(), text.data() + text.size(), count);
    return std::to_string(count) == text ? Dataset::Value(count) : Dataset::Value(text);
  }

  static void add_dimension(Dataset::Group& group, const std::string& name, Texts cells) {
    std::vector<double> numbers, days;
    bool counts = true;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const auto number = read_number(cells[i]).point;
      const auto date = number ? std::nullopt : detail::read_date(cells[i]);
      if (number && text_of(*number) == cells[i]) numbers.push_back(*number);
      if (date && date->day_first == date->month_first) days.push_back(date->day_first);
      counts &= cells[i] == std::to_string(i);
      cells[i] = without_apostrophe(cells[i]);
    }
    if (counts) {
      group.counter(name, cells.size());
    } else if (numbers.size() == cells.size() || days.size() == cells.size()) {
      group.coordinates(name, numbers.empty() ? days : numbers, numbers.empty());
    } else {
      group.labels(name, std::move(cells));
    }
  }

  // Rows may have been sorted since they were written, so each value is placed by its coordinates.
  void add(Dataset::Group& group, const std::string& name, const std::vector<std::size_t>& rows,
           const std::vector<double>& all_values, bool dates) {
    const auto fail = [&](std::size_t row) {
      throw InputError(fmt::format("{}: {} does not have exactly one value at each of its coordinates",
                                   data_.where(row, "variable"), name));
    };
    Texts dimensions;
    std::vector<std::size_t> places(rows.size());
    std::size_t size = 1;
    for (Axis& axis : axes_) {
      if (std::ranges::all_of(rows, [&](std::size_t row) { return axis.cells[row].empty(); })) continue;
      dimensions.push_back(without_apostrophe(axis.name));
      auto& positions = axis.positions[group.name()];
      if (positions.empty()) {
        Texts cells;
        for (const std::size_t row : rows) {
          if (positions.try_emplace(axis.cells[row], cells.size()).second) cells.push_back(axis.cells[row]);
        }
        add_dimension(group, dimensions.back(), std::move(cells));
      }
      if ((size *= positions.size()) > rows.size()) fail(rows.back());
      for (std::size_t i = 0; i < rows.size(); ++i) {
        const auto position = positions.find(axis.cells[rows[i]]);
        if (position == positions.end()) fail(rows[i]);
        places[i] = places[i] * positions.size() + position->second;
      }
    }
    std::vector<double> values(size);
    std::vector<bool> placed(size);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (placed[places[i]]) fail(rows[i]);
      placed[places[i]] = true;
      values[places[i]] = all_values[rows[i]];
    }
    group.add(name, std::move(dimensions), std::move(values), dates);
  }

  Data data_;
  std::vector<Axis> axes_;
};

}  // namespace

std::string text_cell(std::string_view text) {
  std::string cell = (needs_apostrophe(text) ? "'" : "") + valid_utf8(text);
  if (cell.find_first_of(",;\t\"\r\n") == cell.npos) return cell;
  std::string quoted(2 * cell.size() + 2, '\0');
  quoted.resize(csv_write(quoted.data(), quoted.size(), cell.data(), cell.size()));
  return quoted;
}

void write_tidy_csv(const Dataset& dataset, WholeFile& file) {
  TidyWriter writer(file, dimension_columns(dataset));
  for (const auto& [name, value] : recorded_attributes(dataset)) writer.add(name, value);
  for (const Dataset::Group& group : dataset.groups()) writer.add(group);
  writer.flush();
}

Dataset read_tidy_csv(const std::string& path, const std::string& only) { return TidyReader(path).read(only); }

}  // namespace shoal::io
