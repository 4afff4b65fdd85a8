// Adapting the proposals of several chains during their warm-up.

#include "algorithm/mcmc/warmup.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "algorithm/common/indices.hpp"
#include "algorithm/diagnostics/pareto.hpp"

namespace shoal::fit {
namespace {

using Level = MetropolisChains::Level;

// These are shares of the warm-up's length. Draws from before `first_kept` serve one fit and are then forgotten.
constexpr std::array window_ends = {0.025, 0.05, 0.1, 0.2, 0.4, 0.75};
constexpr double first_kept = 0.3;
constexpr std::size_t shortest_window = 10, repeated_window = 2, most_extension = 10;
constexpr std::size_t steps_between_rescalings = 20, sweeps_between_rescalings = 4, most_draws_of_a_window = 4000;

// The share of independence moves: while they are on trial, and then if they do worse or better than the random walk.
// It is only even if they do better but their tails may be too light, since a chain can stick where they seldom go.
constexpr double trial_share = 0.3, low_share = 0.1, even_share = 0.5, high_share = 0.9;
constexpr double highest_pareto_shape = 0.7;

// The running sums of a window in version 0.1, which are read and then not needed.
struct WindowSumsOf01 {
  void serialize(Archive& archive) {
    std::size_t size = 0;
    double count = 0;
    std::vector<double> sums;
    archive.record("Excursions")
        .field("size", size)
        .field("count", count)
        .field("anchors", sums)
        .field("sums", sums)
        .field("products", sums);
  }
};

}  // namespace

Warmup::Warmup(MetropolisChains& chains, std::size_t iterations, Kind kind, bool may_extend)
    : chains_(chains),
      iterations_(iterations),
      kind_(kind),
      may_extend_(may_extend),
      records_(chains.blocks.size()),
      log_posteriors_(chains.count()) {
  for (const double share : window_ends) {
    const auto end = static_cast<std::size_t>(share * static_cast<double>(iterations));
    if (end >= (ends_.empty() ? 0 : ends_.back()) + shortest_window) ends_.push_back(end);
  }
}

void Warmup::adopt(const MetropolisChains& population) {
  for (std::size_t b = 0; b < records_.size(); ++b) {
    records_[b] = {.population = population.coordinates_of(population.blocks[b])};
    chains_.blocks[b].proposal = population.blocks[b].proposal;
    chains_.blocks[b].proposal.fit(records_[b].population);
    chains_.blocks[b].statistics = {};
  }
  log_weights_.clear();
  choose_independence_shares(population);
}

// Independence proposals are spread evenly over the steps, and are made by all chains at once.
Move Warmup::move(Level level, std::size_t step) const {
  const double share = independence_shares_.at(static_cast<std::size_t>(level));
  const double before = share * static_cast<double>(step);
  return std::floor(before + share) > std::floor(before) ? Move::Independence : Move::RandomWalk;
}

std::size_t Warmup::window_end(std::size_t iteration) const {
  const auto next = std::ranges::upper_bound(ends_, iteration);
  return next == ends_.end() ? iterations_ : *next;
}

// Where the random walk makes few of the moves, it is rescaled only once in a window.
std::size_t Warmup::unchanged_iterations(std::size_t iteration) const {
  const std::size_t left = window_end(iteration) - iteration;
  if (std::ranges::max(independence_shares_) == high_share) return left;
  const std::size_t period = kind_ == Kind::Posterior ? steps_between_rescalings : sweeps_between_rescalings;
  return std::min(left, period - iteration % period);
}

void Warmup::begin_iteration() {
  if (kind_ == Kind::Conditional) before_.coordinates = chains_.points.coordinates;
}

void Warmup::add_step(const MetropolisChains::Step& step) {
  if (step.move != Move::Independence || chains_.blocks.size() > 1) return;
  for (std::size_t c = 0; c < chains_.count() && log_weights_.size() < most_draws_of_a_window; ++c) {
    const ChainPoint proposed = chains_.point_in(step.proposed, step.log_likelihoods, c);
    log_weights_.push_back(chains_.log_posterior(proposed) -
                           chains_.blocks[0].proposal.log_density(proposed.coordinates));
  }
}

// A random walk in d dimensions takes of the order of d steps to bring anything new, so its draws are thinned by that.
void Warmup::gather_draws(std::size_t iteration) {
  const std::size_t end = window_end(iteration),
                    sparse = (end - window_start_) * chains_.count() / most_draws_of_a_window;
  const bool walks = kind_ == Kind::Posterior && std::ranges::max(independence_shares_) < even_share;
  for (std::size_t b = 0; b < records_.size(); ++b) {
    const ParameterBlock& block = chains_.blocks[b];
    if ((end - 1 - iteration) % std::max(sparse + 1, walks ? block.proposal.size() / 2 : 1) != 0) continue;
    const std::vector<double> now = chains_.coordinates_of(block);
    records_[b].draws.insert(records_[b].draws.end(), now.begin(), now.end());
    if (kind_ == Kind::Posterior) continue;
    for (std::size_t at = 0; at < now.size(); ++at) {
      records_[b].displacements.push_back((now[at] - before_.coordinates[at]) / std::numbers::sqrt2);
    }
  }
}

// In the last window the scale is kept from collapsing, as it would if a chain were stuck on a lucky estimate.
void Warmup::rescale(double variance) {
  const bool settling = !ends_.empty() && window_start_ == ends_.back();
  for (std::size_t b = 0; b < records_.size(); ++b) {
    ParameterBlock& block = chains_.blocks[b];
    const MoveStatistics now = block.statistics[0], before = std::exchange(records_[b].rescaled_at, now);
    const double share = static_cast<double>(block.units) / static_cast<double>(chains_.space().units());
    block.proposal.rescale({now.proposed - before.proposed, now.accepted - before.accepted}, share * variance);
    if (settling) block.proposal.scale = std::max(block.proposal.scale, 0.1);
  }
}

// At stationarity the log posterior has an sd of about sqrt(dimension / 2), so a clearly larger rise between windows
// means that the chains have not yet arrived.
bool Warmup::is_rising(double log_posterior) const {
  double dimension = 0;
  for (const ParameterBlock& block : chains_.blocks) dimension += static_cast<double>(block.proposal.size());
  return may_extend_ && kind_ == Kind::Posterior && repeated_ < most_extension * iterations_ &&
         log_posterior > last_log_posterior_ + 2 + std::sqrt(dimension);
}

void Warmup::fit_proposals(bool keeps_draws) {
  for (std::size_t b = 0; b < records_.size(); ++b) {
    BlockRecord& record = records_[b];
    std::vector<double> all = record.population;
    all.insert(all.end(), record.draws.begin(), record.draws.end());
    Proposal& proposal = chains_.blocks[b].proposal;
    kind_ == Kind::Posterior ? proposal.fit(all) : proposal.fit(all, record.displacements);
    chains_.blocks[b].statistics = {};
    record.rescaled_at = {};
    if (!keeps_draws) record.draws.clear(), record.displacements.clear();
  }
}

// Sets the shares from how the moves of some chains have fared. Where a chain makes several kinds of step, its
// proposals have no importance weights to check, so the share is never high.
void Warmup::choose_independence_shares(const MetropolisChains& tried) {
  const bool may_be_high = kind_ == Kind::Posterior && tried.blocks.size() == 1 &&
                           !(pareto_shape(std::exchange(log_weights_, {})) > highest_pareto_shape);
  for (const Level level : tried.levels()) {
    MoveStatistics walks, independent;
    for (const ParameterBlock& block : tried.blocks_at(level)) {
      walks.add(block.statistics[0]), independent.add(block.statistics[1]);
    }
    if (!tried.blocks_at(level).front().proposal.allows_independence()) continue;
    share_of(level) = independent.proposed == 0                              ? trial_share
                      : independent.mean_distance() <= walks.mean_distance() ? low_share
                      : may_be_high                                          ? high_share
                                                                             : even_share;
  }
}

std::optional<std::size_t> Warmup::end_iteration(std::size_t iteration, double variance) {
  gather_draws(iteration);
  for (std::size_t c = 0; c < log_posteriors_.size(); ++c) log_posteriors_[c] += chains_.log_posterior(c);
  const std::size_t done = iteration + 1;
  if (unchanged_iterations(iteration) == 1) rescale(variance);
  if (done == iterations_) {
    if (!ends_.empty()) choose_independence_shares(chains_);
    records_.assign(records_.size(), {});
  }
  if (!std::ranges::binary_search(ends_, done)) return std::nullopt;

  const double height = log_posteriors_[descending_order(log_posteriors_)[chains_.count() / 4]] /
                        static_cast<double>(done - window_start_);
  const bool rising = is_rising(height) && done > ends_.at(repeated_window - 1);
  const bool settled = !rising && static_cast<double>(done) > first_kept * static_cast<double>(iterations_);
  last_log_posterior_ = height;
  if (rising) {
    independence_shares_ = {};
    for (BlockRecord& record : records_) record.population.clear();
  } else if (settled || !records_.front().population.empty()) {
    log_weights_.clear();  // The proposal that they judge is about to be replaced.
    choose_independence_shares(chains_);
  }
  fit_proposals(settled);
  std::ranges::fill(log_posteriors_, 0);
  window_start_ = rising ? ends_[repeated_window - 1] : done;
  repeated_ += done - window_start_;
  return window_start_;
}

// A window of version 0.1 goes on with the proposals that it had, and gathers its draws from there.
void Warmup::serialize(Archive& archive) {
  std::vector<WindowSumsOf01> sums;
  std::array<double, 2> walks = {};
  std::size_t restarts = 0;
  archive.record("Warmup")
      .field("window_start", window_start_)
      .field("excursions", sums)
      .field("heights", log_posteriors_)
      .field("walks", walks)
      .field("jump_shares", [&] { archive(share_of(Level::Shared), share_of(Level::PerUnit)); })
      .field("restarts", restarts)
      .field("repeated", repeated_)
      .field("last_height", last_log_posterior_)
      .optional_field("carrying_share", share_of(Level::Carrying))
      .optional_field("records", records_)
      .optional_field("log_weights", log_weights_);
}

}  // namespace shoal::fit
