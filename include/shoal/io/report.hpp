#pragma once
/// \file
/// One self-contained HTML page of plots and tables.

#include <shoal/support/dataset.hpp>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace shoal {

/// Series over one pair of axes. Those with the same name share a colour. NaN leaves a gap.
/// \ingroup files
struct Plot {
  /// How a series is drawn.
  enum class Style {
    Line,      ///< Points joined in order.
    Points,    ///< Dots.
    Band,      ///< The area from `y` to `upper`.
    Histogram  ///< Bars of height `y` from each `x` to the next.
  };
  /// One thing drawn.
  struct Series {
    Style style = Style::Line;  ///< How it is drawn.
    std::string name;           ///< For the legend; may be empty.
    std::vector<double> x;      ///< Positions.
    std::vector<double> y;      ///< Values, or a band's lower edge.
    std::vector<double> upper;  ///< A band's upper edge.
  };

  std::string title;           ///< Above the plot.
  std::string x_label;         ///< Under the horizontal axis.
  std::string y_label;         ///< Beside the vertical axis.
  bool dates = false;          ///< Whether x counts days since 1970-01-01.
  bool log_y = false;          ///< Whether the vertical axis is logarithmic.
  int per_row = 1;             ///< How many plots of this width fill a row: 1, 2, 3 or 4.
  std::vector<Series> series;  ///< Later ones are drawn on top.

  /// Adds a line. Past a few thousand points, it keeps the lowest and highest of each stretch.
  Plot& line(std::string name, const std::vector<double>& x, const std::vector<double>& y);
  /// Adds dots, thinned as a line is.
  Plot& points(std::string name, const std::vector<double>& x, const std::vector<double>& y);
  /// Adds a band. Past a few thousand points, it keeps the envelope of each stretch.
  Plot& band(std::string name, const std::vector<double>& x, const std::vector<double>& lower,
             const std::vector<double>& upper);
  /// Adds the density of `values`, under `weights` if there are any.
  Plot& histogram(std::string name, const std::vector<double>& values, const std::vector<double>& weights = {});
};

/// A page, built from top to bottom. Text is shown literally, and never read as HTML.
///
///     Report("Nile: filter").add(result).write("nile.html");
/// \ingroup files
class Report {
 public:
  /// Rows of cells; the first is the header.
  using Table = std::vector<std::vector<std::string>>;

  /// A page with only its title.
  explicit Report(std::string title) : title_(std::move(title)) {}

  /// Starts a section.
  Report& heading(std::string text);
  /// Adds a paragraph.
  Report& note(std::string text);
  /// Adds a table.
  Report& table(Table rows);
  /// Adds a plot.
  Report& add(Plot plot);

  /// Adds a result's attributes, and draws each variable as its name and dimensions suggest:
  ///
  /// | Variable | Drawn as |
  /// |---|---|
  /// | `x_mean` with `x_sd`, `x_q5`, `x_q95`...; `x` over time and `quantile`; `x` over draws and time | bands |
  /// | in the group `observed_data` | dots, on the bands that follow them |
  /// | over draws only: `chain`, `draw`, `particle`, `path` or `replicate` | traces, marginals and pairs |
  /// | over one other dimension, or two | a line, or one for each position of the first |
  /// | over labels or at most 20 draws, or a single number | a table |
  Report& add(const Dataset& result);
  /// Adds a trace of each variable that is over `chain` and `draw`.
  Report& traces(const Dataset::Group& group);
  /// Adds a histogram of each variable that is over draws only. A `weight` that sums to 1 weighs them, unless
  /// they are chains or paths.
  Report& marginals(const Dataset::Group& group);
  /// Adds a scatter plot for each pair of the first few such variables.
  Report& pairs(const Dataset::Group& group);

  /// The whole page, with the plotting library in it.
  std::string html() const;
  /// Writes html(). The file appears whole or not at all.
  void write(const std::string& path) const;

 private:
  struct Text {
    const char* tag;
    std::string text;
  };

  std::string title_;
  std::vector<std::variant<Text, Table, Plot>> blocks_;
};

/// As check_output(), for a report: its name ends in `.html`.
/// \ingroup files
void check_report(const std::string& path, const std::vector<std::string>& keep = {});

}  // namespace shoal
