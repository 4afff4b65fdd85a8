// Traces, marginals and pairs.

#include "io/report/bands.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "io/report/plot_sets.hpp"

namespace shoal {
namespace {

using Variable = Dataset::Variable;

// A model's own variable may be called "weight". Model variables lie over chains or paths, which are never weighted.
bool holds_weights(const Variable& variable) {
  const std::vector<double>& values = variable.values;
  const bool unweighted =
      std::ranges::count(variable.dimensions, "chain") + std::ranges::count(variable.dimensions, "path") > 0;
  return variable.name == "weight" && !unweighted &&
         std::abs(std::accumulate(values.begin(), values.end(), 0.0) - 1) < 1e-4;
}

const std::vector<double>& weights_for(const Dataset::Group& group, const Variable& variable) {
  static const std::vector<double> none;
  const std::vector over(variable.dimensions.begin(), variable.dimensions.begin() + io::draw_rank(variable));
  for (const Variable& other : group.variables()) {
    if (holds_weights(other) && other.dimensions == over) return other.values;
  }
  return none;
}

void note_left_out(Report& report, std::size_t shown, std::size_t count, const char* what) {
  if (count > shown) report.note(fmt::format("Only the first {} of {} {} are shown.", shown, count, what));
}

std::vector<const Variable*> first_of(std::vector<const Variable*> variables, std::size_t most, Report& report,
                                      const char* what) {
  note_left_out(report, most, variables.size(), what);
  variables.resize(std::min(most, variables.size()));
  return variables;
}

// Each element's median, and its central 50% and 95% intervals, side by side.
Plot intervals_of(const Dataset::Group& group, const std::vector<const Variable*>& variables, const io::NameSet& set) {
  constexpr double levels[] = {0.025, 0.25, 0.5, 0.75, 0.975};
  std::vector<double> x, quantiles[std::size(levels)];
  for (const std::size_t place : set.places) {
    x.push_back(static_cast<double>(x.size()));
    const std::vector<double> sorted =
        io::sorted_draws(*variables[place], io::some_draws(group, *variables[place], 4000));
    for (std::size_t k = 0; k < std::size(levels); ++k) quantiles[k].push_back(io::quantile_of(sorted, levels[k]));
  }
  Plot plot = {.title = set.array, .x_names = set.labels};
  plot.intervals("95%", x, quantiles[0], quantiles[4]).intervals("50%", x, quantiles[1], quantiles[3]);
  return plot.points("median", x, quantiles[2]);
}

}  // namespace

std::vector<double> io::sorted_draws(const Variable& variable, const std::vector<std::size_t>& draws,
                                     std::size_t length, std::size_t position) {
  std::vector<double> values;
  for (const std::size_t draw : draws) {
    if (const double value = variable.values[draw * length + position]; !std::isnan(value)) values.push_back(value);
  }
  std::ranges::sort(values);
  return values;
}

double io::quantile_of(const std::vector<double>& sorted, double level) {
  return sorted.empty() ? NAN : sorted[static_cast<std::size_t>(level * static_cast<double>(sorted.size()))];
}

std::size_t io::draw_rank(const Variable& variable) {
  constexpr std::string_view names[] = {"chain", "draw", "particle", "path", "replicate"};
  std::size_t rank = 0;
  while (rank < variable.dimensions.size() && std::ranges::count(names, variable.dimensions[rank]) > 0) ++rank;
  return rank;
}

std::vector<const Variable*> io::scalar_draws(const Dataset::Group& group) {
  std::vector<const Variable*> found;
  for (const Variable& variable : group.variables()) {
    const std::size_t rank = draw_rank(variable);
    if (rank > 0 && rank == variable.dimensions.size() && !holds_weights(variable)) found.push_back(&variable);
  }
  return found;
}

std::vector<std::size_t> io::some_draws(const Dataset::Group& group, const Variable& variable, std::size_t most) {
  std::size_t count = 1;
  for (std::size_t i = 0; i < draw_rank(variable); ++i) count *= group.dimension(variable.dimensions[i]).size();
  const std::vector<double>& weights = weights_for(group, variable);
  const double total = weights.empty() ? count : std::accumulate(weights.begin(), weights.end(), 0.0);
  const std::size_t wanted = std::min(most, count);
  std::vector<std::size_t> chosen;
  double sum = 0;
  for (std::size_t i = 0; i < count; ++i) {
    sum += weights.empty() ? 1 : weights[i];
    while (chosen.size() < wanted && (chosen.size() + 0.5) * total < sum * wanted) chosen.push_back(i);
  }
  return chosen;
}

Report& Report::traces(const Dataset::Group& group) {
  constexpr std::size_t most_chains = 8, most_traces = 48;
  std::vector<const Variable*> variables = io::scalar_draws(group);
  std::erase_if(variables, [](auto* variable) {
    return variable->dimensions != std::vector<std::string>{"chain", "draw"};
  });
  if (variables.empty()) return *this;
  const std::size_t chains = group.dimension("chain").size();
  const std::vector<double>& draws = group.dimension("draw").values;
  note_left_out(*this, most_chains, chains, "chains' traces");
  std::vector<Plot> plots;
  for (const Variable* variable : first_of(variables, most_traces, *this, "variables' traces")) {
    Plot plot{.title = variable->name, .x_label = "draw", .subtitle = "trace"};
    for (std::size_t chain = 0; chain < std::min(chains, most_chains); ++chain) {
      const double* first = variable->values.data() + chain * draws.size();
      plot.line(chains == 1 ? "" : fmt::format("chain {}", chain), draws, {first, first + draws.size()});
    }
    plots.push_back(std::move(plot));
  }
  io::add_rows_of_plots(*this, std::move(plots), 2, "traces");
  return *this;
}

Report& Report::marginals(const Dataset::Group& group) {
  const std::vector<const Variable*> variables = io::scalar_draws(group);
  std::vector<std::string> names(variables.size());
  std::ranges::transform(variables, names.begin(), &Variable::name);
  std::vector<Plot> histograms, arrays;
  for (const io::NameSet& set : io::sets_of(names)) {
    if (set.is_large()) {
      arrays.push_back(intervals_of(group, variables, set));
      continue;
    }
    for (const std::size_t k : set.places) {
      histograms.push_back({.title = names[k], .y_label = "density"});
      histograms.back().histogram("", variables[k]->values, weights_for(group, *variables[k]));
    }
  }
  io::add_rows_of_plots(*this, std::move(histograms), 3, "marginals");
  io::add_rows_of_plots(*this, std::move(arrays), 1, "arrays");
  return *this;
}

Report& Report::pairs(const Dataset::Group& group) {
  const std::vector<const Variable*> variables = first_of(io::scalar_draws(group), 6, *this, "variables' pairs");
  for (std::size_t i = 0; i < variables.size(); ++i) {
    const Variable& first = *variables[i];
    const std::vector<std::size_t> chosen = io::some_draws(group, first, 1000);
    for (std::size_t j = i + 1; j < variables.size(); ++j) {
      const Variable& second = *variables[j];
      if (second.dimensions != first.dimensions) continue;
      std::vector<double> x, y;
      for (const std::size_t draw : chosen) {
        x.push_back(first.values[draw]);
        y.push_back(second.values[draw]);
      }
      Plot plot{.x_label = first.name, .y_label = second.name, .per_row = 4};
      add(std::move(plot.points("", x, y)));
    }
  }
  return *this;
}

}  // namespace shoal
