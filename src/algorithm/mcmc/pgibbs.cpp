// Particle Gibbs with ancestor sampling (Lindsten, Jordan and Schön 2014).
//
// Each sweep draws the parameters given the path of the states, by several Metropolis-Hastings steps, and then the path
// given the parameters, by a conditional particle filter. ChainRun adapts the proposals.

#include <fmt/core.h>

#include <algorithm>
#include <shoal/algorithm/mcmc/pgibbs.hpp>

#include "algorithm/common/input_checks.hpp"
#include "algorithm/common/option_tables.hpp"
#include "algorithm/common/rounding_check.hpp"
#include "algorithm/fit/fit_settings.hpp"
#include "algorithm/mcmc/chain_run.hpp"
#include "algorithm/mcmc/conditional_filter.hpp"
#include "support/option_name.hpp"

namespace shoal {
namespace fit {
namespace {

constexpr std::size_t moves_for_each_parameter = 4, most_moves = 200;
// The starting population has ordinary filters. They are kept small, since its draws need not be exact.
constexpr std::size_t most_starting_particles = 512;
constexpr double lowest_renewal = 0.05;

class Pgibbs final : public ChainRun {
 public:
  Pgibbs(ParameterSpace& space, const PgibbsOptions& options, const ChainPlan& plan, const RunOptions& run)
      : ChainRun(space, plan, Warmup::Kind::Conditional, {.most_particles = most_starting_particles}, run),
        moves_(options.moves != 0 ? options.moves : std::min(moves_for_each_parameter * space.width(), most_moves)),
        filter_(space, filters_.failures, paths_, plan.chains, options.particles,
                static_cast<double>(plan.iterations()), run),
        density_(space.model(), plan.chains, run.threads, filters_.failures),
        renewals_(space.model().rows().count) {}

  const Sampler& sampler() const override { return filter_.sampler(); }

  void add_to(PgibbsResult& result) const {
    for (const double count : renewals_) {
      result.renewal.push_back(count / static_cast<double>(plan_.chains * plan_.draws * plan_.thin));
    }
    const auto least = std::ranges::min_element(result.renewal);
    if (*least >= lowest_renewal) return;
    result.warnings.push_back(
        fmt::format("the states at time {} were drawn anew in only {:.2g}% of the sweeps: use more particles",
                    format_time(result.times[least - result.renewal.begin()], result.dates), 100 * *least));
  }

 private:
  BatchLikelihood& starting_likelihood() override { return filter_; }
  void begin() override { condition_on_paths(); }

  void iterate() override {
    constexpr auto level = MetropolisChains::Level::Shared;
    for (std::size_t k = 0; k < moves_; ++k)
      chains_.update(density_, filters_.failures, level, warmup_.move(level, iteration_ * moves_ + k));
    const Flags renewed = filter_.renew(chains_.points.parameters, chains_.round++);
    condition_on_paths();
    if (!in_warmup()) count_renewals(renewed);
    if (iteration_ == plan_.warmup / 2) check_rounding(space_.model(), sampler());
  }

  // Makes the chains' likelihood the joint density of the current paths and the data.
  void condition_on_paths() {
    density_.set_paths(paths_);
    chains_.log_likelihoods = density_.log_likelihoods(chains_.points.parameters, {}, 0);
  }

  void transfer(Archive& archive) override {
    archive.record("Pgibbs").field("renewals", renewals_);
    if (archive.reading() && !paths_.empty()) density_.set_paths(paths_);
  }

  void check(const ChecksOf01& checks) override {
    checks.densities("a path's log density", chains_.log_likelihoods,
                     density_.log_likelihoods(chains_.points.parameters, {}, 0), Precision::Double);
  }

  // Counts, for each row, the paths that left the reference particle. Comparing values would not do, since a discrete
  // state that the data determines has the same value whenever it is drawn.
  void count_renewals(const Flags& renewed) {
    const std::size_t slots = path_slots(space_.model().rows()), first = slots - renewals_.size();
    for (std::size_t at = first; at < renewed.size(); at += slots) {
      for (std::size_t row = 0; row < renewals_.size(); ++row) renewals_[row] += renewed[at + row];
    }
  }

  std::size_t moves_;
  ConditionalFilter filter_;
  PathDensity density_;
  std::vector<double> renewals_;
};

Estimation checked_estimation(const BoundModel& model, const PgibbsOptions& options) {
  model.require("pgibbs", {Capability::States, Capability::ExactLikelihood, Capability::InitialDensity,
                           Capability::TransitionDensity, Capability::PriorDensity, Capability::StartingValues});
  require_one_series(model, "pgibbs");
  check_range("the number of particles", options.particles, 2, 1 << 20);
  check_range("the number of moves", options.moves, 0, most_moves);
  Estimation estimation = choose_parameters(model.outline(), options.parameters);
  for (const std::size_t place : estimation.places()) {
    const ParameterOutline& parameter = model.outline().parameters[place];
    if (!parameter.sets_initial_state) continue;
    throw ModelError(fmt::format(
        "pgibbs cannot estimate {0}, because initial() sets a state from it without a draw, so that neither could "
        "change given the other: draw that state, hold {0} with {1}, or use pmmh",
        parameter.name, option_name("fix")));
  }
  return estimation;
}

}  // namespace
}  // namespace fit

PgibbsResult pgibbs(const Model& model, const Data& data, const PgibbsOptions& options) {
  RunDriver driver(options.run, options.checkpoint);
  const BoundModel bound(model, data, options.data);
  fit::ParameterSpace space(bound, fit::checked_estimation(bound, options), {}, Transform::Integers::Keep,
                            driver.seed());
  fit::Pgibbs chains(space, options, {options, space}, driver.options());
  identify_options(driver.checkpoint(), options);
  PgibbsResult result;
  chains.run("pgibbs", driver, result);
  chains.add_to(result);
  result.estimation.settings = settings_of(bound, options.data);
  driver.finish(result, chains.sampler().info());
  return result;
}

}  // namespace shoal
