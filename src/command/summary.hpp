#pragma once
// The short account that a command gives of its result, as a table for people or as one JSON object.

#include <cstdint>
#include <optional>
#include <shoal/algorithm/common/estimates.hpp>
#include <shoal/algorithm/diagnostics/draws.hpp>
#include <shoal/algorithm/fit/estimation.hpp>
#include <string>
#include <variant>
#include <vector>

namespace shoal::command {

class Summary {
 public:
  // Numbers under named rows and columns. In JSON it is {row: {column: number}}.
  struct Grid {
    std::vector<std::string> columns;
    std::vector<std::pair<std::string, std::vector<double>>> rows;
  };
  using Numbers = std::vector<std::pair<std::string, double>>;
  using Texts = std::vector<std::pair<std::string, std::string>>;
  // std::monostate stands for no value, which is null in JSON and is left out of the table.
  using Value = std::variant<std::monostate, bool, double, std::uint64_t, std::string, std::vector<double>,
                             std::vector<std::uint64_t>, std::vector<std::string>, Numbers, Texts, Grid>;

  // Adds an entry. text() prints the underscores of its key as spaces.
  Summary& add(std::string key, Value value, bool shown = true);
  template <class T>
  Summary& add(std::string key, const std::optional<T>& value) {
    return add(std::move(key), value ? Value(*value) : Value());
  }
  // Adds an entry that only json() gives, because it is too long to print or is printed elsewhere.
  Summary& add_to_json(std::string key, Value value) { return add(std::move(key), std::move(value), false); }
  Summary& add(const Estimation& choice) { return add("estimated", choice.estimated).add("held", choice.held); }

  std::string text() const;
  std::string json() const;  // NaN is null, and an infinity is the string "Infinity" or "-Infinity".

  struct Entry {
    std::string key;
    Value value;
    bool shown;  // Whether text() prints it. json() has every entry.
  };
  std::vector<Entry> entries;
};

Summary::Grid grid_of(const DrawSummaries& list);
// Each variable's mean, sd and quantiles at one row.
Summary::Grid grid_of(const EstimateList& list, const std::vector<double>& levels, std::size_t row);

}  // namespace shoal::command
