#pragma once
// Markov chains over a model's parameters that take their Metropolis-Hastings steps together, so that one batch of
// filters evaluates all their proposals. They are the chains of PMMH and particle Gibbs, and the parameter particles of
// SMC^2. parameter_space.hpp defines "cell" and "round".

#include <array>

#include "algorithm/common/batch_control.hpp"
#include "algorithm/fit/batch_likelihood.hpp"
#include "algorithm/fit/proposal.hpp"

namespace shoal::fit {

// Totals over some proposals. `distance` sums the squared lengths of the accepted moves, in sds of the target.
struct MoveStatistics {
  double proposed = 0, accepted = 0, distance = 0;

  double acceptance() const { return accepted / std::max(proposed, 1.0); }
  double mean_distance() const { return distance / std::max(proposed, 1.0); }
  void serialize(Archive& archive) {
    archive.record("Score").field("proposed", proposed).field("accepted", accepted).field("distance", distance);
  }
};

// Coordinates that are proposed and accepted together: either those that all units share, or one unit's own.
struct ParameterBlock {
  std::size_t first_unit, units;  // The units whose likelihoods depend on the block.
  std::size_t offset;             // Of the block's first coordinate within a cell.
  Proposal proposal;
  MoveStatistics latest;                     // Of the last step alone.
  std::array<MoveStatistics, 2> statistics;  // By Move, since the caller last cleared them.

  void serialize(Archive& archive) { archive.record("Block").field("proposal", proposal).field("scores", statistics); }
};

class MetropolisChains {
 public:
  // A set of blocks: that of the shared parameters, or those of every unit's own.
  enum class Level { Shared, PerUnit };

  // What became of the proposals since clear_counts() was last called.
  struct Counts {
    std::size_t proposals = 0;  // Made by each chain.
    std::size_t outside_prior = 0, zero_likelihood = 0;
    std::vector<std::size_t> accepted;  // By chain.

    void serialize(Archive& archive) {
      archive.record("Counts")
          .field("proposals", proposals)
          .field("outside_prior", outside_prior)
          .field("zero_likelihood", zero_likelihood)
          .field("accepted", accepted);
    }
  };

  MetropolisChains(ParameterSpace& space, std::size_t count);

  std::size_t count() const { return count_; }
  std::span<ParameterBlock> blocks_at(Level level);
  PointsView view(const ParameterBlock& block) const;
  double log_posterior(std::size_t chain) const;

  // Draws every chain's point from the prior, and gives it a log-likelihood of 0.
  void draw();
  // Starts each chain at the best of `least` draws from the prior. While some chain's posterior density is still 0, it
  // goes on drawing for that chain, up to `most` times. Returns whether every chain has a start.
  bool find_starts(BatchLikelihood& likelihood, std::size_t least, std::size_t most);
  // Moves each chain to its entry of `coordinates`, unless the posterior density there is 0.
  void move_to(BatchLikelihood& likelihood, std::vector<double> coordinates);
  // One Metropolis-Hastings step of every block of a level. The units are independent given the shared parameters, so
  // each unit's block is accepted or rejected separately.
  void update(BatchLikelihood& likelihood, Level level, Move move);
  // Appends to `draws` each chain's reported parameters and its log posterior.
  void record(std::vector<double>& draws) const;
  // Replaces the likelihood estimates at the current points by new ones. That breaks the chains' invariance, so it is
  // for the warm-up only.
  void refresh(BatchLikelihood& likelihood);
  // The variance of the log-likelihood estimate at a typical chain's point, from `replicates` new estimates at each.
  double log_likelihood_variance(BatchLikelihood& likelihood, std::size_t replicates);
  // Makes chain i a copy of chain `sources[i]`.
  void copy(std::span<const std::size_t> sources);
  void clear_counts() { counts = {.accepted = std::vector<std::size_t>(count_)}; }

  void serialize(Archive& archive);

  Points points;
  std::vector<double> log_likelihoods;  // By cell.
  std::vector<ParameterBlock> blocks;
  Counts counts;
  std::uint32_t round = 0;  // The round of the next random draws.

 private:
  double log_density(const Points& at, const std::vector<double>& likelihoods, std::size_t first,
                     std::size_t cells) const;
  void propose(std::span<const ParameterBlock> chosen, Move move);
  void accept_or_reject(ParameterBlock& block, Move move, const std::vector<double>& likelihoods);
  void keep_accepted(BatchLikelihood& likelihood, const std::vector<double>& likelihoods);

  ParameterSpace& space_;
  std::size_t count_, units_, width_, parameters_;
  HostFunction draw_randoms_;

  // Work space that every step reuses. A block reads the random numbers of its first cell.
  Points proposed_;
  std::vector<double> randoms_;
  std::vector<Proposal::Outcome> outcomes_;  // [block's first unit][chain]
  Flags skip_, accepted_;
  std::vector<std::size_t> accepted_cells_;  // The indices of the accepted cells.
};

// Divides `values` into one entry for each of `sources`, and makes entry i a copy of entry `sources[i]`.
void copy_entries(std::vector<double>& values, std::span<const std::size_t> sources);

}  // namespace shoal::fit
