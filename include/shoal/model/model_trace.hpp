#pragma once
/// \file
/// \ingroup models
/// How an algorithm runs a model's methods, as samplers or as densities, inside traced code.

#include <functional>
#include <map>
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
  /// Supplies the values of the `size` parameters from index `first`. It is called when prior() reaches their draw,
  /// with the support of their prior.
  using Chooser = std::function<Vector(std::size_t first, std::size_t size, const Support& support)>;

  /// A copy of the model with these parameters. Its states start undefined.
  ModelTrace(const BoundModel& model, const Vector& parameters);
  ModelTrace(const ModelTrace&) = delete;
  ModelTrace& operator=(const ModelTrace&) = delete;
  ~ModelTrace();

  Vector parameters() const;                  ///< The present values of the parameters.
  Vector states() const;                      ///< The present values of the states.
  Vector observations() const;                ///< The row's observations, or those last simulated.
  void set_parameters(const Vector& values);  ///< Sets what parameters() gives.
  void set_states(const Vector& values);      ///< Sets what states() gives.
  Vector previous_states() const;             ///< The values that previous() of a state gives.
  /// Sets the values that previous() of a state gives in observe(). Each kind of move sets them itself.
  void set_previous_states(const Vector& values);
  /// Sets the values that previous() of an observation gives, in place of those in the row.
  void set_previous_observations(const Vector& values);

  /// Sets the row, from numbers laid out as in Rows.
  void set_row(const Vector& row);
  /// Sets the row from the trace's row inputs, starting at `first`.
  void read_row(Trace& trace, std::size_t first = 0);
  /// A number of the row, by its index in RowLayout.
  Real row(std::size_t place) const;

  /// Draws the parameters from prior(). If `free` is given, only the flagged ones are drawn; the rest keep their
  /// values. A prior that has a factor or is improper has no such draws: see draw_start().
  void draw_prior(const std::vector<bool>& free = {});
  /// The log prior density of the free parameters. If `choose` is given, it supplies their values, which are stored.
  Real prior_density(const std::vector<bool>& free = {}, const Chooser& choose = {});

  /// The prior at a point, as the distribution that fits start from times a weight. Fits start from the prior's draws
  /// without its factors, and with a proper substitute for each improper distribution.
  struct PriorTerms {
    Real log_prior;   ///< As prior_density() gives it.
    Real log_start;   ///< The log density of the distribution that draw_start() draws from.
    Real log_weight;  ///< `log_prior - log_start`. It is exactly 0 for an ordinary prior, and may be -infinity.
  };
  /// As draw_prior(), for any prior. It gives the log weight that makes the values a weighted draw from the prior.
  Real draw_start(const std::vector<bool>& free = {}, const PriorPart& part = {});
  /// As prior_density(), with the starting distribution's density and the weight too.
  PriorTerms prior_terms(const std::vector<bool>& free = {}, const Chooser& choose = {}, const PriorPart& part = {});

  /// Draws the initial states.
  void initial();
  /// The log density of `states` under initial(). States that initial() assigns, and does not draw, take their assigned
  /// values.
  Real initial_density(const Vector& states);
  /// Draws the initial states, from propose_initial() if there is one, and gives the log weight that corrects for it.
  Real guided_initial();

  /// Advances the states to the row's time, by move().
  void move();
  /// The log transition density from the present states to `next`. The states then become `next`.
  Real move_density(const Vector& next);
  /// Moves the states, by propose() if there is one, and gives the log weight that corrects for it.
  Real guided_move();
  /// The log weight that look_ahead() gives to the states before their move.
  Real look_ahead();

  /// The log-likelihood of the row.
  Real observe();
  /// Adds each term of observe() to the element of `totals` for its block. \throws ModelError, with the line, if an
  /// observation reads the states of another block.
  void observe_by_block(const Blocks& blocks, Vector& totals);
  /// Traces `methods`, in which some parameters have a value for each block: `values` has them by parameter. Each use
  /// of such a parameter takes the value of the block whose states, or element of `log_likelihoods`, it most affects.
  void with_block_parameters(const Blocks& blocks, const std::map<std::size_t, Vector>& values, Vector& log_likelihoods,
                             const std::function<void()>& methods);
  /// The mean and the variance of each observation, given the states and the observations that are drawn before it.
  /// The variance of one that is missing or not drawn is NaN. \throws ModelError if observe() calls factor().
  std::vector<MeanVariance> observation_moments();
  /// Draws the row's observations.
  void simulate_observations();
  /// Runs derive(), and gives the values of the Derived variables.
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
