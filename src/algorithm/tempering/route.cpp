#include "algorithm/tempering/route.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <shoal/algorithm/common/estimates.hpp>

#include "algorithm/common/batch_control.hpp"
#include "algorithm/tempering/normal_fit.hpp"
#include "backend/common/fault.hpp"
#include "trace/overflow_scope.hpp"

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
// A draw is not covered by the modes if the posterior there is this many times their approximation.
constexpr double uncovered_ratio = 30;
// The share of the posterior that the modes may leave uncovered, or that may be in modes which the draws have missed.
constexpr double negligible_mass = 0.02;
// Among more than a few modes, as when labels can be switched, a pilot can miss this share of the mass by chance alone.
constexpr std::size_t few_modes = 8;
constexpr double missed_by_chance = 0.3;
// A few modes are still a better reference than one fit across them all, if they leave up to this share uncovered.
constexpr double left_by_few_modes = 0.25;
// With so few coordinates, jumps mix the particles, and the cheapest local move will do.
constexpr std::size_t few_coordinates = 8;
// A mixture has at most so many modes, and gives at least this share to the fit to the pilot.
constexpr std::size_t most_components = 64;
constexpr double least_broad_share = 0.1;
// Each pilot that starts around the defaults is this much narrower than the last, down to the least scale.
constexpr double start_shrinkage = 30, least_start_scale = 1e-8;

// An independence Metropolis-Hastings step that proposes from the reference, whose density is the points' `log_prior`.
// It carries particles between modes, which no local move can do.
void jump(Chain& chain) {
  const Chain::Point now = chain.current(), next = chain.at(chain.target().draw());
  chain.metropolis(next, (now.log_prior + now.log_jacobian) - (next.log_prior + next.log_jacobian));
}

SampleOptions pilot_options(const StaticTarget& target, SampleOptions options) {
  // Each step of a move also multiplies by the factor of its scales, and by its transpose.
  const double cost = evaluation_cost(target, false) + 4 * static_cast<double>(factor_size(target.size()));
  // That cost leaves out the steps of an adaptive solver, which are not known in advance.
  const auto affordable = target.has_solver() ? 0 : static_cast<std::size_t>(pilot_operations / cost);
  const std::size_t wanted =
      std::max({std::bit_floor(affordable), least_pilot_particles, options.particles / least_pilot_part});
  options.particles = std::min(options.particles, wanted);
  options.islands = std::min(pilot_islands, options.particles / pilot_islands);
  options.method = SampleMethod::Tempering;
  options.criterion = StepCriterion::Ess;
  return options;
}

// A distribution around the parameters' default values, with this scale in each coordinate.
StudentFit around_defaults(const StaticTarget& target, double scale) {
  std::vector<double> centre(target.size());
  try {
    centre = target.transform().unconstrain_on_host(target.estimation().values);
  } catch (const InputError&) {
    // A default lies outside its prior's support, so the origin serves.
  }
  return {centre, std::vector<double>(target.size(), scale)};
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
  prepare(options_.method == SampleMethod::Auto ? Leg::Pilot : Leg::Only);
  move_kind_ = run_->move_kind();
}

void Route::prepare(Leg leg) {
  SampleOptions options = leg == Leg::Pilot ? pilot_options(target_, options_) : options_;
  if (leg == Leg::FromReference || leg == Leg::FromPrior) options.method = SampleMethod::WasteFree;
  if (run_ && leg != Leg::Only) options.move = move_kind_;
  if (leg == Leg::FromReference && reference_.components.size() > 1) {
    options.custom_moves = {jump};
    const bool modes_cover = reference_.log_masses.back() < reference_.log_total() + std::log(left_by_few_modes);
    if (options_.move == MoveKind::Auto && modes_cover && target_.size() <= few_coordinates) {
      options.move = MoveKind::RandomWalk;
    }
  }
  const OverflowScope overflows(run_ && !run_->first_overflow.empty());
  if (leg == Leg::Pilot && start_scale_ > 0) reference_ = StudentMixture(around_defaults(target_, start_scale_));
  const bool has_reference = leg == Leg::FromReference || (leg == Leg::Pilot && start_scale_ > 0);
  auto next = std::make_unique<SmcSampler>(has_reference ? target_.starting_from(reference_.traced()) : target_,
                                           options, leg, driver_);
  if (run_) next->follow(*run_);
  run_ = std::move(next);
}

