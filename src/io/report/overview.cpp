// Report::add(Dataset): choosing how to show each variable of a result.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <sstream>

#include "io/names.hpp"
#include "io/report/bands.hpp"
#include "support/recorded_options.hpp"

namespace shoal {
namespace {

using Variable = Dataset::Variable;

constexpr std::size_t most_table_rows = 500, most_lines = 16, most_listed_draws = 20;

std::string rounded(double value) {
  const bool exact = !std::isfinite(value) || value == std::round(value);
  return exact ? io::text_of(value) : fmt::format("{:.6g}", value);
}

// A logarithmic axis suits values that climb through orders of magnitude, such as a tempering schedule.
bool needs_log_scale(const std::vector<double>& values) {
  const auto positive = std::ranges::find_if(values, [](double value) { return value != 0; });
  return positive != values.end() && positive <= values.begin() + 1 && *positive > 0 &&
         values.back() > 1000 * *positive && std::ranges::is_sorted(values);
}

// So few draws are listed in a table, since a histogram of them would be mistaken for their distribution.
bool is_few(const Variable& variable) {
  return variable.dimensions.size() == 1 && io::draw_rank(variable) == 1 && variable.values.size() <= most_listed_draws;
}

// The variables of one group that are neither bands nor plotted draws.
class Leftovers {
 public:
  explicit Leftovers(const Dataset::Group& group) : group_(group) {}

  bool empty() const { return numbers_.size() == 1 && labelled_.empty() && plots_.empty() && undrawn_.empty(); }

  void take(const Variable& variable) {
    const std::size_t rank = variable.dimensions.size();
    if (rank == 0) return numbers_.push_back({variable.name, rounded(variable.values.front())});
    const Dataset::Dimension& axis = group_.dimension(variable.dimensions.back());
    const bool labelled = axis.kind == Dataset::Dimension::Kind::Text;
    if (rank == 1 && (labelled || is_few(variable))) return take_column(variable, axis);
    if (!labelled && rank <= 2) return take_lines(variable, axis);
    undrawn_ += (undrawn_.empty() ? "" : ", ") + variable.name;
  }

  void add_to(Report& report) {
    if (numbers_.size() > 1) report.table(numbers_);
    for (const auto& [name, table] : labelled_) {
      io::note_left_out(report, most_table_rows, group_.dimension(name).size(), "rows");
      report.table(table);
    }
    io::add_plots(report, plots_, plots_.size() > 1 ? 2 : 1);
    if (!undrawn_.empty()) report.note("Not drawn: " + undrawn_ + '.');
  }

 private:
  void take_column(const Variable& variable, const Dataset::Dimension& axis) {
    Report::Table& table = labelled_[axis.name];
    const std::size_t rows = std::min(axis.size(), most_table_rows);
    if (table.empty()) {
      table.push_back({axis.name});
      for (std::size_t i = 0; i < rows; ++i) table.push_back({io::coordinate_text(axis, i)});
    }
    table.front().push_back(variable.name);
    for (std::size_t i = 0; i < rows; ++i) table[i + 1].push_back(rounded(variable.values[i]));
  }

  void take_lines(const Variable& variable, const Dataset::Dimension& axis) {
    if (variable.name == "smoothed" && !plots_.empty() && variable.dimensions.size() == 1) {
      if (Plot& raw = plots_.back(); raw.series.size() == 1 && raw.series.front().x == axis.values && !raw.log_y) {
        raw.series.front().style = Plot::Style::Points;
        raw.series.front().name = "measured";
        raw.line(variable.name, axis.values, variable.values);
        return;
      }
    }
    Plot& plot = plots_.emplace_back(io::plot_along(variable.name, axis));
    if (variable.dimensions.size() == 1) {
      plot.line("", axis.values, variable.values).log_y = needs_log_scale(variable.values);
      if (plot.log_y) std::ranges::replace(plot.series.front().y, 0.0, NAN);
      return;
    }
    const Dataset::Dimension& each = group_.dimension(variable.dimensions.front());
    if (each.size() > most_lines) plot.title += fmt::format(" (the first {} of {})", most_lines, each.size());
    for (std::size_t k = 0; k < std::min(each.size(), most_lines); ++k) {
      const double* first = variable.values.data() + k * axis.size();
      plot.line(each.name + ' ' + io::coordinate_text(each, k), axis.values, {first, first + axis.size()});
    }
  }

  const Dataset::Group& group_;
  Report::Table numbers_{{"name", "value"}};
  std::map<std::string, Report::Table> labelled_;
  std::vector<Plot> plots_;
  std::string undrawn_;
};

}  // namespace

Report& Report::add(const Dataset& result) {
  Table about{{"about this run", ""}};
  for (const auto& [name, value] : io::recorded_attributes(result)) {
    if (name == "settings") continue;
    if (name != "warnings") {
      about.push_back({name, io::text_of(value)});
      continue;
    }
    std::istringstream lines(io::text_of(value));
    for (std::string line; std::getline(lines, line);) note("Warning: " + line);
  }
  table(std::move(about));

  const io::Bands bands(result);
  bands.add_to(*this);
  std::vector<std::reference_wrapper<const Dataset::Group>> groups(result.groups().begin(), result.groups().end());
  std::erase_if(groups, [](const Dataset::Group& group) { return is_settings_group(group.name()); });
  std::stable_partition(groups.begin(), groups.end(), [](const Dataset::Group& g) { return g.name() == "summary"; });
  for (const Dataset::Group& group : groups) {
    const std::vector<const Variable*> draws = io::scalar_draws(group);
    const bool plots_draws = !std::ranges::all_of(draws, [](const Variable* variable) { return is_few(*variable); });
    Leftovers leftovers(group);
    for (const Variable& variable : group.variables()) {
      const bool of_draws = !variable.dimensions.empty() && io::draw_rank(variable) == variable.dimensions.size();
      if (of_draws ? !plots_draws && is_few(variable) : !bands.holds(variable)) leftovers.take(variable);
    }
    if (leftovers.empty() && !plots_draws) continue;
    leftovers.add_to(heading(group.name()));
    if (!plots_draws) continue;
    traces(group).marginals(group);
    if (group.name() != "sample_stats") pairs(group);
  }
  return *this;
}

}  // namespace shoal
