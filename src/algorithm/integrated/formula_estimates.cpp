#include "algorithm/integrated/formula_estimates.hpp"

#include <cmath>
#include <utility>

namespace shoal {

FormulaEstimates::FormulaEstimates(const IntegratedStates& states, const Outline& outline, const Angles& angles,
                                   std::size_t count, std::vector<double> levels)
    : levels_(std::move(levels)), count_(count) {
  const std::size_t first_derived = outline.states.size();
  for (std::size_t k = 0; k < count; ++k) {
    const bool angle = angles[k < first_derived ? outline.states[k] : outline.derived[k - first_derived]].has_value();
    angle_records_ += angle ? 2 : 0;
    if (states.has_formula(k) && !angle) {
      quantities_.push_back(k);
    } else if (k >= first_derived || states.integrates(k)) {
      needs_draws_ = true;
    }
  }
}

Vector FormulaEstimates::values(const IntegratedStates& states, ModelTrace& model, const Vector& summary) const {
  return quantities_.empty() ? Vector() : states.estimates(model, summary, quantities_, levels_);
}

// The variance is that of the particles' means plus the mean of their variances.
void FormulaEstimates::overwrite_moments(std::span<Records::Moments> moments, const Records& records, std::size_t tick,
                                         std::size_t filter) const {
  std::size_t first = count_ + angle_records_;
  for (const std::size_t k : quantities_) {
    const auto [mean, spread] = records.moments_at(tick, filter, first);
    moments.last(count_)[k] = {mean, std::sqrt(spread * spread + records.moments_at(tick, filter, first + 1).mean)};
    first += 2 + levels_.size();
  }
}

void FormulaEstimates::overwrite_quantiles(EstimateList& list, std::size_t row, const Sampler& sampler) const {
  std::size_t first = angle_records_;
  for (const std::size_t k : quantities_) {
    first += 2;
    for (std::size_t level = 0; level < levels_.size(); ++level) {
      double& quantile = list[k].quantiles[level][row];
      const double exact = sampler.recorded(first++).front();
      if (!std::isnan(quantile)) quantile = exact;  // it stays NaN once the weights have vanished
    }
  }
}

void FormulaEstimates::overwrite_row(EstimateList& list, std::size_t row, const Records& records,
                                     const Sampler& sampler) const {
  std::vector<Records::Moments> moments(count_);
  overwrite_moments(moments, records, 0, 0);
  for (const std::size_t k : quantities_) list[k].mean[row] = moments[k].mean, list[k].sd[row] = moments[k].sd;
  overwrite_quantiles(list, row, sampler);
}

}  // namespace shoal
