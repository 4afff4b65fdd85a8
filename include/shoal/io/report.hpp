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
    Line,       ///< Points joined in order.
    Points,     ///< Dots.
    Band,       ///< The area from `y` to `upper`.
    Histogram,  ///< Bars of height `y` from each `x` to the next.
    Intervals,  ///< A vertical stroke from `y` to `upper` at each `x`.
    HeatRow     ///< One row of a heat map, coloured by `y`. A plot with these has no other series.
  };
  /// One thing drawn.
  struct Series {
    Style style = Style::Line;  ///< How it is drawn.
    std::string name;           ///< For the legend; may be empty.
    std::vector<double> x;      ///< Positions.
    std::vector<double> y;      ///< Values, or a band's lower edge.
    std::vector<double> upper;  ///< A band's upper edge.
  };

  std::string title;                 ///< Above the plot.
  std::string x_label;               ///< Under the horizontal axis.
  std::string y_label;               ///< Beside the vertical axis.
  bool dates = false;                ///< Whether x counts days since 1970-01-01.
  bool log_y = false;                ///< Whether the vertical axis is logarithmic.
  int per_row = 1;                   ///< How many plots of this width fill a row: 1, 2, 3 or 4.
  std::vector<Series> series;        ///< Later ones are drawn on top.
  std::string subtitle;              ///< After the title, in lighter type.
  std::vector<std::string> x_names;  ///< If there are any, they are shown in place of x = 0, 1, 2...
  /// If it is not empty, the plot is drawn once the reader opens this line. Neighbours with the same text share it.
  std::string fold;

  /// Adds a line. Past a few thousand points, it keeps the lowest and highest of each stretch.
  Plot& line(std::string name, const std::vector<double>& x, const std::vector<double>& y);
  /// Adds dots, thinned as a line is.
  Plot& points(std::string name, const std::vector<double>& x, const std::vector<double>& y);
  /// Adds a band. Past a few thousand points, it keeps the envelope of each stretch.
  Plot& band(std::string name, const std::vector<double>& x, const std::vector<double>& lower,
             const std::vector<double>& upper);
  /// Adds a vertical interval at each `x`.
  Plot& intervals(std::string name, const std::vector<double>& x, const std::vector<double>& lower,
                  const std::vector<double>& upper);
  /// Adds a row to a heat map, below the others and with `name` as its label. It is thinned as a line is.
  Plot& heat_row(std::string name, const std::vector<double>& x, const std::vector<double>& values);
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
  /// Adds a paragraph that stands out as a warning.
  Report& warning(std::string text);
  /// Adds a row of headline numbers, each as its name and its text.
  Report& figures(std::vector<std::pair<std::string, std::string>> named);
  /// Adds a table.
  Report& table(Table rows);
  /// Adds a plot.
  Report& add(Plot plot);

  /// Adds a result: its warnings and findings, then its variables, and last the details of the run. Each variable is
  /// drawn as its name and dimensions suggest:
  ///
  /// | Variable | Drawn as |
  /// |---|---|
  /// | `x_mean` with `x_sd`, `x_q5`, `x_q95`...; `x` over time and `quantile`; `x` over draws and time | bands |
  /// | in the group `observed_data` | dots, on the bands that follow them |
  /// | over draws only: `chain`, `draw`, `particle`, `path` or `replicate` | traces, marginals and pairs |
  /// | over one other dimension, or two | a line, or one for each position of the first |
  /// | more than 12 elements of an array, or units of a panel | one heat map, or one plot of intervals |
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

  using Figures = std::vector<std::pair<std::string, std::string>>;

  std::string title_;
  std::vector<std::variant<Text, Table, Plot, Figures>> blocks_;
};

/// As check_output(), for a report: its name ends in `.html`.
/// \ingroup files
void check_report(const std::string& path, const std::vector<std::string>& keep = {});

}  // namespace shoal
