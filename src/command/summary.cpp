#include "command/summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/json/serialize.hpp>
#include <cmath>

#include "support/lists.hpp"
#include "support/option_name.hpp"

namespace shoal::command {
namespace {

namespace json = boost::json;

constexpr std::size_t most_rows = 40;

struct AsJson {
  json::value operator()(std::monostate) const { return nullptr; }
  json::value operator()(bool flag) const { return flag; }
  json::value operator()(std::uint64_t count) const { return count; }
  json::value operator()(const std::string& text) const { return json::string(text); }
  json::value operator()(double x) const {
    return std::isfinite(x) ? json::value(x) : std::isnan(x) ? json::value() : x > 0 ? "Infinity" : "-Infinity";
  }
  template <class Item>
  json::value operator()(const std::vector<Item>& items) const {
    json::array array;
    for (const Item& item : items) array.push_back((*this)(item));
    return array;
  }
  template <class Item>
  json::value operator()(const std::vector<std::pair<std::string, Item>>& items) const {
    json::object object;
    for (const auto& [name, item] : items) object[name] = (*this)(item);
    return object;
  }
  json::value operator()(const Summary::Grid& grid) const {
    json::object rows;
    for (const auto& [name, values] : grid.rows) {
      json::object& row = rows[name].emplace_object();
      for (std::size_t k = 0; k < values.size(); ++k) row[grid.columns[k]] = (*this)(values[k]);
    }
    return rows;
  }
};

// JSON text with numbers as people write them. Boost's own serializer would write -639.7 as -6.397E2.
std::string readable(const json::value& value) {
  std::string text;
  if (const double* x = value.if_double()) {
    text = fmt::format("{}", *x);
    return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
  }
  if (const json::array* items = value.if_array()) {
    for (const json::value& item : *items) text += (text.empty() ? "" : ",") + readable(item);
    return '[' + text + ']';
  }
  if (const json::object* items = value.if_object()) {
    for (const auto& item : *items) {
      text += (text.empty() ? "" : ",") + json::serialize(item.key()) + ':' + readable(item.value());
    }
    return '{' + text + '}';
  }
  return json::serialize(value);
}

std::string label(std::string key) {
  std::ranges::replace(key, '_', ' ');
  return key;
}

std::string digits(double x, int count) { return std::isnan(x) ? "-" : fmt::format("{:.{}g}", x, count); }

// A value as one line of the table. It is empty for a value that is left out, or that has a block of its own.
struct AsLine {
  std::string operator()(std::monostate) const { return ""; }
  std::string operator()(bool flag) const { return flag ? "yes" : "no"; }
  std::string operator()(std::uint64_t count) const { return std::to_string(count); }
  std::string operator()(const std::string& text) const { return text; }
  std::string operator()(double x) const {
    return digits(x, std::abs(x) < 100 ? 4 : 3 + static_cast<int>(std::log10(std::min(std::abs(x), 1e12)) + 1));
  }
  std::string operator()(const std::pair<std::string, double>& x) const {
    return x.first + " = " + digits(x.second, 6);
  }
  template <class Item>
  std::string operator()(const std::vector<Item>& items) const {
    std::vector<std::string> texts;
    texts.reserve(items.size());
    for (const Item& item : items) texts.push_back((*this)(item));
    return items.empty() ? "" : listed(texts);
  }
  std::string operator()(const Summary::Texts&) const { return ""; }
  std::string operator()(const Summary::Grid&) const { return ""; }
};

std::string block(const std::string& title, const Summary::Grid& grid) {
  std::size_t width = title.size();
  for (const auto& row : grid.rows) width = std::max(width, row.first.size());
  std::string text = fmt::format("\n{:<{}}", title, width);
  for (const std::string& column : grid.columns) text += fmt::format(" {:>12}", label(column));
  for (std::size_t r = 0; r < std::min(grid.rows.size(), most_rows); ++r) {
    text += fmt::format("\n{:<{}}", grid.rows[r].first, width);
    for (std::size_t k = 0; k < grid.columns.size(); ++k) {
      text +=
          fmt::format(" {:>{}}", digits(grid.rows[r].second[k], 6), std::max<std::size_t>(12, grid.columns[k].size()));
    }
  }
  if (grid.rows.size() > most_rows) {
    text += fmt::format("\nand {} more: see {}", grid.rows.size() - most_rows, option_name("json"));
  }
  return text + '\n';
}

std::string block(const std::string& title, const Summary::Texts& texts) {
  std::size_t width = 0;
  for (const auto& row : texts) width = std::max(width, row.first.size());
  std::string text = fmt::format("\n{}\n", title);
  for (const auto& [name, value] : texts) text += fmt::format("  {:<{}}  {}\n", name, width, value);
  return text;
}

}  // namespace

Summary& Summary::add(std::string key, Value value, bool shown) {
  entries.push_back({std::move(key), std::move(value), shown});
  return *this;
}

std::string Summary::text() const {
  std::size_t width = 0;
  Texts lines;
  std::string text, blocks;
  for (const Entry& entry : entries) {
    if (!entry.shown) continue;
    const auto* grid = std::get_if<Grid>(&entry.value);
    const auto* texts = std::get_if<Texts>(&entry.value);
    if (grid != nullptr && !grid->rows.empty()) blocks += block(label(entry.key), *grid);
    if (texts != nullptr && !texts->empty()) blocks += block(label(entry.key), *texts);
    if (const std::string line = std::visit(AsLine(), entry.value); !line.empty()) {
      lines.emplace_back(label(entry.key), line);
      width = std::max(width, entry.key.size());
    }
  }
  for (const auto& [key, line] : lines) text += fmt::format("{:<{}}  {}\n", key, width, line);
  return text + blocks;
}

std::string Summary::json() const {
  json::object object;
  for (const Entry& entry : entries) object[entry.key] = std::visit(AsJson(), entry.value);
  return readable(std::move(object)) + '\n';
}

Summary::Grid grid_of(const DrawSummaries& list) {
  Summary::Grid grid = {.columns = list.columns()};
  for (const DrawSummary& summary : list) grid.rows.emplace_back(summary.name, list.row(summary));
  return grid;
}

Summary::Grid grid_of(const EstimateList& list, const std::vector<double>& levels, std::size_t row) {
  Summary::Grid grid = {.columns = {"mean", "sd"}};
  for (const double level : levels) grid.columns.push_back(quantile_name(level));
  for (const Estimates& estimates : list) {
    grid.rows.push_back({estimates.name, {estimates.mean[row], estimates.sd[row]}});
    for (const std::vector<double>& quantile : estimates.quantiles) grid.rows.back().second.push_back(quantile[row]);
  }
  return grid;
}

}  // namespace shoal::command
