#include "io/report/bands.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "io/names.hpp"
#include "io/report/plot_sets.hpp"
#include "io/report/sections.hpp"
#include "io/report/units.hpp"
#include "support/numbers.hpp"

namespace shoal::io {
namespace {

using Numbers = std::vector<double>;
using Quantiles = std::map<double, Numbers>;
using Kind = Dataset::Dimension::Kind;

constexpr std::size_t most_lines = 20;

// The probability in a suffix such as q5 or q97.5; NaN for any other.
double probability_in(std::string_view suffix) {
  if (suffix == "median") return 0.5;
  return suffix.starts_with('q') ? parse_number(suffix.substr(1)).value_or(NAN) / 100 : NAN;
}

Quantiles quantiles_of_draws(const Dataset::Group& group, const Dataset::Variable& variable, std::size_t length) {
  const std::vector<std::size_t> draws = some_draws(group, variable, 4000);
  Quantiles quantiles{{0.05, {}}, {0.25, {}}, {0.5, {}}, {0.75, {}}, {0.95, {}}};
  for (std::size_t i = 0; i < length; ++i) {
    const Numbers sorted = sorted_draws(variable, draws, length, i);
    for (auto& [p, curve] : quantiles) curve.push_back(quantile_of(sorted, p));
  }
  return quantiles;
}

Quantiles quantiles_along(const Dataset::Dimension& probabilities, const Dataset::Variable& variable) {
  const std::size_t count = probabilities.size(), length = variable.values.size() / count;
  const bool last = variable.dimensions.back() == probabilities.name;
  Quantiles quantiles;
  for (std::size_t k = 0; k < count; ++k) {
    Numbers& curve = quantiles[probabilities.values[k]] = Numbers(length);
    for (std::size_t i = 0; i < length; ++i) curve[i] = variable.values[last ? i * count + k : k * length + i];
  }
  return quantiles;
}

// Whether a quantity seems to be a count or to be positive: neither its means nor anything on its plot is below 0.
bool stays_above_0(const Numbers& means, const Plot& plot) {
  const auto has_negative = [](const Numbers& values) {
    return std::ranges::any_of(values, [](double y) { return y < 0; });
  };
  return !has_negative(means) && std::ranges::none_of(plot.series, has_negative, &Plot::Series::y);
}

// The share of the data's variance that a curve leaves unexplained. It is under 1 only when the curve is in the data's
// units.
double unexplained(const Numbers& data, const Numbers& curve) {
  double count = 0, mean = 0, spread = 0, residual = 0;
  for (std::size_t i = 0; i < data.size(); ++i) {
    if (!std::isfinite(data[i] - curve[i])) continue;
    const double step = data[i] - mean;
    mean += step / ++count;
    spread += step * (data[i] - mean);
    residual += (data[i] - curve[i]) * (data[i] - curve[i]);
  }
  return residual / spread;
}

}  // namespace

Bands::Bands(const Dataset& result) {
  for (const Dataset::Group& group : result.groups()) {
    std::vector<const Dataset::Group*>& parts = parts_[&group];
    if (is_by_unit(group)) {
      for (Dataset::Group& own : groups_by_unit(result, group))
        parts.push_back(&unit_groups_.emplace_back(std::move(own)));
    } else {
      parts.push_back(&group);
    }
    if (group.name() == "observed_data" || section_for(group.name()).placement == Placement::Hidden) continue;
    for (const Dataset::Group* part : parts) add_group(*part);
  }
  for (const Dataset::Group& group : result.groups()) {
    if (group.name() != "observed_data") continue;
    for (const Dataset::Group* part : parts_of(group)) {
      for (const Dataset::Variable& data : part->variables()) {
        if (data.dimensions.size() != 1) continue;
        const Dataset::Dimension& axis = part->dimension(data.dimensions.front());
        if (axis.kind != Kind::Text) draw_data(data, axis);
      }
    }
  }
}

void Bands::add_group(const Dataset::Group& group) {
  std::vector<Estimate> estimates;
  for (const Dataset::Variable& variable : group.variables()) {
    if (gather(group, variable, estimates)) used_.insert(&variable);
  }
  for (Estimate& estimate : estimates) {
    if (estimate.mean.empty() && estimate.quantiles.contains(0.5)) estimate.mean = estimate.quantiles[0.5];
    draw(estimate, group.name());
    if (!estimate.mean.empty()) drawn_.push_back(std::move(estimate));
  }
}

bool Bands::gather(const Dataset::Group& group, const Dataset::Variable& variable, std::vector<Estimate>& estimates) {
  std::vector<std::string> others(variable.dimensions.begin() + draw_rank(variable), variable.dimensions.end());
  const bool of_draws = draw_rank(variable) > 0, of_quantiles = !of_draws && std::erase(others, "quantile") > 0;
  if (others.size() != 1 || variable.values.empty()) return false;
  const Dataset::Dimension& axis = group.dimension(others.front());
  if (axis.kind == Kind::Text || (of_quantiles && group.dimension("quantile").kind == Kind::Text)) return false;

  ElementName name = ElementName::of(variable.name);
  // The predicted mean of x has an underscore after it when the model also has a variable x_predicted.
  const bool gave_way = !of_draws && name.array.ends_with('_') && name.array.find("_predicted_") != std::string::npos;
  if (gave_way) name.array.pop_back();
  const std::size_t split = name.array.rfind('_');
  const std::string suffix = split == std::string::npos ? "" : name.array.substr(split + 1);
  const double probability = probability_in(suffix);
  const bool has_suffix = of_quantiles ? suffix.starts_with("quantile")
                                       : !of_draws && (suffix == "mean" || suffix == "sd" || probability >= 0);
  if (!has_suffix && !of_draws && !of_quantiles) return false;
  if (has_suffix) name.array.resize(split);
  const auto has_sibling = [&](const std::string& array) {
    return std::ranges::count(group.variables(), ElementName{array, name.indices}.joined(), &Dataset::Variable::name) >
           0;
  };
  const bool predicted =
      has_suffix && name.array.ends_with("_predicted") && (gave_way || !has_sibling(name.array + "_mean_"));
  if (predicted) name.array.resize(name.array.rfind('_'));

  const std::string stem = name.joined();
  auto estimate = std::ranges::find_if(
      estimates, [&](const Estimate& e) { return e.name == stem && e.predicted == predicted && e.axis == &axis; });
  if (estimate == estimates.end()) {
    if (has_suffix && suffix == "sd") return false;  // With no mean before it, it is a series like any other.
    estimate = estimates.insert(estimate, {stem, predicted, &axis});
  }
  if (of_draws && variable.values.size() <= most_lines * axis.size()) {
    for (const double* path = variable.values.data(); estimate->paths.size() < variable.values.size() / axis.size();
         path += axis.size()) {
      estimate->paths.emplace_back(path, path + axis.size());
    }
  } else if (of_draws) {
    estimate->quantiles = quantiles_of_draws(group, variable, axis.size());
  } else if (of_quantiles) {
    estimate->quantiles = quantiles_along(group.dimension("quantile"), variable);
  } else {
    (suffix == "mean" ? estimate->mean
     : suffix == "sd" ? estimate->sd
                      : estimate->quantiles[probability]) = variable.values;
  }
  return true;
}

// Bands of two groups over the same times would hide each other, so the second gets a plot of its own.
Plot& Bands::plot_for(const std::string& name, const Dataset::Dimension& axis, const std::string& band_group) {
  std::string subtitle;
  for (auto [at, end] = places_.equal_range(name); at != end; ++at) {
    Plot& plot = plots_[at->second];
    if (plot.x_label != axis.name) continue;
    std::string& present = band_groups_[at->second];
    const bool overlaps = !band_group.empty() && !present.empty() && present != band_group &&
                          std::ranges::any_of(plot.series, [&](const Plot::Series& series) {
                            return series.x.back() > axis.values.front() && series.x.front() < axis.values.back();
                          });
    if (!overlaps) return present = present.empty() ? band_group : present, plot;
    plot.subtitle = present, subtitle = band_group;
  }
  places_.emplace(name, plots_.size());
  band_groups_.push_back(band_group);
  Plot& plot = plots_.emplace_back(plot_along(name, axis));
  plot.subtitle = subtitle;
  return plot;
}

void Bands::draw(const Estimate& estimate, const std::string& group) {
  const std::string source = source_in_words(group);
  Plot& plot = plot_for(estimate.name, *estimate.axis, estimate.paths.empty() ? source : "");
  const Numbers& x = estimate.axis->values;
  const Quantiles& quantiles = estimate.quantiles;
  std::string label = estimate.predicted ? "predicted" : source;
  if (!estimate.paths.empty()) {
    // The paths go under the band and the mean that summarise them.
    const auto drawn = std::ssize(plot.series);
    for (const Numbers& path : estimate.paths) plot.line(label, x, path);
    std::rotate(plot.series.begin(), plot.series.begin() + drawn, plot.series.end());
  } else if (quantiles.size() > 1) {
    label += fmt::format(" ({:g}% to {:g}%)", 100 * quantiles.begin()->first, 100 * quantiles.rbegin()->first);
    auto upper = quantiles.rbegin();
    for (auto lower = quantiles.begin(); lower->first < upper->first; ++lower, ++upper) {
      plot.band(label, x, lower->second, upper->second);
    }
  } else if (!estimate.sd.empty() && !estimate.mean.empty()) {
    Numbers lower = estimate.mean, upper = estimate.mean;
    for (std::size_t i = 0; i < x.size(); ++i) {
      lower[i] -= 2 * estimate.sd[i];
      upper[i] += 2 * estimate.sd[i];
    }
    const bool cut = stays_above_0(estimate.mean, plot) && std::ranges::any_of(lower, [](double y) { return y < 0; });
    if (cut)
      std::ranges::replace_if(
          lower, [](double y) { return y < 0; }, 0);
    plot.band(label += cut ? " (mean \u00b1 2 sd, cut at 0)" : " (mean \u00b1 2 sd)", x, lower, upper);
  } else if (estimate.mean.empty()) {
    plot.line(fmt::format("{} ({:g}%)", label, 100 * quantiles.begin()->first), x, quantiles.begin()->second);
  }
  if (!estimate.mean.empty()) plot.line(label, x, estimate.mean);
}

// Data go on the plot of their own name, or else with the estimate that follows them best, if one does.
void Bands::draw_data(const Dataset::Variable& data, const Dataset::Dimension& axis) {
  const std::vector<std::string> indices = ElementName::of(data.name).indices;
  std::string title = data.name;
  double least = 1;
  for (const Estimate& estimate : places_.contains(title) ? std::span<Estimate>() : drawn_) {
    // An element of an array goes with the same element of another, or with a quantity that is no array.
    if (!indices.empty() && estimate.name.ends_with(']') && ElementName::of(estimate.name).indices != indices) continue;
    if (*estimate.axis != axis) continue;
    if (const double share = unexplained(data.values, estimate.mean); share < least) {
      least = share;
      title = estimate.name;
    }
  }
  plot_for(title, axis);
  for (auto [at, end] = places_.equal_range(title); at != end; ++at) {
    if (Plot& plot = plots_[at->second]; plot.x_label == axis.name)
      plot.points(data.name + " (observed)", axis.values, data.values);
  }
  used_.insert(&data);
}

void Bands::add_to(Report& report) const {
  if (plots_.empty()) return;
  const auto shows_data = [](const Plot& plot) {
    return std::ranges::count(plot.series, Plot::Style::Points, &Plot::Series::style) > 0;
  };
  std::set<std::string> with_data;  // An array stays together, and in order, if only some of its elements have data.
  for (const Plot& plot : plots_) {
    if (shows_data(plot)) with_data.insert(ElementName::of(plot.title).array);
  }
  std::vector<Plot> plots = plots_;
  std::stable_partition(plots.begin(), plots.end(),
                        [&](const Plot& plot) { return with_data.contains(ElementName::of(plot.title).array); });
  const bool only_data =
      std::ranges::all_of(plots, [&](const Plot& plot) { return plot.series.size() == 1 && shows_data(plot); });
  report.heading(only_data ? "The data" : with_data.empty() ? "The model" : "The model and the data");
  add_series_plots(report, std::move(plots));
}

}  // namespace shoal::io
