// The part of OnlineFilter that reads, summarises and overwrites its particles between rows.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <shoal/algorithm/filter/filter.hpp>

#include "algorithm/common/angles.hpp"
#include "algorithm/common/pooled_likelihood.hpp"
#include "algorithm/integrated/integrated_filter.hpp"
#include "support/lists.hpp"

namespace shoal {
namespace {

std::size_t place_among_states(const std::vector<std::string>& states, std::string_view name) {
  const auto found = std::ranges::find(states, name);
  if (found != states.end()) return found - states.begin();
  throw InputError(fmt::format("there is no state '{}'; the states are {}", name, listed(states)));
}

void check_particle_values(std::span<const double> values, std::size_t particles, const std::string& what) {
  if (values.size() != particles) {
    throw InputError(fmt::format("{} has {} values, but the filter has {} particles", what, values.size(), particles));
  }
  const auto bad = std::ranges::find_if(values, [](double value) { return !std::isfinite(value); });
  if (bad == values.end()) return;
  throw InputError(fmt::format("{} must be finite, but particle {} has {}", what, bad - values.begin(), *bad));
}

// The weights of all the replicates' particles, which together sum to 1.
std::vector<double> weights_of_batch(const BatchFilter& batch) {
  const std::vector<double> shares = shares_of(batch.log_likelihoods());
  std::vector<double> all;
  for (std::size_t f = 0; f < shares.size(); ++f) {
    for (const double weight : batch.sampler().weights(f)) all.push_back(shares[f] > 0 ? shares[f] * weight : 0);
  }
  return all;
}

// Subtracts the mean from each value, and returns that mean. A value with no weight may be anything, and becomes 0.
double centre_on_mean(std::vector<double>& values, std::span<const double> weights,
                      const std::optional<AngleRange>& angle) {
  double mean = 0;
  for (std::size_t i = 0; i < values.size(); ++i) mean += weights[i] > 0 ? weights[i] * values[i] : 0;
  if (angle) {
    mean = summarise_weighted("", values, weights, {}, angle).mean;
    unwrap(values, mean, *angle);
  }
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = weights[i] > 0 ? values[i] - mean : 0;
  return mean;
}

}  // namespace

double StateCovariance::operator()(std::string_view first, std::string_view second) const {
  return matrix[place_among_states(names, first)][place_among_states(names, second)];
}

void OnlineFilter::require_particles(std::optional<std::size_t> replicate) const {
  if (rows() == 0) throw InputError("the filter has no particles before its first row");
  if ((replicate ? batch_.sampler().log_z(*replicate) : log_likelihood()) > -INFINITY) return;
  throw InputError("all weights have vanished, so there are no particles: call undo_update() or restart()");
}

std::vector<double> OnlineFilter::particles(std::string_view name, std::size_t replicate) const {
  if (rows() == 0) require_particles();
  return batch_.sampler().read(name, replicate);
}

// The covariance of a mixture is that of its components' means plus the mean of their own covariances, which are 0
// unless states are integrated out.
StateCovariance OnlineFilter::covariance() const {
  require_particles();
  const std::vector<std::string>& names = batch_.model().outline().states;
  const std::vector<double> weights = weights_of_batch(batch_);
  const Population& population = batch_.sampler().population();
  StateCovariance result = {.names = names, .matrix = std::vector(names.size(), std::vector<double>(names.size()))};
  std::vector<std::vector<double>> means;  // [state][particle]
  if (const IntegratedFilter* integrated = batch_.integrated()) {
    means = integrated->read_moments(batch_.sampler(), weights, result.matrix);
  } else {
    for (std::size_t k = 0; k < names.size(); ++k) means.push_back(population.read(k));
  }
  const Angles& angles = angles_ ? *angles_ : batch_.angles();
  for (std::size_t k = 0; k < names.size(); ++k) {
    result.means.push_back(centre_on_mean(means[k], weights, angles[names[k]]));
    for (std::size_t j = 0; j <= k; ++j) {
      double sum = 0;
      for (std::size_t i = 0; i < weights.size(); ++i) sum += weights[i] * means[k][i] * means[j][i];
      result.matrix[j][k] = result.matrix[k][j] += sum;
    }
  }
  return result;
}

Dataset OnlineFilter::dataset() const {
  require_particles();
  const std::vector<std::string>& names = batch_.model().outline().states;
  std::vector<double> weights = weights_of_batch(batch_);
  Dataset all;
  Dataset::Group& group = all.group("particles").counter("particle", weights.size());
  for (std::size_t k = 0; k < names.size(); ++k)
    group.add(names[k], {"particle"}, batch_.sampler().population().read(k));
  std::string weight = "weight";
  while (std::ranges::count(names, weight) > 0) weight += '_';
  group.add(weight, {"particle"}, std::move(weights));
  all.set("log_likelihood", log_likelihood()).set("method", name_of(batch_.method())).set("rows", rows());
  return all;
}

void OnlineFilter::set_particles(std::string_view state, const std::vector<double>& values, std::size_t replicate) {
  require_particles(replicate);
  const std::size_t place = place_among_states(batch_.model().outline().states, state);
  if (batch_.integrated() != nullptr && batch_.integrated()->states->integrates(place)) {
    throw InputError(
        fmt::format("the {} filter holds a distribution of {}, and no particles to set: let initial() read it from "
                    "parameters, and call set() and restart()",
                    name_of(batch_.method()), state));
  }
  check_particle_values(values, batch_.sampler().options().particles, std::string(state));
  batch_.sampler().write(state, values, replicate);
  snapshot_ = {};
}

void OnlineFilter::set_weights(const std::vector<double>& weights, std::size_t replicate) {
  require_particles(replicate);
  check_particle_values(weights, batch_.sampler().options().particles, "the list of weights");
  if (std::ranges::min(weights) < 0 || std::ranges::max(weights) == 0) {
    throw InputError("no weight may be below 0, and at least one must be above 0");
  }
  std::vector<double> logs(weights.size());
  std::ranges::transform(weights, logs.begin(), [](double weight) { return std::log(weight); });
  batch_.sampler().set_log_weights(logs, replicate);
  snapshot_ = {};
}

}  // namespace shoal
