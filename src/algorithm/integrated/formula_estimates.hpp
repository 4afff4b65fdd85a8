#pragma once
// Estimates that IntegratedStates gives by formula. A step records them, and they replace those from its draws.

#include "algorithm/common/angles.hpp"
#include "algorithm/integrated/integrated_states.hpp"

namespace shoal {

class FormulaEstimates {
 public:
  FormulaEstimates() = default;
  // Of those among the first `count` states and Derived that have a formula and are no angles.
  FormulaEstimates(const IntegratedStates& states, const Outline& outline, const Angles& angles, std::size_t count,
                   std::vector<double> levels);

  // Whether some of those `count` quantities can be estimated only from draws of the integrated states.
  bool needs_draws() const { return needs_draws_; }

  // The values for the step to record, in order. It must monitor the quantities, and may first record their angles.
  Vector values(const IntegratedStates& states, ModelTrace& model, const Vector& summary) const;
  std::size_t size() const { return quantities_.size() * (2 + levels_.size()); }
  // Overwrites the quantities' moments, with which `moments` ends.
  void overwrite_moments(std::span<Records::Moments> moments, const Records& records, std::size_t tick,
                         std::size_t filter) const;
  // Overwrites their quantiles at a row, from the sampler's last tick. All of its particles must have had one summary.
  void overwrite_quantiles(EstimateList& list, std::size_t row, const Sampler& sampler) const;
  // Overwrites both at a row, from a run of one tick.
  void overwrite_row(EstimateList& list, std::size_t row, const Records& records, const Sampler& sampler) const;

 private:
  std::vector<std::size_t> quantities_;
  std::vector<double> levels_;
  bool needs_draws_ = false;
  std::size_t count_ = 0;
  std::size_t angle_records_ = 0;  // a cosine and a sine for each
};

}  // namespace shoal
