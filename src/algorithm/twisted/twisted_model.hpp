#pragma once
// A model as the twisted filter and the fit of its twists both see it.

#include <shoal/engine/sampler.hpp>
#include <shoal/model/model_trace.hpp>

#include "algorithm/twisted/twist.hpp"
#include "model/structure/gaussian_move.hpp"

namespace shoal::twisted {

// Why the twisted filter cannot run the model; nothing if it can.
std::optional<std::string> why_not_twisted(const BoundModel& model);

// How many states a twist is over. If observe() reads previous() of a state, the last row's states follow the row's
// own, as states that move with no noise. A row's likelihood is then a function of its states alone.
std::size_t twisted_states(const BoundModel& model);

// Extends a move from `last` to all of the twisted_states().
GaussianMove with_previous_states(const GaussianMove& move, const Vector& last, const BoundModel& model);

// The steps of one pass through the slots.
struct SlotPass {
  Sampler::Step first_slot, later_slots;
  bool backward = false;
};

// There is a twist for each row and, if the initial states lie before the first row, one more for them. They are
// numbered in the order of time, and each is kept in the history slot of that number.
class TwistedModel {
 public:
  // The model must be one that why_not_twisted() accepts.
  explicit TwistedModel(const BoundModel& model);

  const BoundModel& bound() const { return bound_; }
  std::size_t states() const { return twisted_states(bound_); }
  // The states that the likelihood of a row depends on, in rising order.
  const std::vector<std::size_t>& observed_states() const { return observed_states_; }
  // Whether the noise of a move is the same for every particle, so that the Twist can hold its spread.
  bool shares_noise() const { return shares_noise_; }

  std::size_t slots() const { return slot_of(bound_.rows().count); }
  std::size_t slot_of(std::size_t row) const { return row + (bound_.rows().moves_first ? 1 : 0); }
  // The row whose times and inputs the slot's states are drawn with.
  std::size_t row_of(std::size_t slot) const { return slot - std::min(slot, slot_of(0)); }

  // The ticks of these passes, with a data set for each unit. A tick's row inputs are the model's row and then the two
  // below. Past its end a unit repeats its last row, numbered -1.
  Schedule schedule(std::initializer_list<SlotPass> passes) const;
  Real slot_input(Trace& trace) const { return trace.row_input(bound_.rows().layout.width); }
  Real unit_slots_input(Trace& trace) const { return trace.row_input(bound_.rows().layout.width + 1); }

  std::size_t twist_size() const { return Twist::size(states(), shared_draws_); }
  // The twist whose numbers `number` gives by their place. With no function, it is the one that changes nothing.
  Twist twist(const std::function<Real(std::size_t)>& number = {}) const;
  // The spread of a move with this noise, or of the initial states, under the twist.
  TwistedSpread spread_of(const Matrix& noise, const Twist& twist, bool starts) const;

 private:
  BoundModel bound_;
  std::vector<std::size_t> observed_states_;
  bool shares_noise_ = false;
  std::size_t shared_draws_ = 0;
};

// A move near one value of the last states: the new states are mean + jacobian (last - that value) + noise z.
struct LinearMove {
  Vector mean;
  Matrix jacobian, noise;
};

// The model at the row and the parameters of the tick that is being traced, to evaluate at any twisted_states().
class ModelRow {
 public:
  ModelRow(const BoundModel& model, Trace& trace);

  // The move into the row from near `last`, or the draw of the initial states if `starts`.
  LinearMove linear_move(const Vector& last, bool starts) const;
  // The noise of that move alone.
  Matrix noise(const Vector& last) const;
  Real log_likelihood(const Vector& states) const;

 private:
  std::unique_ptr<ModelTrace> at(const Vector& states) const;
  GaussianMove move_from(const Vector& last) const;

  const BoundModel& model_;
  Vector parameters_, row_;
};

}  // namespace shoal::twisted
