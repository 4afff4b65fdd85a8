#pragma once
// The warm-up of several chains, which adapts their proposals. Whatever is pooled over chains is gathered here in the
// chains' order, so that it does not depend on threads or ranks.

#include <optional>

#include "algorithm/fit/metropolis_chains.hpp"

namespace shoal::fit {

// The warm-up runs in windows of growing length. At the end of each, the proposals are fitted to the starting
// population and the chains' draws, and the share of independence moves is set by how far each kind of move has
// travelled. The last window only tunes the random walk's scale. While the log posterior is still rising, the warm-up
// forgets its draws and goes back to its short windows.
class Warmup {
 public:
  enum class Kind {
    Posterior,   // Each iteration is one step on the posterior, as in PMMH.
    Conditional  // Each iteration is many steps on a new conditional distribution, as in particle Gibbs.
  };

  Warmup(MetropolisChains& chains, std::size_t iterations, Kind kind, bool may_extend);

  bool has_windows() const { return !ends_.empty(); }
  // Takes the first proposals, and the first draws to fit them to, from a population of posterior draws.
  void adopt(const MetropolisChains& population);
  // The kind of proposal to make in the nth step of a level, during the warm-up or after it.
  Move move(MetropolisChains::Level level, std::size_t step) const;
  // How many iterations, from this one on, use the present proposals.
  std::size_t unchanged_iterations(std::size_t iteration) const;

  void begin_iteration();
  void add_step(const MetropolisChains::Step& step);
  // If a window has ended, returns the iteration to go on from. `variance` is that of the log-likelihood estimate.
  std::optional<std::size_t> end_iteration(std::size_t iteration, double variance);

  // The iterations that have been repeated because the log posterior was still rising.
  std::size_t repeated() const { return repeated_; }

  void serialize(Archive& archive);

 private:
  // What is gathered about one block. Draws are [draw][coordinate].
  struct BlockRecord {
    std::vector<double> population, draws;
    // In particle Gibbs: each sweep's displacement over root 2, which has the covariance of the conditional target.
    std::vector<double> displacements;
    MoveStatistics rescaled_at;  // The random walk's statistics when its scale was last changed.

    void serialize(Archive& archive) { archive(population, draws, displacements, rescaled_at); }
  };

  double& share_of(MetropolisChains::Level level) { return independence_shares_.at(static_cast<std::size_t>(level)); }
  std::size_t window_end(std::size_t iteration) const;
  void gather_draws(std::size_t iteration);
  void rescale(double variance);
  bool is_rising(double log_posterior) const;
  void fit_proposals(bool keeps_draws);
  void choose_independence_shares(const MetropolisChains& tried);

  MetropolisChains& chains_;
  std::size_t iterations_;
  Kind kind_;
  bool may_extend_;
  std::vector<std::size_t> ends_;  // The iteration at which each window ends.
  Points before_;                  // The chains as the iteration began.

  std::size_t window_start_ = 0;
  std::vector<BlockRecord> records_;
  std::vector<double> log_posteriors_;              // By chain: its log posteriors in this window, summed.
  std::vector<double> log_weights_;                 // The importance weights of this window's independence proposals.
  std::array<double, 3> independence_shares_ = {};  // By level.
  std::size_t repeated_ = 0;
  double last_log_posterior_ = 0;
};

}  // namespace shoal::fit
