#pragma once
// The twists of a BatchFilter: the traced code that follows them, and the runs of its ticks with them fitted.

#include <shoal/algorithm/filter/batch_filter.hpp>

#include "algorithm/twisted/twist_fit.hpp"

namespace shoal::twisted {

// The filters read their twists from the history of the fit, which they borrow. Two kinds of batch cannot: one whose
// hooks may need a history of their own, and one that is split among ranks. For those the host reads the twists, and
// appends each to its row's inputs.
class Twists {
 public:
  // Throws a ModelError or an InputError if the twisted filter cannot run the model with this design.
  Twists(const BoundModel& model, const FilterDesign& design, const RunOptions& run);
  // It shares the compiled fit, but not the fitted twists.
  Twists(const Twists& other);

  // Traced: draws the initial states or makes the move, and adds its weight to the tick's. Unless the tick starts,
  // `held` is the look-ahead of the particle's last states.
  void move(FilterTick& tick, const Real& held) const;
  // Traced, after the move: weighs by the look-ahead of the new states, in place of the one held, and holds it. The
  // look-ahead only steers the resampling, and it is 0 at a unit's last row.
  void look_ahead(FilterTick& tick, Real& held) const;

  // Traces the fit, once the filters have their steps.
  void prepare(const Sampler& filters);
  // Runs the filters' next ticks, one for each slot, with the twists of their present parameters and units.
  Records run(Sampler& filters, Schedule schedule, const std::vector<std::uint32_t>& units);

  const TwistedModel& model() const { return model_; }
  const TwistFit& fit() const { return *fit_; }

 private:
  Twist twist_of(const FilterTick& tick) const;
  void append_twists(Schedule& schedule, std::size_t first_slot, const std::vector<std::uint32_t>& units) const;

  TwistedModel model_;
  bool in_rows_;
  std::optional<TwistFit> fit_;
  std::vector<std::vector<double>> numbers_;  // [place in the Twist][slot][filter], if they go in the rows
};

}  // namespace shoal::twisted
