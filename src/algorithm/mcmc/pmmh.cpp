// Particle marginal Metropolis-Hastings (Andrieu, Doucet and Holenstein 2010).
//
// It is the Metropolis-Hastings algorithm with a particle filter's unbiased estimate in place of the likelihood. So an
// iteration is a step of MetropolisChains: propose, filter, then accept or reject. Lookahead filters the proposals of
// many iterations at once, and ChainRun starts the chains and adapts the proposals. This file tunes the filters.

#include <fmt/core.h>

#include <algorithm>
#include <shoal/algorithm/mcmc/pmmh.hpp>
#include <shoal/backend/choice.hpp>

#include "algorithm/common/option_tables.hpp"
#include "algorithm/common/rounding_check.hpp"
#include "algorithm/fit/fit_settings.hpp"
#include "algorithm/mcmc/chain_run.hpp"
#include "algorithm/mcmc/lookahead.hpp"

namespace shoal {
namespace fit {
namespace {

constexpr double tolerable_variance = 4;

class Pmmh final : public ChainRun {
 public:
  Pmmh(ParameterSpace& space, const PointFilters::Request& filters, const ChainPlan& plan, const RunOptions& run)
      : ChainRun(space, plan, Warmup::Kind::Posterior, filters, run), lookahead_(chains_, filters_) {}

  const Sampler& sampler() const override { return filters_.batch().sampler(); }

  void add_to(PmmhResult& result) const {
    result.log_likelihood_sd = std::sqrt(variance_);
    result.method = filters_.method();
    result.method_reason = filters_.method_reason();
    result.restarts = restarts_;
    if (variance_ <= tolerable_variance) return;
    result.warnings.push_back(fmt::format(
        "the log-likelihood has an sd of {:.3g} with {} particles, so the chains will stick: about 1 is best",
        result.log_likelihood_sd, result.particles));
  }

 private:
  const Sampler& identifying_sampler() const override { return filters_.as_requested(); }
  BatchLikelihood& starting_likelihood() override { return filters_; }

  // A start that the user has set may be far from the posterior, unless there is no warm-up to take the chains there.
  void begin() override {
    const bool settled = has_population() || !warmup_.has_windows();
    if (!has_population() && filters_.choose(chains_.parameters_of(0), !settled)) chains_.refresh(filters_);
    tune_particles(settled);
  }

  std::size_t prepare_iterations(std::size_t most) override {
    if (!sizer_) {
      const std::size_t steps = chains_.log_likelihoods.size() * filters_.particles() * space_.model().rows().count;
      sizer_.emplace(static_cast<double>(steps), lookahead_.most_iterations());
    }
    const std::size_t count = std::max(sizer_->next(most), std::min(most, lookahead_.least_iterations()));
    std::vector<MetropolisChains::Step> steps;
    for (std::size_t k = 0; k < count; ++k) {
      for (const auto level : chains_.levels())
        steps.push_back(chains_.begin_step(level, warmup_.move(level, iteration_ + k)));
    }
    lookahead_.plan(std::move(steps));
    return count;
  }

  void iterate() override {
    for (std::size_t level = 0; level < chains_.levels().size(); ++level) {
      const MetropolisChains::Step& step = lookahead_.take_step(paths_);
      if (in_warmup()) warmup_.add_step(step);
    }
  }

  // The filters change only once the chains have had time to settle. Before that they may be far in the tails, where a
  // filter is at its worst.
  void end_window() override {
    const bool settled = static_cast<double>(iteration_) > 0.15 * static_cast<double>(plan_.warmup);
    if (settled && !has_looked_again_) look_again();
    if (settled || !has_population()) tune_particles(settled);
  }

  // The population chose the filter near the posterior. That is good enough, except that a twisted filter may miss a
  // mode of the states where the chains now are. The population was then misled too, so the chains start again.
  void look_again() {
    has_looked_again_ = true;
    const bool was_twisted = filters_.method() == FilterMethod::Twisted;
    if ((has_population() && !was_twisted) || !filters_.choose(chains_.parameters_of(0), false)) return;
    chains_.refresh(filters_);
    if (!was_twisted || !filters_.has_ruled_out_twisted()) return;
    ++restarts_;
    start_again();
  }

  // Measures the variance of the log-likelihood, which is inversely proportional to the number of particles, and sets
  // that number from it. The chains then take new estimates, which frees any that is stuck on a lucky one.
  void tune_particles(bool settled) {
    constexpr std::size_t wanted_filters = 64;
    if (filters_.method() != FilterMethod::Exact) {
      variance_ = chains_.log_likelihood_variance(filters_, std::max<std::size_t>(3, wanted_filters / plan_.chains));
      const auto before = static_cast<double>(filters_.particles());
      if (settled) filters_.tune_particles(variance_);
      variance_ *= before / static_cast<double>(filters_.particles());
    }
    chains_.refresh(filters_);
    // Extreme values say nothing about rounding in the posterior.
    if (!settled || sampler().options().run.precision != Precision::Single) return;
    if (!rounding_) rounding_.emplace(space_.model());
    check_rounding(*rounding_, space_.model(), sampler());
  }

  void transfer(Archive& archive) override {
    archive.record("Pmmh")
        .field("particles", [&] { filters_.transfer_particles(archive); })
        .field("noise", variance_)
        .optional_field("looked_again", has_looked_again_)
        .optional_field("restarts", restarts_);
  }

  void check(const ChecksOf01& checks) override {
    checks.cell_likelihoods(filters_.batch(), chains_.points.parameters, chains_.log_likelihoods,
                            space_.model().rows().count);
    checks.draws(filters_.batch(), space_, draws_);
  }

  Lookahead lookahead_;
  std::optional<ChunkSizer> sizer_;
  std::optional<RoundingCheck> rounding_;
  bool has_looked_again_ = false;
  std::size_t restarts_ = 0;
};

}  // namespace
}  // namespace fit

Dataset PmmhResult::dataset() const {
  Dataset all = ChainResult::dataset();
  all.set("method", name_of(method));
  return all;
}

PmmhResult pmmh(const Model& model, const Data& data, const PmmhOptions& options) {
  RunDriver driver(options.run, options.checkpoint);
  const BoundModel bound(model, data, options.data);
  bound.require("pmmh",
                {Capability::States, Capability::Likelihood, Capability::PriorDensity, Capability::StartingValues});
  const fit::PanelChoice choice(bound, options.parameters);
  fit::ParameterSpace space(bound, choose_parameters(bound.outline(), choice.common), options.per_unit,
                            Transform::Integers::Keep, driver.seed(), choice.unit_starts);
  const fit::ChainPlan plan(options, space);
  const fit::PointFilters::Request filters = {
      design_of(options, 0, options.particles, static_cast<double>(plan.iterations())), plan.chains, plan.keep_paths};
  check_job_fits(driver.options(), {plan.chains * space.units(), fit::PointFilters::first_particles(filters),
                                    bound.outline().states.size()});
  fit::Pmmh chains(space, filters, plan, driver.options());
  identify_options(driver.checkpoint(), options);
  PmmhResult result;
  chains.run("pmmh", driver, result);
  chains.add_to(result);
  result.estimation.settings = settings_of(bound, options.data);
  driver.finish(result, chains.sampler().info());
  return result;
}

}  // namespace shoal
