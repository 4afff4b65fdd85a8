#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <shoal/algorithm/mcmc/pmmh.hpp>
#include <shoal/backend/choice.hpp>
#include <shoal/support/communicator.hpp>

#include "algorithm/common/batch_control.hpp"
#include "algorithm/common/heartbeat.hpp"
#include "algorithm/common/rounding_check.hpp"
#include "algorithm/fit/fit_settings.hpp"
#include "algorithm/mcmc/chain_paths.hpp"
#include "algorithm/mcmc/chain_run.hpp"
#include "algorithm/mcmc/rank_lookahead.hpp"

namespace shoal {
namespace fit {
namespace {

// A variance near 1 costs the least for each effective draw (Doucet, Pitt, Deligiannidis and Kohn 2015).
constexpr double wanted_variance = 1, tolerable_variance = 4;
// Fewer would save next to no time, on either backend.
constexpr std::size_t least_particles = 128, most_particles = 1 << 17, most_growth = 4;

// One of 128, 192, 256, 384, 512...: an OpenCL device compiles for each size, so there are few.
std::size_t rounded_particles(double wanted) {
  const auto count = static_cast<std::size_t>(std::clamp<double>(wanted, least_particles, most_particles));
  const std::size_t power = std::bit_ceil(count);
  return count <= power / 4 * 3 ? power / 4 * 3 : power;
}

FilterDesign design_for(const Space& space, const PmmhOptions& options, const ChainPlan& plan) {
  FilterDesign design =
      design_of(options, plan.chains * space.units(), options.particles != 0 ? options.particles : 256,
                static_cast<double>(plan.iterations()));
  const Outline& outline = space.model().outline();
  if (plan.keep_paths) Genealogy(outline, false).keep_rows(design, outline, space.model().rows().count);
  return design;
}

class Pmmh final : public ChainRun, Likelihoods {
 public:
  Pmmh(Space& space, const PmmhOptions& options, const ChainPlan& plan, const RunOptions& run)
      : ChainRun(space, plan, Warmup::Shape::Posterior),
        Likelihoods(space, design_for(space, options, plan), run),
        chooses_particles_(options.particles == 0) {
    if (!plan.keep_paths && !run.backend && RankLookahead::helps(plan.chains, space.units())) {
      scout_.emplace(space, design_for(space, options, plan), batch.sampler());
    }
    if (!plan.keep_paths) return;
    const Genealogy genealogy(space.model().outline(), false);
    closing_ = genealogy.prepare(batch.sampler(), space.model().rows().count);
    chain_paths_.emplace(genealogy, batch.sampler(), space.model().rows().count);
  }

  void add_to(PmmhResult& result) const {
    result.log_likelihood_sd = std::sqrt(noise_);
    result.restarts = warmup_.restarts();
    if (noise_ <= tolerable_variance) return;
    result.warnings.push_back(fmt::format(
        "the log-likelihood has an sd of {:.3g} with {} particles, so the chains will stick: about 1 is best",
        result.log_likelihood_sd, particles()));
  }

 private:
  const Sampler& filters() const override { return batch.sampler(); }
  Failures& failed() override { return failures; }

  // A pass with the run's first failure is filtered again by all, so that its message is that of one process.
  std::vector<double> log_likelihoods(const std::vector<double>& parameters, const Flags& skip,
                                      std::uint32_t round) override {
    std::optional<RankLookahead::Pass> known = scout_ ? scout_->next() : std::nullopt;
    if (!known || (known->failures > 0 && failures.count == 0))
      return Likelihoods::log_likelihoods(parameters, skip, round);
    failures.count += known->failures;
    return std::move(known->log_likelihoods);
  }

  void explore(const std::function<void(Target&)>& stretch) {
    if (scout_) scout_->explore(walkers_, particles(), stretch);
  }

  std::size_t next_stretch(std::size_t remaining) override {
    if (!scout_) return 1;
    const std::size_t cells = filters().options().filters;
    if (!pacer_)
      pacer_.emplace(static_cast<double>(cells * particles() * space_.model().rows().count) /
                         static_cast<double>(Communicator::current().size()),
                     most_records / cells);
    const std::size_t count = pacer_->next(remaining);
    explore([&](Target& own) {
      for (std::size_t k = 0; k < count; ++k) update(own, iteration_ + k);
    });
    return count;
  }

