#include "algorithm/smc2/evidence_error.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace shoal::fit {

EvidenceError::EvidenceError(std::size_t particles) : lines_(particles) { open_lines(); }

void EvidenceError::open_lines() {
  closed_ = std::pow(standard_error(), 2);
  std::iota(lines_.begin(), lines_.end(), 0);
  gains_.assign(lines_.size(), 0);
}

void EvidenceError::weigh(std::span<const double> before, std::span<const double> after) {
  for (std::size_t m = 0; m < lines_.size(); ++m) gains_[lines_[m]] += after[m] - before[m];
}

// A few lines would show too little spread, and a single one none, so then every particle begins a new one.
void EvidenceError::resample(std::span<const std::size_t> parents) {
  constexpr double fewest_lines = 20;
  const std::vector<std::size_t> before = lines_;
  std::vector<double> shares(lines_.size());
  for (std::size_t m = 0; m < lines_.size(); ++m) {
    lines_[m] = before[parents[m]];
    shares[lines_[m]] += 1 / static_cast<double>(lines_.size());
  }
  if (1 / std::inner_product(shares.begin(), shares.end(), shares.begin(), 0.0) < fewest_lines) open_lines();
}

double EvidenceError::standard_error() const {
  return std::sqrt(std::inner_product(gains_.begin(), gains_.end(), gains_.begin(), closed_));
}

}  // namespace shoal::fit
