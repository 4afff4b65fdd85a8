#include "algorithm/tempering/posterior.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "algorithm/common/evidence_warnings.hpp"
#include "algorithm/common/parallel_for.hpp"
#include "compiler/philox.hpp"
#include "support/lists.hpp"
#include "support/option_name.hpp"

namespace shoal::tempering {
namespace {

// The islands disagree about a mean if its standard error implies an ESS below both this and a tenth of the draws.
constexpr double least_ess = 100;
// Single precision resolves a posterior whose sd is at least this many units in the last place.
constexpr double least_ulps = 32;
// R-hat and the ESS use at most this many draws. Sorting more would take longer than a GPU takes to draw them.
constexpr std::size_t most_diagnosed = 1 << 16;

// A larger share of particles stuck at a bound, or a larger rounding error in the log-likelihood, is worth a warning.
constexpr double most_at_bounds = 0.1, largest_rounding_error = 0.05;

// Systematic resampling, so that an island has draws in proportion to its evidence.
std::vector<std::size_t> equally_weighted(const std::vector<double>& weights, std::size_t count, double uniform) {
  double total = 0, below = 0;
  for (const double weight : weights) total += weight;
  std::vector<std::size_t> picks;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    below += weights[i];
    const double reach = below / total * static_cast<double>(count);
    while (static_cast<double>(picks.size()) + uniform < reach) picks.push_back(i);
  }
  picks.resize(count, weights.size() - 1);
  return picks;
}

// Sets R-hat and the ESS, treating the draws as chains. Each chain is roughly one island, so R-hat compares populations
// that never mixed. Resampling leaves the descendants of one particle side by side, so their remaining dependence shows
// as autocorrelation and lowers the ESS.
void diagnose(DrawSummary& summary, const std::vector<double>& draws, std::size_t chains,
              const std::optional<AngleRange>& range) {
  const std::size_t length = draws.size() / chains;
  const std::size_t kept = std::min(length, std::max<std::size_t>(most_diagnosed / chains, 4));
  std::vector<double> heads;
  for (std::size_t c = 0; c < chains; ++c) heads.insert(heads.end(), &draws[c * length], &draws[c * length] + kept);
  const DrawSummary found = summarise_chains(summary.name, heads, chains, {}, 1, range);
  summary.r_hat = found.r_hat, summary.ess_bulk = found.ess_bulk, summary.ess_tail = found.ess_tail;
}

}  // namespace

void summarise(const std::vector<std::string>& names, const std::vector<std::vector<double>>& values, std::size_t each,
               const PooledEvidence& evidence, const Angles& angles, std::size_t threads, SampleResult& result) {
  const std::size_t islands = result.islands;
  const auto island_of = [&](std::size_t place) { return place / each % islands; };
  // The places of the values whose island has any evidence. Each is weighted by its island's share of the evidence.
  std::vector<std::size_t> living;
  std::vector<double> weights;
  for (std::size_t first = 0; first < islands * each; ++first) {
    if (evidence.shares[island_of(first)] == 0) continue;
    for (std::size_t place = first; place < values[0].size(); place += islands * each) living.push_back(place);
    weights.resize(living.size(), evidence.shares[island_of(first)]);
  }
  const std::vector<std::size_t> picks =
      equally_weighted(weights, values[0].size(), RandomStream(stream_key(result.run.seed, UINT64_MAX), {}).uniform());

  std::vector<std::string> disputed, unresolved;
  for (std::size_t k = 0; k < names.size(); ++k) {
    std::vector<double> own(living.size());
    for (std::size_t i = 0; i < living.size(); ++i) own[i] = values[k][living[i]];
    const std::optional<AngleRange> range = angles[names[k]];
    DrawSummary summary = summarise_weighted(names[k], own, weights, result.posterior.levels, range);
    std::vector<double>& draws = result.draws.emplace_back();
    for (const std::size_t pick : picks) draws.push_back(own[pick]);
    if (range) unwrap(own, summary.mean, *range);

    // The mean is a ratio of two sums over the islands, which are nearly independent, so the delta method gives its
    // error.
    std::vector<double> residuals(islands);
    const auto size = static_cast<double>(values[k].size()) / static_cast<double>(islands);
    for (std::size_t i = 0; i < own.size(); ++i)
      residuals[island_of(living[i])] += weights[i] * (own[i] - summary.mean) / size;
    double variance = 0, concentration = 0;
    for (const double residual : residuals) variance += residual * residual;
    for (const double share : evidence.shares) concentration += share * share;
    if (concentration < 1) summary.standard_error = std::sqrt(variance / (1 - concentration));
    const double ess = std::pow(summary.sd / summary.standard_error, 2);
    if (ess < std::min(least_ess, static_cast<double>(own.size()) / 10)) disputed.push_back(names[k]);
    if (k < result.estimation.estimated.size() && result.run.precision == Precision::Single &&
        summary.sd < least_ulps * 0x1p-23 * std::abs(summary.mean)) {
      unresolved.push_back(names[k]);
    }
    result.posterior.push_back(std::move(summary));
  }
  parallel_for(names.size(), threads != 0 ? threads : std::thread::hardware_concurrency(),
               [&](std::size_t k) { diagnose(result.posterior[k], result.draws[k], islands, angles[names[k]]); });
  if (!disputed.empty()) {
    result.warnings.push_back(fmt::format(
        "the islands disagree about {}, so the moves have not mixed, as between separate modes: use more particles",
        listed(disputed, 6)));
  }
  if (!unresolved.empty()) {
    result.warnings.push_back(fmt::format("single precision cannot resolve the posterior of {}: use double precision",
                                          listed(unresolved, 6)));
  }
}

