#pragma once
// Laying out many plots of one kind, so that a page stays short and none is dropped.

#include <shoal/io/report.hpp>

namespace shoal::io {

/// An array with more elements than this is drawn as a whole.
inline constexpr std::size_t most_separate_elements = 12;

/// An empty plot along a dimension.
Plot plot_along(std::string title, const Dataset::Dimension& axis);

/// Names that belong together: the elements of one array, or a single name.
struct NameSet {
  std::string array;                ///< The name without its indices.
  std::vector<std::size_t> places;  ///< Where its elements are in the list of names.
  std::vector<std::string> labels;  ///< The indices or the label of each element.

  bool is_large() const { return places.size() > most_separate_elements; }
};

/// The sets of `names`, in order of appearance.
std::vector<NameSet> sets_of(const std::vector<std::string>& names);

/// Adds plots with `per_row` to a row. Those past the first few rows are folded away, as "more `what`".
void add_rows_of_plots(Report& report, std::vector<Plot> plots, int per_row, const char* what);

/// Adds plots of series. Those whose titles are the elements of a large array become heat maps.
void add_series_plots(Report& report, std::vector<Plot> plots);

}  // namespace shoal::io
