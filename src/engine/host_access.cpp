// Setting a sampler's weights and columns from the host.

#include <fmt/core.h>

#include <algorithm>
#include <shoal/engine/sampler.hpp>

#include "backend/common/program.hpp"
#include "engine/columns.hpp"

namespace shoal {
namespace {

// log sum exp(a x + b y)
double log_sum(std::span<const double> x, double a, std::span<const double> y, double b) {
  const auto term = [&](std::size_t i) { return a * x[i] + (b == 0 ? 0 : b * y[i]); };
  double largest = -INFINITY, sum = 0;
  for (std::size_t i = 0; i < x.size(); ++i) largest = std::max(largest, term(i));
  if (largest == -INFINITY) return largest;
  for (std::size_t i = 0; i < x.size(); ++i) sum += std::exp(term(i) - largest);
  return largest + std::log(sum);
}

// Takes the largest to 0, so that single precision keeps the differences.
void level(std::vector<double>& log_weights) {
  const double largest = std::ranges::max(log_weights);
  for (double& value : log_weights) value -= largest > -INFINITY ? largest : 0;
}

// As three numbers that single precision holds.
std::array<double, 3> in_parts(double total) {
  std::array<double, 3> parts = {};
  for (double& part : parts) total -= part = static_cast<float>(total);
  return parts;
}

}  // namespace

void Sampler::write(std::string_view column, std::span<const double> values, std::size_t filter) {
  const std::size_t place = find_column(options_.columns, column);
  population().write(place, values, filter);
  const auto reads_it = [&](const Cache& cache) { return std::ranges::count(cache.sources, place) > 0; };
  if (std::ranges::none_of(recipe_.caches, reads_it)) return;
  if (!recipe_.refreshing) recipe_.refreshing = add_step([&](Particle& particle) { assume_changed(particle); });
  run({.ticks = {{.stage = *recipe_.refreshing, .step = next_step_}}, .record = false});
}

void Sampler::set_log_weights(std::span<const double> values, std::size_t filter) {
  check_access(shape(), Population::log_weights, filter, values);
  std::vector<double> log_weights(values.begin(), values.end());
  level(log_weights);
  population().write(Population::log_weights, log_weights, filter);
  if (std::ranges::max(log_weights) > -INFINITY) return;
  std::vector<Tally> tallies = population().tallies();
  tallies.at(filter).collapsed_at = tallies.at(filter).collapsed_at.value_or(next_step_);
  population().set_tallies(tallies);
}

void Sampler::add_log_weights(std::span<const double> increments, std::size_t filter) {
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

double Sampler::ess(std::size_t filter) const {
  return try_log_weights(std::vector<double>(options_.particles), filter).ess;
}

Trial Sampler::try_log_weights(std::span<const double> increments, std::size_t filter) const {
  check_access(shape(), Population::log_weights, filter, increments);
  if (log_z(filter) == -INFINITY) return {-INFINITY, 0, 0};
  const std::vector<double> now = population().read(Population::log_weights, filter);
  const double before = log_sum(now, 1, increments, 0), after = log_sum(now, 1, increments, 1);
  if (after == -INFINITY) return {-INFINITY, 0, 0};
  return {after - before, std::exp(2 * after - log_sum(now, 2, increments, 2)),
          static_cast<double>(now.size()) * std::exp(2 * after - before - log_sum(now, 1, increments, 2))};
}

}  // namespace shoal
