#include "io/report/plot_sets.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <utility>

#include "io/names.hpp"

namespace shoal::io {
namespace {

// Past this many elements, a small plot of each would make the page too large to open quickly.
constexpr std::size_t most_folded_elements = 200;

// A heat map of the last series of one style in each element's plot. For an estimate, the last line is its mean.
void add_heat_map(Report& report, const std::vector<Plot>& plots, const NameSet& set, Plot::Style style) {
  const Plot& first = plots[set.places.front()];
  Plot map = {.title = set.array, .x_label = first.x_label, .dates = first.dates, .subtitle = first.subtitle};
  for (std::size_t k = 0; k < set.places.size(); ++k) {
    const std::vector<Plot::Series>& all = plots[set.places[k]].series;
    const auto last = std::ranges::find(all.rbegin(), all.rend(), style, &Plot::Series::style);
    if (last == all.rend()) continue;
    map.heat_row(set.labels[k], last->x, last->y);
    const bool has_band = std::ranges::count(all, Plot::Style::Band, &Plot::Series::style) > 0;
    if (style == Plot::Style::Points && !last->name.empty()) map.title = ElementName::of(last->name).array;
    if (style == Plot::Style::Line && has_band && first.subtitle.empty()) map.subtitle = "estimate";
  }
  if (!map.series.empty()) report.add(std::move(map));
}

void add_array(Report& report, std::vector<Plot>& plots, const NameSet& set) {
  add_heat_map(report, plots, set, Plot::Style::Line);
  add_heat_map(report, plots, set, Plot::Style::Points);
  if (set.places.size() > most_folded_elements) return;
  for (const std::size_t place : set.places) {
    plots[place].per_row = 3;
    plots[place].fold = fmt::format("A plot of each of the {} series of {}", set.places.size(), set.array);
    report.add(std::move(plots[place]));
  }
}

}  // namespace

Plot plot_along(std::string title, const Dataset::Dimension& axis) {
  return {.title = std::move(title), .x_label = axis.name, .dates = axis.kind == Dataset::Dimension::Kind::Date};
}

std::vector<NameSet> sets_of(const std::vector<std::string>& names) {
  std::vector<NameSet> sets;
  std::map<std::string, std::size_t> arrays;
  for (std::size_t place = 0; place < names.size(); ++place) {
    const ElementName name = ElementName::of(names[place]);
    const std::size_t set = name.indices.empty() ? sets.size() : arrays.emplace(name.array, sets.size()).first->second;
    if (set == sets.size()) sets.push_back({name.array});
    sets[set].places.push_back(place);
    sets[set].labels.push_back(fmt::format("{}", fmt::join(name.indices, ",")));
  }
  return sets;
}

void add_rows_of_plots(Report& report, std::vector<Plot> plots, int per_row, const char* what) {
  constexpr std::size_t most_rows = 8;
  const std::size_t shown = most_rows * static_cast<std::size_t>(per_row);
  for (std::size_t k = 0; k < plots.size(); ++k) {
    plots[k].per_row = per_row;
    if (k >= shown) plots[k].fold = fmt::format("{} more {}", plots.size() - shown, what);
    report.add(std::move(plots[k]));
  }
}

void add_series_plots(Report& report, std::vector<Plot> plots) {
  std::vector<Plot> separate;
  const auto add_separate = [&] {
    const int per_row = separate.size() > 16 ? 3 : separate.size() > 3 ? 2 : 1;
    add_rows_of_plots(report, std::exchange(separate, {}), per_row, "series");
  };
  // An array may have plots of several kinds, which their subtitles tell apart.
  while (!plots.empty()) {
    const std::string kind = plots.front().subtitle;
    const auto others =
        std::stable_partition(plots.begin(), plots.end(), [&](const Plot& plot) { return plot.subtitle == kind; });
    std::vector<std::string> titles;
    std::ranges::transform(plots.begin(), others, std::back_inserter(titles), &Plot::title);
    for (const NameSet& set : sets_of(titles)) {
      if (set.is_large()) {
        add_separate();
        add_array(report, plots, set);
      } else {
        for (const std::size_t place : set.places) separate.push_back(std::move(plots[place]));
      }
    }
    plots.erase(plots.begin(), others);
  }
  add_separate();
}

}  // namespace shoal::io
