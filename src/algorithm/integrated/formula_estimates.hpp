#pragma once
// The means, variances and quantiles that are known in closed form for states that are integrated out. A step records
// them, and they replace the noisier estimates that come from draws of those states.

#include "algorithm/common/angles.hpp"
#include "algorithm/integrated/integrated_states.hpp"

namespace shoal {

class FormulaEstimates {
 public:
  FormulaEstimates() = default;
  // Covers the first `count` quantities, counting the states and then the Derived, except for angles and those that
  // have no closed form.
  FormulaEstimates(const IntegratedStates& states, const Outline& outline, const Angles& angles, std::size_t count,
                   std::vector<double> levels);

  // Whether some of those `count` quantities can be estimated only from draws of the integrated states.
  bool needs_draws() const { return needs_draws_; }

  // The values that the step must record, in order. The step must also monitor the quantities themselves, and may
  // record the cosines and sines of angles before these values.
  Vector values(const IntegratedStates& states, ModelTrace& model, const Vector& summary) const;
  std::size_t size() const { return quantities_.size() * (2 + levels_.size()); }
  // Overwrites the moments of the quantities, which are the last entries of `moments`.
  void overwrite_moments(std::span<Records::Moments> moments, const Records& records, std::size_t tick,
                         std::size_t filter) const;
  // Overwrites the quantities' quantiles at a row, from the sampler's last tick. This is valid only if all particles
  // had the same summary, as in an exact filter.
  void overwrite_quantiles(EstimateList& list, std::size_t row, const Sampler& sampler) const;
  // Overwrites the moments and the quantiles at a row, from a run of one tick.
  void overwrite_row(EstimateList& list, std::size_t row, const Records& records, const Sampler& sampler) const;

 private:
  std::vector<std::size_t> quantities_;
  std::vector<double> levels_;
  bool needs_draws_ = false;
  std::size_t count_ = 0;
  std::size_t angle_records_ = 0;  // a cosine and a sine for each
};

}  // namespace shoal
