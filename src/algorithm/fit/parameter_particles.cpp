#include "algorithm/fit/parameter_particles.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <shoal/engine/particle_store.hpp>
#include <shoal/trace/trace.hpp>

namespace shoal::fit {

TemperedWeights::TemperedWeights(std::vector<double> log_weights, double power)
    : power(power), logs(std::move(log_weights)) {
  const auto count = static_cast<double>(logs.size());
  const auto top = std::ranges::max_element(logs);
  if (*top == -INFINITY) return;
  normalise_log_weights(shares = logs);
  log_mean = *top - std::log(count * shares[top - logs.begin()]);
  ess = effective_count(shares) / count;
}

TemperedWeights TemperedWeights::at(double higher_power, std::span<const double> log_likelihoods) const {
  std::vector<double> higher = logs;
  for (std::size_t m = 0; m < logs.size(); ++m) {
    higher[m] = log_likelihoods[m] > -INFINITY ? logs[m] + (higher_power - power) * log_likelihoods[m] : -INFINITY;
  }
  return {std::move(higher), higher_power};
}

// The rise in power is found by bisection on a log scale, since under a vague prior it may be tiny.
TemperedWeights TemperedWeights::raised(std::span<const double> log_likelihoods, double lowest_ess) const {
  if (TemperedWeights whole = at(1, log_likelihoods); !(whole.ess < lowest_ess)) return whole;
  const auto risen = [&](double exponent) { return at(power + (1 - power) * std::exp2(exponent), log_likelihoods); };
  double low = -50, high = 0;
  while (high - low > 0.01) {
    const double middle = (low + high) / 2;
    (risen(middle).ess >= lowest_ess ? low : high) = middle;
  }
  return risen(low);
}

void TemperedWeights::serialize(Archive& archive) {
  archive.record("TemperedWeights")
      .field("power", power)
      .field("logs", logs)
      .field("shares", shares)
      .field("log_mean", log_mean)
      .field("ess", ess);
}

ParameterResampler::ParameterResampler(std::uint64_t seed)
    : offsets_(
          0, 1, [](const Vector&) { return Vector{standard_uniform()}; }, seed, HostFunction::Purpose::Resampling) {}

std::vector<std::size_t> ParameterResampler::parents(const TemperedWeights& weights, std::uint32_t round) {
  std::vector<double> offset, counts = weights.logs;
  offsets_.run(1, {}, round);
  offsets_.read(0, 1, offset);
  normalise_log_weights(counts, static_cast<double>(counts.size()));
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  std::vector<std::size_t> parents;
  for (std::size_t m = 0; m < counts.size(); ++m) {
    const double point = std::min(static_cast<double>(m) + offset[0], counts.back());
    parents.push_back(static_cast<std::size_t>(std::ranges::lower_bound(counts, point) - counts.begin()));
  }
  return parents;
}

Move next_move(std::span<const ParameterBlock> blocks) {
  constexpr double good_acceptance = 0.4;
  MoveStatistics walks, independent;
  for (const ParameterBlock& block : blocks) walks.add(block.statistics[0]), independent.add(block.statistics[1]);
  if (independent.proposed == 0) return Move::Independence;
  if (walks.proposed == 0) return independent.acceptance() < good_acceptance ? Move::RandomWalk : Move::Independence;
  return independent.mean_distance() > walks.mean_distance() ? Move::Independence : Move::RandomWalk;
}

}  // namespace shoal::fit
