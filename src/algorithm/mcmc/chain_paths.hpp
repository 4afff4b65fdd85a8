#pragma once
// Drawing each chain's path of the states from the genealogy of its particle filter.

#include "algorithm/common/batch_control.hpp"
#include "algorithm/common/genealogy.hpp"

namespace shoal::fit {

// Draws one path through the Genealogy of each filter in a batch. The path is also left in the history, for a
// conditional filter to read: its values for slot s overwrite those of particle 0 in slot s + 1.
class ChainPaths {
 public:
  // Returns the index of a particle's parent in the slot before `slot`, given the value that it `kept` in the parent
  // column.
  using FindParent = std::function<Real(Trace& trace, const Real& slot, const Real& kept)>;

  ChainPaths(const BoundModel& model, const Genealogy& genealogy, const Sampler& filters, std::size_t slots,
             const FindParent& find_parent = {});

  // Draws a path from each `wanted` filter into `paths`, as [filter][slot][name]. Genealogy::close() must have been
  // called. The filters may have been resized since construction.
  void draw(const Sampler& filters, const Flags& wanted, std::vector<double>& paths);
  // The parent column along the last paths drawn: [filter][slot].
  std::vector<double> kept_parents() const { return slots_.population().read(names_); }

 private:
  std::size_t names_;
  Sampler tracer_;  // Has one particle for each filter, which goes back one slot at each tick.
  Sampler slots_;   // Has one particle for each slot, so that whole paths are read back at once.
  Schedule backward_ticks_ = {.record = false};
};

}  // namespace shoal::fit
