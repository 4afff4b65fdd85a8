#pragma once

#include <list>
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
  /// The groups whose variables holds() knows in place of this one's: one for each unit of a panel, or else itself.
  const std::vector<const Dataset::Group*>& parts_of(const Dataset::Group& group) const { return parts_.at(&group); }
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
  void add_group(const Dataset::Group& group);
  Plot& plot_for(const std::string& name, const Dataset::Dimension& axis, const std::string& band_group = "");
  void draw(const Estimate& estimate, const std::string& group);
  void draw_data(const Dataset::Variable& data, const Dataset::Dimension& axis);

  std::list<Dataset::Group> unit_groups_;
  std::map<const Dataset::Group*, std::vector<const Dataset::Group*>> parts_;
  std::vector<Plot> plots_;
  std::vector<std::string> band_groups_;            // For each plot, the group whose band it has, if any.
  std::multimap<std::string, std::size_t> places_;  // Of the plots, by title.
  std::vector<Estimate> drawn_;
  std::set<const Dataset::Variable*> used_;
};

/// How many of the variable's dimensions, from the first, count draws.
std::size_t draw_rank(const Dataset::Variable& variable);

/// The variables that are over draws and nothing else, apart from the draws' weights.
std::vector<const Dataset::Variable*> scalar_draws(const Dataset::Group& group);

/// At most `most` of the variable's draws, evenly spaced by weight.
std::vector<std::size_t> some_draws(const Dataset::Group& group, const Dataset::Variable& variable, std::size_t most);

/// Those draws in rising order, without NaN. A variable with `length` values in each draw gives the one at `position`.
std::vector<double> sorted_draws(const Dataset::Variable& variable, const std::vector<std::size_t>& draws,
                                 std::size_t length = 1, std::size_t position = 0);

/// The quantile of sorted values at a level below 1; NaN if there are none.
double quantile_of(const std::vector<double>& sorted, double level);

}  // namespace shoal::io
