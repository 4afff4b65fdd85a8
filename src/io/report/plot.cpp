#include <algorithm>
#include <cmath>
#include <shoal/io/report.hpp>
#include <shoal/support/error.hpp>

namespace shoal {
namespace {

using Numbers = std::vector<double>;

constexpr std::size_t most_stretches = 1000;  // About one to a pixel.

void check_lengths(const std::string& name, const Numbers& x, const Numbers& y) {
  if (x.size() != y.size()) throw Error("the series \"" + name + "\" was given arrays of different lengths");
}

// The places of the lowest and the highest finite value from `begin` to `end`; `begin` when there is none.
std::pair<std::size_t, std::size_t> extremes(const Numbers& y, std::size_t begin, std::size_t end) {
  std::size_t low = begin, high = begin;
  for (std::size_t i = begin; i < end; ++i) {
    if (!std::isfinite(y[i])) continue;
    if (!std::isfinite(y[low]) || y[i] < y[low]) low = i;
    if (!std::isfinite(y[high]) || y[i] > y[high]) high = i;
  }
  return {low, high};
}

Plot::Series thinned(Plot::Style style, std::string name, const Numbers& x, const Numbers& y) {
  check_lengths(name, x, y);
  if (x.size() <= 2 * most_stretches) return {style, std::move(name), x, y};
  Plot::Series series{style, std::move(name)};
  for (std::size_t k = 0; k < most_stretches; ++k) {
    const auto [low, high] = extremes(y, k * x.size() / most_stretches, (k + 1) * x.size() / most_stretches);
    for (const std::size_t i : {std::min(low, high), std::max(low, high)}) {
      series.x.push_back(x[i]);
      series.y.push_back(y[i]);
    }
  }
  return series;
}

}  // namespace

Plot& Plot::line(std::string name, const Numbers& x, const Numbers& y) {
  series.push_back(thinned(Style::Line, std::move(name), x, y));
  return *this;
}

Plot& Plot::points(std::string name, const Numbers& x, const Numbers& y) {
  series.push_back(thinned(Style::Points, std::move(name), x, y));
  return *this;
}

Plot& Plot::band(std::string name, const Numbers& x, const Numbers& lower, const Numbers& upper) {
  check_lengths(name, x, lower);
  check_lengths(name, x, upper);
  Series& added = series.emplace_back(Series{Style::Band, std::move(name)});
  const std::size_t stretches = x.size() <= 2 * most_stretches ? x.size() : most_stretches;
  for (std::size_t k = 0; k < stretches; ++k) {
    const std::size_t begin = k * x.size() / stretches, end = (k + 1) * x.size() / stretches;
    added.x.push_back(x[(begin + end) / 2]);
    added.y.push_back(lower[extremes(lower, begin, end).first]);
    added.upper.push_back(upper[extremes(upper, begin, end).second]);
  }
  return *this;
}

Plot& Plot::intervals(std::string name, const Numbers& x, const Numbers& lower, const Numbers& upper) {
  band(std::move(name), x, lower, upper).series.back().style = Style::Intervals;
  return *this;
}

Plot& Plot::heat_row(std::string name, const Numbers& x, const Numbers& values) {
  series.push_back(thinned(Style::HeatRow, std::move(name), x, values));
  return *this;
}

Plot& Plot::histogram(std::string name, const Numbers& values, const Numbers& weights) {
  if (!weights.empty()) check_lengths(name, values, weights);
  const auto weight_of = [&](std::size_t i) {
    return !std::isfinite(values[i]) ? 0 : weights.empty() ? 1 : weights[i];
  };
  double low = HUGE_VAL, high = -HUGE_VAL, total = 0;
  bool whole = true;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!(weight_of(i) > 0)) continue;
    low = std::min(low, values[i]);
    high = std::max(high, values[i]);
    total += weight_of(i);
    whole &= values[i] == std::round(values[i]);
  }
  if (!std::isfinite(high - low)) return *this;

  // For integer values, every bin covers the same number of integers.
  const double wanted = std::clamp(std::sqrt(static_cast<double>(values.size())), 8.0, 40.0);
  double width = (high - low) / wanted;
  if (whole || width == 0) {
    width = std::max(1.0, std::ceil(width));
    low -= 0.5;
  }
  const auto bin_of = [&](double value) { return static_cast<std::size_t>((value - low) / width); };
  Series& added = series.emplace_back(Series{Style::Histogram, std::move(name), {}, Numbers(bin_of(high) + 2)});
  for (std::size_t bin = 0; bin < added.y.size(); ++bin) added.x.push_back(low + static_cast<double>(bin) * width);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (weight_of(i) > 0) added.y[bin_of(values[i])] += weight_of(i) / total / width;
  }
  return *this;
}

}  // namespace shoal
