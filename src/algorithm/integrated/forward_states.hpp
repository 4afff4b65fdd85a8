#pragma once
// Finite states, summed out by the forward algorithm and smoothed by the backward one (Rabiner 1989).
//
// A configuration is one joint value of all the random states. A summary has the states' values in the likeliest
// configuration, and then the log probability of each configuration. Logarithms do not underflow, so a configuration
// that the data has nearly ruled out can recover. A hindsight is the log probabilities given all rows.

#include "algorithm/integrated/integrated_states.hpp"

namespace shoal {

class ForwardStates final : public IntegratedStates {
 public:
  ForwardStates(const Outline& outline, const ModelStructure& structure)
      : IntegratedStates(outline, structure), finite_(structure.finite), count_(finite_.configurations.rows()) {}

  std::size_t width() const override { return variables_.size() + count_; }
  bool has_formula(std::size_t quantity) const override;

  void initial(ModelTrace& model, Vector& summary) const override;
  void move(ModelTrace& model, Vector& summary) const override;
  Real observe(ModelTrace& model, Vector& summary) const override;
  void draw(ModelTrace& model, const Vector& summary) const override;
  Vector estimates(ModelTrace& model, const Vector& summary, std::span<const std::size_t> quantities,
                   std::span<const double> levels) const override;
  void add_moments(std::span<double> summary, double weight,
                   std::vector<std::vector<double>>& covariance) const override;

  Vector last_hindsight(const Vector& summary) const override { return log_probabilities(summary); }
  Vector earlier_hindsight(ModelTrace& model, const Vector& summary, const Vector& earlier,
                           const Vector& hindsight) const override;
  Vector draw_hindsight(const Vector& hindsight) const override;
  Vector smoothed(const Vector& summary, const Vector& hindsight) const override;
  std::size_t hindsight_width(bool /*drawn*/) const override { return count_; }

 private:
  // A visitor receives the two configurations of a transition, and the joint log probability of being in the first and
  // moving to the second.
  using TransitionVisitor = std::function<void(const Real& from, const Real& to, const Real& log_probability)>;

  Vector log_probabilities(const Vector& summary) const;
  Vector variables_in(const Vector& values, const Real& configuration) const;
  void pack(const Vector& values, const Vector& logs, Vector& summary) const;
  void for_possible_configurations(ModelTrace& model, const Vector& summary,
                                   const std::function<void(const Real&)>& body) const;
  void for_transitions(ModelTrace& model, const Vector& summary, bool starts, const TransitionVisitor& visit) const;
  void advance(ModelTrace& model, Vector& summary, bool starts) const;

  FiniteStates finite_;
  std::size_t count_;  // of the configurations
};

}  // namespace shoal
