// Looking up the streams of a CheckResult, and laying it out as a Dataset.

#include <fmt/core.h>

#include <algorithm>
#include <shoal/algorithm/check/check.hpp>

#include "algorithm/common/indices.hpp"
#include "support/lists.hpp"
#include "support/names.hpp"

namespace shoal {
namespace {

// A histogram of the PIT values, as a density.
void write_pit_histograms(Dataset::Group& group, const std::vector<StreamCheck>& streams) {
  constexpr double bins = 10;
  std::vector<double> centres = consecutive(static_cast<std::size_t>(bins), 0.5);
  for (double& centre : centres) centre /= bins;
  group.coordinates("pit", centres);
  for (const StreamCheck& stream : streams) {
    const auto present = std::ranges::count_if(stream.pit, [](double u) { return !std::isnan(u); });
    std::vector<double> density(centres.size());
    for (const double u : stream.pit) {
      if (!std::isnan(u)) density[static_cast<std::size_t>(u * bins)] += bins / static_cast<double>(present);
    }
    group.add(stream.name, {"pit"}, density);
  }
}

void write_pit_autocorrelations(Dataset& all, const std::vector<StreamCheck>& streams) {
  std::size_t lags = 0;
  for (const StreamCheck& stream : streams) lags = std::max(lags, stream.autocorrelation.size());
  if (lags == 0) return;
  Dataset::Group& group = all.group("pit_autocorrelation").coordinates("lag", consecutive(lags, 1.0));
  for (const StreamCheck& stream : streams) {
    std::vector<double> values = stream.autocorrelation;
    values.resize(lags, NAN);
    group.add(stream.name, {"lag"}, values);
  }
}

// Adds a table with a row for each item and a column for each member.
template <class Item>
void write_members(Dataset::Group& group, const char* axis, std::vector<std::string> labels,
                   const std::vector<Item>& items,
                   std::initializer_list<std::pair<const char*, double Item::*>> members) {
  group.labels(axis, std::move(labels));
  for (const auto& [name, member] : members) {
    std::vector<double> values(items.size());
    std::ranges::transform(items, values.begin(), member);
    group.add(name, {axis}, values);
  }
}

std::vector<std::string> names_of_streams(const std::vector<StreamCheck>& streams) {
  std::vector<std::string> names(streams.size());
  std::ranges::transform(streams, names.begin(), &StreamCheck::name);
  return names;
}

}  // namespace

const StreamCheck& CheckResult::operator[](std::string_view name) const {
  const auto found = std::ranges::find(streams, name, &StreamCheck::name);
  if (found != streams.end()) return *found;
  throw InputError(fmt::format("there is no stream '{}'; there are {}", name, listed(names_of_streams(streams))));
}

std::string CheckResult::label(const WorstRow& row) const {
  return fmt::format("{}{}{} {}", row.stream, row.stream.empty() ? "" : " at ", is_static ? "row" : "time",
                     format_time(times[row.row], dates));
}

Dataset CheckResult::dataset() const {
  Dataset all;
  const std::string axis = is_static ? "row" : "time";
  const auto by_row = [&](const char* name) -> Dataset::Group& {
    return all.group(name).coordinates(axis, times, dates);
  };
  const auto add_streams = [&](Dataset::Group& group, std::vector<double> StreamCheck::*member) {
    for (const StreamCheck& stream : streams) group.add(stream.name, {axis}, stream.*member);
  };
  if (!one_step.empty()) one_step.write(by_row("one_step"), levels);
  if (!predictive.empty()) predictive.write(by_row("predictive"), levels);
  if (!streams.empty()) add_streams(by_row("observed_data"), &StreamCheck::observed);
  if (!one_step.empty() || !predictive.empty()) {
    add_streams(by_row("pit"), &StreamCheck::pit);
    write_pit_histograms(all.group("pit_histogram"), streams);
    write_pit_autocorrelations(all, streams);
  }
  const std::vector<std::string> names = names_of_streams(streams);
  const auto is_stream = [&](const std::string& name) { return std::ranges::count(names, name) > 0; };
  Dataset::Group& likelihoods =
      by_row("row_log_likelihood").add(spare_name("total", is_stream), {axis}, log_likelihoods);
  if (streams.size() > 1) add_streams(likelihoods, &StreamCheck::log_likelihoods);
  if (!streams.empty()) {
    write_members(all.group("streams"), "stream", names, streams,
                  {{"log_likelihood", &StreamCheck::log_likelihood},
                   {"coverage", &StreamCheck::coverage},
                   {"uniformity_p", &StreamCheck::uniformity},
                   {"independence_p", &StreamCheck::independence}});
  }
  if (!worst.empty()) {
    std::vector<std::string> labels(worst.size());
    std::ranges::transform(worst, labels.begin(), [&](const WorstRow& row) { return label(row); });
    write_members(all.group("worst_rows"), "worst", labels, worst,
                  {{"observed", &WorstRow::observed},
                   {"expected", &WorstRow::expected},
                   {"sd", &WorstRow::sd},
                   {"pit", &WorstRow::pit},
                   {"log_likelihood", &WorstRow::log_likelihood}});
  }
  all.set("log_likelihood", log_likelihood).set("draws", draws);
  return all;
}

}  // namespace shoal