  void adopt(const Flags& cells) override {
    if (!chain_paths_ || std::ranges::count(cells, 1) == 0) return;
    Genealogy::close(batch.sampler(), closing_);
    chain_paths_->draw(batch.sampler(), cells, paths_);
  }

  void start() override {
    explore([&](Target& own) { walkers_.find_starts(own, least_starts, least_starts); });
    find_starts(*this);
    calibrate(!warmup_.has_windows());
  }

  void iterate() override { update(*this, iteration_); }

  void update(Target& target, std::size_t iteration) {
    for (const Walkers::Level level : {Walkers::Level::Shared, Walkers::Level::Own}) {
      const Move move = warmup_.move(level, iteration);
      walkers_.update(target, level, move);
      if (warming()) warmup_.rescale(level, move, noise_);
    }
  }

  // At first the chains are far out, where the filter is at its worst. At the very end a new size would undo the
  // tuning.
  void end_window() override {
    const double share = static_cast<double>(iteration_) / static_cast<double>(plan_.warmup);
    calibrate(share > 0.12 && share < 0.8);
    pilots_.restore_lost_mode(walkers_, *this);
  }

  // The new estimates also free a chain that is stuck on a lucky one.
  void calibrate(bool may_resize) {
    constexpr std::size_t wanted_filters = 64;
    const std::size_t replicates = std::max<std::size_t>(3, wanted_filters / plan_.chains);
    explore([&](Target& own) { walkers_.noise(own, replicates); });
    noise_ = walkers_.noise(*this, replicates);
    if (may_resize && chooses_particles_) {
      const auto before = static_cast<double>(particles());
      resize(filters().options().filters,
             rounded_particles(before * std::clamp<double>(noise_ / wanted_variance, 1.0 / most_growth, most_growth)));
      noise_ *= before / static_cast<double>(particles());
    }
    walkers_.refresh(*this);
    // Before that, the chains may be where no one would ask single precision to go.
    if (!may_resize || filters().options().run.precision != Precision::Single) return;
    if (!rounding_) rounding_.emplace(space_.model());
    check_rounding(*rounding_, space_.model(), filters());
  }

  void transfer(Archive& archive) override {
    std::size_t count = particles();
    archive.record("Pmmh").field("particles", count).field("noise", noise_);
    resize(filters().options().filters, count);
  }

  void check(const ChecksOf01& checks, std::span<const double> draws) override {
    checks.cell_likelihoods(batch, walkers_.points.parameters, walkers_.log_likelihoods, space_.model().rows().count);
    checks.draws(batch, space_, draws);
  }

  bool chooses_particles_;
  double noise_ = 0;  // the variance of the log-likelihood
  Sampler::Step closing_ = 0;
  std::optional<ChainPaths> chain_paths_;
  std::optional<RankLookahead> scout_;
  std::optional<RoundingCheck> rounding_;
  std::optional<ChunkSizer> pacer_;  // of its stretches
};

}  // namespace
}  // namespace fit

PmmhResult pmmh(const Model& model, const Data& data, const PmmhOptions& options) {
  const Stopwatch stopwatch;
  const BoundModel bound(model, data, options.data);
  bound.require("pmmh", {Capability::States, Capability::Likelihood, Capability::PriorDensity, Capability::PriorDraws});
  Checkpoint checkpoint = options.checkpoint;
  const RunOptions run = seeded(options.run, checkpoint);
  const fit::PanelChoice choice(bound, options.parameters);
  fit::Space space(bound, choose_parameters(bound.outline(), choice.common), options.per_unit,
                   Transform::Integers::Keep, run.seed.value_or(0), choice.unit_starts);
  const fit::ChainPlan plan(options, space);
  check_job_fits(run, {plan.chains * space.units(), options.particles != 0 ? options.particles : fit::least_particles,
                       bound.outline().states.size()});
  fit::Pmmh chains(space, options, plan, run);
  checkpoint.identify("filter method", name_of(options.method))
      .identify("number of particles", options.particles == 0 ? "chosen" : "given");
  PmmhResult result;
  chains.run("pmmh", checkpoint, run, result);
  chains.add_to(result);
  result.estimation.settings = settings_of(bound, options.data);
  result.run.seconds = stopwatch.seconds();
  return result;
}

}  // namespace shoal
