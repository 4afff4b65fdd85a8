#pragma once
// Covariates as piecewise linear functions of time.

#include <shoal/model/rows.hpp>

namespace shoal::detail {

// One input of one unit. Where a time comes twice, the input jumps to its second value.
struct Grid {
  std::vector<double> times, values;
  std::size_t offset = 0;  // of its first interval in the input's table

  // The interval that holds `time`, or the nearest.
  std::size_t interval(double time) const;
  double at(double time) const;
  bool covers(double from, double to) const;
};

// All that a RowReader needs.
struct InputGrids {
  // Where in a row the numbers for an interpolated input start.
  std::size_t span_of(std::size_t input) const;

  Outline outline;
  RowLayout layout;
  std::string time;  // the column, if any
  std::optional<double> start;
  bool start_is_models = false;
  bool times_are_ignored = false;  // the rows are at 1, 2, 3... whatever the table holds
  std::string unit;                // the column, if any

  std::vector<bool> separate;            // by input: it comes from the table of inputs
  std::vector<bool> follows_time;        // by input: a plain read of it in a substep, or at the start, interpolates
  std::vector<bool> changes;             // by input: it comes from that table, and is not constant there
  std::optional<bool> dates;             // whether that table's times are dates
  std::vector<std::vector<Grid>> grids;  // [input][unit]; empty for an input that is read only at the rows
  std::vector<Table> tables;             // by input: the intervals of its grids, one unit after another
  std::vector<std::size_t>
      same_times;  // by input: the first interpolated one with the same times, whose search it shares
};

// Lays the grids' intervals into one table, and sets their offsets.
Table interval_table(std::vector<Grid>& grids);

// Writes the numbers that place a move from `from` to `to` among a grid's intervals.
void write_span(const Grid& grid, double from, double to, double* span);

// How many intervals that move crosses.
std::size_t span_length(const double* span);

// The traced value, `elapsed` into a move that crosses at most `widest` intervals. The two tables have the same times.
Real interpolate(const Table& times, const Table& values, const Real* span, std::size_t widest, const Real& elapsed);

}  // namespace shoal::detail