void qualify_evidence(SampleResult& result, const Outline& outline) {
  if (const auto reason = outline.why_no_evidence(result.estimation.free)) {
    result.log_evidence = result.standard_error = result.path_log_evidence = result.path_standard_error = NAN;
    result.bridge_log_evidence = result.bridge_standard_error = NAN;
    for (SampleStage& stage : result.stages) stage.log_evidence = NAN;
    result.warnings.push_back(*reason);
  } else if (outline.has_prior_factor) {
    result.warnings.emplace_back(evidence_with_factor_warning);
  }
}

void warn_of_failed_draws(SampleResult& result, std::size_t on_the_way, const BridgeEstimate& bridge,
                          const std::string& first_overflow) {
  result.failed_solves = on_the_way + bridge.failed_solves;
  if (result.failed_solves == 0) return;
  const std::string where = bridge.draws == 0 ? ""
                                              : fmt::format("; it failed at {} of {} draws from around the posterior",
                                                            bridge.failed_solves, bridge.draws);
  result.warnings.push_back(fmt::format(
      "{} failed at {} draws, which were given a likelihood of 0. That is right only if the data rules out their "
      "parameters{}{}",
      first_overflow.empty() ? "a solver" : "the model", result.failed_solves, where,
      first_overflow.empty() ? "" : "; the first failure was " + first_overflow));
}

void warn_of_unused_values(SampleResult& result, const Outline& outline) {
  std::vector<std::string> names;
  for (const std::size_t place : result.estimation.places()) {
    if (result.estimation.given[place]) names.push_back(outline.parameters[place].name);
  }
  if (names.empty()) return;
  result.warnings.push_back(
      fmt::format("{} has no effect on {}, since sample starts from the prior: hold a parameter with {}",
                  option_name("set"), listed(names, 6), option_name("fix")));
}

void warn_of_precision(SampleResult& result, const StaticTarget& target, const Population& population) {
  if (result.run.precision != Precision::Single) return;
  if (!result.warnings.empty()) {
    // Percentiles give the share without copying the particles from their devices and ranks.
    std::vector<double> levels(100);
    for (std::size_t k = 0; k < levels.size(); ++k) levels[k] = (static_cast<double>(k) + 0.5) / 100;
    const std::vector<double> priors = population.quantiles({{target.prior_column()}}, levels);
    const double stuck = static_cast<double>(std::ranges::count(priors, -INFINITY)) / 100;
    if (stuck > most_at_bounds) {
      result.warnings.push_back(
          fmt::format("{:.0f}% of the particles are too near a bound to move in single precision: use double precision",
                      100 * stuck));
    }
  }
  // The sum over the rows is compensated, but its result is rounded, and so is any term that all the rows share.
  const double rounding = (std::abs(result.log_evidence) + static_cast<double>(target.model().rows().count)) * 0x1p-23;
  if (rounding > largest_rounding_error) {
    result.warnings.push_back(fmt::format(
        "single precision cannot hold this log-likelihood to better than about {:.2g}: use double precision",
        rounding));
  }
}

}  // namespace shoal::tempering
