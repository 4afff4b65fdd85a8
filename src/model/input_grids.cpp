#include "model/input_grids.hpp"

#include <algorithm>
#include <bit>
#include <shoal/trace/math.hpp>

#include "trace/tags.hpp"

namespace shoal::detail {
namespace {

// The first columns of a table of intervals. An interval's start is the sum of two columns, so that differences of
// large times are exact in single precision too.
constexpr int start_high = 0, start_low = 1, time_columns = 2;
enum SpanPlace { first_interval, last_interval, head_start };

double slope_of(const Grid& grid, std::size_t k) {
  const bool lasts = !grid.stepwise && k + 1 < grid.times.size() && grid.times[k] < grid.times[k + 1];
  return lasts ? (grid.values[k + 1] - grid.values[k]) / (grid.times[k + 1] - grid.times[k]) : 0;
}

}  // namespace

std::size_t Grid::interval(double time) const {
  return static_cast<std::size_t>(std::upper_bound(times.begin() + 1, times.end(), time) - times.begin()) - 1;
}

double Grid::at(double time) const {
  const std::size_t k = interval(time);
  return values[k] + slope_of(*this, k) * (time - times[k]);
}

// Whether the covariate's times cover an interval. It allows a little slack, because two files may round the same time
// differently.
bool Grid::covers(double from, double to) const {
  const double slack = 1e-6 * (times.back() - times.front()) / static_cast<double>(times.size());
  return from >= times.front() - slack && (stepwise || to <= times.back() + slack);
}

std::size_t InputGrids::span_of(std::size_t input) const {
  const auto first = outline.interpolated.begin();
  return layout.spans + RowLayout::span_width * std::count(first, first + static_cast<std::ptrdiff_t>(input), true);
}

void InputGrids::make_tables() {
  std::vector<std::vector<std::size_t>> sharers(grids.size());
  value_columns.resize(grids.size());
  for (std::size_t input = 0; input < grids.size(); ++input) {
    if (!outline.interpolated[input]) continue;
    value_columns[input] = static_cast<double>(time_columns + 2 * sharers[same_times[input]].size());
    sharers[same_times[input]].push_back(input);
  }
  for (const std::vector<std::size_t>& inputs : sharers) {
    const std::size_t columns = time_columns + 2 * inputs.size();
    std::vector<double> values;
    for (std::size_t unit = 0; !inputs.empty() && unit < grids[inputs[0]].size(); ++unit) {
      Grid& first = grids[inputs[0]][unit];
      first.offset = values.size() / columns;
      values.resize(values.size() + first.times.size() * columns);
      double* cell = &values[first.offset * columns];
      for (std::size_t k = 0; k < first.times.size(); ++k) {
        const double high = static_cast<float>(first.times[k]);
        *cell++ = high, *cell++ = first.times[k] - high;
        for (const std::size_t input : inputs)
          *cell++ = grids[input][unit].values[k], *cell++ = slope_of(grids[input][unit], k);
      }
    }
    tables.emplace_back(std::move(values), columns);
  }
}

void write_span(const Grid& grid, double from, double to, double* span) {
  const std::size_t first = grid.interval(from);
  std::size_t last = grid.interval(to);
  while (last > first && grid.times[last] == to) --last;
  span[first_interval] = static_cast<double>(grid.offset + first);
  span[last_interval] = static_cast<double>(grid.offset + last);
  span[head_start] = from - grid.times[first];
}

std::size_t span_length(const double* span) {
  return static_cast<std::size_t>(span[last_interval] - span[first_interval]) + 1;
}

Real interpolate(const Table& table, const Real& column, const Real* span, std::size_t widest, const Real& elapsed) {
  // Every index is in range by construction, so none is checked.
  const auto cell = [&, &recorder = Recorder::current("an input")](const Real& k, const Real& place) {
    return recorder.lookup(table, k, place);
  };
  const auto since_first = [&](const Real& k) {
    return (cell(k, start_high) - cell(span[first_interval], start_high)) +
           (cell(k, start_low) - cell(span[first_interval], start_low));
  };
  const Real time = span[head_start] + elapsed;
  Real found = span[first_interval];
  for (std::size_t stride = std::bit_ceil(widest) / 2; stride > 0; stride /= 2) {
    const Real candidate = min(found + static_cast<double>(stride), span[last_interval]);
    found = select(since_first(candidate) <= time, candidate, found);
  }
  // A substep that falls just short of a knot by rounding reads the knot's own value.
  const Real knot = since_first(found), past_knot = widest > 1 ? select(time <= knot, 0, time - knot) : time;
  return tagged(cell(found, column) + cell(found, column + 1) * past_knot, Tag::Covariate);
}

}  // namespace shoal::detail
