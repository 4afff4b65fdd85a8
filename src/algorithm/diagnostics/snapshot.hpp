#pragma once
// A copy of a population on the host, and plain sums over its weights, against which validate() checks a backend.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <shoal/engine/sampler.hpp>

namespace shoal {

// All the filters' columns, log weights and tallies.
struct Snapshot {
  explicit Snapshot(const Population& population)
      : log_weights(population.read(Population::log_weights)), tallies(population.tallies()) {
    for (std::size_t column = 0; column < population.shape.columns; ++column)
      columns.push_back(population.read(column));
  }

  void restore(Population& population) const {
    for (std::size_t column = 0; column < columns.size(); ++column) population.write(column, columns[column]);
    population.write(Population::log_weights, log_weights);
    population.set_tallies(tallies);
  }

  std::vector<std::vector<double>> columns;
  std::vector<double> log_weights;
  std::vector<Tally> tallies;
};

// One filter's normalised weights, log mean weight and ESS, computed naively in double precision.
struct WeightSums {
  explicit WeightSums(std::span<const double> log_weights) : weights(log_weights.begin(), log_weights.end()) {
    const double top = std::ranges::max(weights);
    normalise_log_weights(weights);
    log_mean = top - std::log(std::ranges::max(weights) * static_cast<double>(weights.size()));
    ess = 1 / std::inner_product(weights.begin(), weights.end(), weights.begin(), 0.0);
  }

  template <class Function>
  double mean(std::span<const double> values, Function function) const {
    double total = 0;
    for (std::size_t i = 0; i < values.size(); ++i) total += weights[i] > 0 ? weights[i] * function(values[i]) : 0;
    return total;
  }

  std::vector<double> weights;
  double log_mean, ess;
};

}  // namespace shoal
