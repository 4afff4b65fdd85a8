#include "algorithm/mcmc/warmup.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace shoal::fit {
namespace {

using Level = Walkers::Level;

// As shares of the warm-up.
constexpr std::array window_ends = {0.025, 0.05, 0.1, 0.15, 0.22, 0.32, 0.45, 0.65, 0.9};
constexpr double first_restart = 0.12, chains_have_met = 0.4, last_restart = 0.7;
constexpr std::size_t shortest_window = 10, repeated_window = 2, most_extension = 10;

constexpr double trial_jump_share = 0.3, low_jump_share = 0.1, high_jump_share = 0.7;

std::size_t place_of(Level level) { return static_cast<std::size_t>(level); }

}  // namespace

Warmup::Warmup(Walkers& walkers, std::size_t iterations, Shape shape, bool may_extend)
    : walkers_(walkers),
      iterations_(iterations),
      shape_(shape),
      may_extend_(may_extend),
      sources_(walkers.count()),
      excursions_(walkers.blocks.size()),
      heights_(walkers.count()) {
  for (const double share : window_ends) {
    const auto end = static_cast<std::size_t>(share * static_cast<double>(iterations));
    if (end >= (ends_.empty() ? 0 : ends_.back()) + shortest_window) ends_.push_back(end);
  }
}

// Evenly spread, and the same for every chain.
Move Warmup::move(Level level, std::size_t iteration) const {
  const double share = jump_shares_.at(place_of(level)), before = share * static_cast<double>(iteration);
  return std::floor(before + share) > std::floor(before) ? Move::Jump : Move::Walk;
}

void Warmup::begin_iteration(std::size_t iteration) {
  if (iteration != window_start_ && shape_ == Shape::Posterior) return;
  for (std::size_t b = 0; b < excursions_.size(); ++b) excursions_[b].anchor(walkers_.cloud(walkers_.blocks[b]));
}

// With a normal error of variance v, even a step of no length is accepted with probability erfc(sqrt(v) / 2) only.
void Warmup::rescale(Level level, Move move, double noise) {
  if (move != Move::Walk) return;
  const bool settling = !ends_.empty() && window_start_ == ends_.back();
  const double gain = 0.25 / std::pow(1 + walks_.at(place_of(level))++ / 5, 0.7);
  const std::span<Block> blocks = walkers_.blocks_at(level);
  const double ceiling = std::erfc(std::sqrt(noise / static_cast<double>(blocks.size())) / 2);
  for (Block& block : blocks) {
    const double wanted = std::max(0.04, (0.24 + 0.2 / static_cast<double>(block.proposal.size())) * ceiling);
    const double change = std::exp(gain * std::min(block.latest.acceptance() / wanted - 1, 4.0));
    block.proposal.scale = std::clamp(block.proposal.scale * change, settling ? 0.1 : 1e-3, 10.0);
  }
}

std::optional<std::size_t> Warmup::end_iteration(std::size_t iteration) {
  std::vector<Block>& blocks = walkers_.blocks;
  for (std::size_t b = 0; b < blocks.size(); ++b) excursions_[b].add(walkers_.cloud(blocks[b]));
  for (std::size_t c = 0; c < heights_.size(); ++c) heights_[c] += walkers_.log_posterior(c);
  const std::size_t done = iteration + 1;
  if (done == iterations_) choose_jump_shares();
  if (!std::ranges::binary_search(ends_, done)) return std::nullopt;

  const double share = static_cast<double>(done) / static_cast<double>(iterations_);
  for (double& height : heights_) height /= static_cast<double>(done - window_start_);
  const std::vector<std::size_t> best = leaders();
  const bool climbing = is_climbing(heights_[best.back()]) && done > ends_.at(repeated_window - 1);
  const bool posterior = shape_ == Shape::Posterior, met = posterior && share > chains_have_met && !climbing;
  last_height_ = heights_[best.back()];
  std::iota(sources_.begin(), sources_.end(), 0);
  if (posterior && share > first_restart && share < last_restart) restart_stragglers(best);
  for (std::size_t b = 0; b < blocks.size(); ++b) {
    Excursions& seen = excursions_[b];
    blocks[b].proposal.fit(met         ? seen.pooled(sources_)
                           : posterior ? seen.within()
                                       : seen.of_pairs(),
                           blocks[b].scores[0].accepted + blocks[b].scores[1].accepted);
    blocks[b].scores = {};
    seen.clear();
  }
  for (const Level level : {Level::Shared, Level::Own}) {
    const std::span<Block> own = walkers_.blocks_at(level);
    jump_shares_.at(place_of(level)) = met && !own.empty() && own.front().proposal.can_jump() ? trial_jump_share : 0;
  }
  std::ranges::fill(heights_, 0);
  walks_ = {};
  window_start_ = climbing ? ends_[repeated_window - 1] : done;
  repeated_ += done - window_start_;
  return window_start_;
}

// A chain this far below the others is not in a mode of any weight. Those in modes that matter stay, for R-hat to see.
void Warmup::restart_stragglers(const std::vector<std::size_t>& donors) {
  const double lowest = heights_[donors.back()] - (12 + 4 * std::sqrt(dimension()));
  for (std::size_t c = 0; c < sources_.size(); ++c) {
    if (heights_[c] < lowest) sources_[c] = donors[restarts_++ % donors.size()];
  }
  walkers_.copy(sources_);
}

// The best quarter of the chains, from the highest down.
std::vector<std::size_t> Warmup::leaders() const {
  std::vector<std::size_t> ranked(heights_.size());
  std::iota(ranked.begin(), ranked.end(), 0);
  std::ranges::stable_sort(ranked, std::greater(), [&](std::size_t c) { return heights_[c]; });
  ranked.resize(ranked.size() / 4 + 1);
  return ranked;
}

double Warmup::dimension() const {
  double total = 0;
  for (const Block& block : walkers_.blocks) total += static_cast<double>(block.proposal.size());
  return total;
}

// At rest, a log posterior has an sd of about the root of half the dimension.
bool Warmup::is_climbing(double height) const {
  return may_extend_ && shape_ == Shape::Posterior && repeated_ < most_extension * iterations_ &&
         height > last_height_ + 1 + std::sqrt(dimension());
}

void Warmup::choose_jump_shares() {
  for (const Level level : {Level::Shared, Level::Own}) {
    double gain = 0;
    for (const Block& block : walkers_.blocks_at(level)) {
      gain += block.scores[1].mean_distance() - block.scores[0].mean_distance();
    }
    double& share = jump_shares_.at(place_of(level));
    if (share > 0) share = gain > 0 ? high_jump_share : low_jump_share;
  }
}

}  // namespace shoal::fit
