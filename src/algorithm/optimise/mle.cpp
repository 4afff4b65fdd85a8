// mle(): chooses how to climb the likelihood, by what can be known of it, and gives the estimate its standard errors.

#include <fmt/core.h>

#include <algorithm>
#include <shoal/algorithm/filter/choose_method.hpp>
#include <shoal/algorithm/optimise/mle.hpp>

#include "algorithm/common/indices.hpp"
#include "algorithm/common/input_checks.hpp"
#include "algorithm/optimise/iterated_search.hpp"
#include "algorithm/optimise/multistart.hpp"
#include "algorithm/optimise/score_steps.hpp"
#include "algorithm/optimise/standard_errors.hpp"
#include "support/lists.hpp"
#include "support/option_name.hpp"

namespace shoal {
namespace fit {
namespace {

// The particles are chosen to give one filter's log-likelihood these variances: while steps along the score are still
// climbing, while they settle after IF2, and while they settle after a twisted search. reported_variance is that of the
// pooled log-likelihood which a twisted search reports.
constexpr double climbing_variance = 1, settling_variance = 0.05, twisted_step_variance = 0.03;
constexpr double reported_variance = 1.5e-4;
constexpr std::size_t smooth_particles = 16, most_reporting_particles = 4096;
// About how many filters a fit runs, which bounds the work of choosing a method and guides the choice of device.
// Most filters of a twisted fit have few particles, so all of them cost about as much as a few hundred full ones.
constexpr double usual_filters = 2000, twisted_fit_filters = 300;

class Mle {
 public:
  Mle(Maximisation& fit, MleResult& result)
      : fit_(fit), space_(fit.space), options_(fit.options), result_(result), searches_(fit.driver) {}

  void run();

 private:
  std::size_t starts() const { return fit_.search_count(); }
  LikelihoodSurface& surface() const { return *fit_.evaluator.surface; }
  MethodChoice choose(const std::vector<double>& parameters, double passes) const;
  void resume(const Sampler& sampler);
  void climb(QuasiNewton& search, SavedSearches& saved, const std::string& unit, const std::function<void()>& begin);
  BestEnd best_end_on(LikelihoodSurface& smooth, std::size_t count, std::size_t most_rounds);
  void add_smooth_curves(const VectorXd& estimate, LikelihoodSurface& smooth);
  bool is_precise(LikelihoodSurface& filters, const VectorXd& point, std::size_t particles);
  void step_until(ScoreSteps& steps, bool (ScoreSteps::*done)() const);
  void report_steps(const ScoreSteps& steps);
  std::unique_ptr<ScoreSteps> climb_from_best_ends(const IteratedSearch& search, const Maximum& first);

  void fit_exact();
  bool fit_twisted(const MethodChoice& first_choice);
  void fit_iterated(FilterMethod method);

