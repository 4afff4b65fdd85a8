#pragma once

#include "algorithm/common/batch_control.hpp"
#include "algorithm/common/genealogy.hpp"

namespace shoal::fit {

// One path through the Genealogy of each filter in a batch. A path stays in the history too, where it replaces the
// first particle: each of its slots lies in the slot after.
class ChainPaths {
 public:
  // Gives a place in the slot before, from what a particle of `slot` kept as its parent.
  using FindParent = std::function<Real(Trace& trace, const Real& slot, const Real& kept)>;

  ChainPaths(const Genealogy& genealogy, const Sampler& filters, std::size_t slots, const FindParent& find_parent = {});

  // The filters are closed, and may have been resized. Each wanted one gets its path in `paths`: [filter][slot][name].
  void draw(const Sampler& filters, const Flags& wanted, std::vector<double>& paths);
  // What the particles of those paths kept as their parents: [filter][slot].
  std::vector<double> kept_parents() const { return slots_.population().read(names_); }

 private:
  std::size_t names_;
  Sampler walker_;  // a lone particle, which goes back a slot at each tick
  Sampler slots_;   // a particle for each slot, which fetches it, so that whole paths are read at once
  Schedule walk_ = {.row_inputs = 1, .record = false};
};

}  // namespace shoal::fit
