// Refuses rows that do not give a model what it needs. Each function throws an error that says what to change.

#include "model/checks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <shoal/support/error.hpp>

#include "model/row_needs.hpp"
#include "support/option_name.hpp"

namespace shoal::detail {

void check_counters_have_run(const InputGrids& all, const double* first_row, RowReader::Observations observations) {
  const std::vector<std::string>& counters = all.outline.needs->counter_behind;
  if (first_row[RowLayout::from] < first_row[RowLayout::to]) return;
  for (std::size_t i = 0; i < counters.size(); ++i) {
    // An explicit start at the first row says that nothing has been counted yet, so an observation of 0 is accepted.
    const double y = first_row[RowLayout::observations + i];
    const bool needs_count =
        all.start ? std::abs(y) > 0 : observations == RowReader::Observations::Ignored || !std::isnan(y);
    if (counters[i].empty() || !needs_count) continue;
    throw InputError(fmt::format(
        "{} depends on the counter {}, which is 0 at the first row because no move comes before it: give an earlier "
        "time, at which counting starts, with {} or with start_at() in the model's constructor",
        all.outline.observations[i], counters[i], option_name("start")));
  }
}

void check_covariate_times(const InputGrids& all, std::span<const double> rows) {
  const RowRules& rules = all.outline.needs->covariate_times;
  if (rules.empty() || std::ranges::count(all.changes, true) == 0) return;
  std::optional<std::vector<double>> passed;
  for (std::size_t at = 0; at < rows.size(); at += all.layout.width) {
    if (rows[at + RowLayout::from] == rows[at + RowLayout::to]) continue;
    std::vector<double> numbers(&rows[at], &rows[at] + all.layout.spans);
    numbers.insert(numbers.end(), all.changes.begin(), all.changes.end());
    std::vector<double> read = rules.read_of(numbers);
    if (read == passed) continue;
    if (const auto problem = rules.broken_by(std::move(numbers))) throw ModelError(*problem);
    passed = std::move(read);
  }
}

void check_missing_values(const InputGrids& all, const Data& data, std::span<const double> rows, bool simulated) {
  const RowNeeds& needs = *all.outline.needs;
  const RowLayout& layout = all.layout;
  if (needs.missing_values.empty() && needs.previous_values.empty()) return;
  for (std::size_t r = 0; r < (simulated ? 1 : data.rows()); ++r) {
    std::vector<double> row(&rows[r * layout.width], &rows[r * layout.width] + layout.spans);
    if (simulated) std::fill(row.data() + RowLayout::observations, row.data() + layout.inputs, 0);
    std::vector<std::size_t> now, before;
    for (std::size_t i = 0; i < all.outline.observations.size(); ++i) {
      if (std::isnan(row[RowLayout::observations + i])) now.push_back(i);
      if (layout.spans > layout.previous && std::isnan(row[layout.previous + i])) before.push_back(i);
    }
    std::optional<std::string> problem = before.empty() ? std::nullopt : needs.previous_values.broken_by(row);
    const bool blames_before = problem || now.empty();
    if (!problem && now.size() + before.size() > 0) problem = needs.missing_values.broken_by(row);
    if (!problem) continue;
    // If several values are missing, the message prefers one that would make the row valid if it alone were present.
    std::stable_partition(now.begin(), now.end(), [&](std::size_t i) {
      std::vector<double> mended = row;
      mended[RowLayout::observations + i] = 0;
      return !blames_before && !needs.missing_values.broken_by(mended);
    });
    const std::string& name = all.outline.observations[blames_before ? before[0] : now[0]];
    if (simulated) throw ModelError(fmt::format("the last value of {} is missing: {}", name, *problem));
    throw ModelError(fmt::format("{} {}: {}", data.where(r, name),
                                 blames_before ? "follows a missing value" : "is missing", *problem));
  }
}

void check_first_move(Rows& rows, const InputGrids& all) {
  constexpr double earliest_year = 1500;
  double first = 0, most = 0;
  for (std::size_t unit = 0; unit < rows.units.size(); ++unit) {
    for (std::size_t r = 0; r < rows.lengths[unit]; ++r) {
      double& longest = r == 0 ? first : most;
      longest = std::max(longest, rows.row(r, unit)[RowLayout::to] - rows.row(r, unit)[RowLayout::from]);
    }
  }
  if (!(most > 0 && first > 100 * most)) return;
  const std::string lengths = fmt::format("the first move lasts {:.6g}, and no other more than {:.6g}", first, most);
  if (all.start_is_models && all.start >= 0 && first >= earliest_year) {
    throw InputError(fmt::format("{} starts at time {}, so {}: give {}, on the scale of the data's times",
                                 all.outline.name, all.start.value_or(0), lengths, option_name("start")));
  }
  rows.warnings.push_back(lengths + ": see " + option_name("start"));
}

}  // namespace shoal::detail