  Maximisation& fit_;
  SearchSpace& space_;
  const MleOptions& options_;
  MleResult& result_;
  SavedSearches searches_;
  bool resumed_ = false;
};

MethodChoice Mle::choose(const std::vector<double>& parameters, double passes) const {
  MethodChoiceOptions job = {.variance = twisted_step_variance,
                             .particles = options_.particles,
                             .passes = passes,
                             .resampler = options_.resampler,
                             .threshold = options_.threshold,
                             .run = fit_.driver.options()};
  if (options_.method != FilterMethod::Auto) job.methods = {options_.method};
  return choose_method(space_.model(), parameters, job);
}

// Identifies the run to the checkpoint, and restores any saved searches. Only the first call does anything.
void Mle::resume(const Sampler& sampler) {
  if (std::exchange(resumed_, true)) return;
  fit_.identify("mle", sampler);
  fit_.driver.checkpoint().identify("number of starts", fingerprint_of(options_.starts, options_.particles));
  fit_.driver.resume([this](Archive& archive) {
    Archive::Record main = archive.record("Mle");
    searches_.transfer(main, fingerprint_of(options_.iterations, options_.replicates));
    Archive::Record profiles = archive.record("MleProfiles");
    fit_.transfer_profiles(profiles);
  });
}

void Mle::climb(QuasiNewton& search, SavedSearches& saved, const std::string& unit,
                const std::function<void()>& begin) {
  saved.run(search, begin, [&] {
    while (!search.finished()) {
      search.step();
      fit_.driver.completed({unit, search.steps(), 0});
    }
  });
}

BestEnd Mle::best_end_on(LikelihoodSurface& smooth, std::size_t count, std::size_t most_rounds) {
  return climb_from_starts(
      fit_, smooth, count, most_rounds, [&](QuasiNewton& search, const std::vector<double>& cells) {
        climb(search, searches_, "quasi-Newton steps", [&] { search.begin(cells, space_.held()); });
      });
}

void Mle::add_smooth_curves(const VectorXd& estimate, LikelihoodSurface& smooth) {
  const auto search = [&](SearchSpace& space, std::size_t profile, const std::vector<double>& cells,
                          const std::vector<double>& held) {
    QuasiNewton searches(space, smooth);
    climb(searches, fit_.profile_searches, "steps of the profile of " + options_.profiles[profile].name,
          [&] { searches.begin(cells, held); });
    return searches.ends();
  };
  fit_.add_curves(estimate, 1, search);
}

// BFGS can stop early on a long ridge, if its approximation to the Hessian has not yet adapted to the ridge. The
// observed information shows whether more can be gained, and if so it initialises another search.
void Mle::fit_exact() {
  constexpr std::size_t most_polishes = 8;
  result_.search = "quasi-Newton steps";
  resume(surface().sampler());
  // A search of many values is costly, and they are seldom all determined well enough for two searches to agree.
  constexpr Index most_values_for_rounds = 100;
  const BestEnd end = best_end_on(surface(), starts(), space_.dimension() <= most_values_for_rounds ? 8 : 1);
  Maximum best = end.maximum;
  if (end.is_unbounded) {
    result_.warnings.emplace_back(
        "some searches were left out, since they found the likelihood to grow without bound, as it does when a "
        "variance shrinks to 0 around one observation: the estimate is the highest local maximum");
  }
  fit_.warn_if_alone(fit_.searches_near(best.log_likelihood).size());
  Slopes slopes(space_, surface());
  SlopePoint point = end.point;
  MatrixXd information;
  for (std::size_t polish = 0;; ++polish) {
    information = slopes.information(point);
    const InformationAxes axes(information, {});
    const double to_gain = cross_product(axes.axes, slopes.at({&point}, false)[0].gradient).squaredNorm() / 2;
    if (to_gain < (slopes.is_rough() ? 1e-4 : slopes.tolerance())) break;
    if (polish == most_polishes) {
      result_.warnings.emplace_back("the search was still climbing as it ended, so the likelihood may have no maximum");
      break;
    }
    QuasiNewton further(space_, surface());
    const MatrixXd covariance = axes.covariance() + product(axes.flat, axes.flat.transpose());
    climb(further, searches_, "Newton steps",
          [&] { further.begin(space_.cells_of(point.coordinates), space_.held(), covariance); });
    const Maximum reached = fit_.evaluated(further.point(0).coordinates);
    const bool gained = reached.log_likelihood.value > best.log_likelihood.value + 100 * slopes.tolerance();
    best = reached, point.coordinates = reached.point;
    if (gained) continue;
    information = slopes.information(point);
    break;
  }
  best = fit_.evaluated(point.coordinates);
  const std::vector<ReachedBound> bounds = fit_.report(best);
  InformationAxes axes(information, bounds);
  axes.find_flat_axes(space_, surface(), best.point);
  if (is_at_an_edge(space_, surface(), best.point, slopes.at({&point}, false)[0].gradient)) {
    result_.warnings.emplace_back(
        "the search stopped at an edge beyond which the likelihood is 0, so the estimate may be far from the maximum "
        "and its standard errors mean nothing: make that edge a bound of one parameter's support or prior");
  }
  set_standard_errors(result_, space_, best.point, axes, bounds);
  add_local_slices(result_, space_, surface(), best.point, axes.scales);
  add_smooth_curves(best.point, surface());
}

void Mle::step_until(ScoreSteps& steps, bool (ScoreSteps::*done)() const) {
  while (!(steps.*done)()) {
    steps.step();
    const std::vector<double>& levels = steps.log_likelihoods();
    fit_.driver.completed({fmt::format("steps along the score, near {:.1f}", levels.back()), levels.size(), 0});
  }
}

void Mle::report_steps(const ScoreSteps& steps) {
  const std::vector<ReachedBound> bounds = fit_.report(fit_.evaluated(steps.point()));
  const InformationAxes axes(steps.information(), bounds);
  set_standard_errors(result_, space_, steps.point(), axes, bounds);
  result_.step_log_likelihoods = steps.log_likelihoods();
  if (!steps.has_converged()) {
    result_.warnings.push_back(
        "the steps along the score had not settled as they ended: start again from the estimates, "
        "with more " +
        option_name("particles"));
  }
  std::vector<std::string> weak;
  const VectorXd errors = inverse_of_definite(steps.information()).diagonal().cwiseSqrt();
  for (const std::size_t estimate : estimates_along(space_, steps.flat_directions(), errors, 0.5)) {
    if (!std::isnan(result_.standard_errors[estimate].second)) weak.push_back(space_.reported()[estimate].name);
  }
  if (weak.empty()) return;
  result_.warnings.push_back(fmt::format(
      "the likelihood is too flat in {} for the filters to measure its curvature, so the standard error may "
      "be too small: take a profile",
      listed(weak)));
}

// Gives a surface so many particles, and says whether its log-likelihood is then precise enough to be maximised. An
// estimate is too low by half its variance, so the maximum of a noisy one lies towards where the noise is less.
bool Mle::is_precise(LikelihoodSurface& filters, const VectorXd& point, std::size_t particles) {
  constexpr std::size_t replicates = 16;
  filters.set_particles(particles);
  const std::vector<double> values = filters.at(repeated(space_.constrained(space_.cells_of(point)), replicates),
                                                {.round = 1, .family = quasi_newton_family});
  std::vector<double> totals(replicates);
  for (std::size_t r = 0; r < replicates; ++r) totals[r] = point_total(values, r, space_.units());
  return sample_variance(totals) <= climbing_variance;
}

// A twisted filter that never resamples is a smooth function of the parameters, once its random numbers are fixed. Its
// maximum is near the true one, and steps along the score, which average over random numbers, remove the difference.
// Returns false if the twisted filter turns out not to suit the parameters that it has led to.
bool Mle::fit_twisted(const MethodChoice& first_choice) {
  FilterDesign design = design_of(options_, starts() * space_.units(), first_choice.particles, usual_filters);
  design.method = FilterMethod::Twisted;
  resume(fit_.use_filters(design, fit_.driver.options()).sampler());
  design.threshold = 0, design.particles = std::max(smooth_particles, options_.particles);
  RunOptions same_backend = fit_.driver.options();
  same_backend.backend = surface().sampler().backend();
  FilterSurface smooth(space_, design, same_backend);
  surface().set_particles(design.particles);
  // The searches take half of such a fit's time, and nearly all of them reach the maximum.
  constexpr std::size_t twisted_starts = 5, twisted_rounds = 3;
  const BestEnd end = best_end_on(smooth, fit_.search_count(twisted_starts), twisted_rounds);
  const Maximum& best = end.maximum;
  const MethodChoice choice = choose(space_.constrained(space_.cells_of(best.point)), twisted_fit_filters);
  if (choice.method != FilterMethod::Twisted) return false;
  fit_.warn_if_alone(fit_.searches_near(best.log_likelihood).size());

  result_.search = "quasi-Newton steps under common random numbers, then steps along the score";
  result_.particles = choice.particles;
  surface().set_particles(choice.particles);
  const bool stays_smooth = is_precise(smooth, best.point, std::max(choice.particles / 2, 4 * smooth_particles));
  ScoreSteps steps(space_, stays_smooth ? smooth : surface(), 0, stays_smooth);
  const auto begin = [&] { steps.begin(best.point, end.information); };
  searches_.run(steps, begin, [&] { step_until(steps, &ScoreSteps::finished); });

  const double wanted = choice.variance * static_cast<double>(choice.particles) /
                        (reported_variance * static_cast<double>(options_.replicates));
  const auto reporting = static_cast<std::size_t>(std::fmin(wanted, most_reporting_particles));
  surface().set_particles(std::max(choice.particles, options_.particles == 0 ? reporting : 0));
  report_steps(steps);
  surface().set_particles(choice.particles);
  add_smooth_curves(steps.point(), smooth);
  return true;
}

// The best end of IF2 need not lie below the highest maximum. So the next best ends are climbed too, unless they seem
// to lie on the slopes of a maximum that has been found, or have further to climb than any search so far has gained.
std::unique_ptr<ScoreSteps> Mle::climb_from_best_ends(const IteratedSearch& search, const Maximum& first) {
  constexpr std::size_t most_climbs = 4;
  const std::vector<double> ends = search.ends();
  std::vector<std::size_t> order = consecutive(result_.starts.size());
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t s) { return result_.starts[s].log_likelihood; });
  std::vector<std::unique_ptr<ScoreSteps>> climbs;
  std::vector<double> levels;
  double largest_gain = 0;
  const auto climb_from = [&](const VectorXd& point, double level) {
    const auto number = static_cast<std::uint32_t>(climbs.size());
    ScoreSteps& steps = *climbs.emplace_back(std::make_unique<ScoreSteps>(space_, surface(), number));
    const auto begin = [&] {
      const Probe probe(space_, surface(), point, VectorXd::Zero(point.size()), UINT16_MAX + number);
      steps.begin(point, probe.scales.cwiseAbs2().cwiseInverse().asDiagonal());
    };
    searches_.run(steps, begin, [&] { step_until(steps, &ScoreSteps::has_levelled); });
    levels.push_back(fit_.evaluated(steps.point()).log_likelihood.value);
    largest_gain = std::max(largest_gain, levels.back() - level);
  };
  climb_from(first.point, first.log_likelihood.value);
  std::size_t reached = 0;
  for (const std::size_t s : order) {
    const VectorXd end = space_.vector_of(ends, s);
    const double level = result_.starts[s].log_likelihood, top = std::ranges::max(levels);
    if (level + 2 * largest_gain < top - ReplicatedLikelihood::notable_gap - 3 * first.log_likelihood.sd()) break;
    bool is_on_a_slope = end == first.point;
    for (std::size_t c = 0; c < climbs.size(); ++c) {
      const VectorXd offset = end - climbs[c]->point();
      const double fall = offset.dot(VectorXd(product(climbs[c]->information(), offset))) / 2;
      is_on_a_slope = is_on_a_slope || fall < 2 * std::max(levels[c] - level, 0.0) + 2;
    }
    if (!is_on_a_slope && climbs.size() < most_climbs) climb_from(end, level);
    reached += is_on_a_slope ? 1 : 0;
  }
  const auto best = std::ranges::max_element(levels);
  const auto is_near = [&](double level) { return level > *best - 1 - 4 * first.log_likelihood.sd(); };
  if (options_.iterations > 0) {
    fit_.warn_if_alone(std::max<std::size_t>(reached, std::ranges::count_if(levels, is_near)));
  }
  return std::move(climbs[best - levels.begin()]);
}

void Mle::fit_iterated(FilterMethod method) {
  result_.search = "iterated filtering, then steps along the score";
  // The steps along the score have up to 5 times the particles, so these searches need fewer than those of if2().
  constexpr std::size_t most_search_particles = 8000;
  IteratedSearch search(fit_, method, std::max(starts(), fit_.search_count(2 * space_.width())), most_search_particles);
  resume(search.sampler());
  searches_.run(
      search, [&] { search.begin(); }, [&] { search.run(); });
  const Maximum first = search.conclude();

  // The variance of a filter's log-likelihood falls as 1 / particles.
  const std::size_t most = ReplicatedLikelihood::particle_factor * result_.particles;
  const double unit_variance = first.log_likelihood.variance * static_cast<double>(options_.replicates * most);
  const auto aim_at = [&](double variance) {
    const double wanted = std::fmin(unit_variance / variance, static_cast<double>(most));
    surface().set_particles(std::max(result_.particles, static_cast<std::size_t>(wanted)));
  };
  aim_at(climbing_variance);
  const std::unique_ptr<ScoreSteps> steps = climb_from_best_ends(search, first);
  aim_at(settling_variance);
  searches_.run(
      *steps, [] {}, [&] { step_until(*steps, &ScoreSteps::finished); });

  surface().set_particles(most);
  report_steps(*steps);
  search.warn();
  search.add_curves(steps->point());
}

void Mle::run() {
  // The information is a dense matrix, which is decomposed.
  constexpr std::size_t most_estimates = 4000;
  check_range("the number of values that mle estimates", static_cast<std::size_t>(space_.dimension()), 1,
              most_estimates);
  if (result_.is_static) {
    fit_.evaluator.surface = static_surface(space_, fit_.driver.options());
    result_.method = FilterMethod::Exact;
    return fit_exact();
  }
  const bool chooses = options_.method == FilterMethod::Auto || options_.method == FilterMethod::Twisted;
  // The first choice of method runs as few pilot filters as it can, since it is checked again at the maximum.
  const MethodChoice choice = chooses ? choose(space_.held(), 1) : MethodChoice{options_.method};
  if (choice.method == FilterMethod::Exact) {
    FilterDesign design = design_of(options_, starts() * space_.units(), 1, usual_filters);
    design.method = FilterMethod::Exact;
    fit_.use_filters(design, fit_.driver.options());
    return fit_exact();
  }
  if (choice.method != FilterMethod::Twisted) return fit_iterated(choice.method);
  if (!fit_twisted(choice)) fit_iterated(FilterMethod::Auto);
}

// A static model that reads no row has one row, at which observe() applies once.
BoundModel bound_for_mle(const Model& model, const Data& data, const DataOptions& options) {
  const bool needs_a_row = [&] {
    if (!data.names().empty()) return false;
    const BoundModel described(model, data, {}, DataUse::Describe);
    const Outline& outline = described.outline();
    return outline.is_static() && outline.observations.empty() && outline.inputs.empty();
  }();
  BoundModel bound(model, needs_a_row ? Data{{"row", {1}}} : data, options);
  bound.require("mle", {Capability::Likelihood});
  if (bound.outline().is_static() && bound.rows().units.size() > 1) {
    throw InputError(option_name("unit") + " is for models with states: a static model reads its groups as an input");
  }
  return bound;
}

}  // namespace
}  // namespace fit

MleResult mle(const Model& model, const Data& data, const MleOptions& options) {
  RunDriver driver(options.run, options.checkpoint);
  const BoundModel bound = fit::bound_for_mle(model, data, options.data);
  MleResult result;
  result.is_static = bound.outline().is_static();
  fit::Maximisation maximisation(bound, options, driver, result);
  fit::Mle(maximisation, result).run();
  result.aic = 2 * static_cast<double>(maximisation.space.dimension()) - 2 * result.log_likelihood;
  maximisation.finish();
  return result;
}

}  // namespace shoal
