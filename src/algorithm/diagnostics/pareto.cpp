#include "algorithm/diagnostics/pareto.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <shoal/engine/particle_store.hpp>

namespace shoal {

// The estimate of Zhang and Stephens (2009). It averages theta = -shape / scale over a grid, by its profile likelihood.
double pareto_shape(std::vector<double> log_weights) {
  constexpr std::size_t least_tail = 10, grid_points = 40;
  std::erase_if(log_weights, [](double value) { return std::isnan(value); });
  const auto all = static_cast<double>(log_weights.size());
  const auto count = static_cast<std::size_t>(std::min(all / 5, 3 * std::sqrt(all)));
  if (count < least_tail) return NAN;
  std::ranges::sort(log_weights);
  const double top = log_weights.back(), cut = std::exp(log_weights[log_weights.size() - count - 1] - top);
  std::vector<double> excesses(log_weights.end() - static_cast<std::ptrdiff_t>(count), log_weights.end());
  for (double& excess : excesses) excess = std::exp(excess - top) - cut;
  const double quartile = excesses[count / 4];
  if (!(quartile > 0)) return excesses.back() == 0 ? NAN : INFINITY;
  const auto shape_at = [&](double theta) {
    double total = 0;
    for (const double excess : excesses) total += std::log1p(-theta * excess);
    return total / static_cast<double>(count);
  };
  std::vector<double> thetas, weights;
  for (std::size_t j = 0; j < grid_points; ++j) {
    const double theta =
        1 / excesses.back() + (1 - std::sqrt(grid_points / (static_cast<double>(j) + 0.5))) / (3 * quartile);
    const double shape = shape_at(theta);
    thetas.push_back(theta);
    weights.push_back(static_cast<double>(count) * (std::log(-theta / shape) - shape - 1));
  }
  normalise_log_weights(weights);
  return shape_at(std::inner_product(thetas.begin(), thetas.end(), weights.begin(), 0.0));
}

}  // namespace shoal
