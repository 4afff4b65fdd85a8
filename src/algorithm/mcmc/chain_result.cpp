// Turning the draws of Markov chains into a ChainResult: summaries, convergence warnings, and the layout as a Dataset.

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <thread>

#include "algorithm/common/genealogy.hpp"
#include "algorithm/common/parallel_for.hpp"
#include "algorithm/common/row_outputs.hpp"
#include "algorithm/mcmc/chain_run.hpp"
#include "support/lists.hpp"

namespace shoal {
namespace fit {
namespace {

constexpr double highest_r_hat = 1.01, lowest_ess = 400, lowest_acceptance = 0.02;

// Extracts number k from an array laid out as [draw][chain][width], and lays it out as [chain][draw]. Transposing by
// tiles keeps both arrays in the cache.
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

void ChainRun::conclude(ChainResult& result, std::size_t threads) {
  const Rows& rows = space_.model().rows();
  const MetropolisChains::Counts& counts = chains_.counts;
  result.chains = plan_.chains, result.draws = plan_.draws, result.warmup = plan_.warmup + warmup_.repeated();
  result.particles = sampler().options().particles;
  result.estimation = space_.estimation();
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
  result.failed = std::min(filters_.failures.count - warmup_failures_, counts.zero_likelihood);
  result.collapsed = counts.zero_likelihood - result.failed;
  filters_.failures.warn(result.warnings);
  warn_of_poor_mixing(result);
}

// The parameters are summarised in parallel, since on one thread a million draws take as long to summarise as a GPU
// takes to make them.
void ChainRun::summarise(ChainResult& result, const Angles& angles, std::size_t threads) const {
  constexpr std::size_t draws_worth_a_thread = 4000;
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
