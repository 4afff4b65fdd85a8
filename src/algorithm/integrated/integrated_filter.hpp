#pragma once
// How an exact or a marginal filter keeps its particles' summaries in their columns, and what it reports of them.

#include "algorithm/integrated/formula_estimates.hpp"

namespace shoal {

class IntegratedFilter {
 public:
  // Null unless the method is Exact or Marginal. `angles` is null unless the design asks for moments.
  static std::shared_ptr<const IntegratedFilter> of(const BoundModel& model, const FilterDesign& design,
                                                    FilterMethod method, const Angles* angles);
  IntegratedFilter(std::shared_ptr<const IntegratedStates> states, const Outline& outline, const FilterDesign& design,
                   FilterMethod method, const Angles* angles);

  // The particles that a filter has when it is asked for `wanted`. An exact one needs only one, unless each particle
  // is to have its own parameters or its own draw of the states.
  std::size_t particles(std::size_t wanted) const { return is_single_ ? 1 : wanted; }
  // How many columns a summary takes, besides those of the states.
  std::size_t columns() const { return own_columns_; }

  // The next functions are traced code. `first` is the first of the columns that hold a summary.
  Vector load(Particle& particle, std::size_t first, bool starts) const;
  void store(Particle& particle, std::size_t first, const Vector& summary) const;
  // Sets the model's states to what the particle's state columns are to hold: a draw, or else the typical values.
  void show_states(ModelTrace& model, const Vector& summary) const;

  // Reads every particle's means of the states: [state][particle]. It adds the mean of the particles' own covariances,
  // under `weights`, to the lower triangle of `covariance`.
  std::vector<std::vector<double>> read_moments(const Sampler& sampler, std::span<const double> weights,
                                                std::vector<std::vector<double>>& covariance) const;

  const std::shared_ptr<const IntegratedStates> states;
  FormulaEstimates filtered, predicted;

 private:
  bool draws_, is_single_;
  std::size_t working_width_;
  std::vector<bool> in_state_column_;  // by place in a summary
  std::size_t own_columns_;
};

}  // namespace shoal
