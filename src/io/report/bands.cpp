#include "io/report/bands.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "io/names.hpp"
#include "support/numbers.hpp"
#include "support/recorded_options.hpp"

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
    Numbers values;
    for (const std::size_t draw : draws) {
      if (const double value = variable.values[draw * length + i]; !std::isnan(value)) values.push_back(value);
    }
    std::ranges::sort(values);
    for (auto& [p, curve] : quantiles) curve.push_back(values.empty() ? NAN : values[std::size_t(p * values.size())]);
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

Plot plot_along(std::string title, const Dataset::Dimension& axis) {
  return {.title = std::move(title), .x_label = axis.name, .dates = axis.kind == Kind::Date};
}

Bands::Bands(const Dataset& result) {
  for (const Dataset::Group& group : result.groups()) {
    if (group.name() == "observed_data" || is_settings_group(group.name())) continue;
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
  for (const Dataset::Group& group : result.groups()) {
    for (const Dataset::Variable& data : group.variables()) {
      if (group.name() != "observed_data" || data.dimensions.size() != 1) continue;
      const Dataset::Dimension& axis = group.dimension(data.dimensions.front());
      if (axis.kind != Kind::Text) draw_data(data, axis);
    }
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

Plot& Bands::plot_for(const std::string& name, const Dataset::Dimension& axis) {
  const auto found =
      std::ranges::find_if(plots_, [&](const Plot& p) { return p.title == name && p.x_label == axis.name; });
  return found != plots_.end() ? *found : plots_.emplace_back(plot_along(name, axis));
}

void Bands::draw(const Estimate& estimate, const std::string& group) {
  Plot& plot = plot_for(estimate.name, *estimate.axis);
  const Numbers& x = estimate.axis->values;
  const Quantiles& quantiles = estimate.quantiles;
  std::string label = estimate.predicted ? "predicted" : group;
  if (!estimate.paths.empty()) {
    for (const Numbers& path : estimate.paths) plot.line(label, x, path);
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
    plot.band(label += " (mean \u00b1 2 sd)", x, lower, upper);
  } else if (estimate.mean.empty()) {
    plot.line(fmt::format("{} ({:g}%)", label, 100 * quantiles.begin()->first), x, quantiles.begin()->second);
  }
  if (!estimate.mean.empty()) plot.line(label, x, estimate.mean);
}

// Data go on the plot of their own name, or else with the estimate that follows them best, if one does.
void Bands::draw_data(const Dataset::Variable& data, const Dataset::Dimension& axis) {
  std::string title = data.name;
  const bool has_own = std::ranges::count(plots_, title, &Plot::title) > 0;
  double least = 1;
  for (const Estimate& estimate : drawn_) {
    if (has_own || *estimate.axis != axis) continue;
    if (const double share = unexplained(data.values, estimate.mean); share < least) {
      least = share;
      title = estimate.name;
    }
  }
  plot_for(title, axis).points(data.name + " (observed)", axis.values, data.values);
  used_.insert(&data);
}

void Bands::add_to(Report& report) const {
  std::vector<Plot> plots = plots_;
  std::stable_partition(plots.begin(), plots.end(), [](const Plot& plot) {
    return std::ranges::count(plot.series, Plot::Style::Points, &Plot::Series::style) > 0;
  });
  add_plots(report, std::move(plots), plots_.size() > 4 ? 2 : 1);
}

void add_plots(Report& report, std::vector<Plot> plots, int per_row) {
  note_left_out(report, most_plots, plots.size(), "series");
  plots.resize(std::min(most_plots, plots.size()));
  for (Plot& plot : plots) {
    plot.per_row = per_row;
    report.add(std::move(plot));
  }
}

}  // namespace shoal::io
