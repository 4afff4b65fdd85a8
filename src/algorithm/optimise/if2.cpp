#include <fmt/core.h>

#include <algorithm>
#include <shoal/engine/checkpointing.hpp>

#include "algorithm/common/checks_0_1.hpp"
#include "algorithm/common/heartbeat.hpp"
#include "algorithm/common/input_checks.hpp"
#include "algorithm/common/rounding_check.hpp"
#include "algorithm/filter/filter_errors.hpp"
#include "algorithm/fit/fit_settings.hpp"
#include "algorithm/fit/walkers.hpp"
#include "algorithm/optimise/profile.hpp"

namespace shoal {
namespace fit {
namespace {

constexpr std::size_t most_passes = 100'000, most_curves = 100;
// Unless the particles are given, they grow while a search's log-likelihood has a higher variance after so many passes.
constexpr std::size_t first_swarm = 2000, swarm_growth = 4, largest_swarm = 32'000, trial_passes = 50;
constexpr double tolerable_swarm_noise = 9;

// A parameter that only prior() reads has no bearing on the likelihood.
Estimation estimation_for(const Outline& outline, ParameterChoice choice) {
  const Estimation all = choose_parameters(outline, choice, false);
  const auto is_read = [](const ParameterOutline& parameter) {
    return parameter.read_at_start || parameter.read_later;
  };
  for (const std::size_t place : all.places()) {
    const ParameterOutline& parameter = outline.parameters[place];
    const std::span array = std::span(outline.parameters).subspan(parameter.array_first, parameter.array_size);
    if (parameter.kind == Support::Kind::Simplex ? std::ranges::any_of(array, is_read) : is_read(parameter)) continue;
    if (std::ranges::count(choice.estimate, parameter.name) > 0) {
      throw InputError(
          fmt::format("if2 cannot estimate {}, since the likelihood does not depend on it", parameter.name));
    }
    choice.fix.emplace_back(parameter.name, all.values[place]);
  }
  return choose_parameters(outline, choice, false);
}

void check(const If2Options& options, const Space& space) {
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
  If2(Space& space, const If2Options& options, RunOptions run, Checkpoint& checkpoint, If2Result& result)
      : space_(space),
        options_(options),
        run_(std::move(run)),
        checkpoint_(checkpoint),
        result_(result),
        swarms_(space, options, options.starts, options.particles != 0 ? options.particles : first_swarm, 1, run_),
        heartbeat_(run_.progress) {
    run_.backend = swarms_.sampler().backend();
    for (const ParameterRange& range : options.slices) slices_.emplace_back(range, space, options.slices);
    for (const ParameterRange& range : options.profiles) profiles_.emplace_back(range, space, options.profiles);
  }

  void run() {
    ReplicatedLikelihood judge(space_, options_, swarms_.particles(), run_);
    restore(judge);
    search(swarms_, "iterations");
    judge.suit(result_.particles = swarms_.particles());
    const std::vector<double> estimate = choose(judge);
    for (const Axis& axis : slices_) {
      result_.slices.push_back(
          axis.curve(judge(axis.along(estimate, space_.parameters(), 1)), options_.level, "slice", result_));
    }
    for (std::size_t p = 0; p < profiles_.size(); ++p) {
      result_.profiles.push_back(
          profiles_[p].curve(judge(profile(p, estimate, judge)), options_.level, "profile", result_));
    }
    judge.filters.failures.warn(result_.warnings);
    result_.run = swarms_.sampler().info();
  }

 private:
  // Profiles hang on the estimate, so more iterations or other ranges make those that were saved worthless.
  void transfer(Archive& archive) {
    std::string purpose = fingerprint_of(options_.iterations, options_.replicates);
    for (const Axis& axis : profiles_) purpose = fingerprint_of(purpose, axis.name, axis.values);
    std::string saved = purpose;
    archive.record("If2")
        .field("swarms", swarms_)
        .field("initial", initial_)
        .field("purpose", saved)
        .field("searches", searches_);
    if (saved != purpose) searches_.clear();
  }

  void restore(ReplicatedLikelihood& judge) {
    identify_run(checkpoint_, "if2", space_.model(), swarms_.sampler());
    space_.identify(checkpoint_);
    identify_data(checkpoint_, space_.model());
    checkpoint_.identify("filter method", name_of(options_.method))
        .identify("number of particles", options_.particles == 0 ? "chosen" : "given")
        .identify("perturbations", fingerprint_of(options_.cooling, options_.perturb));
    if (checkpoint_.restore([this](Archive& archive) { transfer(archive); })) {
      if (const auto checks = ChecksOf01::of(checkpoint_)) {
        checks->likelihoods(judge.filters.batch, swarms_.parameters(swarms_.coordinates(0, 0)), initial_,
                            space_.model().rows().count);
      }
      if (swarms_.iterations() <= options_.iterations) return;
      throw InputError(fmt::format("{} already has {} iterations: ask for at least as many", checkpoint_.path(),
                                   swarms_.iterations()));
    }
    Walkers starts(space_, options_.starts);
    starts.find_starts(judge.filters, 1, ReplicatedLikelihood::most_tries);
    initial_.resize(options_.starts);
    for (std::size_t cell = 0; cell < starts.log_likelihoods.size(); ++cell) {
      initial_[cell / space_.units()] += starts.log_likelihoods[cell];
    }
    judge.filters.failures.count = 0;
    swarms_.begin(starts.points.coordinates, space_.estimation().values);
  }

  // A swarm that often misses the paths which explain some row moves its parameters to explain that row without them.
  void raise_particles() {
    const std::size_t more = swarm_growth * swarms_.particles();
    if (options_.particles != 0 || more > largest_swarm || swarms_.iterations() != trial_passes) return;
    if (swarms_.noise() <= tolerable_swarm_noise) return;
    swarms_.resize(more);
    swarms_.begin(swarms_.coordinates(0, 0), space_.estimation().values);
  }

  void search(Swarms& swarms, const std::string& unit, std::string* saved = nullptr) {
    const auto state = [&](Archive& archive) {
      if (saved != nullptr) {
        Archive own;
        own(swarms);
        *saved = own.bytes();
      }
      transfer(archive);
    };
    while (swarms.iterations() < options_.iterations) {
      swarms.iterate();
      if (&swarms == &swarms_) raise_particles();
      heartbeat_({unit, swarms.iterations(), options_.iterations});
      checkpoint_.poll(state);
    }
    checkpoint_.try_save(state);
  }

  std::vector<double> reported(const std::vector<double>& parameters, std::size_t point) const {
    std::vector<double> values;
    for (const auto& [name, place] : space_.reported()) {
      values.push_back(parameters[point * space_.units() * space_.parameters() + place]);
    }
    return values;
  }

  std::vector<double> choose(ReplicatedLikelihood& judge) {
    const std::vector<double> from = swarms_.parameters(swarms_.coordinates(0, 0));
    const std::vector<double> to = swarms_.parameters(swarms_.ends());
    const std::vector<ReplicatedLikelihood::Verdict> verdicts = judge(to);
    for (std::size_t s = 0; s < verdicts.size(); ++s) {
      result_.starts.push_back(
          {reported(from, s), reported(to, s), initial_[s], verdicts[s].value, verdicts[s].standard_error()});
    }
    std::vector<double> estimate = judge.best_of(to, verdicts, verdicts.size());
    ReplicatedLikelihood::Verdict verdict = judge(estimate).front();
    if (verdict.value == -INFINITY) {
      const Failures& failures = judge.filters.failures;
      throw Error(failures.count > 0 ? "no search ended where the model can be filtered: " + failures.first
                                     : "all weights vanished at the end of every search: give a better start with "
                                       "--set, or use more particles");
    }
    check_rounding(space_.model(), judge.filters.batch.sampler());
    const std::vector<std::size_t> near = starts_near(verdict);
    if (near.size() > 1) prefer_average(near, judge, estimate, verdict);
    result_.log_likelihood = verdict.value;
    result_.standard_error = verdict.standard_error();
    for (const auto& [name, place] : space_.reported()) result_.estimates.emplace_back(name, estimate[place]);
    add_traces();
    warn(near.size(), verdict);
    return estimate;
  }

  // Filters near the maximum are as noisy as those at it. A poor start's own error is large only because it is poor.
  std::vector<std::size_t> starts_near(const ReplicatedLikelihood::Verdict& best) const {
    std::vector<std::size_t> near;
    for (std::size_t s = 0; s < result_.starts.size(); ++s) {
      if (result_.starts[s].log_likelihood >
          best.value - ReplicatedLikelihood::notable_gap - 3 * std::sqrt(2 * best.variance))
        near.push_back(s);
    }
    return near;
  }

  // Searches that end around one maximum differ by less than filters can judge, and their average is nearer than any.
  void prefer_average(const std::vector<std::size_t>& near, ReplicatedLikelihood& judge, std::vector<double>& estimate,
                      ReplicatedLikelihood::Verdict& verdict) {
    const std::vector<double> ends = swarms_.ends();
    std::vector<double> middle(ends.size() / options_.starts);
    for (const std::size_t s : near) {
      for (std::size_t k = 0; k < middle.size(); ++k)
        middle[k] += ends[s * middle.size() + k] / static_cast<double>(near.size());
    }
    const std::vector<double> average = swarms_.parameters(middle);
    const ReplicatedLikelihood::Verdict own = judge(average).front();
    if (!(own.value > verdict.value - 2 * std::sqrt(2 * std::min(own.variance, verdict.variance)))) return;
    estimate = average;
    verdict = own;
  }

  void add_traces() {
    const std::size_t iterations = result_.iterations = swarms_.iterations(), size = options_.starts * iterations;
    for (const auto& [name, place] : space_.reported()) result_.traces.emplace_back(name, std::vector<double>(size));
    result_.perturbed_log_likelihoods.resize(size);
    for (std::size_t i = 0; i < iterations; ++i) {
      const std::vector<double> means = swarms_.parameters(swarms_.coordinates(i + 1, i + 1));
      for (std::size_t s = 0; s < options_.starts; ++s) {
        const std::vector<double> values = reported(means, s);
        for (std::size_t k = 0; k < values.size(); ++k) result_.traces[k].second[s * iterations + i] = values[k];
        result_.perturbed_log_likelihoods[s * iterations + i] = swarms_.log_likelihood(i, s);
      }
    }
  }

  void warn(std::size_t near, const ReplicatedLikelihood::Verdict& verdict) {
    if (near < 2 && options_.starts > 1 && options_.iterations > 0) {
      result_.warnings.emplace_back(
          "no second search came near the best one, so there may be a higher maximum: use more starts or iterations");
    }
    if (verdict.understates_bias) {
      result_.warnings.push_back(understated_error_warning(""));
    } else if (result_.standard_error > ReplicatedLikelihood::notable_gap) {
      result_.warnings.push_back(
          fmt::format("the log-likelihood has a standard error of {:.2g}: use more particles", result_.standard_error));
    }
    if (swarms_.collapses() * 10 > options_.starts * options_.iterations) {
      result_.warnings.push_back(fmt::format(
          "all weights vanished in {} of the searches' filters, which then made no progress: use more particles",
          swarms_.collapses()));
    }
  }

  // The best point found at each value.
  std::vector<double> profile(std::size_t p, const std::vector<double>& estimate, ReplicatedLikelihood& judge) {
    const Axis& axis = profiles_[p];
    const bool alone = space_.width() == 1 && space_.estimation().free[axis.place];
    if (alone) return axis.along(estimate, space_.parameters(), 1);
    ProfileSearch rest(space_, options_, axis, swarms_.particles(), 2 + p, run_);
    if (p < searches_.size() && !searches_[p].empty()) {
      Archive archive(searches_[p]);
      archive(rest.swarms);
    } else {
      rest.begin(axis, estimate);
      searches_.resize(std::max(p + 1, searches_.size()));
    }
    search(rest.swarms, "iterations of the profile of " + axis.name, &searches_[p]);
    return rest.conclude(judge);
  }

  Space& space_;
  const If2Options& options_;
  RunOptions run_;
  Checkpoint& checkpoint_;
  If2Result& result_;
  Swarms swarms_;
  Heartbeat heartbeat_;
  std::vector<Axis> slices_, profiles_;
  std::vector<double> initial_;        // each start's log-likelihood
  std::vector<std::string> searches_;  // each profile's swarms, as last saved
};

}  // namespace
}  // namespace fit

If2Result if2(const Model& model, const Data& data, const If2Options& options) {
  const Stopwatch stopwatch;
  const BoundModel bound(model, data, options.data);
  bound.require("if2", {Capability::States, Capability::Likelihood});
  const fit::PanelChoice choice(bound, options.parameters);
  If2Result result = {.estimation = fit::estimation_for(bound.outline(), choice.common),
                      .warnings = bound.rows().warnings};
  // With no search, a start drawn from the prior would be taken for the estimate.
  if (options.iterations == 0) result.estimation.given.assign(result.estimation.given.size(), true);
  Checkpoint checkpoint = options.checkpoint;
  const RunOptions run = seeded(options.run, checkpoint);
  fit::Space space(bound, result.estimation, options.per_unit, Transform::Integers::Refuse, run.seed.value_or(0),
                   choice.unit_starts);
  fit::check(options, space);
  fit::If2(space, options, run, checkpoint, result).run();
  result.estimation.settings = settings_of(bound, options.data);
  result.run.seconds = stopwatch.seconds();
  return result;
}

}  // namespace shoal
