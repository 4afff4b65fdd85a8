#pragma once
/// \file
/// How an algorithm runs a model's methods, as samplers or as densities, inside traced code.

#include <functional>
#include <memory>
#include <shoal/model/bound_model.hpp>
#include <shoal/trace/trace.hpp>

namespace shoal {

/// One particle's copy of a model's variables. Set them, call methods, and read them back:
///
///     ModelTrace model(bound, parameters);  // constants, Trace::filter_input() or Trace::column(), in any mix
///     model.read_row(trace);
///     model.set_states(states);
///     model.move();
///     trace.weigh(model.observe());
///
/// Vectors hold one element for each name in the Outline. A method may be called any number of times, and in a branch
/// or a loop. One that the model cannot give throws a ModelError that says why.
class ModelTrace {
 public:
  /// Gives the values of `size` parameters from `first` as prior() reaches their draw, knowing their support.
  using Chooser = std::function<Vector(std::size_t first, std::size_t size, const Support& support)>;

  /// The states start undefined.
  ModelTrace(const BoundModel& model, const Vector& parameters);
  ModelTrace(const ModelTrace&) = delete;
  ModelTrace& operator=(const ModelTrace&) = delete;
  ~ModelTrace();

  Vector parameters() const;                  ///< Their values now.
  Vector states() const;                      ///< Their values now.
  Vector observations() const;                ///< The row's, or those last simulated.
  void set_parameters(const Vector& values);  ///< Sets what parameters() gives.
  void set_states(const Vector& values);      ///< Sets what states() gives.
  /// Sets what previous() of a state gives to observe(). Every kind of move does so itself.
  void set_previous_states(const Vector& values);
  /// Sets what previous() of an observation gives, in place of the row's.
  void set_previous_observations(const Vector& values);

  /// Sets the row, from numbers laid out as in Rows.
  void set_row(const Vector& row);
  /// Sets the row from the trace's row inputs, starting at `first`.
  void read_row(Trace& trace, std::size_t first = 0);
  /// A number of the row, by its place in RowLayout.
  Real row(std::size_t place) const;

  /// Draws the parameters that prior() does. If `free` is given, the others keep their values as if it did not.
  void draw_prior(const std::vector<bool>& free = {});
  /// The log density of those parameters at their values, or at those that `choose` gives, which it also stores.
  Real prior_density(const std::vector<bool>& free = {}, const Chooser& choose = {});

  /// Draws the initial states.
  void initial();
  /// The log density of the states that initial() draws, at `states`. Those that it assigns are assigned.
  Real initial_density(const Vector& states);
  /// Draws the initial states, from propose_initial() if there is one, and gives the log weight that corrects for it.
  Real guided_initial();

  /// Moves the states into the row.
  void move();
  /// The log density of moving from the states to `next`, which they become.
  Real move_density(const Vector& next);
  /// Moves the states, by propose() if there is one, and gives the log weight that corrects for it.
  Real guided_move();
  /// The log weight that look_ahead() gives to the states before their move.
  Real look_ahead();

  /// The log-likelihood of the row.
  Real observe();
  /// Draws the row's observations.
  void simulate_observations();
  /// The values of the Derived.
  Vector derive();

  /// A static model's log-likelihood of `count` rows from `first`, as one loop however many they are.
  Real log_likelihood(const Real& first, const Real& count);
  /// A static model's log-likelihood of every row.
  Real log_likelihood();

 private:
  BoundModel model_;
  std::unique_ptr<detail::Tracer> tracer_;
};

}  // namespace shoal
