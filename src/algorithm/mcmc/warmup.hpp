#pragma once
// The warm-up of several chains, which adapts their proposals. Whatever is pooled over chains is summed here in the
// chains' order, so that it does not depend on threads or ranks.

#include <optional>

#include "algorithm/fit/metropolis_chains.hpp"

namespace shoal::fit {

// The warm-up runs in windows of growing length. A random walk's scale follows its acceptance rate at every step. At
// the end of each window, the proposal takes the covariance of the chains in that window. The last window only tunes
// the scale. While the log posterior is still rising, the warm-up goes back to its short windows.
class Warmup {
 public:
  enum class Kind {
    Posterior,   // Each iteration is one step on the posterior, as in PMMH.
    Conditional  // Each iteration is many steps on a new conditional distribution, as in particle Gibbs.
  };

  Warmup(MetropolisChains& chains, std::size_t iterations, Kind kind, bool may_extend);

  bool has_windows() const { return !ends_.empty(); }
  // The kind of proposal to make in an iteration, during the warm-up or after it.
  Move move(MetropolisChains::Level level, std::size_t iteration) const;

  void begin_iteration(std::size_t iteration);
  // Adapts the scale after a step of a level. `variance` is that of the log-likelihood estimate, which limits the
  // acceptance rate.
  void rescale(MetropolisChains::Level level, Move move, double variance);
  // If a window has ended, returns the iteration to go on from. sources() then says which chain each one has become a
  // copy of.
  std::optional<std::size_t> end_iteration(std::size_t iteration);

  const std::vector<std::size_t>& sources() const { return sources_; }
  // The iterations that have been repeated because the log posterior was still rising.
  std::size_t repeated() const { return repeated_; }
  std::size_t restarts() const { return restarts_; }

  void serialize(Archive& archive) {
    archive.record("Warmup")
        .field("window_start", window_start_)
        .field("excursions", window_moments_)
        .field("heights", log_posteriors_)
        .field("walks", walks_)
        .field("jump_shares", independence_shares_)
        .field("restarts", restarts_)
        .field("repeated", repeated_)
        .field("last_height", last_log_posterior_);
  }

 private:
  double dimension() const;
  bool is_rising(double log_posterior) const;
  void restart_stuck_chains(const std::vector<std::size_t>& donors);
  void choose_independence_shares();

  MetropolisChains& chains_;
  std::size_t iterations_;
  Kind kind_;
  bool may_extend_;
  std::vector<std::size_t> ends_;  // The iteration at which each window ends.
  std::vector<std::size_t> sources_;

  std::size_t window_start_ = 0;
  std::vector<WindowMoments> window_moments_;  // By block.
  std::vector<double> log_posteriors_;         // By chain: its log posteriors in this window, summed.
  // By level: the random-walk steps in this window, and the share of independence proposals.
  std::array<double, 2> walks_ = {}, independence_shares_ = {};
  std::size_t restarts_ = 0, repeated_ = 0;
  double last_log_posterior_ = 0;
};

}  // namespace shoal::fit
