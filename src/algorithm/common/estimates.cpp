// Summaries by row, and the names under which results store them.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <shoal/algorithm/common/estimates.hpp>
#include <shoal/backend/common/backend.hpp>

#include "support/lists.hpp"
#include "support/names.hpp"

namespace shoal {

const Estimates& EstimateList::operator[](std::string_view name) const {
  std::vector<std::string> names;
  for (const Estimates& estimates : *this) {
    if (estimates.name == name) return estimates;
    names.push_back(estimates.name);
  }
  throw InputError(fmt::format("there are no estimates of '{}'; there are those of {}", name, listed(names)));
}

void EstimateList::add(const std::vector<std::string>& names, std::size_t levels) {
  for (const std::string& name : names)
    push_back({.name = name, .quantiles = std::vector<std::vector<double>>(levels)});
}

void EstimateList::write(Dataset::Group& group, std::span<const double> levels, const std::string& kind) const {
  const char* axis = std::ranges::count(group.dimensions(), "time", &Dataset::Dimension::name) > 0 ? "time" : "row";
  std::set<std::string> taken;
  for (const Dataset::Variable& variable : group.variables()) taken.insert(variable.name);
  for (const Estimates& estimates : *this) {
    const auto add = [&](const std::string& statistic, const std::vector<double>& values) {
      // If a name is taken, as x_predicted_mean is by a variable named x_predicted, a spare one is used.
      const auto is_taken = [&](const std::string& own) { return taken.contains(statistic_name(estimates.name, own)); };
      const std::string suffix = spare_name(kind.empty() ? statistic : fmt::format("{}_{}", kind, statistic), is_taken);
      group.add(statistic_name(estimates.name, suffix), {axis}, values);
    };
    add("mean", estimates.mean);
    add("sd", estimates.sd);
    for (std::size_t k = 0; k < estimates.quantiles.size(); ++k) add(quantile_name(levels[k]), estimates.quantiles[k]);
  }
}

std::string statistic_name(const std::string& variable, const std::string& statistic) {
  return std::string(variable).insert(std::min(variable.find('['), variable.size()), "_" + statistic);
}

std::string quantile_name(double level) { return fmt::format("q{:.10g}", 100 * level); }

void check_quantile_levels(std::span<const double> levels) {
  for (const double level : levels) {
    if (!(level >= 0 && level <= 1)) {
      throw InputError(fmt::format("a quantile's level must be from 0 to 1, but it is {}", level));
    }
    if (std::ranges::count(levels, level) > 1) throw InputError(fmt::format("the quantile {} is given twice", level));
  }
}

void append_quantiles(EstimateList& list, const Population& population, std::span<const std::size_t> columns,
                      std::span<const double> levels, std::span<const double> shares) {
  const std::vector<double> row = population.quantiles(columns, levels, shares);
  for (std::size_t i = 0; i < row.size(); ++i) list[i / levels.size()].quantiles[i % levels.size()].push_back(row[i]);
}

double log_mean_exp(std::span<const double> x) {
  const double largest = x.empty() ? NAN : *std::ranges::max_element(x);
  if (!std::isfinite(largest)) return largest;
  double total = 0;
  for (const double term : x) total += std::exp(term - largest);
  return largest + std::log(total / static_cast<double>(x.size()));
}

}  // namespace shoal
