// Maximum likelihood by iterated filtering. Several searches run at once (iterated_filters.hpp), plain filters compare
// where they ended (replicated_likelihood.hpp), and slices and profiles are then taken around the best.

#include <fmt/core.h>

#include <algorithm>

#include "algorithm/common/input_checks.hpp"
#include "algorithm/common/option_tables.hpp"
#include "algorithm/common/rounding_check.hpp"
#include "algorithm/filter/filter_errors.hpp"
#include "algorithm/fit/fit_settings.hpp"
#include "algorithm/fit/metropolis_chains.hpp"
#include "algorithm/optimise/iterated_filters.hpp"
#include "algorithm/optimise/profile.hpp"
#include "algorithm/upgrade/checks_0_1.hpp"
#include "support/option_name.hpp"

namespace shoal {
namespace fit {
namespace {

constexpr std::size_t most_passes = 100'000, most_curves = 100;
// Unless the number of particles is given, it grows while the variance of a search's log-likelihood is above the
// tolerable one after trial_passes iterations.
constexpr std::size_t first_particles = 2000, particle_growth = 4, most_search_particles = 32'000, trial_passes = 50;
constexpr double tolerable_search_variance = 9;

// Chooses the parameters to estimate. One that only prior() reads has no effect on the likelihood, so it is held.
Estimation estimation_for(const Outline& outline, ParameterChoice choice) {
  const Estimation all = choose_parameters(outline, choice, false);
  const auto is_read = [](const ParameterOutline& parameter) {
    return parameter.read_at_start || parameter.read_later;
  };
  for (const std::size_t place : all.places()) {
    const ParameterOutline& parameter = outline.parameters[place];
    const std::span array = std::span(outline.parameters).subspan(parameter.array_first, parameter.array_size);
    if (Support::is_joint(parameter.kind) ? std::ranges::any_of(array, is_read) : is_read(parameter)) continue;
    if (std::ranges::count(choice.estimate, parameter.name) > 0) {
      throw InputError(
          fmt::format("if2 cannot estimate {}, since the likelihood does not depend on it", parameter.name));
    }
    choice.fix.emplace_back(parameter.name, all.values[place]);
  }
  return choose_parameters(outline, choice, false);
}

void check(const If2Options& options, const ParameterSpace& space) {
  check_range("the number of starts", options.starts, 1, max_filters / space.units());
  check_range("the number of iterations", options.iterations, 0, std::min(most_passes, UINT32_MAX / space.units()));
  check_range("the number of replicates", options.replicates, 2, 10'000);
  check_range("the number of profiles", options.profiles.size(), 0, most_curves);
  if (!(options.cooling > 0 && options.cooling <= 1)) {
    throw InputError(fmt::format("the cooling must be above 0 and at most 1, but it is {}", options.cooling));
  }
  if (!(options.level > 0 && options.level < 1)) {
    throw InputError(fmt::format("an interval's level must be between 0 and 1, but it is {}", options.level));
  }
  for (const auto& [name, sd] : options.perturb) {
    const std::vector<std::size_t> places = space.model().outline().find_parameters(name);
    if (std::ranges::any_of(places, [&](std::size_t place) { return space.estimation().free[place]; })) continue;
    throw InputError(fmt::format("{} cannot be perturbed, since it is not estimated", name));
  }
}

class If2 {
 public:
  If2(ParameterSpace& space, const If2Options& options, RunDriver& driver, If2Result& result)
      : space_(space),
        options_(options),
        driver_(driver),
        result_(result),
        searches_(space, options, options.starts, options.particles != 0 ? options.particles : first_particles, 1,
                  driver.options()),
        evaluator_(space, options, searches_.particles(), driver, on_same_backend()) {
    for (const ParameterRange& range : options.slices) slices_.emplace_back(range, space, options.slices);
    for (const ParameterRange& range : options.profiles) profiles_.emplace_back(range, space, options.profiles);
  }

  const Sampler& sampler() const { return searches_.sampler(); }

  void run() {
    if (!resume()) start();
    search(searches_, "iterations");
    result_.method = evaluator_.filters.batch.method();
    result_.particles = searches_.particles();
    evaluator_.filters.set_particles(ReplicatedLikelihood::particle_factor * result_.particles);
    const std::vector<double> estimate = choose_estimate();
    for (const ParameterGrid& grid : slices_) {
      result_.slices.push_back(
          grid.curve(evaluator_(grid.along(estimate, space_.parameters(), 1)), options_.level, "slice", result_));
    }
    for (std::size_t p = 0; p < profiles_.size(); ++p) {
      result_.profiles.push_back(
          profiles_[p].curve(evaluator_(profile(p, estimate)), options_.level, "profile", result_));
    }
    evaluator_.filters.failures.warn(result_.warnings);
  }

 private:
  // Options that keep every later batch on the device that was chosen for the searches.
  RunOptions on_same_backend() const {
    RunOptions run = driver_.options();
    run.backend = sampler().backend();
    return run;
  }

  // Saves or restores the run. Saved profiles depend on the estimate and the grids, so they are dropped if those may
  // have changed.
  void transfer(Archive& archive) {
    if (const auto [p, searches] = current_profile_; searches != nullptr) {
      Archive own;
      own(*searches);
      saved_profiles_[p] = own.bytes();
    }
    std::string profile_digest = fingerprint_of(options_.iterations, options_.replicates);
    for (const ParameterGrid& grid : profiles_) profile_digest = fingerprint_of(profile_digest, grid.name, grid.values);
    std::string saved = profile_digest;
    archive.record("If2")
        .field("swarms", searches_)
        .field("initial", initial_)
        .field("purpose", saved)
        .field("searches", saved_profiles_);
    if (saved != profile_digest) saved_profiles_.clear();
  }

  // Returns whether there was an earlier run to take up.
  bool resume() {
    Checkpoint& checkpoint = driver_.checkpoint();
    identify_run(checkpoint, "if2", space_.model(), sampler());
    space_.identify(checkpoint);
    identify_data(checkpoint, space_.model());
    identify_options(checkpoint, options_);
    if (!driver_.resume([this](Archive& archive) { transfer(archive); })) return false;
    if (const auto checks = ChecksOf01::of(checkpoint)) {
      checks->likelihoods(evaluator_.filters.batch, searches_.parameters(searches_.coordinates(0, 0)), initial_,
                          space_.model().rows().count);
    }
    if (searches_.iterations() <= options_.iterations) return true;
    throw InputError(fmt::format("{} already has {} iterations: ask for at least as many", checkpoint.path(),
                                 searches_.iterations()));
  }

  // Starts each search at the first draw from the prior whose likelihood is not 0.
  void start() {
    MetropolisChains starts(space_, options_.starts);
    starts.find_starts(evaluator_.filters, 1, ReplicatedLikelihood::most_tries);
    initial_.resize(options_.starts);
    for (std::size_t cell = 0; cell < starts.log_likelihoods.size(); ++cell) {
      initial_[cell / space_.units()] += starts.log_likelihoods[cell];
    }
    evaluator_.filters.failures.count = 0;
    searches_.begin(starts.points.coordinates, space_.estimation().values);
  }

  // Starts again with more particles if the log-likelihood is too noisy. A filter that often misses the paths which
  // explain some row would otherwise move the parameters to explain that row without them.
  void raise_particles() {
    const std::size_t more = particle_growth * searches_.particles();
    if (options_.particles != 0 || more > most_search_particles || searches_.iterations() != trial_passes) return;
    if (searches_.log_likelihood_variance() <= tolerable_search_variance) return;
    searches_.resize(more);
    searches_.begin(searches_.coordinates(0, 0), space_.estimation().values);
  }

  // The loop of IF2, for the main searches or for those of a profile.
  void search(IteratedFilters& searches, const std::string& unit) {
    while (searches.iterations() < options_.iterations) {
      searches.iterate();
      if (&searches == &searches_) raise_particles();
      driver_.completed({unit, searches.iterations(), options_.iterations});
    }
    driver_.save();
  }

  // The estimated parameters of one of the points in `parameters`.
  std::vector<double> reported(const std::vector<double>& parameters, std::size_t point) const {
    std::vector<double> values;
    for (const auto& [name, place] : space_.reported()) {
      values.push_back(parameters[point * space_.units() * space_.parameters() + place]);
    }
    return values;
  }

  // Evaluates where the searches ended, records them in the result, and returns the parameters of the estimate.
  std::vector<double> choose_estimate() {
    const std::vector<double> from = searches_.parameters(searches_.coordinates(0, 0));
    const std::vector<double> to = searches_.parameters(searches_.ends());
    const std::vector<PooledLikelihood> at_ends = evaluator_(to);
    for (std::size_t s = 0; s < at_ends.size(); ++s) {
      result_.starts.push_back(
          {reported(from, s), reported(to, s), initial_[s], at_ends[s].value, at_ends[s].standard_error()});
    }
    std::vector<double> estimate = evaluator_.best_of(to, at_ends, at_ends.size());
    PooledLikelihood at_estimate = evaluator_(estimate).front();
    if (at_estimate.value == -INFINITY) {
      const FailedFilters& failures = evaluator_.filters.failures;
      throw Error(failures.count > 0 ? "no search ended where the model can be filtered: " + failures.first
                                     : "all weights vanished at the end of every search: give a better start with " +
                                           option_name("set") + ", or use more particles");
    }
    check_rounding(space_.model(), evaluator_.filters.sampler());
    const std::vector<std::size_t> near = starts_near(at_estimate);
    if (near.size() > 1) prefer_average(near, estimate, at_estimate);
    result_.log_likelihood = at_estimate.value;
    result_.standard_error = at_estimate.standard_error();
    for (const auto& [name, place] : space_.reported()) result_.estimates.emplace_back(name, estimate[place]);
    add_traces();
    warn(near.size(), at_estimate);
    return estimate;
  }

  // The searches whose ends are about as good as the best. It uses the best one's Monte Carlo variance for all, since a
  // poor end's own variance is large only because it is poor.
  std::vector<std::size_t> starts_near(const PooledLikelihood& best) const {
    std::vector<std::size_t> near;
    for (std::size_t s = 0; s < result_.starts.size(); ++s) {
      if (result_.starts[s].log_likelihood >
          best.value - ReplicatedLikelihood::notable_gap - 3 * std::sqrt(2 * best.variance))
        near.push_back(s);
    }
    return near;
  }

  // Replaces the estimate by the average of the `near` ends, unless that is clearly worse. Searches that end around one
  // maximum differ by less than filters can tell, and their average is nearer to it than any of them.
  void prefer_average(const std::vector<std::size_t>& near, std::vector<double>& estimate,
                      PooledLikelihood& at_estimate) {
    const std::vector<double> ends = searches_.ends();
    std::vector<double> middle(ends.size() / options_.starts);
    for (const std::size_t s : near) {
      for (std::size_t k = 0; k < middle.size(); ++k)
        middle[k] += ends[s * middle.size() + k] / static_cast<double>(near.size());
    }
    const std::vector<double> average = searches_.parameters(middle);
    const PooledLikelihood own = evaluator_(average).front();
    if (!(own.value > at_estimate.value - 2 * std::sqrt(2 * std::min(own.variance, at_estimate.variance)))) return;
    estimate = average;
    at_estimate = own;
  }

  void add_traces() {
    const std::size_t iterations = result_.iterations = searches_.iterations(), size = options_.starts * iterations;
    for (const auto& [name, place] : space_.reported()) result_.traces.emplace_back(name, std::vector<double>(size));
    result_.perturbed_log_likelihoods.resize(size);
    for (std::size_t i = 0; i < iterations; ++i) {
      const std::vector<double> means = searches_.parameters(searches_.coordinates(i + 1, i + 1));
      for (std::size_t s = 0; s < options_.starts; ++s) {
        const std::vector<double> values = reported(means, s);
        for (std::size_t k = 0; k < values.size(); ++k) result_.traces[k].second[s * iterations + i] = values[k];
        result_.perturbed_log_likelihoods[s * iterations + i] = searches_.log_likelihood(i, s);
      }
    }
  }

  void warn(std::size_t near, const PooledLikelihood& at_estimate) {
    if (near < 2 && options_.starts > 1 && options_.iterations > 0) {
      result_.warnings.emplace_back(
          "no second search came near the best one, so there may be a higher maximum: use more starts or iterations");
    }
    if (at_estimate.understates_bias) {
      result_.warnings.push_back(understated_error_warning(""));
    } else if (result_.standard_error > ReplicatedLikelihood::notable_gap) {
      result_.warnings.push_back(
          fmt::format("the log-likelihood has a standard error of {:.2g}: use more particles", result_.standard_error));
    }
    if (searches_.collapses() * 10 > options_.starts * options_.iterations) {
      result_.warnings.push_back(fmt::format(
          "all weights vanished in {} of the searches' filters, which then made no progress: use more particles",
          searches_.collapses()));
    }
  }

  // The parameters of the best point at each value of profile p. The others are searched for from the estimate.
  std::vector<double> profile(std::size_t p, const std::vector<double>& estimate) {
    constexpr std::size_t searches_at_a_value = 2;
    const ParameterGrid& grid = profiles_[p];
    Estimation others = space_.estimation();
    others.free[grid.place] = false;
    if (others.places().empty()) return grid.along(estimate, space_.parameters(), 1);
    ParameterSpace space(space_.model(), others, options_.per_unit, Transform::Integers::Refuse, space_.seed());
    IteratedFilters searches(space, options_, grid.values.size() * searches_at_a_value, searches_.particles(), 2 + p,
                             on_same_backend());
    saved_profiles_.resize(std::max(p + 1, saved_profiles_.size()));
    if (saved_profiles_[p].empty()) {
      const std::vector<double> start = space.unconstrain(estimate);
      std::vector<double> starts;
      for (std::size_t s = 0; s < searches.count(); ++s) starts.insert(starts.end(), start.begin(), start.end());
      searches.begin(starts, grid.along(others.values, space.parameters(), searches_at_a_value));
    } else {
      Archive{saved_profiles_[p]}(searches);
    }
    current_profile_ = {p, &searches};
    search(searches, "iterations of the profile of " + grid.name);
    current_profile_ = {};
    const std::vector<double> ends = searches.parameters(searches.ends());
    return evaluator_.best_of(ends, evaluator_(ends), searches_at_a_value);
  }

  ParameterSpace& space_;
  const If2Options& options_;
  RunDriver& driver_;
  If2Result& result_;
  IteratedFilters searches_;
  ReplicatedLikelihood evaluator_;
  std::vector<ParameterGrid> slices_, profiles_;
  std::vector<double> initial_;                               // The log-likelihood at each start.
  std::vector<std::string> saved_profiles_;                   // The searches of each profile, as last saved.
  std::pair<std::size_t, IteratedFilters*> current_profile_;  // The index and searches of the one in progress, if any.
};

}  // namespace
}  // namespace fit

If2Result if2(const Model& model, const Data& data, const If2Options& options) {
  RunDriver driver(options.run, options.checkpoint);
  const BoundModel bound(model, data, options.data);
  bound.require("if2", {Capability::States, Capability::Likelihood});
  const fit::PanelChoice choice(bound, options.parameters);
  If2Result result = {.estimation = fit::estimation_for(bound.outline(), choice.common),
                      .warnings = bound.rows().warnings};
  // With no search, a start drawn from the prior would be taken for the estimate.
  if (options.iterations == 0) result.estimation.given.assign(result.estimation.given.size(), true);
  fit::ParameterSpace space(bound, result.estimation, options.per_unit, Transform::Integers::Refuse, driver.seed(),
                            choice.unit_starts);
  fit::check(options, space);
  fit::If2 method(space, options, driver, result);
  method.run();
  result.estimation.settings = settings_of(bound, options.data);
  driver.finish(result, method.sampler().info());
  return result;
}

}  // namespace shoal
