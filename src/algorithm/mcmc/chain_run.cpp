#include "algorithm/mcmc/chain_run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <shoal/engine/checkpointing.hpp>
#include <thread>

#include "algorithm/common/genealogy.hpp"
#include "algorithm/common/heartbeat.hpp"
#include "algorithm/common/input_checks.hpp"
#include "algorithm/common/parallel_for.hpp"
#include "algorithm/common/row_outputs.hpp"
#include "support/lists.hpp"

namespace shoal {
namespace fit {
namespace {

constexpr std::size_t most_iterations = 10'000'000, most_starts = 1000;
constexpr double highest_r_hat = 1.01, lowest_ess = 400, lowest_acceptance = 0.02;

std::size_t path_size(const Space& space) {
  return space.model().rows().count * Genealogy(space.model().outline()).names.size();
}

// One of the `width` numbers in each of [draw][chain], as [chain][draw]. Going by tiles keeps both within the cache.
std::vector<double> by_chain(const std::vector<double>& all, std::size_t chains, std::size_t width, std::size_t k) {
  constexpr std::size_t tile = 32;
  const std::size_t draws = all.size() / chains / width;
  std::vector<double> values(chains * draws);
  for (std::size_t first = 0; first < draws; first += tile) {
    for (std::size_t c = 0; c < chains; ++c) {
      for (std::size_t draw = first; draw < std::min(first + tile, draws); ++draw) {
        values[c * draws + draw] = all[(draw * chains + c) * width + k];
      }
    }
  }
  return values;
}

void warn_of_poor_mixing(ChainResult& result) {
  std::vector<std::string> apart, few;
  for (const DrawSummary& summary : result.summary) {
    const double ess = std::min(summary.ess_bulk, summary.ess_tail);
    if (!(summary.r_hat <= highest_r_hat)) apart.push_back(fmt::format("{} ({:.3f})", summary.name, summary.r_hat));
    if (!(ess >= lowest_ess)) few.push_back(fmt::format("{} ({:.0f})", summary.name, ess));
  }
  if (!apart.empty()) {
    result.warnings.push_back(
        fmt::format("R-hat is above {} for {}, so the chains do not yet agree: ask for more draws, or more warm-up",
                    highest_r_hat, listed(apart)));
  }
  if (!few.empty()) {
    result.warnings.push_back(
        fmt::format("the effective sample size is below {} for {}: ask for more draws", lowest_ess, listed(few)));
  }
  const auto stuck = std::ranges::count_if(result.acceptance, [](double share) { return share < lowest_acceptance; });
  if (stuck == 0) return;
  result.warnings.push_back(
      fmt::format("{} of {} chains accepted under {}% of their proposals: use more particles, or more warm-up", stuck,
                  result.chains, 100 * lowest_acceptance));
}

}  // namespace

void ChainPlan::check(const Space& space) const {
  check_range("the number of chains", chains, 1, max_filters / space.units());
  check_range("the thinning", thin, 1, most_iterations);
  check_range("the number of draws", draws, 1, most_iterations / thin);
  check_range("the warm-up", warmup, 0, most_iterations);
  if (keep_paths) require_one_series(space.model(), "keeping paths");
  const double each = static_cast<double>(space.reported().size() + 1 + (keep_paths ? path_size(space) : 0));
  const double numbers = each * static_cast<double>(chains * draws);
  if (numbers <= static_cast<double>(max_kept_numbers)) return;
  throw InputError(fmt::format("the draws would hold {:.0f} numbers, past the limit of {}: keep fewer, with --thin",
                               numbers, max_kept_numbers));
}

ChainRun::ChainRun(Space& space, const ChainPlan& plan, Warmup::Shape shape)
    : space_(space),
      plan_(plan),
      walkers_(space, plan.chains),
      warmup_(walkers_, plan.warmup, shape, plan.may_extend),
      pilots_(plan.chains, plan.warmup) {
  untuned_(warmup_);
  for (Block& block : walkers_.blocks) untuned_(block);
}

void ChainRun::find_starts(Target& target) {
  start_from_prior(target);
  if (pilots_.wanted() > 0 && !pilots_.running()) walkers_.move_to(target, pilots_.choose(space_));
}

// A chain that the prior never serves starts where another does, as long as there is one.
void ChainRun::start_from_prior(Target& target) {
  if (walkers_.find_starts(target, least_starts, most_starts)) return;
  std::vector<std::size_t> found, sources(plan_.chains);
  for (std::size_t c = 0; c < plan_.chains; ++c) {
    if (walkers_.log_posterior(c) > -INFINITY) found.push_back(c);
  }
  if (found.empty() && failed().count > 0) throw Error("no start could be filtered: " + failed().first);
  if (found.empty()) {
    throw Error(fmt::format(
        "all weights vanished at each of {} starts: give a better one with --set, or use more than {} particles",
        most_starts * plan_.chains, filters().options().particles));
  }
  for (std::size_t c = 0; c < plan_.chains; ++c) {
    sources[c] = walkers_.log_posterior(c) > -INFINITY ? c : found[c % found.size()];
  }
  walkers_.copy(sources);
  copy_entries(paths_, sources);
}

void ChainRun::step() {
  if (iteration_ == 0) start();
  if (iteration_ == plan_.warmup) {
    walkers_.clear_counts();
    warmup_failures_ = failed().count;
  }
  if (warming()) warmup_.begin_iteration(iteration_);
  iterate();
  if (pilots_.running() && iteration_ + 1 == pilots_.length()) return end_pilot();
  const std::optional<std::size_t> next = warming() ? warmup_.end_iteration(iteration_) : std::nullopt;
  iteration_ = next.value_or(iteration_ + 1);
  if (next) {
    copy_entries(paths_, warmup_.sources());
    if (!pilots_.running()) end_window();
  }
  if (iteration_ > plan_.warmup && (iteration_ - plan_.warmup) % plan_.thin == 0) record();
}

void ChainRun::end_pilot() {
  pilots_.add(walkers_);
  Archive untuned(untuned_.bytes());
  untuned(warmup_);
  for (Block& block : walkers_.blocks) untuned(block);
  iteration_ = 0;
}

void ChainRun::record() {
  walkers_.record(draws_);
  const std::size_t size = plan_.keep_paths ? path_size(space_) : 0;
  for (std::size_t c = 0; size > 0 && c < plan_.chains; ++c) {
    const double* end = paths_.data() + (c + 1) * (paths_.size() / plan_.chains);
    kept_paths_.insert(kept_paths_.end(), end - size, end);
  }
}

void ChainRun::run(const std::string& command, Checkpoint checkpoint, const RunOptions& options, ChainResult& result) {
  identify_run(checkpoint, command, space_.model(), filters());
  space_.identify(checkpoint);
  identify_data(checkpoint, space_.model());
  checkpoint.identify("warm-up", plan_.may_extend ? "as long as needed" : std::to_string(plan_.warmup))
      .identify("thinning", std::to_string(plan_.thin))
      .identify("paths", plan_.keep_paths ? "kept" : "not kept");
  const Checkpoint::Transfer state = [&](Archive& archive) {
    archive.record("ChainRun")
        .field("iteration", iteration_)
        .field("walkers", walkers_)
        .field("warmup", warmup_)
        .field("pilots", pilots_)
        .field("paths", paths_)
        .field("failures", failed())
        .field("warmup_failures", warmup_failures_)
        .field("draws", draws_)
        .field("kept_paths", kept_paths_)
        .field("method", [&] { transfer(archive); });
  };
  checkpoint.restore(state);
  if (const auto checks = ChecksOf01::of(checkpoint)) {
    checks->priors(space_, walkers_.points);
    check(*checks, draws_);
  }
  if (iteration_ > plan_.iterations()) {
    throw InputError(fmt::format("{} is already past {} draws: ask for at least {}", checkpoint.path(), plan_.draws,
                                 (iteration_ - plan_.warmup + plan_.thin - 1) / plan_.thin));
  }
  draws_.reserve(plan_.draws * plan_.chains * (space_.reported().size() + 1));
  if (plan_.keep_paths) kept_paths_.reserve(plan_.draws * plan_.chains * path_size(space_));

  Heartbeat heartbeat(options.progress);
  const auto run_to = [&](std::size_t last) {
    while (iteration_ < last) {
      for (std::size_t left = warming() || iteration_ == 0 ? 1 : next_stretch(last - iteration_); left > 0; --left)
        step();
      heartbeat({"iterations", iteration_ + extra_warmup(),
                 plan_.iterations() + pilots_.wanted() * pilots_.length() + warmup_.repeated()});
      checkpoint.poll(state);
    }
  };
  run_to(plan_.warmup);
  const Stopwatch sampling;
  run_to(plan_.iterations());
  result.sampling_seconds = sampling.seconds();
  checkpoint.try_save(state);
  conclude(result, options.threads);
}

void ChainRun::conclude(ChainResult& result, std::size_t threads) {
  const Rows& rows = space_.model().rows();
  const Walkers::Counts& counts = walkers_.counts;
  result.chains = plan_.chains, result.draws = plan_.draws, result.warmup = plan_.warmup + extra_warmup();
  result.particles = filters().options().particles;
  result.estimation = space_.estimation();
  result.run = filters().info();
  result.warnings = rows.warnings;
  if (space_.units() == 1) {
    result.times = rows.times(), result.dates = rows.dates;
    result.observed = observed_columns(space_.model());
  }

  const Angles angles(space_.model());
  summarise(result, angles, threads);
  if (plan_.keep_paths) add_paths(result, angles);

  for (const std::size_t accepted : counts.accepted) {
    result.acceptance.push_back(static_cast<double>(accepted) / static_cast<double>(counts.proposals));
  }
  result.outside_prior = counts.outside_prior;
  result.failed = std::min(failed().count - warmup_failures_, counts.zero_likelihood);
  result.collapsed = counts.zero_likelihood - result.failed;
  failed().warn(result.warnings);
  warn_of_poor_mixing(result);
}

// On one thread, a million draws take as long to summarise as a GPU took to make them.
void ChainRun::summarise(ChainResult& result, const Angles& angles, std::size_t threads) const {
  constexpr std::size_t draws_worth_a_thread = 100'000;
  const std::size_t count = space_.reported().size();
  if (threads == 0) threads = std::thread::hardware_concurrency();
  if (result.chains * result.draws < draws_worth_a_thread) threads = 1;
  result.parameters.resize(count);
  result.summary.resize(count);
  parallel_for(count + 1, threads, [&](std::size_t k) {
    std::vector<double> draws = by_chain(draws_, plan_.chains, count + 1, k);
    if (k == count) return result.log_posterior.swap(draws);
    const auto& [name, place] = space_.reported()[k];
    const auto range = angles[space_.model().outline().parameters[place % space_.parameters()].name];
    result.summary[k] = summarise_chains(name, draws, result.chains, result.summary.levels, threads / count, range);
    result.parameters[k] = {name, std::move(draws)};
  });
}

void ChainRun::add_paths(ChainResult& result, const Angles& angles) const {
  const std::vector<std::string> names = Genealogy(space_.model().outline()).names;
  const std::size_t rows = result.times.size(), count = plan_.chains * plan_.draws;
  result.states.add(names, result.summary.levels.size());
  std::vector<double> at_row(count);
  for (std::size_t k = 0; k < names.size(); ++k) {
    std::vector<double> paths(count * rows);
    for (std::size_t i = 0; i < count; ++i) {
      const double* path = &kept_paths_[(i % plan_.draws * plan_.chains + i / plan_.draws) * rows * names.size() + k];
      for (std::size_t row = 0; row < rows; ++row) paths[i * rows + row] = path[row * names.size()];
    }
    Estimates& estimates = result.states[k];
    for (std::size_t row = 0; row < rows; ++row) {
      for (std::size_t i = 0; i < count; ++i) at_row[i] = paths[i * rows + row];
      append(estimates, summarise_weighted("", at_row, {}, result.summary.levels, angles[names[k]]));
    }
    result.paths.emplace_back(names[k], std::move(paths));
  }
}

}  // namespace fit

const std::vector<double>& ChainResult::operator[](std::string_view name) const {
  std::vector<std::string> names;
  for (const std::vector<Column>* columns : {&parameters, &paths}) {
    for (const auto& [own, values] : *columns) {
      if (own == name) return values;
      names.push_back(own);
    }
  }
  throw InputError(fmt::format("there are no draws of '{}'; there are those of {}", name, listed(names)));
}

Dataset ChainResult::dataset() const {
  Dataset all;
  summary.write(all.group("summary"));
  Dataset::Group& posterior = all.group("posterior").counter("chain", chains).counter("draw", draws);
  for (const auto& [name, values] : parameters) posterior.add(name, {"chain", "draw"}, values);
  if (!paths.empty()) posterior.coordinates("time", times, dates);
  for (const auto& [name, values] : paths) posterior.add(name, {"chain", "draw", "time"}, values);
  all.group("sample_stats").counter("chain", chains).counter("draw", draws).add("lp", {"chain", "draw"}, log_posterior);
  write_observed(all, observed, times, dates);
  estimation.write(all);
  all.set("particles", particles).set("warmup", warmup);
  all.set("acceptance", std::accumulate(acceptance.begin(), acceptance.end(), 0.0) / static_cast<double>(chains));
  return all;
}

}  // namespace shoal
