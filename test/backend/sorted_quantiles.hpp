#pragma once
// Population::quantiles() against a sort, on awkward values and weights.

#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <numeric>
#include <random>
#include <shoal/backend/common/backend.hpp>

namespace shoal::test {

inline constexpr std::size_t awkward_columns = 9;

inline double awkward_value(std::size_t column, std::size_t place, std::mt19937_64& random) {
  const double z = std::normal_distribution<double>()(random);
  switch (column) {
    case 0: return z;
    case 1: return z < 0.5 ? std::copysign(0.0, z) : z < 1 ? 0.3 : 1e-20 * z;  // ties among other values
    case 2: return std::floor(3 * z);
    case 3: return std::floor(1e4 + 1e3 * z);
    case 4: return z < -1.5 ? -INFINITY : z > 1.5 ? INFINITY : std::copysign(std::exp(50 * std::abs(z) - 40), z);
    case 5: return -1e3 + 1e-3 * z;
    case 6: return 0.1;
    case 7: return place % 64 == 63 ? 1e30 * z : 1e-30 * z;
    default: return static_cast<double>(place) / 4;
  }
}

// The weight below each quantile must fall short of its level, and the weight through it must not.
inline void check_quantiles(const Backend& backend, std::size_t filters, std::size_t particles,
                            std::size_t columns = awkward_columns) {
  const std::vector<double> levels = {0.5, 0, 0.001, 0.025, 0.975, 1};
  const auto population = backend.population({filters, particles, columns});
  std::mt19937_64 random(particles);
  std::vector<double> values(filters * particles), shares(filters);
  std::vector<std::size_t> all(columns);
  std::iota(all.begin(), all.end(), 0);
  std::iota(shares.begin(), shares.end(), 1);
  for (const std::size_t column : all) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = awkward_value(column, i, random);
    population->write(column, values);
  }
  for (const double spread : {0.0, 1.0, 300.0}) {
    for (double& x : values) x = 40 + spread * std::normal_distribution<double>()(random);
    population->write(Population::log_weights, values);
    std::vector<double> weights = population->read(Population::log_weights);
    for (std::size_t f = 0; f < filters && spread > 0; ++f) {
      const std::span<double> own = std::span(weights).subspan(f * particles, particles);
      const double top = *std::ranges::max_element(own);
      double sum = 0;
      for (double& x : own) sum += x = std::exp(x - top);
      for (double& x : own) x *= shares[f] / sum;
    }
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    const double slack = spread == 0 ? 0 : total * (backend.precision() == Precision::Single ? 1e-6 : 1e-11);
    const std::vector<double> found = population->quantiles(all, levels, spread > 0 ? shares : std::vector<double>());
    for (const std::size_t column : all) {
      values = population->read(column);
      for (std::size_t k = 0; k < levels.size(); ++k) {
        const double quantile = found[column * levels.size() + k], wanted = levels[k] * total;
        double below = 0, at = 0;
        for (std::size_t i = 0; i < values.size(); ++i) {
          below += values[i] < quantile ? weights[i] : 0;
          at += values[i] == quantile ? weights[i] : 0;
        }
        BOOST_TEST((at > 0 && (below == 0 || below < wanted + slack) && below + at >= wanted - slack),
                   particles << " particles, spread " << spread << ", column " << column << ", level " << levels[k]);
      }
    }
  }
}

}  // namespace shoal::test
