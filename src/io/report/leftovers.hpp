#pragma once
// The tables and plain plots of a report: those of the variables that are neither bands nor plotted draws.

#include <map>
#include <shoal/io/report.hpp>

namespace shoal::io {

/// A number as a report's tables show it.
std::string table_text(double value);

/// Whether a variable has so few draws that a histogram of them would be mistaken for their distribution.
bool is_few(const Dataset::Variable& variable);

/// Gathers the variables of one section, and chooses a table or a plot for each by its dimensions.
class Leftovers {
 public:
  bool empty() const { return numbers_.size() == 1 && labelled_.empty() && plots_.empty() && undrawn_.empty(); }
  void take(const Dataset::Group& group, const Dataset::Variable& variable);
  void add_to(Report& report);

 private:
  void take_column(const Dataset::Variable& variable, const Dataset::Dimension& axis);
  bool join_curve(const Dataset::Variable& variable, const Dataset::Dimension& axis);
  void take_series(const std::string& group, const Dataset::Variable& variable, const Dataset::Dimension& axis);
  void take_matrix(const Dataset::Variable& variable, const Dataset::Dimension& each, const Dataset::Dimension& axis);

  Report::Table numbers_{{"name", "value"}};
  std::map<std::string, Report::Table> labelled_;
  std::vector<Plot> plots_;
  std::string undrawn_;
};

}  // namespace shoal::io
