#include "algorithm/filter/stream_rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <shoal/support/error.hpp>

#include "data/data_table.hpp"
#include "model/row_needs.hpp"
#include "support/lists.hpp"

namespace shoal {
namespace {

// The elements of an array may come in one column, which has the array's name.
std::string array_of_column(const std::string& name) { return name.substr(0, name.find('[')); }

std::vector<std::string> unread_columns(const Outline& outline, const Data& table, const std::string& time) {
  std::vector<std::string> unread = table.names();
  std::erase_if(unread, [&](const std::string& header) {
    const auto finds = [plain = detail::folded(header)](const std::string& name) {
      return plain == detail::folded(name) || plain == detail::folded(array_of_column(name));
    };
    return finds(time) || std::ranges::any_of(outline.observations, finds) ||
           std::ranges::any_of(outline.inputs, finds);
  });
  return unread;
}

// Why a second row at one time has no clear meaning for the model; null if it has one.
const char* obstacle_to_shared_times(const Outline& outline) {
  if (outline.observes_previous_states) return "observe() reads previous() of a state";
  if (outline.reads_previous_observations) return "the model reads previous() of an observation";
  if (!outline.needs->lists.empty()) return "a list of observations must come whole";
  return nullptr;
}

// Whether a row observes something, and has the same observations and covariates as another.
bool repeats_readings(const RowLayout& layout, const double* row, const double* other) {
  const auto same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  return std::any_of(row + RowLayout::observations, row + layout.inputs, [](double y) { return !std::isnan(y); }) &&
         std::equal(row + RowLayout::observations, row + layout.previous, other + RowLayout::observations, same);
}

}  // namespace

std::vector<std::string> absent_observations(const Outline& outline, const Data& table) {
  std::vector<std::string> absent;
  for (const std::string& name : outline.observations) {
    if (!table.has(name) && !table.has(array_of_column(name))) absent.push_back(name);
  }
  return absent;
}

Data with_absent_observations(const Outline& outline, const Data& table, const std::string& time,
                              std::vector<std::string>& warnings) {
  const std::vector<std::string> absent = absent_observations(outline, table);
  if (absent.empty() || table.rows() == 0) return table;
  if (const std::vector<std::string> unread = unread_columns(outline, table, time); !unread.empty()) {
    if (absent.size() == outline.observations.size()) return table;  // Reading it names the column that is wanted.
    warnings.push_back(fmt::format("with no column, {} counted as missing, while {} does not read {}: check the names",
                                   listed(absent), outline.name, listed(unread)));
  }
  Data whole = table;
  for (const std::string& name : absent) whole.add(name, std::vector<double>(table.rows(), NAN));
  return whole;
}

std::vector<double> rows_at_latest_time(const BoundModel& model, std::span<const double> latest,
                                        std::span<const double> added, bool dates) {
  const RowLayout& layout = model.rows().layout;
  std::vector<double> kept(latest.begin(), latest.end());
  for (std::size_t at = 0; at < added.size(); at += layout.width) {
    const double* row = &added[at];
    if (row[RowLayout::to] > row[RowLayout::from] || row[RowLayout::index] == 0) {
      kept.clear();
      latest = {};
    } else if (kept.empty()) {
      // An archive of an earlier version has no rows to compare this one with.
      throw InputError(fmt::format("times must increase from the saved run's last row, but {} repeats",
                                   format_time(row[RowLayout::to], dates)));
    } else if (const char* obstacle = obstacle_to_shared_times(model.outline())) {
      throw InputError(fmt::format("the time {} repeats, but times must increase because {}: give its values together",
                                   format_time(row[RowLayout::to], dates), obstacle));
    }
    for (std::size_t earlier = 0; earlier < latest.size(); earlier += layout.width) {
      if (!repeats_readings(layout, row, &latest[earlier])) continue;
      throw InputError(
          fmt::format("this row at time {} has already been counted: leave it out or, if the two are separate "
                      "measurements, give them in one update",
                      format_time(row[RowLayout::to], dates)));
    }
    kept.insert(kept.end(), row, row + layout.width);
  }
  return kept;
}

std::vector<double> empty_row_at(const RowLayout& layout, std::span<const double> row) {
  std::vector<double> empty(row.begin(), row.end());
  empty[RowLayout::from] = row[RowLayout::to];
  std::fill(empty.data() + RowLayout::observations, empty.data() + layout.inputs, NAN);
  return empty;
}

}  // namespace shoal
