#include <fmt/core.h>

#include <algorithm>
#include <shoal/algorithm/mcmc/pgibbs.hpp>

#include "algorithm/common/batch_control.hpp"
#include "algorithm/common/heartbeat.hpp"
#include "algorithm/common/input_checks.hpp"
#include "algorithm/common/rounding_check.hpp"
#include "algorithm/fit/fit_settings.hpp"
#include "algorithm/mcmc/chain_run.hpp"
#include "algorithm/mcmc/conditional_filter.hpp"

namespace shoal {
namespace fit {
namespace {

constexpr std::size_t moves_for_each_parameter = 4, most_moves = 200;
constexpr double lowest_renewal = 0.05;

class Pgibbs final : public ChainRun {
 public:
  Pgibbs(Space& space, const PgibbsOptions& options, const ChainPlan& plan, const RunOptions& run)
      : ChainRun(space, plan, Warmup::Shape::Conditional),
        moves_(options.moves != 0 ? options.moves : std::min(moves_for_each_parameter * space.width(), most_moves)),
        filter_(space, paths_, plan.chains, options.particles, static_cast<double>(plan.iterations()), run),
        density_(space.model(), plan.chains, run.threads, filter_.failures),
        renewals_(space.model().rows().count) {}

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
  const Sampler& filters() const override { return filter_.sampler(); }
  Failures& failed() override { return filter_.failures; }
  void transfer(Archive& archive) override { archive.record("Pgibbs").field("renewals", renewals_); }

  void check(const ChecksOf01& checks, std::span<const double> /*draws*/) override {
    density_.set_paths(paths_);
    checks.densities("a path's log density", walkers_.log_likelihoods,
                     density_.log_likelihoods(walkers_.points.parameters, {}, 0), Precision::Double);
  }

  void start() override {
    find_starts(filter_);
    score_paths();
  }

  void score_paths() {
    density_.set_paths(paths_);
    walkers_.log_likelihoods = density_.log_likelihoods(walkers_.points.parameters, {}, 0);
    has_paths_ = true;
  }

  void iterate() override {
    if (!has_paths_) density_.set_paths(paths_);
    for (std::size_t move = 0; move < moves_; ++move) {
      walkers_.update(density_, Walkers::Level::Shared, Move::Walk);
      if (warming()) warmup_.rescale(Walkers::Level::Shared, Move::Walk, 0);
    }
    const Flags renewed = filter_.renew(walkers_.points.parameters, walkers_.round++);
    score_paths();
    if (!warming()) count_renewals(renewed);
    if (iteration_ == plan_.warmup / 2) check_rounding(space_.model(), filter_.sampler());
  }

  // It counts particles and not values, since a discrete state that the data leaves in no doubt is drawn anew the same.
  void count_renewals(const Flags& renewed) {
    const std::size_t slots = path_slots(space_.model().rows()), first = slots - renewals_.size();
    for (std::size_t at = first; at < renewed.size(); at += slots) {
      for (std::size_t row = 0; row < renewals_.size(); ++row) renewals_[row] += renewed[at + row];
    }
  }

  std::size_t moves_;
  ConditionalFilter filter_;
  PathDensity density_;
  bool has_paths_ = false;  // the density has them, which it does not after a checkpoint
  std::vector<double> renewals_;
};

Estimation checked_estimation(const BoundModel& model, const PgibbsOptions& options) {
  model.require("pgibbs", {Capability::States, Capability::ExactLikelihood, Capability::InitialDensity,
                           Capability::TransitionDensity, Capability::PriorDensity, Capability::PriorDraws});
  require_one_series(model, "pgibbs");
  check_range("the number of particles", options.particles, 2, 1 << 20);
  check_range("the number of moves", options.moves, 0, most_moves);
  Estimation estimation = choose_parameters(model.outline(), options.parameters);
  for (const std::size_t place : estimation.places()) {
    const ParameterOutline& parameter = model.outline().parameters[place];
    if (!parameter.sets_initial_state) continue;
    throw ModelError(fmt::format(
        "pgibbs cannot estimate {0}, because initial() sets a state from it without a draw, so that neither could "
        "change given the other: draw that state, hold {0} with --fix, or use pmmh",
        parameter.name));
  }
  return estimation;
}

}  // namespace
}  // namespace fit

PgibbsResult pgibbs(const Model& model, const Data& data, const PgibbsOptions& options) {
  const Stopwatch stopwatch;
  const BoundModel bound(model, data, options.data);
  Checkpoint checkpoint = options.checkpoint;
  const RunOptions run = seeded(options.run, checkpoint);
  fit::Space space(bound, fit::checked_estimation(bound, options), {}, Transform::Integers::Keep, run.seed.value_or(0));
  fit::Pgibbs chains(space, options, {options, space}, run);
  checkpoint.identify("moves", std::to_string(options.moves));
  PgibbsResult result;
  chains.run("pgibbs", checkpoint, run, result);
  chains.add_to(result);
  result.estimation.settings = settings_of(bound, options.data);
  result.run.seconds = stopwatch.seconds();
  return result;
}

}  // namespace shoal
