#pragma once
// The storage behind a Data, which file readers fill in, and helpers for the text of its cells.

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace shoal {
class Dataset;
}

namespace shoal::detail {

/// Cells of text, packed into one block.
class TextCells {
 public:
  void push_back(std::string_view cell) {
    characters_ += cell;
    ends_.push_back(characters_.size());
  }
  std::string_view operator[](std::size_t row) const {
    const std::size_t begin = row == 0 ? 0 : ends_[row - 1];
    return {characters_.data() + begin, ends_[row] - begin};
  }
  std::size_t size() const { return ends_.size(); }
  bool empty() const { return ends_.empty(); }

 private:
  std::string characters_;
  std::vector<std::size_t> ends_;
};

/// Why a cell could not be read as a number.
enum class CellFlaw : std::uint8_t { None, Text, UnclearMark, OtherMark, Absent };

struct Cells {
  std::vector<double> numbers;  // NaN where a cell is missing or flawed.
  TextCells text;               // Empty for numbers given in code.
  std::vector<CellFlaw> flaws;  // Empty when no cell has one.
  // The full column that these cells were selected from. Its other dates may show whether 01/02 has the day first.
  std::shared_ptr<const Cells> whole;
};

struct DataTable {
  struct Column {
    std::string name;
    std::shared_ptr<const Cells> cells;
    std::size_t position = 0;  // In the file, from 1; 0 when it was added in code.
  };

  /// The first column of exactly that name, or else the number of columns.
  std::size_t find(std::string_view name) const;

  std::string source;
  std::vector<Column> columns;
  std::multimap<std::string, std::size_t> by_folded_name;    // Indices in `columns`. Data keeps it up to date.
  std::vector<std::pair<std::string, std::size_t>> aliases;  // Each with its index in `columns`.
  std::shared_ptr<const std::vector<std::size_t>> origins;   // Each row's line in the file or row in the first table.
  std::shared_ptr<const Dataset> fit;                        // In a table from draws_of(), the fit's settings.
  std::vector<std::string> warnings;                         // See Data::warnings().
};

/// Removes leading and trailing white space, including no-break spaces.
std::string_view trimmed(std::string_view text);

/// `name` trimmed and in lower case, which is the form in which column names are compared.
std::string folded(std::string_view name);

bool is_utf8(std::string_view text);
/// The message for text that is not UTF-8, with the remedy.
std::string not_utf8(std::string_view text);

/// `text` in quotes, shortened and free of control characters, for a message.
std::string shown(std::string_view text);

}  // namespace shoal::detail
