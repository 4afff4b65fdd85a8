#pragma once
// Pilot runs: short runs of the chains before the warm-up. A few chains may all climb to one mode by chance, and then
// nothing shows that there is another. So more chains are tried than will be kept.

#include "algorithm/fit/metropolis_chains.hpp"

namespace shoal::fit {

class Pilots {
 public:
  Pilots(std::size_t chains, std::size_t warmup);

  std::size_t length() const { return length_; }  // Of each pilot run, in iterations.
  std::size_t wanted() const { return wanted_; }
  std::size_t done() const { return log_posteriors_.size() / chain_count_; }
  bool running() const { return done() < wanted_; }

  // Records where the chains of one pilot run ended.
  void add(const MetropolisChains& chains);
  // Chooses each chain's start: a pilot's end point that has a high posterior density and is far from any higher one.
  std::vector<double> choose(ParameterSpace& space) const;
  // Chains that cross between modes may all end up in one, and the proposal then shrinks to fit it. If a pilot's end
  // point is as high as the chains but beyond the reach of all their proposals, this moves one chain back there.
  void restore_lost_mode(MetropolisChains& chains, BatchLikelihood& likelihood) const;

  void serialize(Archive& archive) { archive.record("Pilots").field("ends", ends_).field("heights", log_posteriors_); }

 private:
  bool is_reached(const double* end, const MetropolisChains& chains) const;

  std::size_t chain_count_, length_, wanted_;
  std::vector<double> ends_, log_posteriors_;  // The end points' coordinates and log posteriors.
};

}  // namespace shoal::fit
