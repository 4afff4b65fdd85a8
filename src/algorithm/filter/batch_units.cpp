// The part of BatchFilter that runs through the units of a panel, which may differ in length. The rows are cut into
// stretches, and a later stretch runs only the filters whose units have not ended.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <shoal/algorithm/filter/batch_filter.hpp>

#include "algorithm/common/indices.hpp"
#include "backend/common/fault.hpp"

namespace shoal {
namespace {

// A filter whose unit has ended stays in its stretch, doing nothing, until half of the stretch's filters have ended.
// Each stretch thus has at most half the filters of the one before, and all the later samplers together are no larger
// than the first.
std::vector<BatchFilter::Stretch> stretches_of(const std::vector<std::size_t>& lengths, std::size_t rows) {
  std::vector<std::size_t> filters = consecutive(lengths.size());
  std::vector<BatchFilter::Stretch> stretches;
  while (!filters.empty()) {
    std::vector<std::size_t> own(filters.size());
    std::ranges::transform(filters, own.begin(), [&](std::size_t f) { return lengths[f]; });
    const auto median = own.begin() + (std::ssize(own) - 1) / 2;
    std::ranges::nth_element(own, median);
    stretches.push_back({*median, filters});
    std::erase_if(filters, [&](std::size_t f) { return lengths[f] <= *median; });
  }
  stretches.back().end = rows;
  return stretches;
}

}  // namespace

// Sets the unit that each filter reads. If the filters use a history, for a design's hooks or for twists, they all stay
// in one sampler to the last row, since a history cannot be copied to a smaller one.
void BatchFilter::set_units(std::vector<std::uint32_t> units) {
  const Rows& rows = model_.rows();
  if (!units.empty() && std::ranges::max(units) >= rows.units.size()) {
    throw InputError(fmt::format("a filter is to read unit {}, of {}", std::ranges::max(units), rows.units.size()));
  }
  sampler_.set_data_sets(units);
  units_ = std::move(units);
  std::vector<std::size_t> lengths(sampler_.options().filters, rows.count);
  for (std::size_t f = 0; f < units_.size() && !has_hooks_ && !twists_; ++f) lengths[f] = rows.lengths[units_[f]];
  stretches_ = stretches_of(lengths, rows.count);
}

Records BatchFilter::advance(std::size_t count, bool record) {
  if (stretches_.size() == 1) return advance_stretch(count, record);
  const std::size_t first = rows_done(), rows = model_.rows().count;
  const std::size_t last = first + std::min(count, rows - std::min(first, rows));
  Records all = {.filters = sampler_.options().filters, .monitors = filtered_monitors_ + predicted_monitors_};
  all.entries.resize(record ? (last - first) * all.filters : 0, {0, NAN, false});
  all.moments.resize(all.entries.size() * all.monitors, {NAN, NAN});
  while (rows_done() < last) {
    const std::vector<std::size_t>& filters = stretch().filters;
    const std::size_t done = rows_done() - first;
    const Records part = advance_stretch(last - rows_done(), record);
    for (std::size_t at = 0; at < part.entries.size(); ++at) {
      const std::size_t place = (done + at / filters.size()) * all.filters + filters[at % filters.size()];
      all.entries[place] = part.entries[at];
      std::copy_n(part.moments.data() + at * part.monitors, all.monitors, all.moments.data() + place * all.monitors);
    }
  }
  return all;
}

const BatchFilter::Stretch& BatchFilter::stretch() const {
  return *std::ranges::upper_bound(stretches_.begin(), stretches_.end() - 1, rows_done(), {}, &Stretch::end);
}

Records BatchFilter::advance_stretch(std::size_t count, bool record) {
  const Stretch& next = stretch();
  const std::size_t first = rows_done();
  count = std::min(count, next.end - std::min(first, next.end));
  const bool apart = count > 0 && &next != &stretches_.front();
  const auto every = consecutive<std::uint32_t>(apart ? 0 : model_.rows().units.size());
  Records records = apart ? run_apart(next, count, record) : run_ticks(schedule_units(every, count, record));
  return record ? by_row(std::move(records), first, count) : records;
}

// Copies the stretch's filters to a smaller sampler, runs them there and copies them back. They keep their random
// streams, so their results are the same as in the whole batch.
Records BatchFilter::run_apart(const Stretch& stretch, std::size_t count, bool record) {
  const std::vector<std::size_t>& filters = stretch.filters;
  if (!survivors_.contains(filters.size())) {
    survivors_.emplace(filters.size(), sampler_.resized(filters.size(), sampler_.options().particles));
  }
  Sampler& apart = survivors_.at(filters.size());
  std::vector<Population::Transfer> out, back;
  std::vector<std::uint64_t> streams;
  std::vector<std::uint32_t> units, data_sets;
  std::map<std::uint32_t, std::uint32_t> places;  // each unit's index in `units`
  for (std::size_t k = 0; k < filters.size(); ++k) {
    out.push_back({filters[k], k});
    back.push_back({k, filters[k]});
    streams.push_back(sampler_.streams()[filters[k]]);
    const auto [place, added] = places.emplace(units_[filters[k]], units.size());
    if (added) units.push_back(place->first);
    data_sets.push_back(place->second);
  }
  apart.copy_filters(sampler_, out);
  apart.set_streams(std::move(streams));
  apart.set_data_sets(std::move(data_sets));
  Records records;
  try {
    records = apart.run(schedule_units(units, count, record));
  } catch (const ParticleError& error) {
    throw particle_error(cause_of(error), error.step, filters[error.filter], error.particle, units_.size());
  }
  sampler_.copy_filters(apart, back);
  sampler_.set_data_sets(units_);
  // A batch that asks for records goes through the data only once, so it will not need the smaller sampler again.
  if (record && rows_done() == stretch.end) survivors_.clear();
  return records;
}

// The ticks for the next `count` rows of `units`. A unit that has ended repeats its last row with the index -1, which
// makes the steps skip it.
Schedule BatchFilter::schedule_units(const std::vector<std::uint32_t>& units, std::size_t count, bool record) const {
  const Rows& rows = model_.rows();
  std::vector<double> padding(rows.layout.width);
  const auto row = [&, first = rows_done()](std::size_t data_set, std::size_t r) {
    const std::size_t unit = units[data_set];
    if (first + r < rows.lengths[unit]) return rows.row(first + r, unit);
    std::ranges::copy(rows.row(rows.lengths[unit] - 1, unit), padding.begin());
    padding[RowLayout::index] = -1;
    return std::span<const double>(padding);
  };
  Schedule ticks = schedule(row, units.size(), count);
  ticks.record = record;
  return ticks;
}

}  // namespace shoal
