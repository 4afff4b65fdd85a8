#pragma once
// Paths of all states through the genealogy of an exact or a marginal filter, whose history holds summaries.

#include "algorithm/common/genealogy.hpp"
#include "algorithm/integrated/formula_estimates.hpp"

namespace shoal {

// Traced code that follows a particle's own ancestors, and draws the integrated states along that line given all that
// the filter has seen. The members are variables, which a step may keep in columns.
struct LineOfDescent {
  // Starts at a particle of the filter's last row.
  void start();
  // The states and the Derived at the slot. `model` must have that slot's row.
  Vector values(ModelTrace& model) const;
  // Goes to the particle's parent in the slot before. `model` must have the row that is left.
  void go_back(ModelTrace& model, const Real& earlier_slot);

  const Genealogy& genealogy;
  Trace& trace;
  Real slot, place;
  Vector hindsight;  // as drawn for that slot
};

// Whether backward simulation can choose a path's ancestors among the particles of a marginal filter.
bool can_simulate_backward(const BoundModel& model, const IntegratedStates& states);

// Paths that follow the ancestors of a marginal filter or, with `moves`, choose them by backward simulation in which
// each path's integrated states are drawn as it goes (Fong, Godsill, Doucet and West 2002).
PathSampler marginal_paths(const BoundModel& model, const Genealogy& genealogy, const Sampler& filter,
                           std::size_t moves);

// Independent paths from the smoothing distribution of an exact filter. Each step also records the `estimates`.
PathSampler exact_paths(const BoundModel& model, const Genealogy& genealogy, const Sampler& filter, std::size_t count,
                        const FormulaEstimates& estimates, const Angles& angles);

}  // namespace shoal
