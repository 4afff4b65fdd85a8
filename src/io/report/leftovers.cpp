#include "io/report/leftovers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <shoal/data/dates.hpp>

#include "io/names.hpp"
#include "io/report/bands.hpp"
#include "io/report/plot_sets.hpp"
#include "io/report/sections.hpp"

namespace shoal::io {
namespace {

constexpr std::size_t most_overlaid_lines = 32, most_listed_draws = 20, most_listed_stages = 5;

// A logarithmic axis suits values that climb through orders of magnitude, such as a tempering schedule.
bool needs_log_scale(const std::vector<double>& values) {
  const auto positive = std::ranges::find_if(values, [](double value) { return value != 0; });
  return positive != values.end() && positive <= values.begin() + 1 && *positive > 0 &&
         values.back() > 1000 * *positive && std::ranges::is_sorted(values);
}

// Bars around evenly spaced centres, of which there are two at least.
Plot::Series bars_at(const std::vector<double>& centres, std::vector<double> heights) {
  const double half = (centres[1] - centres[0]) / 2;
  std::vector<double> edges = {centres.front() - half};
  for (const double centre : centres) edges.push_back(centre + half);
  heights.push_back(0);
  return {Plot::Style::Histogram, "", std::move(edges), std::move(heights)};
}

}  // namespace

std::string table_text(double value) {
  if (!std::isfinite(value) || value == std::round(value)) return text_of(value);
  return std::abs(value) >= 1000 ? fmt::format("{:.2f}", value) : fmt::format("{:.5g}", value);
}

bool is_few(const Dataset::Variable& variable) {
  return variable.dimensions.size() == 1 && draw_rank(variable) == 1 && variable.values.size() <= most_listed_draws;
}

void Leftovers::take(const Dataset::Group& group, const Dataset::Variable& variable) {
  const std::size_t rank = variable.dimensions.size();
  if (rank == 0) return numbers_.push_back({variable.name, table_text(variable.values.front())});
  const Dataset::Dimension& axis = group.dimension(variable.dimensions.back());
  const bool labelled = axis.kind == Dataset::Dimension::Kind::Text;
  const bool has_few_stages =
      (group.name() == "stages" || group.name() == "steps") && axis.size() <= most_listed_stages;
  if (rank == 1 && (labelled || is_few(variable) || has_few_stages)) return take_column(variable, axis);
  if (rank == 1) return take_series(group.name(), variable, axis);
  const Dataset::Dimension& each = group.dimension(variable.dimensions.front());
  if (rank == 2 && !labelled) return take_matrix(variable, each, axis);
  if (rank == 2) {
    for (std::size_t j = 0; j < axis.size(); ++j) {
      Dataset::Variable column = {.name = (group.variables().size() > 1 ? variable.name + ": " : "") + axis.labels[j]};
      for (std::size_t i = 0; i < each.size(); ++i) column.values.push_back(variable.values[i * axis.size() + j]);
      take_column(column, each);
    }
    return;
  }
  undrawn_ += (undrawn_.empty() ? "" : ", ") + variable.name;
}

void Leftovers::add_to(Report& report) {
  if (numbers_.size() > 1) report.table(numbers_);
  for (const auto& [name, table] : labelled_) report.table(table);
  add_series_plots(report, std::move(plots_));
  if (!undrawn_.empty()) report.note("Not drawn: " + undrawn_ + '.');
}

void Leftovers::take_column(const Dataset::Variable& variable, const Dataset::Dimension& axis) {
  Report::Table& table = labelled_[axis.name];
  if (table.empty()) {
    table.push_back({axis.name});
    for (std::size_t i = 0; i < axis.size(); ++i) table.push_back({coordinate_text(axis, i)});
  }
  table.front().push_back(variable.name);
  for (std::size_t i = 0; i < axis.size(); ++i) {
    const double value = variable.values[i];
    table[i + 1].push_back(variable.dates && !std::isnan(value) ? format_date(value) : table_text(value));
  }
}

// Draws `smoothed` and `standard_error` on the plot of the measurements before them. Returns whether it did.
bool Leftovers::join_curve(const Dataset::Variable& variable, const Dataset::Dimension& axis) {
  if (plots_.empty() || plots_.back().log_y || plots_.back().series.empty()) return false;
  Plot& plot = plots_.back();
  Plot::Series& measured = plot.series.front();
  if (measured.x != axis.values) return false;
  if (variable.name == "smoothed" && plot.series.size() == 1) {
    measured.style = Plot::Style::Points, measured.name = "measured";
    plot.line(variable.name, axis.values, variable.values);
    return true;
  }
  if (variable.name != "standard_error" || measured.style != Plot::Style::Points) return false;
  if (std::ranges::all_of(variable.values, [](double error) { return error == 0; })) return true;
  std::vector<double> lower = measured.y, upper = measured.y;
  for (std::size_t i = 0; i < lower.size(); ++i) lower[i] -= 2 * variable.values[i], upper[i] += 2 * variable.values[i];
  plot.intervals("\u00b1 2 standard errors", axis.values, lower, upper);
  return true;
}

void Leftovers::take_series(const std::string& group, const Dataset::Variable& variable,
                            const Dataset::Dimension& axis) {
  if (axis.size() == 0 || join_curve(variable, axis)) return;
  const std::vector<double>&x = axis.values, &y = variable.values;
  Plot& plot = plots_.emplace_back(plot_along(variable.name, axis));
  plot.subtitle = meaning_of(group, variable.name);
  if (const std::string parameter = section_for(group).parameter; !parameter.empty()) plot.x_label = parameter;
  if (group == "local_slices") plot.x_label = variable.name;
  if (group == "pit_histogram" && x.size() > 1) {
    plot.series.push_back(bars_at(x, y));
    plot.line("if the model is right", {0, 1}, {1, 1});
  } else if (group == "pit_autocorrelation") {
    plot.intervals("", x, std::vector<double>(x.size()), y).points("", x, y);
  } else if (group == "pit" || (variable.name == "resampled" && !plot.subtitle.empty())) {
    plot.points("", x, y);
  } else {
    plot.line("", x, y).log_y = needs_log_scale(y);
    if (plot.log_y) std::ranges::replace(plot.series.front().y, 0.0, NAN);
  }
}

void Leftovers::take_matrix(const Dataset::Variable& variable, const Dataset::Dimension& each,
                            const Dataset::Dimension& axis) {
  Plot& plot = plots_.emplace_back(plot_along(variable.name, axis));
  for (std::size_t k = 0; k < each.size(); ++k) {
    const double* first = variable.values.data() + k * axis.size();
    const std::vector<double> values(first, first + axis.size());
    const std::string name = each.name + ' ' + coordinate_text(each, k);
    each.size() > most_overlaid_lines ? plot.heat_row(name, axis.values, values) : plot.line(name, axis.values, values);
  }
}

}  // namespace shoal::io
