// A dataset as one long table: group,variable,DIMENSION...,value,text. Attributes are rows too, so that any CSV
// reader loads the file with no options.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <shoal/data/dates.hpp>

#include "io/csv_rows.hpp"
#include "io/formats.hpp"
#include "io/names.hpp"
#include "io/tidy_csv.hpp"

namespace shoal::io {
namespace {

// A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
bool needs_apostrophe(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \n");
  return first != text.npos && std::string_view("=+-@\t\r'").find(text[first]) != text.npos;
}

// The dimensions, in an order that agrees with each variable's own, so that the file shows how its values are laid out.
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
    checksum_place_ = text_.size();
    flush();
    file_.write(checksum_row());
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

  void finish() {
    flush();
    file_.write_at(checksum_place_, checksum_row());
  }

 private:
  void flush() {
    checksum_.add_lines(text_);
    file_.write(text_);
    text_.clear();
  }

  std::string checksum_row() const {
    return fmt::format("{},{},{},{}\n", attribute_group, checksum_attribute, std::string(columns_.size(), ','),
                       checksum_.text());
  }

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
  LineChecksum checksum_;
  std::size_t checksum_place_ = 0;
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
  writer.finish();
}

}  // namespace shoal::io
