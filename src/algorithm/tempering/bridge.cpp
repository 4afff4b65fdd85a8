#include "algorithm/tempering/bridge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <shoal/algorithm/common/estimates.hpp>

#include "algorithm/common/batch_control.hpp"
#include "algorithm/common/pooled_likelihood.hpp"
#include "algorithm/tempering/evidence.hpp"

namespace shoal::tempering {
namespace {

// The streams of the bridge's draws follow those of every Leg.
constexpr std::uint64_t bridge_streams = first_stream(0, 4);
// A larger error means that the two distributions hardly overlap, and the error is then itself unreliable.
constexpr double largest_bridge_error = 0.1;
// A product whose error is below this is not replaced for the sake of precision.
constexpr double ample_error = 0.05;
// Weights from a reference can have a long upper tail, and a run that has not met it understates the product's error.
// The bridge's terms are bounded, so it is preferred there unless its error is this many times as large.
constexpr double allowance_from_reference = 3;
// The two estimates disagree if they are this many joint standard errors apart. A gap of the second size has a warning.
constexpr double errors_apart = 4, notable_gap = 0.3;

// 1 / (1 + exp(sign (x - centre))) for each x of `log_ratios`.
std::vector<double> bridge_terms(const std::vector<double>& log_ratios, double centre, double sign) {
  std::vector<double> terms = log_ratios;
  for (double& x : terms) x = 1 / (1 + std::exp(sign * (x - centre)));
  return terms;
}

double total_of(const std::vector<double>& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

// The variance of the logarithm of a sum of independent terms.
double variance_of_log_total(const std::vector<double>& terms) {
  return sample_variance(terms) * static_cast<double>(terms.size()) / std::pow(total_of(terms), 2);
}

// The arguments are log(prior x likelihood / fitted density), at draws from the fit and at each island's draws from the
// posterior. The optimal bridge makes the totals of the two sides' terms equal. Its error is that of
// Fruehwirth-Schnatter (2004), with whole islands as the independent units of the posterior's side.
BridgeEstimate solve_bridge(const std::vector<double>& at_fit, const std::vector<std::vector<double>>& at_posterior) {
  const double log_sizes =
      std::log(static_cast<double>(at_posterior.size() * at_posterior[0].size()) / static_cast<double>(at_fit.size()));
  double centre = log_mean_exp(at_fit) - log_sizes, change = INFINITY;
  std::vector<double> fit_terms, island_totals(at_posterior.size());
  for (int pass = 0; pass < 100 && std::abs(change) > 1e-7; ++pass) {
    fit_terms = bridge_terms(at_fit, centre, -1);
    for (std::size_t k = 0; k < at_posterior.size(); ++k)
      island_totals[k] = total_of(bridge_terms(at_posterior[k], centre, 1));
    change = std::log(total_of(fit_terms) / total_of(island_totals));
    centre += change;
  }
  if (!(std::abs(change) < 1e-3)) return {};
  const double between_islands = variance_of_log_total(island_totals) * student_variance(island_totals.size());
  return {centre + log_sizes, std::sqrt(variance_of_log_total(fit_terms) + between_islands)};
}

}  // namespace

BridgeEstimate bridge_estimate(const StaticTarget& target, const Snapshot& posterior, const StudentMixture& reference,
                               const RunOptions& run) {
  const bool has_whole_numbers = std::ranges::any_of(target.transform().coordinates(), &Transform::Coordinate::whole);
  if (posterior.islands.size() < 4 || has_whole_numbers || posterior.touches_a_bound()) return {};
  const std::span islands = posterior.islands;
  const std::size_t fitted = reference.components.size() > 1 ? 0 : islands.size() / 2;
  const StudentMixture fit = fitted == 0 ? reference : StudentMixture(StudentFit(islands.first(fitted)));

  std::vector<std::vector<double>> at_posterior;
  for (const Snapshot::Island& island : islands.subspan(fitted)) {
    std::vector<double>& ratios = at_posterior.emplace_back(fit.log_densities(island.draws));
    for (std::size_t i = 0; i < ratios.size(); ++i) ratios[i] = island.draws[i].log_posterior() - ratios[i];
  }

  const StaticTarget from_fit = target.starting_from(fit.traced());
  Sampler sampler({.particles = posterior.size(), .columns = {"log_ratio", "failed"}, .run = run});
  sampler.set_streams({bridge_streams});
  sampler.iterate(sampler.add_step([&](Particle& particle) {
    const StaticTarget::Terms terms = from_fit.terms(from_fit.draw());
    particle.set(0, {terms.log_likelihood, terms.solver_failed});
  }));
  BridgeEstimate estimate = solve_bridge(sampler.read("log_ratio"), at_posterior);
  estimate.draws = posterior.size();
  estimate.failed_solves = static_cast<std::size_t>(total_of(sampler.read("failed")));
  return estimate;
}

bool reconcile(SampleResult& result, const BridgeEstimate& bridge, bool draws_mixed, bool may_prefer) {
  result.bridge_log_evidence = bridge.log_evidence, result.bridge_standard_error = bridge.standard_error;
  const double gap = bridge.log_evidence - result.log_evidence;
  const bool disagree = std::abs(gap) > errors_apart * std::hypot(bridge.standard_error, result.standard_error);
  // Weights that miss mass make the product too low. A product that is too high points to a fault in the draws.
  const bool preferred = result.from_reference
                             ? bridge.standard_error < allowance_from_reference * result.standard_error
                             : may_prefer && result.standard_error > std::max(2 * bridge.standard_error, ample_error);
  const bool better = disagree ? gap > 0 : preferred;
  if (better && draws_mixed && bridge.standard_error < largest_bridge_error) {
    result.log_evidence = bridge.log_evidence, result.standard_error = bridge.standard_error;
    return true;
  }
  if (!disagree) return false;
  result.standard_error = std::hypot(result.standard_error, gap);
  if (std::abs(gap) > notable_gap) {
    result.warnings.push_back(fmt::format(
        "the weights and bridge sampling give log evidences {:.2g} apart, so the particles may not have reached the "
        "posterior: use more particles or moves",
        std::abs(gap)));
  }
  return false;
}

}  // namespace shoal::tempering
