#include "command/replay_guard.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <shoal/support/digest.hpp>

namespace shoal::command {
namespace {

constexpr std::size_t rows_kept_at_each_end = 256, least_labelled_rows = 3;
constexpr double chance_of_false_alarm = 1e-5;

}  // namespace

// Whether the columns that the model does not read tell every row apart, as a column of years would.
bool ReplayGuard::labels_differ() const {
  std::set<std::uint64_t> labels;
  for (const Seen& row : earlier_) labels.insert(row.labels);
  return earlier_.size() >= least_labelled_rows && labels.size() == earlier_.size();
}

double ReplayGuard::chance_of_equal_rows() const {
  double equal = 1, pairs = 1;
  for (std::size_t i = 0; i < earlier_.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j, ++pairs) equal += earlier_[i].cells == earlier_[j].cells ? 1 : 0;
  }
  return equal / pairs;
}

std::optional<std::size_t> ReplayGuard::add(const Data& row, const Outline& outline, std::size_t rows_before) {
  Seen next = {rows_before + 1};
  const auto is_read = [&](const std::string& column) {
    const Data alone = Data().add(column, {0});  // Data::has() matches names as the model's reader does.
    const auto names_it = [&](const std::string& name) { return alone.has(name); };
    return std::ranges::any_of(outline.observations, names_it) || std::ranges::any_of(outline.inputs, names_it);
  };
  for (const std::string& column : row.names()) {
    const std::string cell = row.labels(column).front();
    next.cells = digest_of(cell, next.cells);
    if (!is_read(column)) next.labels = digest_of(cell, next.labels);
  }

  if (added_ == 0) {
    earlier_ = seen_;
    matches_.resize(earlier_.size());
    std::iota(matches_.begin(), matches_.end(), 0);
  }
  std::erase_if(matches_, [&](std::size_t first) {
    return first + added_ >= earlier_.size() || earlier_[first + added_].cells != next.cells;
  });
  ++added_;
  if (seen_.size() == 2 * rows_kept_at_each_end) seen_.erase(seen_.begin() + rows_kept_at_each_end);
  seen_.push_back(next);
  if (matches_.empty()) return std::nullopt;

  // Only a row that occurred once is evidence of a replay, since common rows such as counts of 0 come in runs.
  if (std::ranges::count(earlier_, next.cells, &Seen::cells) == 1) chance_ *= chance_of_equal_rows();
  // A match at the first row had one chance to occur by accident, and a match anywhere else had many.
  const double places = matches_.front() == 0 ? 1 : static_cast<double>(earlier_.size());
  if (!labels_differ() && places * chance_ > chance_of_false_alarm) return std::nullopt;
  return earlier_[matches_.front()].number;
}

void ReplayGuard::serialize(Archive& archive) { archive.record("ReplayGuard").field("seen", seen_); }

}  // namespace shoal::command
