// Reads what tidy_csv.cpp writes. The layout is known, so none of the guessing that a user's table needs is done.

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <map>
#include <shoal/data/dates.hpp>
#include <shoal/support/error.hpp>
#include <unordered_map>

#include "data/date_reader.hpp"
#include "io/csv_cell.hpp"
#include "io/csv_rows.hpp"
#include "io/formats.hpp"
#include "io/lines.hpp"
#include "io/names.hpp"
#include "io/tidy_csv.hpp"

namespace shoal::io {
namespace {

constexpr std::uint64_t any_size = std::numeric_limits<std::uint64_t>::max();

std::string without_apostrophe(const std::string& cell) { return cell.substr(cell.starts_with('\'') ? 1 : 0); }

struct TidyHeader {
  char separator;
  Texts names;
};

// Recognises the header of a result in CSV. It tries several separators, since a spreadsheet may have saved the file
// again with its own.
std::optional<TidyHeader> tidy_header(std::string_view line) {
  for (const char separator : {',', ';', '\t'}) {
    RowSplitter splitter(separator);
    splitter.feed(line);
    const Texts& names = splitter.row().cells;
    if (names.size() >= 4 && names[0] == "group" && names[1] == "variable" && names[names.size() - 2] == "value" &&
        names.back() == "text") {
      return TidyHeader{separator, names};
    }
  }
  return std::nullopt;
}

Dataset::Value attribute_of(double number, const std::string& text) {
  if (!std::isnan(number)) return number;
  std::uint64_t count = 0;
  std::from_chars(text.data(), text.data() + text.size(), count);
  return std::to_string(count) == text ? Dataset::Value(count) : Dataset::Value(text);
}

// With `exact`, only dates in shoal's own format count as dates, so a label such as 2020Q1 stays a label.
void add_dimension(Dataset::Group& group, const std::string& name, Texts cells, bool exact) {
  std::vector<double> numbers, days;
  bool counts = true;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const auto number = read_number(cells[i]).point;
    const auto date = number ? std::nullopt : detail::read_date(cells[i]);
    if (number && text_of(*number) == cells[i]) numbers.push_back(*number);
    if (date && date->day_first == date->month_first && (!exact || format_date(date->day_first) == cells[i]))
      days.push_back(date->day_first);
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

class TidyReader {
 public:
  TidyReader(const std::string& path, std::string only) : path_(path), only_(std::move(only)) {}

  Dataset read() {
    Lines lines(path_, any_size);
    const std::string_view first = without_byte_order_mark(lines.next().value_or(""));
    const std::optional<TidyHeader> header = tidy_header(first);
    if (!header) {
      throw InputError(path_ +
                       " is damaged, or is not a result of shoal's: its columns must be group,variable,...,value,text");
    }
    header_ = *header;
    checksum_.add_lines(first);
    lines.lift_limit();
    read_rows(lines);
    check_checksum();
    for (const Gathered& variable : variables_) add(variable);
    return std::move(dataset_);
  }

 private:
  // A dimension's coordinates within one group, in order of appearance.
  struct Axis {
    Texts cells;
    std::unordered_map<std::string, std::uint32_t> positions;
  };

  // A variable's rows, which may have been sorted since they were written.
  struct Gathered {
    std::string group, name;
    std::vector<std::size_t> columns;      // the columns that hold its dimensions
    std::vector<std::uint32_t> positions;  // [row][dimension]
    std::vector<double> values;
    bool dates = false;
  };

  void read_rows(Lines& lines) {
    RowSplitter splitter(header_.separator);
    while (const std::optional<std::string_view> line = lines.next()) {
      const bool complete = splitter.feed(*line);
      const CsvRow& row = splitter.row();
      if (line->find('\0') != std::string_view::npos) fail(row, "is not text");
      const bool is_checksum = complete && !recorded_checksum_ && row.cells.size() == header_.names.size() &&
                               row.cells[0] == attribute_group && row.cells[1] == checksum_attribute;
      if (is_checksum) {
        recorded_checksum_ = row.cells.back();
        continue;
      }
      checksum_.add_lines(*line);
      if (complete && !row.blank()) take(row);
    }
    if (splitter.inside_quotes()) fail(splitter.row(), "is cut short");
  }

  [[noreturn]] void fail(const CsvRow& row, const char* how) const {
    fail_damaged(path_, fmt::format("line {} {}", row.line + 1, how));
  }

  void take(const CsvRow& row) {
    const Texts& cells = row.cells;
    if (cells.size() != header_.names.size()) fail(row, "does not have a cell for each column");
    const auto [point, comma] = read_number(cells[cells.size() - 2]);
    const std::optional<double> value = header_.separator == ';' && !point ? comma : point;
    if (!value) fail(row, "has a value that is not a number");
    if (cells[0] == attribute_group) {
      dataset_.set(without_apostrophe(cells[1]), attribute_of(*value, without_apostrophe(cells.back())));
      return;
    }
    if (!only_.empty() && without_apostrophe(cells[0]) != only_) return;
    const auto [place, is_new] = places_.try_emplace({cells[0], cells[1]}, variables_.size());
    if (is_new) variables_.push_back({cells[0], cells[1]});
    Gathered& variable = variables_[place->second];
    std::vector<Axis>& axes = axes_.try_emplace(cells[0], cells.size()).first->second;
    for (std::size_t column = 2; column + 2 < cells.size(); ++column) {
      if (is_new && !cells[column].empty()) variable.columns.push_back(column);
      if (std::ranges::count(variable.columns, column) == 0) {
        if (!cells[column].empty()) fail(row, "has a coordinate that its variable's other rows lack");
        continue;
      }
      Axis& axis = axes[column];
      const auto [position, added] = axis.positions.try_emplace(cells[column], axis.cells.size());
      if (added) axis.cells.push_back(cells[column]);
      variable.positions.push_back(position->second);
    }
    variable.values.push_back(*value);
    variable.dates |= !cells.back().empty() && detail::read_date(cells.back());
  }

  bool is_as_written() const { return recorded_checksum_ == checksum_.text(); }

  void check_checksum() const {
    if (!recorded_checksum_ && !is_from_version_0_1(dataset_)) fail_damaged(path_, "it has no checksum");
    if (!recorded_checksum_ || is_as_written() || recorded_checksum_ == "none") return;
    throw InputError(fmt::format(
        "{} is damaged, cut short or edited: its checksum does not match. Use another copy or, if it was edited on "
        "purpose, write none in place of the checksum",
        path_));
  }

  void add(const Gathered& variable) {
    const auto fail_grid = [&] {
      fail_damaged(path_, variable.name + " does not have exactly one value at each of its coordinates");
    };
    Dataset::Group& group = dataset_.group(without_apostrophe(variable.group));
    const std::vector<Axis>& axes = axes_.at(variable.group);
    const std::size_t count = variable.values.size(), rank = variable.columns.size();
    Texts dimensions;
    std::size_t size = 1;
    for (const std::size_t column : variable.columns) {
      const std::string& name = dimensions.emplace_back(without_apostrophe(header_.names[column]));
      if (std::ranges::count(group.dimensions(), name, &Dataset::Dimension::name) == 0) {
        add_dimension(group, name, axes[column].cells, is_as_written());
      }
      if ((size *= axes[column].cells.size()) > count) fail_grid();
    }
    std::vector<double> values(size);
    std::vector<bool> placed(size);
    for (std::size_t row = 0; row < count; ++row) {
      std::size_t place = 0;
      for (std::size_t k = 0; k < rank; ++k) {
        place = place * axes[variable.columns[k]].cells.size() + variable.positions[row * rank + k];
      }
      if (placed[place]) fail_grid();
      placed[place] = true;
      values[place] = variable.values[row];
    }
    group.add(without_apostrophe(variable.name), std::move(dimensions), std::move(values), variable.dates);
  }

  std::string path_, only_;
  TidyHeader header_{};
  LineChecksum checksum_;
  std::optional<std::string> recorded_checksum_;
  std::map<std::pair<std::string, std::string>, std::size_t> places_;
  std::vector<Gathered> variables_;
  std::map<std::string, std::vector<Axis>> axes_;  // by group, then by column
  Dataset dataset_;
};

}  // namespace

bool has_tidy_header(const std::string& path) {
  Lines lines(path, any_size);
  return tidy_header(without_byte_order_mark(lines.next().value_or(""))).has_value();
}

Dataset read_tidy_csv(const std::string& path, const std::string& only) { return TidyReader(path, only).read(); }

}  // namespace shoal::io