void Route::begin(Leg leg) {
  prepare(leg);
  run_->start();
}

// Tracing in an OverflowScope slows the model, so it is done only once a check has failed. If the cause was not an
// overflow, the check fails again.
SampleResult Route::follow() {
  for (std::exception_ptr first_error;;) {
    try {
      if (std::optional<SampleResult> result = finish_leg()) return std::move(*result);
    } catch (const NoParticleFits&) {
      const Leg leg = run_->leg();
      if (leg == Leg::Only || leg == Leg::FromPrior) {
        std::rethrow_exception(first_error ? first_error : std::current_exception());
      }
      begin(leg == Leg::Pilot && narrow_the_start() ? Leg::Pilot : Leg::FromPrior);
    } catch (const ParticleError& error) {
      if (!run_->first_overflow.empty()) throw;
      first_error = std::current_exception();
      run_->first_overflow = fmt::format("{}: {}", run_->place(), cause_of(error));
      begin(run_->leg());
    }
  }
}

bool Route::narrow_the_start() {
  if (start_scale_ == 0) {
    log_evidence_at_prior_ = log_mean_exp(run_->sampler().population().read(target_.likelihood_column()));
  }
  start_scale_ = start_scale_ == 0 ? 1 : start_scale_ / start_shrinkage;
  return start_scale_ > least_start_scale;
}

std::optional<SampleResult> Route::finish_leg() {
  for (; !run_->finished(); driver_.poll()) run_->advance();
  if (run_->leg() == Leg::Pilot) return begin(study_pilot()), std::nullopt;
  driver_.save();
  const bool from_reference = run_->leg() == Leg::FromReference;
  std::optional<SampleResult> result = run_->conclude(from_reference ? reference_ : StudentMixture());
  if (result && from_reference && missed_what_the_pilot_found()) return begin(Leg::FromPrior), std::nullopt;
  if (result) warn_of_modes(*result);
  return result;
}

bool Route::use_modes(const Snapshot& pilot, double log_evidence) {
  StudentMixture modes = found_.modes;
  if (modes.components.empty()) return false;
  modes.components.resize(std::min(modes.components.size(), most_components));
  modes.log_masses.resize(modes.components.size());
  const double in_modes = modes.log_total(), scale = std::max(in_modes, log_evidence);
  if (found_.modes.log_total() > in_modes + negligible_mass) return false;

  // The share of the pilot's draws that the modes do not cover, and the mass that those draws stand for.
  const auto drawn = static_cast<double>(run_->sampler().options().filters * pilot.islands.front().draws.size());
  double uncovered = 0, elsewhere = 0;
  for (const Snapshot::Island& island : pilot.islands) {
    const std::vector<double> log_densities = modes.log_densities(island.draws);
    for (std::size_t i = 0; i < log_densities.size(); ++i) {
      if (island.draws[i].log_posterior() - log_densities[i] < in_modes + std::log(uncovered_ratio)) continue;
      uncovered += 1 / drawn, elsewhere += std::exp(island.log_evidence - scale) / drawn;
    }
  }
  const double total = elsewhere + std::exp(in_modes - scale);
  // A single fit to the pilot is too broad if it spans several modes, whether they matter or not.
  const bool is_too_broad = modes.components.size() > 1 || uncovered > negligible_mass;
  const bool has_many = modes.components.size() > few_modes;
  const bool is_missed = found_.missed_by(pilot, scale) > (has_many ? missed_by_chance : negligible_mass) * total;
  const double may_leave = has_many || modes.components.size() == 1 ? negligible_mass : left_by_few_modes;
  if (!is_missed && !(is_too_broad && elsewhere < may_leave * total)) return false;
  // The fit to the pilot stays in the mixture, to cover the tails and whatever else the modes do not.
  StudentFit broad = reference_.components.front();
  reference_ = std::move(modes);
  reference_.add(std::move(broad), scale + std::log(std::max(elsewhere, least_broad_share * total)));
  return true;
}

