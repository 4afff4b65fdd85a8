#pragma once
// Metropolis-Hastings proposals that are fitted to draws from their target.

#include <algorithm>
#include <shoal/trace/vector.hpp>

#include "algorithm/fit/normal_mixture.hpp"

namespace shoal::fit {

enum class Move {
  RandomWalk,   // A normal step from the current point.
  Independence  // A draw from a mixture fitted to the target. Where that fits well it mixes far faster.
};

// Totals over some proposals. `distance` sums the squared lengths of the accepted moves, in sds of the target.
struct MoveStatistics {
  double proposed = 0, accepted = 0, distance = 0;

  double acceptance() const { return accepted / std::max(proposed, 1.0); }
  double mean_distance() const { return distance / std::max(proposed, 1.0); }
  void add(const MoveStatistics& more) {
    proposed += more.proposed, accepted += more.accepted, distance += more.distance;
  }
  void serialize(Archive& archive) {
    archive.record("Score").field("proposed", proposed).field("accepted", accepted).field("distance", distance);
  }
};

// The independence proposal is a mixture of normals, so that it can cover several modes, or a spike beside a slab. A
// share of its draws are stretched into Student-t draws, so that its tails are heavier than the target's.
//
// A share of the random walk's steps are probes, which move one coordinate by anything from a hundredth to a hundred
// times the usual step. They find a coordinate's true scale where the fit has it badly wrong.
class Proposal {
 public:
  // The places of a proposal's random numbers. A standard normal for each coordinate comes last.
  enum Random : std::size_t { LogUniform, Stretch, Choice, ProbeScale, Normals };
  // Traced: draws those numbers for up to `size` coordinates. LogUniform is for the acceptance test.
  static Vector draw_randoms(std::size_t size);

  // Starts with independent coordinates of these sds. Those flagged in `whole` are integers, and take whole steps.
  Proposal(const std::vector<double>& sds, std::vector<bool> whole);

  std::size_t size() const { return whole_.size(); }
  bool allows_independence() const;

  // Fits both kinds of move to draws from the target, [draw][coordinate].
  void fit(std::span<const double> draws);
  // Fits the mixture to draws from the target, and the random walk to draws that have the covariance of its own.
  void fit(std::span<const double> draws, std::span<const double> walk_draws);
  // Moves the random walk's scale towards the one with the best acceptance rate, given how some of its steps fared.
  // `variance` is that of the log-likelihood estimate.
  void rescale(const MoveStatistics& walks, double variance);

  void propose(Move move, const double* from, const double* randoms, double* to) const;
  // The log density of an independence proposal, up to a constant.
  double log_density(const double* point) const;
  // The squared length of a move, in sds of the target. It is capped, so that one long move cannot stand for many.
  double squared_distance(const double* from, const double* to) const {
    return std::min(walk_.squared_distance(to, from), longest_ordinary_move());
  }
  // Whether a move is about 10 sds longer than an ordinary one, or more.
  bool is_remote(const double* from, const double* to) const {
    return walk_.squared_distance(to, from) > longest_ordinary_move() + 100;
  }

  void serialize(Archive& archive);

  double scale = 1;  // Of a random walk, relative to the best scale for a normal target.

 private:
  double longest_ordinary_move() const { return static_cast<double>(8 * size()); }  // squared
  MeanCovariance shrunk_moments(const DistinctPoints& points) const;
  void fit_mixture_to(std::span<const double> draws);
  void set_walk(MeanCovariance target);

  std::vector<bool> whole_;
  double log_student_height_;  // The log density of a component's Student-t draws at its centre, less its normal's.
  MeanCovariance target_;      // What the random walk takes the target to be.
  NormalComponent walk_;       // The same, factorised.
  std::vector<NormalComponent> mixture_;
};

}  // namespace shoal::fit
