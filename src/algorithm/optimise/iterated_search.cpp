#include "algorithm/optimise/iterated_search.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "algorithm/upgrade/checks_0_1.hpp"

namespace shoal::fit {
namespace {

// Unless the user gives the number of particles, it is multiplied by particle_growth whenever the variance of a
// search's log-likelihood is above tolerable_search_variance after trial_passes iterations. A run of fewer iterations
// is meant to be brief, and never begins again.
constexpr std::size_t first_particles = 2000, particle_growth = 4, trial_passes = 50;
constexpr double tolerable_search_variance = 9;
constexpr std::size_t most_search_restarts = 10;

If2Options with_method(If2Options options, FilterMethod method) {
  options.method = method;
  return options;
}

}  // namespace

IteratedSearch::IteratedSearch(Maximisation& fit, FilterMethod method, std::size_t count, std::size_t most_particles)
    : fit_(fit),
      space_(fit.space),
      options_(with_method(fit.options, method)),
      most_particles_(most_particles),
      searches_(space_, options_, count, options_.particles != 0 ? options_.particles : first_particles, 1,
                fit.driver.options()),
      filters_(fit.use_filters(
          design_of(options_, count * space_.units(), ReplicatedLikelihood::particle_factor * searches_.particles()),
          on_same_backend())) {}

// Options that keep every later batch on the device that was chosen for the searches.
RunOptions IteratedSearch::on_same_backend() const {
  RunOptions run = fit_.driver.options();
  run.backend = sampler().backend();
  return run;
}

void IteratedSearch::transfer(Archive::Record& record) {
  record.field("swarms", searches_)
      .field("initial", starts_.log_likelihoods)
      .optional_field("starts", starts_.cells)
      .optional_field("scales", scales_)
      .optional_field("restarts", restarts_);
  if (starts_.cells.empty()) starts_.cells = searches_.coordinates(0, 0);
}

void IteratedSearch::serialize(Archive& archive) {
  Archive::Record record = archive.record("IteratedSearch");
  transfer(record);
}

void IteratedSearch::check_resumed() {
  Checkpoint& checkpoint = fit_.driver.checkpoint();
  if (const auto checks = ChecksOf01::of(checkpoint)) {
    checks->likelihoods(filters_.batch, searches_.parameters(starts_.cells), starts_.log_likelihoods,
                        space_.model().rows().count);
  }
  if (searches_.iterations() <= options_.iterations) return;
  throw InputError(
      fmt::format("{} already has {} iterations: ask for at least as many", checkpoint.path(), searches_.iterations()));
}

void IteratedSearch::begin() {
  starts_ = fit_.find_starts(searches_.count());
  searches_.begin(starts_.cells, space_.held(), scales_);
}

// Starts again with more particles if the log-likelihood is too noisy. A filter that often misses the paths which
// explain some row would otherwise move the parameters to explain that row without them.
void IteratedSearch::raise_particles() {
  const std::size_t more = particle_growth * searches_.particles();
  if (options_.particles != 0 || more > most_particles_ || searches_.iterations() != trial_passes) return;
  if (searches_.log_likelihood_variance() <= tolerable_search_variance) return;
  // Far from the maximum any filter is noisy, so the searches first get as near as they can with the particles they
  // have.
  filters_.set_particles(ReplicatedLikelihood::particle_factor * searches_.particles());
  if (restart_if_climbing()) return;
  searches_.resize(more);
  searches_.begin(searches_.coordinates(0, 0), space_.held(), scales_);
}

// The loop of IF2, for the main searches or for those of a profile.
void IteratedSearch::iterate(IteratedFilters& searches, const std::string& unit) {
  while (searches.iterations() < options_.iterations) {
    searches.iterate();
    if (&searches == &searches_) raise_particles();
    fit_.driver.completed({unit, searches.iterations(), options_.iterations});
  }
}

// The perturbations shrink, so a search can travel only a limited distance. And perturbations that are far smaller than
// a parameter's standard error give it no direction to move in. So the likelihood is evaluated around the best end, at
// growing distances until it changes, and the searches begin again if it is higher there.
bool IteratedSearch::restart_if_climbing() {
  const std::size_t done = searches_.iterations();
  if (done < trial_passes) return false;
  const std::size_t best = searches_.highest();
  std::vector<double> ends = searches_.ends();
  const VectorXd end = space_.vector_of(ends, best);
  const VectorXd drift = end - space_.vector_of(searches_.coordinates(done / 5, 2 * done / 5), best);
  const Probe probe(space_, filters_, end, drift, static_cast<std::uint32_t>(restarts_));
  left_climbing_ = probe.higher.has_value();
  if (!probe.higher || restarts_ == most_search_restarts) return false;
  ++restarts_;
  scales_ = space_.cells_of(probe.scales.cwiseMax((*probe.higher - end).cwiseAbs() / 2));
  std::ranges::copy(space_.cells_of(*probe.higher), &ends[best * scales_.size()]);
  searches_.begin(ends, space_.held(), scales_);
  return true;
}

void IteratedSearch::run() {
  do {
    iterate(searches_, "iterations");
    fit_.driver.save();
    filters_.set_particles(ReplicatedLikelihood::particle_factor * searches_.particles());
  } while (restart_if_climbing());
}

Maximum IteratedSearch::conclude() {
  Maximum best = fit_.compare_ends(starts_, searches_.ends());
  if (const std::vector<std::size_t> near = fit_.searches_near(best.log_likelihood); near.size() > 1) {
    prefer_average(near, best);
  }
  fit_.result.particles = searches_.particles();
  fit_.result.restarts = restarts_;
  fit_.result.failed_particles = searches_.failures().count;
  add_traces();
  return best;
}

// Replaces the best end by the average of the `near` ends, unless that is clearly worse. Searches that end around one
// maximum differ by less than filters can tell, and their average is nearer to it than any of them.
void IteratedSearch::prefer_average(const std::vector<std::size_t>& near, Maximum& best) {
  const std::vector<double> ends = searches_.ends();
  VectorXd middle = VectorXd::Zero(space_.dimension());
  for (const std::size_t s : near) middle += space_.vector_of(ends, s) / static_cast<double>(near.size());
  const Maximum average = fit_.evaluated(middle);
  const PooledLikelihood &own = average.log_likelihood, &other = best.log_likelihood;
  if (own.value >= other.value - 2 * std::sqrt(2 * std::min(own.variance, other.variance))) best = average;
}

void IteratedSearch::add_traces() {
  If2Result& result = fit_.result;
  const std::size_t iterations = result.iterations = searches_.iterations(), size = searches_.count() * iterations;
  for (const auto& [name, place] : space_.reported()) result.traces.emplace_back(name, std::vector<double>(size));
  result.perturbed_log_likelihoods.resize(size);
  for (std::size_t i = 0; i < iterations; ++i) {
    const std::vector<double> means = searches_.parameters(searches_.coordinates(i + 1, i + 1));
    for (std::size_t s = 0; s < searches_.count(); ++s) {
      const std::vector<double> values = space_.estimates(means, s);
      for (std::size_t k = 0; k < values.size(); ++k) result.traces[k].second[s * iterations + i] = values[k];
      result.perturbed_log_likelihoods[s * iterations + i] = searches_.log_likelihood(i, s);
    }
  }
}

void IteratedSearch::warn() const {
  std::vector<std::string>& warnings = fit_.result.warnings;
  if (left_climbing_) {
    warnings.push_back(
        fmt::format("the searches were still climbing after {} restarts, so the likelihood may have no maximum",
                    most_search_restarts));
  }
  if (searches_.collapses() * 10 > searches_.count() * options_.iterations) {
    warnings.push_back(fmt::format(
        "all weights vanished in {} of the searches' filters, which then made no progress: use more particles",
        searches_.collapses()));
  }
  if (const FailedParticles& failures = searches_.failures(); !failures.first.empty()) {
    warnings.push_back(fmt::format(
        "{} of the searches' particles failed a check and were given weight 0, which is right only if their "
        "parameters are impossible; declare the parameters' supports to avoid it. The first was {}",
        failures.count, failures.first));
  }
}

void IteratedSearch::add_curves(const VectorXd& estimate) {
  constexpr std::size_t searches_at_a_value = 2;
  const auto search = [&](SearchSpace& space, std::size_t profile, const std::vector<double>& cells,
                          const std::vector<double>& held) {
    const std::size_t count = cells.size() / (space.units() * space.width());
    IteratedFilters searches(space, options_, count, searches_.particles(), 2 + profile, on_same_backend());
    const auto begin = [&] {
      // The scales that the main searches had to find hold for these too.
      std::vector<double> scales;
      for (std::size_t at = 0; at < scales_.size(); ++at) {
        if (space.estimation().free[space_.coordinate(at % space_.width()).parameter]) scales.push_back(scales_[at]);
      }
      searches.begin(cells, held, scales);
    };
    fit_.profile_searches.run(
        searches, begin, [&] { iterate(searches, "iterations of the profile of " + options_.profiles[profile].name); });
    return searches.ends();
  };
  fit_.add_curves(estimate, searches_at_a_value, search);
}

}  // namespace shoal::fit
