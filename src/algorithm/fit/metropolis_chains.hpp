#pragma once
// Markov chains over a model's parameters that take their Metropolis-Hastings steps together, so that one batch of
// filters evaluates all their proposals. They are the chains of PMMH and particle Gibbs, the population that those
// start from, and the parameter particles of SMC^2. parameter_space.hpp defines "cell" and "round".

#include <array>

#include "algorithm/common/batch_control.hpp"
#include "algorithm/fit/batch_likelihood.hpp"
#include "algorithm/fit/proposal.hpp"
#include "algorithm/fit/unit_carrier.hpp"

namespace shoal::fit {

// Coordinates that are proposed and accepted together: either those that all units share, or one unit's own.
struct ParameterBlock {
  std::size_t first_unit, units;  // The units whose likelihoods depend on the block.
  std::size_t offset;             // Of the block's first coordinate within a cell.
  Proposal proposal;
  MoveStatistics latest;                     // Of the last step alone.
  std::array<MoveStatistics, 2> statistics;  // By Move, since the caller last cleared them.

  void serialize(Archive& archive) { archive.record("Block").field("proposal", proposal).field("scores", statistics); }
};

// One chain's point: where its cells begin in the arrays of a Points, and among the log-likelihoods.
struct ChainPoint {
  const double *coordinates, *log_priors, *log_likelihoods;
};

class MetropolisChains {
 public:
  // A set of blocks: that of the shared parameters, or those of every unit's own. A hierarchical model has a second
  // block of the shared parameters, whose moves carry the units' own along: see unit_carrier.hpp.
  enum class Level { Shared, PerUnit, Carrying };
  // What the prior's density is where a parameter rounds to its bound: see prior_tails.hpp.
  enum class Tails { Extended, Cut };

  // One Metropolis-Hastings step of every chain, in every block of a level.
  struct Step {
    Level level;
    Move move;
    std::uint32_t round;
    std::vector<double> randoms;  // [cell][Proposal::Random]. A block reads those of its first cell.
    Points proposed;
    std::vector<double> log_likelihoods;  // Of the proposed cells.
    std::vector<double> log_jacobians;    // By chain: that of the map that carried the units' own parameters.
  };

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

  MetropolisChains(ParameterSpace& space, std::size_t count, Tails tails = Tails::Extended);

  ParameterSpace& space() const { return space_; }
  std::size_t count() const { return count_; }
  // The levels that have any blocks.
  const std::vector<Level>& levels() const { return levels_; }
  std::span<ParameterBlock> blocks_at(Level level) { return part_at(std::span(blocks), level); }
  std::span<const ParameterBlock> blocks_at(Level level) const { return part_at(std::span(blocks), level); }
  // A block's coordinates in every chain: [chain][coordinate].
  std::vector<double> coordinates_of(const ParameterBlock& block) const;
  // A chain's parameters: [unit][parameter].
  std::span<const double> parameters_of(std::size_t chain) const {
    return std::span(points.parameters).subspan(chain * units_ * parameters_, units_ * parameters_);
  }
  ChainPoint point(std::size_t chain) const { return point_in(points, log_likelihoods, chain); }
  ChainPoint point_in(const Points& all, const std::vector<double>& likelihoods, std::size_t chain) const;
  double log_posterior(const ChainPoint& at) const { return log_density(at, 0, units_); }
  double log_posterior(std::size_t chain) const { return log_posterior(point(chain)); }

  // Draws every chain's point from the prior, and gives it a log-likelihood of 0.
  void draw();
  // Starts each chain at the first of its candidates whose posterior density is above 0. `candidates` gives the
  // coordinates of one for every chain, and is called until `enough` chains have a start or `most` times. The other
  // chains then copy those. Returns the chain that each is a copy of, or nothing if none found a start.
  std::vector<std::size_t> find_starts(BatchLikelihood& likelihood,
                                       const std::function<std::vector<double>()>& candidates, std::size_t enough,
                                       std::size_t most);
  // One Metropolis-Hastings step of every block of a level. The units are independent given the shared parameters, so
  // each unit's block is accepted or rejected separately. `failures` is where `likelihood` reports its own.
  void update(BatchLikelihood& likelihood, FailedFilters& failures, Level level, Move move);

  // The parts of update(), for a caller that evaluates the proposals of many steps at once.
  // Takes the next round, and draws its random numbers.
  Step begin_step(Level level, Move move);
  // Writes to `to` the coordinates that a chain would propose in a step, if it were at `from`. Returns the
  // proposal's entry of Step::log_jacobians.
  double propose(const Step& step, std::size_t chain, const double* from, double* to);
  // Computes the parameters and the log priors of some points from their coordinates.
  void fill(Points& some);
  // Flags the cells of a chain's proposal that the prior rules out, so that no filter need be run for them.
  void flag_ruled_out(Level level, const double* log_priors, unsigned char* flags) const;
  // Flags the cells whose proposal is far beyond an ordinary move or far down the prior, as a probe or a Student-t draw
  // may be.
  Flags remote_cells(const Step& step) const;
  // Whether a chain at `current` would accept a block of its proposal in the step.
  bool accepts(const Step& step, std::size_t chain, const ParameterBlock& block, const ChainPoint& current) const;
  // Accepts or rejects the step's proposals, and returns the cells that were accepted.
  const Flags& finish_step(const Step& step);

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
  double power = 1;                     // The target is the prior times the likelihood to this power, which is above 0.
  std::vector<ParameterBlock> blocks;
  Counts counts;
  std::uint32_t round = 0;  // The round of the next random draws.

 private:
  template <class Block>
  std::span<Block> part_at(std::span<Block> all, Level level) const {
    const std::size_t shared = space_.shared() > 0 ? 1 : 0, own = space_.own() > 0 ? units_ : 0;
    return level == Level::Shared    ? all.first(shared)
           : level == Level::PerUnit ? all.subspan(shared, own)
                                     : all.subspan(shared + own);
  }
  double log_prior(const double* log_priors, std::size_t first, std::size_t cells) const;
  double log_density(const ChainPoint& at, std::size_t first, std::size_t cells) const;
  std::size_t place_of(const ParameterBlock& block) const { return block.first_unit * width_ + block.offset; }
  const double* randoms_of(const Step& step, std::size_t chain, const ParameterBlock& block) const;
  void keep_accepted(const Points& proposed, const std::vector<double>& likelihoods);

  ParameterSpace& space_;
  std::size_t count_, units_, width_, parameters_;
  Tails tails_;
  std::optional<UnitCarrier> carrier_;
  std::vector<Level> levels_;
  HostFunction draw_randoms_;
  std::optional<std::uint32_t> first_drawn_round_;
  std::vector<double> randoms_;  // Of several rounds from that one on: [round][cell][Proposal::Random].
  Flags accepted_;               // By cell.
};

// Divides `values` into one entry for each of `sources`, and makes entry i a copy of entry `sources[i]`.
void copy_entries(std::vector<double>& values, std::span<const std::size_t> sources);

}  // namespace shoal::fit
