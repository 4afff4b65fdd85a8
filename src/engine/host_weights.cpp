// Reading and setting a sampler's weights on the host.

#include <algorithm>
#include <cmath>
#include <shoal/engine/particle_store.hpp>

#include "backend/common/checks.hpp"

namespace shoal {
namespace {

// The log of the sum over i of exp(a x[i] + b y[i]).
double log_sum(std::span<const double> x, double a, std::span<const double> y, double b) {
  const auto term = [&](std::size_t i) { return a * x[i] + (b == 0 ? 0 : b * y[i]); };
  double largest = -INFINITY, sum = 0;
  for (std::size_t i = 0; i < x.size(); ++i) largest = std::max(largest, term(i));
  if (largest == -INFINITY) return largest;
  for (std::size_t i = 0; i < x.size(); ++i) sum += std::exp(term(i) - largest);
  return largest + std::log(sum);
}

// Splits a double into three floats that sum to it, as a Tally holds log Z in single precision.
std::array<double, 3> in_parts(double total) {
  std::array<double, 3> parts = {};
  for (double& part : parts) total -= part = static_cast<float>(total);
  return parts;
}

}  // namespace

void normalise_log_weights(std::span<double> values, double total) {
  double largest = -INFINITY, sum = 0;
  for (const double value : values) largest = std::max(largest, value);
  for (double& value : values) sum += value = std::exp(value - largest);
  for (double& value : values) value *= total / sum;
}

double ParticleStore::log_z(std::size_t filter) const {
  check_access(population().shape, Population::log_weights, filter);
  return population().tallies().at(filter).log_z();
}

std::vector<double> ParticleStore::weights(std::size_t filter) const {
  const bool vanished = log_z(filter) == -INFINITY;
  std::vector<double> weights = population().read(Population::log_weights, filter);
  if (vanished) std::ranges::fill(weights, NAN);
  normalise_log_weights(weights);
  return weights;
}

void ParticleStore::set_log_weights(std::span<const double> values, std::size_t filter) {
  check_access(shape(), Population::log_weights, filter, values);
  std::vector<double> log_weights(values.begin(), values.end());
  // The log weights are shifted so that the largest is 0, which lets single precision keep their differences.
  const double largest = std::ranges::max(log_weights);
  for (double& value : log_weights) value -= largest > -INFINITY ? largest : 0;
  population().write(Population::log_weights, log_weights, filter);
  if (largest > -INFINITY) return;
  std::vector<Tally> tallies = population().tallies();
  tallies.at(filter).collapsed_at = tallies.at(filter).collapsed_at.value_or(next_step_);
  population().set_tallies(tallies);
}

void ParticleStore::add_log_weights(std::span<const double> increments, std::size_t filter) {
  const double log_mean = try_log_weights(increments, filter).log_mean;
  std::vector<double> log_weights = population().read(Population::log_weights, filter);
  for (std::size_t i = 0; i < log_weights.size(); ++i) log_weights[i] += increments[i];
  set_log_weights(log_weights, filter);
  std::vector<Tally> tallies = population().tallies();
  if (tallies[filter].collapsed_at) return;
  const double total = tallies[filter].log_z() + log_mean;
  tallies[filter].log_z_parts =
      options_.run.precision == Precision::Single ? in_parts(total) : std::array{total, 0., 0.};
  population().set_tallies(tallies);
}

double ParticleStore::ess(std::size_t filter) const {
  return try_log_weights(std::vector<double>(options_.particles), filter).ess;
}

Trial ParticleStore::try_log_weights(std::span<const double> increments, std::size_t filter) const {
  check_access(shape(), Population::log_weights, filter, increments);
  if (log_z(filter) == -INFINITY) return {-INFINITY, 0, 0};
  const std::vector<double> now = population().read(Population::log_weights, filter);
  const double before = log_sum(now, 1, increments, 0), after = log_sum(now, 1, increments, 1);
  if (after == -INFINITY) return {-INFINITY, 0, 0};
  return {after - before, std::exp(2 * after - log_sum(now, 2, increments, 2)),
          static_cast<double>(now.size()) * std::exp(2 * after - before - log_sum(now, 1, increments, 2))};
}

}  // namespace shoal
