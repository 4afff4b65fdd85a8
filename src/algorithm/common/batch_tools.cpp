#include "algorithm/common/batch_tools.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <future>
#include <map>
#include <numeric>
#include <shoal/algorithm/filter/panel.hpp>
#include <shoal/engine/checkpointing.hpp>

#include "support/lists.hpp"

namespace shoal {

RunOptions seeded(RunOptions options, const Checkpoint& checkpoint) {
  recall_seed(options, checkpoint);
  if (!options.seed) options.seed = fresh_seed();
  return options;
}

void restart(Sampler& sampler, std::uint64_t first) {
  std::vector<std::uint64_t> streams(sampler.options().filters);
  std::iota(streams.begin(), streams.end(), first);
  sampler.set_streams(std::move(streams));
  sampler.reset();
}

void pass_by(Sampler& sampler, const Flags& filters) {
  if (filters.empty() || std::memchr(filters.data(), 1, filters.size()) == nullptr) return;
  std::vector<Tally> tallies = sampler.population().tallies();
  for (std::size_t f = 0; f < tallies.size(); ++f) {
    if (filters[f] != 0) tallies[f].collapsed_at = 0;
  }
  sampler.population().set_tallies(tallies);
}

std::vector<double> log_zs(const Sampler& sampler) {
  const std::vector<Tally> tallies = sampler.population().tallies();
  std::vector<double> totals(tallies.size());
  std::ranges::transform(tallies, totals.begin(), &Tally::log_z);
  return totals;
}

void check_range(const char* what, std::size_t value, std::size_t least, std::size_t most) {
  if (value >= least && value <= most) return;
  throw InputError(fmt::format("{} must be from {} to {}, but it is {}", what, least, most, value));
}

void share_out(std::size_t count, std::size_t threads, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  const auto take_turns = [&] {
    for (std::size_t k = next++; k < count; k = next++) work(k);
  };
  std::vector<std::future<void>> others;
  while (others.size() + 1 < std::min(threads, count)) others.push_back(std::async(std::launch::async, take_turns));
  take_turns();
  for (std::future<void>& other : others) other.get();
}

double mean_length(const Rows& rows) {
  return static_cast<double>(std::reduce(rows.lengths.begin(), rows.lengths.end())) /
         static_cast<double>(rows.lengths.size());
}

void require_one_series(const BoundModel& model, const std::string& what) {
  const std::size_t units = model.rows().units.size();
  if (units > 1) throw InputError(fmt::format("{} takes one series, but the data has {} units", what, units));
}

std::vector<ParameterValues> take_unit_values(const Outline& outline, const std::vector<std::string>& units,
                                              ParameterValues& values) {
  const std::map<std::string, double> named(values.rbegin(), values.rend());
  const std::vector<std::string> names = outline.parameter_names();
  std::vector<ParameterValues> by_unit;
  for (const std::string& unit : units) {
    ParameterValues& own = by_unit.emplace_back();
    for (const std::string& name : names) {
      const auto found = unit.empty() ? named.end() : named.find(unit_name(name, unit));
      if (found == named.end()) continue;
      own.emplace_back(name, found->second);
      std::erase_if(values, [&](const auto& entry) { return entry.first == found->first; });
    }
  }
  return by_unit;
}

std::vector<ParameterValues> take_unit_values(const BoundModel& model, ParameterValues& values) {
  std::vector<ParameterValues> by_unit = take_unit_values(model.outline(), model.rows().units, values);
  const std::vector<std::string> names = model.outline().parameter_names();
  for (const auto& [given, value] : model.rows().units.front().empty() ? ParameterValues() : values) {
    const auto is_own = [&given = given](const std::string& name) { return is_unit_name(given, name); };
    if (std::ranges::none_of(names, is_own)) continue;
    throw InputError(fmt::format("{} names no unit of the data; those are {}", given, listed(model.rows().units)));
  }
  return by_unit;
}

bool is_unit_name(std::string_view name, const std::string& parameter) {
  const std::string blank = unit_name(parameter, "");
  return name.starts_with(std::string_view(blank).substr(0, blank.size() - 1)) && name.ends_with(']');
}

NamedColumns observed_columns(const BoundModel& model) {
  NamedColumns columns;
  for (const std::string& name : model.outline().observations) {
    columns.emplace_back(name, model.rows().observed(columns.size()));
  }
  return columns;
}

void write_observed(Dataset& result, const NamedColumns& observed, const std::vector<double>& times, bool dates) {
  if (observed.empty()) return;
  Dataset::Group& group = result.group("observed_data").coordinates("time", times, dates);
  for (const auto& [name, values] : observed) group.add(name, {"time"}, values);
}

void append(Estimates& estimates, const DrawSummary& summary) {
  estimates.mean.push_back(summary.mean);
  estimates.sd.push_back(summary.sd);
  for (std::size_t k = 0; k < summary.quantiles.size(); ++k) estimates.quantiles[k].push_back(summary.quantiles[k]);
}

void Heartbeat::operator()(const Progress& progress) {
  constexpr double interval = 0.1;
  if (!callback_ || (clock_.seconds() < next_ && progress.done != progress.total)) return;
  next_ = clock_.seconds() + interval;
  callback_(progress);
}

}  // namespace shoal
