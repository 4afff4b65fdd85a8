// Adapting the proposals of several chains during their warm-up.

#include "algorithm/mcmc/warmup.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "algorithm/common/indices.hpp"

namespace shoal::fit {
namespace {

using Level = MetropolisChains::Level;

// These are shares of the warm-up's length.
constexpr std::array window_ends = {0.025, 0.05, 0.1, 0.15, 0.22, 0.32, 0.45, 0.65, 0.9};
constexpr double first_restart = 0.12, first_pooling = 0.4, last_restart = 0.7;
constexpr std::size_t shortest_window = 10, repeated_window = 2, most_extension = 10;

// The share of independence proposals: while they are on trial, and afterwards if they did worse or better than the
// random walk.
constexpr double trial_independence_share = 0.3, low_independence_share = 0.1, high_independence_share = 0.7;

std::size_t place_of(Level level) { return static_cast<std::size_t>(level); }

}  // namespace

Warmup::Warmup(MetropolisChains& chains, std::size_t iterations, Kind kind, bool may_extend)
    : chains_(chains),
      iterations_(iterations),
      kind_(kind),
      may_extend_(may_extend),
      sources_(chains.count()),
      window_moments_(chains.blocks.size()),
      log_posteriors_(chains.count()) {
  for (const double share : window_ends) {
    const auto end = static_cast<std::size_t>(share * static_cast<double>(iterations));
    if (end >= (ends_.empty() ? 0 : ends_.back()) + shortest_window) ends_.push_back(end);
  }
}

// Independence proposals are spread evenly over the iterations, and are made by all chains at once.
Move Warmup::move(Level level, std::size_t iteration) const {
  const double share = independence_shares_.at(place_of(level)), before = share * static_cast<double>(iteration);
  return std::floor(before + share) > std::floor(before) ? Move::Independence : Move::RandomWalk;
}

void Warmup::begin_iteration(std::size_t iteration) {
  if (iteration != window_start_ && kind_ == Kind::Posterior) return;
  for (std::size_t b = 0; b < window_moments_.size(); ++b) window_moments_[b].anchor(chains_.view(chains_.blocks[b]));
}

// When the log-likelihood estimate has a normal error of variance v, even a step of length 0 is accepted with
// probability only erfc(sqrt(v) / 2). The target acceptance rate is scaled by that.
void Warmup::rescale(Level level, Move move, double variance) {
  if (move != Move::RandomWalk) return;
  const bool settling = !ends_.empty() && window_start_ == ends_.back();
  const double gain = 0.25 / std::pow(1 + walks_.at(place_of(level))++ / 5, 0.7);
  const std::span<ParameterBlock> blocks = chains_.blocks_at(level);
  const double ceiling = std::erfc(std::sqrt(variance / static_cast<double>(blocks.size())) / 2);
  for (ParameterBlock& block : blocks) {
    const double wanted = std::max(0.04, (0.24 + 0.2 / static_cast<double>(block.proposal.size())) * ceiling);
    const double change = std::exp(gain * std::min(block.latest.acceptance() / wanted - 1, 4.0));
    block.proposal.scale = std::clamp(block.proposal.scale * change, settling ? 0.1 : 1e-3, 10.0);
  }
}

std::optional<std::size_t> Warmup::end_iteration(std::size_t iteration) {
  std::vector<ParameterBlock>& blocks = chains_.blocks;
  for (std::size_t b = 0; b < blocks.size(); ++b) window_moments_[b].add(chains_.view(blocks[b]));
  for (std::size_t c = 0; c < log_posteriors_.size(); ++c) log_posteriors_[c] += chains_.log_posterior(c);
  const std::size_t done = iteration + 1;
  if (done == iterations_) choose_independence_shares();
  if (!std::ranges::binary_search(ends_, done)) return std::nullopt;

  const double share = static_cast<double>(done) / static_cast<double>(iterations_);
  for (double& log_posterior : log_posteriors_) log_posterior /= static_cast<double>(done - window_start_);
  std::vector<std::size_t> best = descending_order(log_posteriors_);
  best.resize(best.size() / 4 + 1);
  const bool rising = is_rising(log_posteriors_[best.back()]) && done > ends_.at(repeated_window - 1);
  const bool posterior = kind_ == Kind::Posterior, pooled = posterior && share > first_pooling && !rising;
  last_log_posterior_ = log_posteriors_[best.back()];
  std::iota(sources_.begin(), sources_.end(), 0);
  if (posterior && share > first_restart && share < last_restart) restart_stuck_chains(best);
  for (std::size_t b = 0; b < blocks.size(); ++b) {
    WindowMoments& moments = window_moments_[b];
    blocks[b].proposal.fit(pooled      ? moments.pooled(sources_)
                           : posterior ? moments.within()
                                       : moments.of_pairs(),
                           blocks[b].statistics[0].accepted + blocks[b].statistics[1].accepted);
    blocks[b].statistics = {};
    moments = {};
  }
  for (const Level level : {Level::Shared, Level::PerUnit}) {
    const std::span<ParameterBlock> own = chains_.blocks_at(level);
    independence_shares_.at(place_of(level)) =
        pooled && !own.empty() && own.front().proposal.allows_independence() ? trial_independence_share : 0;
  }
  std::ranges::fill(log_posteriors_, 0);
  walks_ = {};
  window_start_ = rising ? ends_[repeated_window - 1] : done;
  repeated_ += done - window_start_;
  return window_start_;
}

// Replaces each chain whose log posterior is so far below the best that its mode can have no weight. Chains in modes
// that matter are left alone, so that R-hat shows them.
void Warmup::restart_stuck_chains(const std::vector<std::size_t>& donors) {
  const double lowest = log_posteriors_[donors.back()] - (12 + 4 * std::sqrt(dimension()));
  for (std::size_t c = 0; c < sources_.size(); ++c) {
    if (log_posteriors_[c] < lowest) sources_[c] = donors[restarts_++ % donors.size()];
  }
  chains_.copy(sources_);
}

double Warmup::dimension() const {
  double total = 0;
  for (const ParameterBlock& block : chains_.blocks) total += static_cast<double>(block.proposal.size());
  return total;
}

// At stationarity the log posterior has an sd of about sqrt(dimension / 2), so a clearly larger rise between windows
// means that the chains have not yet arrived.
bool Warmup::is_rising(double log_posterior) const {
  return may_extend_ && kind_ == Kind::Posterior && repeated_ < most_extension * iterations_ &&
         log_posterior > last_log_posterior_ + 1 + std::sqrt(dimension());
}

void Warmup::choose_independence_shares() {
  for (const Level level : {Level::Shared, Level::PerUnit}) {
    double gain = 0;
    for (const ParameterBlock& block : chains_.blocks_at(level)) {
      gain += block.statistics[1].mean_distance() - block.statistics[0].mean_distance();
    }
    double& share = independence_shares_.at(place_of(level));
    if (share > 0) share = gain > 0 ? high_independence_share : low_independence_share;
  }
}

}  // namespace shoal::fit
