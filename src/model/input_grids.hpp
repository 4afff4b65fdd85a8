#pragma once
// Covariates as piecewise linear or constant functions of time.

#include <shoal/model/rows.hpp>

namespace shoal::detail {

// The knots of one input of one unit. Where a time comes twice, the input jumps to its second value.
struct Grid {
  std::vector<double> times, values;
  std::size_t offset = 0;  // The row of its first interval in its table, if it is the first input there.
  bool stepwise = false;   // It keeps each value until the next knot, and the last one for ever.

  // The index of the interval that holds `time`, or of the nearest one.
  std::size_t interval(double time) const;
  double at(double time) const;
  bool covers(double from, double to) const;  // Whether the knots span the times from `from` to `to`.
};

// Everything that a RowReader needs: the model's outline, how times are read, and the knots of the inputs.
struct InputGrids {
  // The place in a row of an interpolated input's span, which is the numbers that locate the move among its knots.
  std::size_t span_of(std::size_t input) const;
  // Sets `tables`, `value_columns` and the grids' offsets.
  void make_tables();

  Outline outline;
  RowLayout layout;
  std::string time;  // The column of times, if any.
  std::optional<double> start;
  bool start_is_models = false;    // The start came from Model::start_at(), and not from the options.
  bool times_are_ignored = false;  // The rows are at 1, 2, 3... whatever the table holds.
  bool shares_times = false;       // A row may have the time of the one before, as rows from two sensors do.
  std::string unit;                // The column of units, if any.

  std::vector<bool> separate;            // For each input: it comes from the separate table of inputs.
  std::vector<bool> follows_time;        // For each input: reading it in a substep or in initial() interpolates it.
  std::vector<bool> changes;             // For each input: it comes from the table of inputs, and is not constant.
  std::optional<bool> dates;             // Whether the times in the table of inputs are dates.
  std::vector<std::vector<Grid>> grids;  // Indexed [input][unit]. Empty for an input that is read only at the rows.
  // For each input: the first interpolated input with the same times, whose search and table it shares.
  std::vector<std::size_t> same_times;
  // For each such first input: a row for each interval of its grids, one unit after another. The row has the interval's
  // start, and then the value and the slope of each input that shares the table.
  std::vector<Table> tables;
  std::vector<double> value_columns;  // For each interpolated input: the column of its values in that table.
};

// Writes the span of the move from `from` to `to`: its first and last intervals, and how far into the first it starts.
void write_span(const Grid& grid, double from, double to, double* span);

// The number of intervals that a span's move crosses.
std::size_t span_length(const double* span);

// Records an input's value at `elapsed` into a move that crosses at most `widest` intervals. `column` is that of its
// values in `table`.
Real interpolate(const Table& table, const Real& column, const Real* span, std::size_t widest, const Real& elapsed);

}  // namespace shoal::detail
