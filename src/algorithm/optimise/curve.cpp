// Local quadratic smoothing of a slice or profile, and its Monte Carlo adjusted interval.

#include "algorithm/optimise/curve.hpp"

#include <algorithm>
#include <array>
#include <boost/math/special_functions/erf.hpp>
#include <numeric>

namespace shoal::fit {
namespace {

constexpr std::size_t least_points = 5, fine_steps = 1000;
constexpr double deepest = 1e5;  // Lower points are raised to this depth, to keep the fit's precision.

struct Point {
  double x, y, variance;
};

// How far `y` lies below `height`, relative to how far `height` itself lies below the highest point, which is at 0.
double depth_below(double height, double y) { return std::max(height - y, 0.0) / (4 - height); }

// A quadratic fitted to the half of the points nearest to `centre`, with tricube weights. Points far below the centre's
// neighbours get little weight, so that a cliff in the likelihood does not bend the fit.
class LocalFit {
 public:
  LocalFit(std::vector<Point> points, double centre) {
    const auto after = std::ranges::lower_bound(points.begin(), points.end() - 1, centre, {}, &Point::x);
    const double height = after == points.begin() || after->x == centre ? after->y : std::max(after[-1].y, after->y);
    for (Point& point : points) point.x -= centre;
    std::ranges::stable_sort(points, {}, [](const Point& point) { return std::abs(point.x); });
    points.resize(std::max(least_points, points.size() / 2));
    const double reach = 1.3 * std::abs(points.back().x);
    std::vector<double> weights(points.size());
    double count = 0;
    for (std::size_t i = 0; i < points.size(); ++i) {
      const double trust = 1 / (1 + std::pow(depth_below(height, points[i].y), 4));
      weights[i] = trust * std::pow(1 - std::pow(std::abs(points[i].x) / reach, 3), 3);
      count += trust;
    }
    const auto mean = [&](auto function) {
      double total = 0, weight = 0;
      for (std::size_t i = 0; i < points.size(); ++i) total += weights[i] * function(points[i]), weight += weights[i];
      return total / weight;
    };

    // In orthogonal polynomials each coefficient is a ratio of two means.
    const double middle = mean([](const Point& p) { return p.x; });
    const auto linear = [&](double x) { return x - middle; };
    const double second = mean([&](const Point& p) { return std::pow(linear(p.x), 2); });
    const double skew = mean([&](const Point& p) { return std::pow(linear(p.x), 3); }) / second;
    const auto quadratic = [&](double x) { return linear(x) * (linear(x) - skew) - second; };
    const double fourth = mean([&](const Point& p) { return std::pow(quadratic(p.x), 2); });
    const double level = mean([](const Point& p) { return p.y; });
    const double slope = mean([&](const Point& p) { return linear(p.x) * p.y; }) / second;
    curvature = mean([&](const Point& p) { return quadratic(p.x) * p.y; }) / fourth;
    const auto fitted = [&](double x) { return level + slope * linear(x) + curvature * quadratic(x); };
    value = fitted(0);

    count = std::max(count, 4.0);
    const double misfit = mean([&](const Point& p) { return std::pow(p.y - fitted(p.x), 2); }) * count / (count - 3);
    const double noise = std::max(misfit, mean([](const Point& p) { return p.variance; }));
    slope_variance = noise / count * (1 / second + std::pow(2 * middle + skew, 2) / fourth);
  }

