#pragma once
// Short runs before the warm-up. A few chains may all climb to one mode by chance, and then nothing shows that there is
// another, so more are tried than will be kept.

#include "algorithm/fit/walkers.hpp"

namespace shoal::fit {

class Pilots {
 public:
  Pilots(std::size_t chains, std::size_t warmup);

  std::size_t length() const { return length_; }  // of each, in iterations
  std::size_t wanted() const { return wanted_; }
  std::size_t done() const { return heights_.size() / chains_; }
  bool running() const { return done() < wanted_; }

  // Notes where a pilot's chains ended.
  void add(const Walkers& walkers);
  // For each chain, the coordinates of a high end that lies far from any higher one.
  std::vector<double> choose(Space& space) const;
  // Chains that leap between modes may all come to be in one, and the proposal then shrinks to it. If an end as high as
  // they are lies out of every chain's reach, this puts a chain back there.
  void restore_lost_mode(Walkers& walkers, Target& target) const;

  void serialize(Archive& archive) { archive.record("Pilots").field("ends", ends_).field("heights", heights_); }

 private:
  bool is_reached(const double* end, const Walkers& walkers) const;

  std::size_t chains_, length_, wanted_;
  std::vector<double> ends_, heights_;  // coordinates, and log posteriors
};

}  // namespace shoal::fit
