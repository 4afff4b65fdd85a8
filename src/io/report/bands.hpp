#pragma once

#include <map>
#include <set>
#include <shoal/io/report.hpp>

namespace shoal::io {

/// Gathers a result's estimates over time into one plot for each name, and puts the data with them.
class Bands {
 public:
  explicit Bands(const Dataset& result);

  /// Whether the variable is in one of the plots.
  bool holds(const Dataset::Variable& variable) const { return used_.contains(&variable); }
  /// The plots, of which those that show data come first.
  void add_to(Report& report) const;

 private:
  using Numbers = std::vector<double>;

  // The estimates of one quantity in one group.
  struct Estimate {
    std::string name;
    bool predicted = false;  // NAME_predicted_mean is drawn with NAME_mean.
    const Dataset::Dimension* axis = nullptr;
    Numbers mean;
    Numbers sd;
    std::map<double, Numbers> quantiles;
    std::vector<Numbers> paths;  // Too few to give quantiles, so each is a line.
  };

  static bool gather(const Dataset::Group& group, const Dataset::Variable& variable, std::vector<Estimate>& estimates);
  Plot& plot_for(const std::string& name, const Dataset::Dimension& axis);
  void draw(const Estimate& estimate, const std::string& group);
  void draw_data(const Dataset::Variable& data, const Dataset::Dimension& axis);

  std::vector<Plot> plots_;
  std::vector<Estimate> drawn_;
  std::set<const Dataset::Variable*> used_;
};

/// Adds plots to a report, up to the limit for one page.
void add_plots(Report& report, std::vector<Plot> plots, int per_row);

/// An empty plot along a dimension.
Plot plot_along(std::string title, const Dataset::Dimension& axis);

/// A page stays quick to open with this many plots of one kind.
inline constexpr std::size_t most_plots = 48;

/// Adds a note that some plots are left out, if there were more than `shown`.
void note_left_out(Report& report, std::size_t shown, std::size_t count, const char* what);

/// How many of the variable's dimensions, from the first, count draws.
std::size_t draw_rank(const Dataset::Variable& variable);

/// The variables that are over draws and nothing else, apart from the draws' weights.
std::vector<const Dataset::Variable*> scalar_draws(const Dataset::Group& group);

/// At most `most` of the variable's draws, evenly spaced by weight.
std::vector<std::size_t> some_draws(const Dataset::Group& group, const Dataset::Variable& variable, std::size_t most);

}  // namespace shoal::io
