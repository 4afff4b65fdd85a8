// Particle marginal Metropolis-Hastings (Andrieu, Doucet and Holenstein 2010).
//
// It is the Metropolis-Hastings algorithm with a particle filter's unbiased estimate in place of the likelihood. So an
// iteration is MetropolisChains::update() with a FilterLikelihood: propose, filter, then accept or reject. The rest of
// this file chooses the number of particles. ChainRun adapts the proposals, and RankLookahead serves MPI runs.

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <shoal/algorithm/mcmc/pmmh.hpp>
#include <shoal/backend/choice.hpp>

#include "algorithm/common/option_tables.hpp"
#include "algorithm/common/rounding_check.hpp"
#include "algorithm/fit/fit_settings.hpp"
#include "algorithm/integrated/integrated_states.hpp"
#include "algorithm/mcmc/chain_paths.hpp"
#include "algorithm/mcmc/chain_run.hpp"
#include "algorithm/mcmc/rank_lookahead.hpp"

namespace shoal {
namespace fit {
namespace {

// A log-likelihood variance near 1 costs the least for each effective draw (Doucet, Pitt, Deligiannidis and Kohn 2015).
constexpr double wanted_variance = 1, tolerable_variance = 4;
// Fewer than least_particles would save almost no time, on either backend.
constexpr std::size_t least_particles = 128, most_particles = 1 << 17, most_growth = 4;

// Rounds up to one of 128, 192, 256, 384, 512... An OpenCL device compiles a kernel for each size, so there are few.
std::size_t rounded_particles(double wanted) {
  const auto count = static_cast<std::size_t>(std::clamp<double>(wanted, least_particles, most_particles));
  const std::size_t power = std::bit_ceil(count);
  return count <= power / 4 * 3 ? power / 4 * 3 : power;
}

// Filters that keep their genealogy, so that a chain which accepts a proposal also takes a path from its filter.
class FiltersWithPaths final : public FilterLikelihood {
 public:
  FiltersWithPaths(const ParameterSpace& space, const FilterDesign& design, const RunOptions& run,
                   const Genealogy& genealogy, std::vector<double>& paths)
      : FilterLikelihood(space, design, run),
        closing_(genealogy.prepare(batch.sampler(), space.model().rows().count)),
        chain_paths_(space.model(), genealogy, batch.sampler(), space.model().rows().count),
        paths_(paths) {}

  void accept(const Flags& cells) override {
    if (std::ranges::count(cells, 1) == 0) return;
    Genealogy::close(batch.sampler(), closing_);
    chain_paths_.draw(batch.sampler(), cells, paths_);
  }

 private:
  Sampler::Step closing_;
  ChainPaths chain_paths_;
  std::vector<double>& paths_;
};

class Pmmh final : public ChainRun {
 public:
  Pmmh(ParameterSpace& space, const PmmhOptions& options, const ChainPlan& plan, const RunOptions& run)
      : ChainRun(space, plan, Warmup::Kind::Posterior),
        chooses_particles_(options.particles == 0),
        filters_(make_filters(options, run)) {}

  const Sampler& sampler() const override { return filters_->sampler(); }

  void add_to(PmmhResult& result) const {
    result.log_likelihood_sd = std::sqrt(variance_);
    result.method = filters_->batch.method();
    result.restarts = warmup_.restarts();
    if (variance_ <= tolerable_variance) return;
    result.warnings.push_back(fmt::format(
        "the log-likelihood has an sd of {:.3g} with {} particles, so the chains will stick: about 1 is best",
        result.log_likelihood_sd, result.particles));
  }

 private:
  void start() override {
    filters_->prefetch([&] { chains_.find_starts(*filters_, least_starts, least_starts); });
    find_starts(*filters_);
    tune_particles(!warmup_.has_windows());
  }

  void iterate() override { update_parameters(*filters_, iteration_); }

  std::size_t prepare_iterations(std::size_t remaining) override {
    const std::size_t count = filters_->iterations_to_prefetch(remaining);
    filters_->prefetch([&] {
      for (std::size_t k = 0; k < count; ++k) update_parameters(*filters_, iteration_ + k);
    });
    return count;
  }

  // The number of particles changes only in the middle of the warm-up. Earlier the chains are far in the tails, where
  // the filter is at its worst, and later a change would undo the tuning of the proposals.
  void end_window() override {
    const double share = static_cast<double>(iteration_) / static_cast<double>(plan_.warmup);
    tune_particles(share > 0.12 && share < 0.8);
    pilots_.restore_lost_mode(chains_, *filters_);
  }

  // Measures the variance of the log-likelihood, which is inversely proportional to the number of particles, and sets
  // that number from it. The chains then take new estimates, which frees any that is stuck on a lucky one.
  void tune_particles(bool may_resize) {
    constexpr std::size_t wanted_filters = 64;
    const std::size_t replicates = std::max<std::size_t>(3, wanted_filters / plan_.chains);
    filters_->prefetch([&] { chains_.log_likelihood_variance(*filters_, replicates); });
    variance_ = chains_.log_likelihood_variance(*filters_, replicates);
    if (may_resize && chooses_particles_) {
      const auto before = static_cast<double>(filters_->particles());
      const double growth = std::clamp<double>(variance_ / wanted_variance, 1.0 / most_growth, most_growth);
      filters_->set_particles(rounded_particles(before * growth));
      variance_ *= before / static_cast<double>(filters_->particles());
    }
    chains_.refresh(*filters_);
    // Early in the warm-up, the chains may be at extreme values that say nothing about rounding in the posterior.
    if (!may_resize || sampler().options().run.precision != Precision::Single) return;
    if (!rounding_) rounding_.emplace(space_.model());
    check_rounding(*rounding_, space_.model(), sampler());
  }

  std::unique_ptr<FilterLikelihood> make_filters(const PmmhOptions& options, const RunOptions& run) {
    FilterDesign design =
        design_of(options, plan_.chains * space_.units(), chooses_particles_ ? 256 : options.particles,
                  static_cast<double>(plan_.iterations()));
    if (!plan_.keep_paths) return filters_for_ranks(space_, design, run, chains_);
    const Genealogy genealogy(space_.model().outline(), false, integrated_states(space_.model(), options.method));
    genealogy.keep_rows(design, space_.model().outline(), space_.model().rows().count);
    return std::make_unique<FiltersWithPaths>(space_, design, run, genealogy, paths_);
  }

  FailedFilters& failures() override { return filters_->failures; }

  void transfer(Archive& archive) override {
    std::size_t count = filters_->particles();
    archive.record("Pmmh").field("particles", count).field("noise", variance_);
    filters_->set_particles(count);
  }

  void check(const ChecksOf01& checks) override {
    checks.cell_likelihoods(filters_->batch, chains_.points.parameters, chains_.log_likelihoods,
                            space_.model().rows().count);
    checks.draws(filters_->batch, space_, draws_);
  }

  bool chooses_particles_;
  std::unique_ptr<FilterLikelihood> filters_;
  std::optional<RoundingCheck> rounding_;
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
  const std::size_t fewest = options.particles != 0 ? options.particles : fit::least_particles;
  check_job_fits(driver.options(), {plan.chains * space.units(), fewest, bound.outline().states.size()});
  fit::Pmmh chains(space, options, plan, driver.options());
  identify_options(driver.checkpoint(), options);
  PmmhResult result;
  chains.run("pmmh", driver, result);
  chains.add_to(result);
  result.estimation.settings = settings_of(bound, options.data);
  driver.finish(result, chains.sampler().info());
  return result;
}

}  // namespace shoal
