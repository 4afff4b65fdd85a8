// The course of a run of Markov chains. chain_result.cpp summarises its draws.

#include "algorithm/mcmc/chain_run.hpp"

#include <fmt/core.h>

#include "algorithm/common/genealogy.hpp"
#include "algorithm/common/input_checks.hpp"
#include "support/option_name.hpp"

namespace shoal::fit {
namespace {

constexpr std::size_t most_iterations = 10'000'000, most_starts = 1000;

// The numbers in one kept path.
std::size_t path_size(const ParameterSpace& space) {
  return space.model().rows().count * Genealogy(space.model().outline()).names.size();
}

}  // namespace

void ChainPlan::check(const ParameterSpace& space) const {
  check_range("the number of chains", chains, 1, max_filters / space.units());
  check_range("the thinning", thin, 1, most_iterations);
  check_range("the number of draws", draws, 1, most_iterations / thin);
  check_range("the warm-up", warmup, 0, most_iterations);
  if (keep_paths) require_one_series(space.model(), "keeping paths");
  const double each = static_cast<double>(space.reported().size() + 1 + (keep_paths ? path_size(space) : 0));
  const double numbers = each * static_cast<double>(chains * draws);
  if (numbers <= static_cast<double>(max_kept_numbers)) return;
  throw InputError(fmt::format("the draws would hold {:.0f} numbers, past the limit of {}: keep fewer, with {}",
                               numbers, max_kept_numbers, option_name("thin")));
}

ChainRun::ChainRun(ParameterSpace& space, const ChainPlan& plan, Warmup::Kind kind)
    : space_(space),
      plan_(plan),
      chains_(space, plan.chains),
      warmup_(chains_, plan.warmup, kind, plan.may_extend),
      pilots_(plan.chains, plan.warmup) {
  transfer_adaptation(unadapted_);
}

void ChainRun::transfer_adaptation(Archive& archive) {
  archive(warmup_);
  for (ParameterBlock& block : chains_.blocks) archive(block);
}

void ChainRun::find_starts(BatchLikelihood& likelihood) {
  start_from_prior(likelihood);
  if (pilots_.wanted() > 0 && !pilots_.running()) chains_.move_to(likelihood, pilots_.choose(space_));
}

// A chain that finds no start with a positive posterior density copies the start of another chain, if any has one.
void ChainRun::start_from_prior(BatchLikelihood& likelihood) {
  if (chains_.find_starts(likelihood, least_starts, most_starts)) return;
  std::vector<std::size_t> found, sources(plan_.chains);
  for (std::size_t c = 0; c < plan_.chains; ++c) {
    if (chains_.log_posterior(c) > -INFINITY) found.push_back(c);
  }
  if (found.empty() && failures().count > 0) throw Error("no start could be filtered: " + failures().first);
  if (found.empty()) {
    throw Error(fmt::format(
        "all weights vanished at each of {} starts: give a better one with {}, or use more than {} particles",
        most_starts * plan_.chains, option_name("set"), sampler().options().particles));
  }
  for (std::size_t c = 0; c < plan_.chains; ++c) {
    sources[c] = chains_.log_posterior(c) > -INFINITY ? c : found[c % found.size()];
  }
  chains_.copy(sources);
  copy_entries(paths_, sources);
}

void ChainRun::update_parameters(BatchLikelihood& likelihood, std::size_t iteration) {
  for (const auto level : {MetropolisChains::Level::Shared, MetropolisChains::Level::PerUnit}) {
    const Move move = warmup_.move(level, iteration);
    chains_.update(likelihood, level, move);
    if (in_warmup()) warmup_.rescale(level, move, variance_);
  }
}

// Takes one iteration after the warm-up, and keeps its draw unless it is thinned out.
void ChainRun::advance() {
  if (iteration_ == 0) start();
  if (iteration_ == plan_.warmup) {
    chains_.clear_counts();
    warmup_failures_ = failures().count;
  }
  iterate();
  if ((++iteration_ - plan_.warmup) % plan_.thin == 0) record();
}

// Takes one iteration of a pilot run or of the warm-up. The end of a pilot run sets iteration_ back to 0, and the end
// of a window may set it back too.
void ChainRun::adapt() {
  if (iteration_ == 0) start();
  warmup_.begin_iteration(iteration_);
  iterate();
  if (pilots_.running() && iteration_ + 1 == pilots_.length()) {
    pilots_.add(chains_);
    Archive saved(unadapted_.bytes());
    transfer_adaptation(saved);
    iteration_ = 0;
    return;
  }
  const std::optional<std::size_t> after_window = warmup_.end_iteration(iteration_);
  iteration_ = after_window.value_or(iteration_ + 1);
  if (!after_window) return;
  copy_entries(paths_, warmup_.sources());
  if (!pilots_.running()) end_window();
}

void ChainRun::record() {
  chains_.record(draws_);
  const std::size_t size = plan_.keep_paths ? path_size(space_) : 0;
  for (std::size_t c = 0; size > 0 && c < plan_.chains; ++c) {
    const double* end = paths_.data() + (c + 1) * (paths_.size() / plan_.chains);
    kept_paths_.insert(kept_paths_.end(), end - size, end);
  }
}

void ChainRun::resume(const std::string& command, RunDriver& driver) {
  Checkpoint& checkpoint = driver.checkpoint();
  identify_run(checkpoint, command, space_.model(), sampler());
  space_.identify(checkpoint);
  identify_data(checkpoint, space_.model());
  driver.resume([this](Archive& archive) {
    archive.record("ChainRun")
        .field("iteration", iteration_)
        .field("walkers", chains_)
        .field("warmup", warmup_)
        .field("pilots", pilots_)
        .field("paths", paths_)
        .field("failures", failures())
        .field("warmup_failures", warmup_failures_)
        .field("draws", draws_)
        .field("kept_paths", kept_paths_)
        .field("method", [&] { transfer(archive); });
  });
  if (const auto checks = ChecksOf01::of(checkpoint)) {
    checks->priors(space_, chains_.points);
    check(*checks);
  }
  if (iteration_ > plan_.iterations()) {
    throw InputError(fmt::format("{} is already past {} draws: ask for at least {}", checkpoint.path(), plan_.draws,
                                 (iteration_ - plan_.warmup + plan_.thin - 1) / plan_.thin));
  }
}

void ChainRun::run(const std::string& command, RunDriver& driver, ChainResult& result) {
  resume(command, driver);
  draws_.reserve(plan_.draws * plan_.chains * (space_.reported().size() + 1));
  if (plan_.keep_paths) kept_paths_.reserve(plan_.draws * plan_.chains * path_size(space_));
  const std::size_t planned = plan_.iterations() + pilots_.wanted() * pilots_.length();
  const auto report = [&] {
    driver.completed({"iterations", iteration_ + extra_warmup(), planned + warmup_.repeated()});
  };

  for (; in_warmup(); report()) adapt();
  const Stopwatch sampling;
  for (; iteration_ < plan_.iterations(); report()) {
    const std::size_t count = iteration_ == 0 ? 1 : prepare_iterations(plan_.iterations() - iteration_);
    for (std::size_t k = 0; k < count; ++k) advance();
  }
  result.sampling_seconds = sampling.seconds();
  driver.save();
  conclude(result, driver.options().threads);
}

}  // namespace shoal::fit
