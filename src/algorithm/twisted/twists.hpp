#pragma once
// The twisted filter's part of a BatchFilter. It traces the twisted moves, and fits the twists before the ticks run.

#include <shoal/algorithm/filter/batch_filter.hpp>

#include "algorithm/twisted/twist_fit.hpp"

namespace shoal::twisted {

// The twists are fitted by a sampler of their own, and the filters normally read them straight from that sampler's
// history. Two kinds of batch cannot: one whose hooks may need a history of their own, and one that is split among
// ranks. For those the host reads the twists, and appends each to its row's inputs.
class Twists {
 public:
  // Throws a ModelError or an InputError if the twisted filter cannot run the model with this design.
  Twists(const BoundModel& model, const FilterDesign& design, const RunOptions& run);
  // It shares the compiled fit, but not the fitted twists.
  Twists(const Twists& other);

  // Traces the twisted draw of the initial states or of the move, and adds its log weight to the tick's. Unless the
  // tick draws the initial states, `held` is what look_ahead() stored for the particle at the row before.
  void move(FilterTick& tick, const Real& held) const;
  // Traces the look-ahead, which approximates the log-likelihood of the later rows given the particle's new states. It
  // adds that to the log weight, subtracts the last row's look-ahead, which is in `held`, and stores the new one there.
  // So the look-ahead only steers the resampling, and cancels from the likelihood. It is 0 at a unit's last row.
  void look_ahead(FilterTick& tick, Real& held) const;

  // Traces the code that fits the twists. Call it after the filters' steps have been added.
  void prepare(const Sampler& filters);
  // Fits the twists for the filters' present parameters and units, if those have changed, and runs the ticks of
  // `schedule`.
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
