#pragma once
// Points that take Metropolis steps together: the chains of PMMH and particle Gibbs, and the particles of SMC^2.

#include <array>

#include "algorithm/common/batch_control.hpp"
#include "algorithm/fit/likelihoods.hpp"
#include "algorithm/fit/proposal.hpp"

namespace shoal::fit {

// How some proposals fared.
struct Score {
  double proposed = 0, accepted = 0, distance = 0;

  double acceptance() const { return accepted / std::max(proposed, 1.0); }
  double mean_distance() const { return distance / std::max(proposed, 1.0); }
  void serialize(Archive& archive) {
    archive.record("Score").field("proposed", proposed).field("accepted", accepted).field("distance", distance);
  }
};

// Coordinates that are proposed together: those that the units share, or one unit's own.
struct Block {
  std::size_t first_unit, units;  // whose likelihoods they change
  std::size_t offset;             // within a cell
  Proposal proposal;
  Score latest;                 // of the last update
  std::array<Score, 2> scores;  // by Move, until someone clears them

  void serialize(Archive& archive) { archive.record("Block").field("proposal", proposal).field("scores", scores); }
};

class Walkers {
 public:
  enum class Level { Shared, Own };

  // Since someone last cleared them.
  struct Counts {
    std::size_t proposals = 0;  // of each walker
    std::size_t outside_prior = 0, zero_likelihood = 0;
    std::vector<std::size_t> accepted;  // by walker

    void serialize(Archive& archive) {
      archive.record("Counts")
          .field("proposals", proposals)
          .field("outside_prior", outside_prior)
          .field("zero_likelihood", zero_likelihood)
          .field("accepted", accepted);
    }
  };

  Walkers(Space& space, std::size_t count);

  std::size_t count() const { return count_; }
  std::span<Block> blocks_at(Level level);
  Cloud cloud(const Block& block) const;
  double log_posterior(std::size_t walker) const;

  // Draws every walker from the prior, with a log-likelihood of 0.
  void draw();
  // Gives each walker the best of at least `least` starts, and goes on for up to `most` while some walker has none
  // that the data allows. Returns whether all have.
  bool find_starts(Target& target, std::size_t least, std::size_t most);
  // Puts each walker at its own of these coordinates, unless the data then rules it out.
  void move_to(Target& target, std::vector<double> coordinates);
  // One Metropolis step of every block of a level. Units are independent given the rest, so each decides for itself.
  void update(Target& target, Level level, Move move);
  // Appends each walker's reported parameters and its log posterior.
  void record(std::vector<double>& draws) const;
  // Estimates the likelihoods anew, which is for the warm-up only.
  void refresh(Target& target);
  // The variance of a walker's log-likelihood, by `replicates` new estimates of each.
  double noise(Target& target, std::size_t replicates);
  // Makes each walker a copy of its entry in `sources`.
  void copy(std::span<const std::size_t> sources);
  void clear_counts() { counts = {.accepted = std::vector<std::size_t>(count_)}; }

  void serialize(Archive& archive);

  Points points;
  std::vector<double> log_likelihoods;  // by cell
  std::vector<Block> blocks;
  Counts counts;
  std::uint32_t round = 0;  // addresses the next draws

 private:
  double log_density(const Points& at, const std::vector<double>& likelihoods, std::size_t first,
                     std::size_t cells) const;
  void propose(const Block& block, Move move);
  void decide(Block& block, Move move, const std::vector<double>& likelihoods);
  void take(const std::vector<double>& likelihoods);

  Space& space_;
  std::size_t count_, units_, width_, parameters_;
  HostMap dice_;

  // Reused by every update. An update's dice are at the first cell of their block.
  Points proposed_;
  std::vector<double> noise_;
  std::vector<Proposal::Step> steps_;  // [block's first unit][walker]
  Flags skip_, taken_;
  std::vector<std::size_t> listed_;  // the cells taken
};

// `values` has an entry of some width for each of `sources`, which becomes a copy of the entry named there.
void copy_entries(std::vector<double>& values, std::span<const std::size_t> sources);

}  // namespace shoal::fit
