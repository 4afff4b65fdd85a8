#pragma once
// A multivariate Student-t distribution that is fitted to draws from the posterior.

#include <shoal/support/archive.hpp>

#include "algorithm/tempering/snapshot.hpp"

namespace shoal::tempering {

// A traced draw from the t distribution whose mean is 0 and whose scale matrix is the identity.
Vector standard_student(std::size_t size, double degrees_of_freedom);

// Its scale matrix is the draws' covariance, or their variances past largest_dense_block. So it is a little wider than
// the posterior and has heavier tails, as a source of importance weights should.
class StudentFit {
 public:
  StudentFit() = default;
  explicit StudentFit(std::span<const Snapshot::Island> islands);
  // `factor` is as in Scales.
  StudentFit(std::vector<double> mean, std::vector<double> factor)
      : mean_(std::move(mean)), factor_(std::move(factor)) {}

  // How many numbers were fitted.
  std::size_t parameters() const { return mean_.size() + factor_.size(); }
  // The log density at each of the draws.
  std::vector<double> log_densities(std::span<const Snapshot::Draw> draws) const;
  // The share of the draws that are as near to the mean as nearly all draws from a normal of this scale would be.
  double share_near(std::span<const Snapshot::Draw> draws) const;
  StaticTarget::Reference traced() const;

  const std::vector<double>& mean() const { return mean_; }
  double degrees_of_freedom() const;
  double log_constant() const;
  // The factor as a square matrix, row after row. It must not be past largest_dense_block.
  std::vector<double> square_factor() const;
  // The inverse of the factor: its diagonal if it has nothing else, or else all its rows.
  std::vector<double> whitening() const;

  void serialize(Archive& archive) { archive.record("StudentFit").field("mean", mean_).field("factor", factor_); }

 private:
  bool is_diagonal() const { return factor_.size() == mean_.size(); }
  // The squared Mahalanobis distance of each draw from the mean.
  std::vector<double> distances(std::span<const Snapshot::Draw> draws) const;

  std::vector<double> mean_, factor_;  // as in Scales
};

}  // namespace shoal::tempering
