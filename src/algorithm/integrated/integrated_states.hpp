#pragma once
// States that a filter integrates out: a particle holds their distribution in place of a draw.
//
// That distribution is a summary, a Vector that starts with one number for each of ModelStructure::variables. The
// number is the value of a variable that is not integrated out, and a typical value of one that is. All members that
// take a ModelTrace are traced code. They use its parameters and its row, and may change its states.

#include <memory>
#include <shoal/algorithm/filter/batch_filter.hpp>
#include <span>

#include "model/structure/structure.hpp"

namespace shoal {

class IntegratedStates {
 public:
  IntegratedStates(const IntegratedStates&) = delete;
  IntegratedStates& operator=(const IntegratedStates&) = delete;
  virtual ~IntegratedStates() = default;

  // Whether a state is integrated out.
  bool integrates(std::size_t state) const { return state < states_ && has_formula(state); }
  // The length of a summary.
  virtual std::size_t width() const = 0;
  // The length of a summary that also holds what a smoother needs. move() and observe() update that extra part if they
  // are given a summary of this length.
  virtual std::size_t smoothing_width() const { return width(); }
  // Whether estimates() can give a quantity. They are numbered with the states first, and then the Derived.
  virtual bool has_formula(std::size_t quantity) const = 0;

  virtual void initial(ModelTrace& model, Vector& summary) const = 0;
  virtual void move(ModelTrace& model, Vector& summary) const = 0;
  // Conditions on the row's observations, and gives their log-likelihood.
  virtual Real observe(ModelTrace& model, Vector& summary) const = 0;
  // Sets the model's states, and their previous() values, to a draw.
  virtual void draw(ModelTrace& model, const Vector& summary) const = 0;
  // Sets the model's states to the typical values with which the summary starts.
  void set_typical(ModelTrace& model, const Vector& summary) const;
  // For each of the quantities: its mean, its variance, and its quantile at each level.
  virtual Vector estimates(ModelTrace& model, const Vector& summary, std::span<const std::size_t> quantities,
                           std::span<const double> levels) const = 0;

  // Not traced. Turns the front of a summary into the states' means, and adds `weight` times their covariance to the
  // lower triangle of `covariance`.
  virtual void add_moments(std::span<double> summary, double weight,
                           std::vector<std::vector<double>>& covariance) const = 0;

  // A smoother goes back through the rows with a hindsight, which is a Vector that describes a row's states given the
  // later rows too. This function gives the hindsight of the last row.
  virtual Vector last_hindsight(const Vector& summary) const = 0;
  // The hindsight of the row before the model's row. `summary` is the filter's summary at the model's row, and
  // `earlier` is its summary at the row before.
  virtual Vector earlier_hindsight(ModelTrace& model, const Vector& summary, const Vector& earlier,
                                   const Vector& hindsight) const = 0;
  // Draws the row's states, and returns a hindsight that puts all its probability on that draw. Doing so at each row,
  // from the last to the first, draws a path.
  virtual Vector draw_hindsight(const Vector& hindsight) const = 0;
  // The summary of a row given all rows.
  virtual Vector smoothed(const Vector& summary, const Vector& hindsight) const = 0;
  virtual std::size_t hindsight_width(bool drawn) const = 0;

 protected:
  IntegratedStates(const Outline& outline, const ModelStructure& structure)
      : states_(outline.states.size()), variables_(structure.variables) {}

  // All of the model's variables, from the values with which a summary starts. Those that the summary lacks are 0.
  Vector all_variables(const Vector& summary) const;

  std::size_t states_;
  std::vector<std::size_t> variables_;
};

// The states that the method integrates out, or null unless the method is Exact or Marginal. If the model does not suit
// the method, this throws a ModelError that names the line of the model which prevents it.
std::shared_ptr<const IntegratedStates> integrated_states(const BoundModel& model, FilterMethod method);

}  // namespace shoal
