#include "algorithm/tempering/route.hpp"

#include <algorithm>
#include <bit>
#include <shoal/algorithm/common/estimates.hpp>

#include "algorithm/common/batch_control.hpp"
#include "algorithm/tempering/normal_fit.hpp"

namespace shoal::tempering {
namespace {

// A pilot has as many particles as can be evaluated once in this many operations, but at least the given number and
// share of them. So a cheap model is searched for modes by all the particles.
constexpr double pilot_operations = 8e6;
constexpr std::size_t least_pilot_particles = 512, least_pilot_part = 8, pilot_islands = 16;
// The reference is fitted to this many draws for each coordinate, within the next two bounds.
constexpr std::size_t draws_per_coordinate = 48, least_fitted_draws = 1024, most_fitted_draws = 4096;

// An island is in a mode of no importance if its log evidence and its mean log posterior density are both this far
// below the best. The evidence alone is too noisy to tell, and the density alone ignores a mode's width.
constexpr double negligible_gap = 10;
// The gain is how much nearer to the posterior the reference is than the prior, in Kullback-Leibler divergence. The
// prior has the advantage that it covers the posterior's funnels and tails. So the gain that is asked of the reference
// grows with the excess of the high log ratios over their median, which shows a tail where the reference is too thin.
// Past the ample gain, the path from the prior has too many stages to be worth it.
constexpr double least_gain = 2, ample_gain = 10, gain_per_excess = 3;
// The run from the reference has missed mass if this share of the pilot's draws have a log ratio far above its own.
// The share is at least that of a few particles, since one or two may be stragglers that stand for no mass.
constexpr double missed_share = 0.003, least_missed_particles = 6;

SampleOptions pilot_options(const StaticTarget& target, SampleOptions options) {
  // Each step of a move also multiplies by the factor of its scales, and by its transpose.
  const double cost = evaluation_cost(target, false) + 4 * static_cast<double>(factor_size(target.size()));
  const auto affordable = static_cast<std::size_t>(pilot_operations / cost);
  const std::size_t wanted =
      std::max({std::bit_floor(affordable), least_pilot_particles, options.particles / least_pilot_part});
  options.particles = std::min(options.particles, wanted);
  options.islands = std::min(pilot_islands, options.particles / pilot_islands);
  options.method = SampleMethod::Tempering;
  options.criterion = StepCriterion::Ess;
  // Under systematic resampling small islands are run as a pack, which is slow for moves with many scales to read.
  options.resampler = Resampler::Stratified;
  return options;
}

double mean_log_posterior(const Snapshot::Island& island) {
  double total = 0;
  for (const Snapshot::Draw& draw : island.draws) total += draw.log_posterior();
  return total / static_cast<double>(island.draws.size());
}

void drop_negligible_islands(std::vector<Snapshot::Island>& islands) {
  const Snapshot::Island& best = *std::ranges::max_element(islands, {}, &Snapshot::Island::log_evidence);
  const double evidence = best.log_evidence - negligible_gap, density = mean_log_posterior(best) - negligible_gap;
  std::erase_if(islands, [&](const Snapshot::Island& island) {
    return island.log_evidence < evidence && mean_log_posterior(island) < density;
  });
}

}  // namespace

Route::Route(const StaticTarget& target, SampleOptions options, RunDriver& driver)
    : target_(target), options_(std::move(options)), driver_(driver) {
  if (options_.method != SampleMethod::Auto) {
    run_ = std::make_unique<SmcSampler>(target, options_, Leg::Only, driver);
    return;
  }
  run_ = std::make_unique<SmcSampler>(target, pilot_options(target, options_), Leg::Pilot, driver);
  options_.method = SampleMethod::WasteFree;
  options_.move = run_->move_kind();
}

void Route::prepare(Leg leg) {
  auto next = std::make_unique<SmcSampler>(
      leg == Leg::FromReference ? target_.starting_from(reference_.traced()) : target_, options_, leg, driver_);
  next->follow(*run_);
  run_ = std::move(next);
}

void Route::begin(Leg leg) {
  prepare(leg);
  run_->start();
}

SampleResult Route::follow() {
  for (;;) {
    try {
      for (; !run_->finished(); driver_.poll()) run_->advance();
    } catch (const NoParticleFits&) {
      if (run_->leg() != Leg::Pilot && run_->leg() != Leg::FromReference) throw;
      begin(Leg::FromPrior);
      continue;
    }
    if (run_->leg() == Leg::Pilot) {
      begin(study_pilot());
      continue;
    }
    driver_.save();
    std::optional<SampleResult> result = run_->conclude();
    if (!result) continue;
    if (run_->leg() != Leg::FromReference || !missed_what_the_pilot_found()) return std::move(*result);
    begin(Leg::FromPrior);
  }
}

Leg Route::study_pilot() {
  Snapshot pilot =
      run_->explore(std::clamp(draws_per_coordinate * target_.size(), least_fitted_draws, most_fitted_draws));
  if (pilot.touches_a_bound() || 2 * pilot.islands.size() < run_->sampler().options().filters) return Leg::FromPrior;
  const PooledEvidence evidence(log_zs(run_->sampler()));
  least_log_evidence_ = evidence.log_mean - 4 * evidence.standard_error;
  drop_negligible_islands(pilot.islands);
  reference_ = StudentFit(pilot.islands);

  std::vector<double> log_ratios;
  // A fit is too high at its own draws, by 1 in all for each number that was fitted (Akaike 1974).
  double gain = -static_cast<double>(reference_.parameters());
  for (const Snapshot::Island& island : pilot.islands) {
    const std::vector<double> log_densities = reference_.log_densities(island.draws);
    for (std::size_t i = 0; i < log_densities.size(); ++i) {
      gain += log_densities[i] - island.draws[i].log_prior;
      log_ratios.push_back(island.draws[i].log_posterior() - log_densities[i]);
    }
  }
  gain /= static_cast<double>(log_ratios.size());
  const double share = std::max(missed_share, least_missed_particles / run_->particles());
  const std::vector<double> levels = weighted_quantiles(log_ratios, {}, std::array{0.5, 1 - share});
  high_log_ratio_ = levels[1];
  const double needed =
      run_->fell_short() ? 0 : std::clamp(gain_per_excess * (levels[1] - levels[0]), least_gain, ample_gain);
  return gain > needed ? Leg::FromReference : Leg::FromPrior;
}

bool Route::missed_what_the_pilot_found() {
  std::vector<double> log_ratios;
  for (const Snapshot::Island& island : run_->snapshot().islands) {
    for (const Snapshot::Draw& draw : island.draws) log_ratios.push_back(draw.log_likelihood);
  }
  // The margin follows the length of the ratios' own upper tail, which is long where the reference fits poorly.
  const std::vector<double> levels = weighted_quantiles(log_ratios, {}, std::array{0.5, 1.0});
  const double highest = levels[1], margin = std::max(1.0, highest - levels[0]);
  // The result has no evidence under an improper prior, so this takes the islands' own.
  const PooledEvidence evidence(log_zs(run_->sampler()));
  return high_log_ratio_ > highest + margin || least_log_evidence_ > evidence.log_mean + 4 * evidence.standard_error;
}

void Route::serialize(Archive& archive) {
  Leg leg = run_->leg();
  if (leg == Leg::Only) return archive(*run_);
  Archive::Record record = archive.record("Route");
  record.field("leg", leg)
      .field("reference", reference_)
      .field("least_log_evidence", least_log_evidence_)
      .field("high_log_ratio", high_log_ratio_);
  if (leg != run_->leg()) prepare(leg);
  record.field("run", *run_);
}

}  // namespace shoal::tempering