  double value, curvature, slope_variance;  // At the centre. The curvature is half the second derivative.
};

// The height of the curve at `x`. Points that have no Monte Carlo error need no smoothing, so the cubic through the
// nearest four gives it, unless one of them lies so deep that the cubic could overshoot.
double height_at(const std::vector<Point>& points, double x) {
  constexpr double deepest_interpolated = 20;
  const auto after = std::ranges::lower_bound(points.begin() + 2, points.end() - 2, x, {}, &Point::x);
  const std::span nearest(after - 2, 4);
  const auto is_exact = [](const Point& point) { return point.variance == 0 && point.y > -deepest_interpolated; };
  if (!std::ranges::all_of(nearest, is_exact)) return LocalFit(points, x).value;
  double height = 0;
  for (const Point& point : nearest) {
    double term = point.y;
    for (const Point& other : nearest) term *= &other == &point ? 1 : (x - other.x) / (point.x - other.x);
    height += term;
  }
  return height;
}

// Likelihoods are often skewed, as a variance's is, yet nearly quadratic in the logarithm of the distance from some
// point. This maps [0, 1] onto itself in that way, stretching the lower end if `skew` is positive.
double warped(double x, double skew) {
  if (skew == 0) return x;
  return skew > 0 ? std::log1p(std::expm1(skew) * x) / skew : 1 - std::log1p(std::expm1(-skew) * (1 - x)) / -skew;
}

std::vector<Point> warped(std::vector<Point> points, double skew) {
  for (Point& point : points) point.x = warped(point.x, skew);
  return points;
}

double best_skew(const std::vector<Point>& points) {
  constexpr int halves = 16;
  constexpr std::size_t most_checked = 30;
  double best = 0, least = INFINITY;
  for (int half = -halves; half <= halves; ++half) {
    const std::vector<Point> moved = warped(points, half / 2.0);
    double misfit = 0;
    for (std::size_t i = 0; i < moved.size(); i += moved.size() / most_checked + 1) {
      const Point& point = moved[i];
      misfit += std::pow(LocalFit(moved, point.x).value - point.y, 2) / (1 + std::pow(depth_below(0, point.y), 4));
    }
    // A strong warp opens a wide gap at one end, where a quadratic can rise far above every point at no cost in fit.
    for (const double middle :
         {std::midpoint(moved[0].x, moved[1].x), std::midpoint(moved.end()[-2].x, moved.back().x)}) {
      misfit += std::pow(std::max(LocalFit(moved, middle).value, 0.0), 2);
    }
    if (misfit < least) least = misfit, best = half / 2.0;
  }
  return best;
}

}  // namespace

// The Monte Carlo variance of the peak's position adds to its statistical variance, which widens the interval's cut-off
// in proportion.
bool summarise_curve(LikelihoodCurve& curve, double level) {
  std::vector<Point> points;
  for (std::size_t i = 0; i < curve.values.size(); ++i) {
    if (!std::isfinite(curve.log_likelihoods[i])) continue;
    points.push_back({curve.values[i], curve.log_likelihoods[i], std::pow(curve.standard_errors[i], 2)});
  }
  curve.smoothed.assign(curve.values.size(), NAN);
  if (points.size() < least_points) return false;
  const double from = points.front().x, to = points.back().x, top = std::ranges::max(points, {}, &Point::y).y;
  for (Point& point : points) point.x = (point.x - from) / (to - from), point.y = std::max(point.y - top, -deepest);
  const double skew = best_skew(points);
  points = warped(points, skew);
  for (std::size_t i = 0, k = 0; i < curve.values.size(); ++i) {
    if (std::isfinite(curve.log_likelihoods[i])) curve.smoothed[i] = top + height_at(points, points[k++].x);
  }

  const auto share_at = [](std::size_t step) { return static_cast<double>(step) / fine_steps; };
  const auto value_at = [&](std::size_t step) { return std::lerp(from, to, share_at(step)); };
  const auto place_at = [&](std::size_t step) { return warped(share_at(step), skew); };
  std::array<double, fine_steps + 1> heights = {};
  for (std::size_t step = 0; step <= fine_steps; ++step) heights.at(step) = height_at(points, place_at(step));
  const auto highest = static_cast<std::size_t>(std::ranges::max_element(heights) - heights.begin());
  curve.best = value_at(highest);
  const LocalFit peak(points, place_at(highest));
  const bool is_exact = std::ranges::all_of(points, [](const Point& point) { return point.variance == 0; });
  const double widening = peak.curvature < 0 && !is_exact ? peak.slope_variance / (-2 * peak.curvature) : 0;
  // The squared inverse error function is half the quantile of a chi-squared with one degree of freedom.
  const double fall = std::pow(boost::math::erf_inv(level), 2), cut = heights.at(highest) - fall * (1 + widening);
  std::size_t first = 0, last = fine_steps;
  while (heights.at(first) < cut) ++first;
  while (heights.at(last) < cut) --last;
  if (first > 0) curve.lower = value_at(first);
  if (last < fine_steps) curve.upper = value_at(last);
  const auto is_open_by_noise = [&](double end) { return end >= cut && end < heights.at(highest) - fall; };
  return is_open_by_noise(heights.front()) || is_open_by_noise(heights.back());
}

}  // namespace shoal::fit
