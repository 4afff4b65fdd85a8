// The genealogy's estimate of the error of SMC^2's log evidence.

#include "algorithm/smc2/evidence_error.hpp"

#include <cmath>
#include <numeric>

namespace shoal::fit {

EvidenceError::EvidenceError(std::size_t particles) : lineages_(particles) { start_lineages(); }

void EvidenceError::start_lineages() {
  earlier_variance_ = std::pow(standard_error(), 2);
  std::iota(lineages_.begin(), lineages_.end(), 0);
  weight_changes_.assign(lineages_.size(), 0);
}

void EvidenceError::weigh(std::span<const double> before, std::span<const double> after) {
  for (std::size_t m = 0; m < lineages_.size(); ++m) weight_changes_[lineages_[m]] += after[m] - before[m];
}

// A few lineages would understate the variance, and a single one would give 0. So when few are left, every particle
// founds a new one.
void EvidenceError::resample(std::span<const std::size_t> parents) {
  constexpr double fewest_lineages = 20;
  const std::vector<std::size_t> before = lineages_;
  std::vector<double> shares(lineages_.size());
  for (std::size_t m = 0; m < lineages_.size(); ++m) {
    lineages_[m] = before[parents[m]];
    shares[lineages_[m]] += 1 / static_cast<double>(lineages_.size());
  }
  if (1 / std::inner_product(shares.begin(), shares.end(), shares.begin(), 0.0) < fewest_lineages) start_lineages();
}

double EvidenceError::standard_error() const {
  return std::sqrt(
      std::inner_product(weight_changes_.begin(), weight_changes_.end(), weight_changes_.begin(), earlier_variance_));
}

}  // namespace shoal::fit