Leg Route::study_pilot() {
  Snapshot pilot =
      run_->explore(std::clamp(draws_per_coordinate * target_.size(), least_fitted_draws, most_fitted_draws));
  if (pilot.touches_a_bound() || 2 * pilot.islands.size() < run_->sampler().options().filters) return Leg::FromPrior;
  const PooledEvidence evidence(log_zs(run_->sampler()));
  // The few draws from the prior that fit the data then cover regions which a start at the defaults may not reach.
  if (log_evidence_at_prior_ > evidence.log_mean - negligible_gap) return Leg::FromPrior;
  least_log_evidence_ = evidence.log_mean - 4 * evidence.standard_error;
  drop_negligible_islands(pilot.islands);
  const StudentFit fit(pilot.islands);
  reference_ = StudentMixture(fit);
  found_ = search_for_modes(target_, {pilot, fit, least_log_evidence_, run_->cost_in_gradients()}, options_.run);
  const bool has_modes = use_modes(pilot, evidence.log_mean);

  std::vector<double> log_ratios;
  // A fit is too high at its own draws, by 1 in all for each number that was fitted (Akaike 1974).
  double gain = -static_cast<double>(fit.parameters());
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
  return has_modes || start_scale_ > 0 || gain > needed ? Leg::FromReference : Leg::FromPrior;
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

void Route::warn_of_modes(SampleResult& result) {
  if (found_.is_incomplete) {
    result.warnings.emplace_back(
        "the posterior has very many modes, and the search may have missed a heavy one: compare seeds, or narrow the "
        "prior");
  }
  if (found_.modes.components.empty()) return;
  const double missed = found_.missed_by(run_->snapshot(), PooledEvidence(log_zs(run_->sampler())).log_mean);
  // A few particles may miss a mode by chance, which the standard error allows for.
  const double by_chance =
      least_missed_particles * static_cast<double>(found_.modes.components.size()) / run_->particles();
  if (missed < std::clamp(by_chance, negligible_mass, missed_by_chance)) return;
  result.standard_error = std::hypot(result.standard_error, std::log1p(missed));
  result.warnings.push_back(
      fmt::format("the particles all but missed modes that hold about {:.0f}% of the posterior, so the draws and the "
                  "evidence are wrong: use "
                  "more particles",
                  100 / (1 + 1 / missed)));
}

void Route::serialize(Archive& archive) {
  const bool was_tolerant = !run_->first_overflow.empty();
  Leg leg = run_->leg();
  if (leg == Leg::Only) {
    archive(*run_);
  } else {
    const double earlier_scale = start_scale_;
    Archive::Record record = archive.record("Route");
    record.field("leg", leg)
        .field("reference", reference_)
        .field("modes", found_)
        .field("start_scale", start_scale_)
        .field("log_evidence_at_prior", log_evidence_at_prior_)
        .field("least_log_evidence", least_log_evidence_)
        .field("high_log_ratio", high_log_ratio_);
    if (leg != run_->leg() || start_scale_ != earlier_scale) prepare(leg);
    record.field("run", *run_);
  }
  if (was_tolerant || run_->first_overflow.empty()) return;
  // The restored run had been traced in an OverflowScope, so its state goes to a new run that is.
  Archive state;
  state(*run_);
  prepare(leg);
  Archive{state.bytes()}(*run_);
}

}  // namespace shoal::tempering
