#include "algorithm/filter/pilot_filters.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <shoal/algorithm/common/estimates.hpp>

#include "algorithm/common/batch_control.hpp"
#include "algorithm/common/pooled_likelihood.hpp"
#include "algorithm/twisted/valley_probe.hpp"

namespace shoal {
namespace {

// A family of streams that no fit uses, so that a job's draws are independent of the choice that was made for it.
constexpr std::uint64_t pilot_family = 255;

FilterDesign pilot_design(const BoundModel& model, FilterMethod method, const MethodChoiceOptions& options) {
  return {.particles = 1,
          .filters = PilotFilters::replicates * model.rows().units.size(),
          .method = method,
          .resampler = options.resampler,
          .threshold = options.threshold};
}

}  // namespace

PilotFilters::PilotFilters(const BoundModel& model, FilterMethod method, std::span<const double> parameters,
                           const MethodChoiceOptions& options)
    : batch_(model, pilot_design(model, method, options), options.run) {
  found.method = batch_.method();
  const std::size_t each = model.outline().parameters.size();
  if (parameters.size() != each && parameters.size() != each * units()) {
    throw InputError(
        fmt::format("{} values were given for {} parameters in each of {} units", parameters.size(), each, units()));
  }
  while (parameters_.size() < replicates * units() * each) {
    parameters_.insert(parameters_.end(), parameters.begin(), parameters.end());
  }
}

void PilotFilters::run(std::size_t particles) {
  found = {.method = found.method, .particles = particles};
  try {
    batch_ = batch_.resized(replicates * units(), particles);
    log_likelihoods_ = batch_.run(parameters_, first_stream(runs_++, pilot_family));
  } catch (const ParticleError& error) {
    found.flaw = fmt::format("a pilot failed ({})", error.what());
    return;
  } catch (const InputError& error) {
    found.flaw = fmt::format("its pilots cannot run ({})", error.what());
    return;
  }
  totals_.assign(replicates, 0);
  for (std::size_t f = 0; f < log_likelihoods_.size(); ++f) totals_[f / units()] += log_likelihoods_[f];
  found.mean = std::reduce(totals_.begin(), totals_.end()) / replicates;
  if (std::isfinite(found.mean)) found.variance = sample_variance(totals_);
  found.cost = batch_.cost();
  if (runs_ == 1 && batch_.twists() != nullptr && twisted::finds_valley(*batch_.twists())) {
    found.flaw = "the likelihood of a row has more than one mode, and it would follow only one";
  }
}

double PilotFilters::shortfall(double level, const PilotFilters& other) const {
  constexpr double standard_errors = 3;
  if (!std::isfinite(other.found.variance) || !std::isfinite(found.variance)) return 0;
  const double error = std::sqrt((found.variance + other.found.variance) / replicates);
  return std::max(other.found.mean - level - standard_errors * error, 0.0);
}

double PilotFilters::pooled_log_likelihood() const { return log_mean_exp(totals_); }

double PilotFilters::pooled_log_likelihood(std::size_t unit) const {
  std::vector<double> own;
  for (std::size_t f = unit; f < log_likelihoods_.size(); f += units()) own.push_back(log_likelihoods_[f]);
  return log_mean_exp(own);
}

std::vector<double> PilotFilters::pooled_weights(std::size_t unit, double level) const {
  std::vector<double> all;
  for (std::size_t f = unit; f < log_likelihoods_.size(); f += units()) {
    const double share = std::exp(log_likelihoods_[f] - level) / replicates;
    std::vector<double> own = batch_.sampler().population().read(Population::log_weights, f);
    share > 0 ? normalise_log_weights(own, share) : void(std::ranges::fill(own, 0.0));
    all.insert(all.end(), own.begin(), own.end());
  }
  return all;
}

std::vector<double> PilotFilters::pooled_state(std::size_t unit, std::size_t state) const {
  std::vector<double> all;
  for (std::size_t f = unit; f < log_likelihoods_.size(); f += units()) {
    std::ranges::copy(batch_.sampler().population().read(state, f), std::back_inserter(all));
  }
  return all;
}

// The weights of the filters in `other` give an unbiased estimate of the likelihood in any region of the states,
// however poor those filters are. So, by Markov's inequality, they seldom find much likelihood in a region that has
// little.
double PilotFilters::missed_share(const PilotFilters& other) const {
  constexpr double far_in_sds = 6, relative_rounding = 1e-5;
  double largest = 0;
  for (std::size_t unit = 0; unit < units(); ++unit) {
    const double level = pooled_log_likelihood(unit);
    const std::vector<double> own_weights = pooled_weights(unit, level), weights = other.pooled_weights(unit, level);
    for (std::size_t state = 0; state < batch_.model().outline().states.size(); ++state) {
      const std::vector<double> own = pooled_state(unit, state), others = other.pooled_state(unit, state);
      const double mean = std::inner_product(own.begin(), own.end(), own_weights.begin(), 0.0);
      double variance = 0, far = 0;
      for (std::size_t i = 0; i < own.size(); ++i) variance += own_weights[i] * (own[i] - mean) * (own[i] - mean);
      const double reach = far_in_sds * std::sqrt(variance) + relative_rounding * std::abs(mean);
      for (std::size_t i = 0; i < others.size(); ++i) far += std::abs(others[i] - mean) > reach ? weights[i] : 0;
      largest = std::max(largest, far);
    }
  }
  return largest;
}

}  // namespace shoal
