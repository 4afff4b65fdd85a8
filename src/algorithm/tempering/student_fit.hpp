#pragma once
// A multivariate Student-t distribution that is fitted to draws from the posterior.

#include <shoal/support/archive.hpp>

#include "algorithm/tempering/snapshot.hpp"

namespace shoal::tempering {

// Its scale matrix is the draws' covariance, or their variances past largest_dense_block. So it is a little wider than
// the posterior and has heavier tails, as a source of importance weights should.
class StudentFit {
 public:
  StudentFit() = default;
  explicit StudentFit(std::span<const Snapshot::Island> islands);

  // How many numbers were fitted.
  std::size_t parameters() const { return mean_.size() + factor_.size(); }
  // The log density at each of the draws.
  std::vector<double> log_densities(std::span<const Snapshot::Draw> draws) const;
  StaticTarget::Reference traced() const;

  void serialize(Archive& archive) { archive.record("StudentFit").field("mean", mean_).field("factor", factor_); }

 private:
  bool is_diagonal() const { return factor_.size() == mean_.size(); }
  double degrees_of_freedom() const;
  double log_constant() const;
  // The inverse of the factor: its diagonal if it has nothing else, or else all its rows.
  std::vector<double> whitening() const;

  std::vector<double> mean_, factor_;  // as in Scales
};

}  // namespace shoal::tempering
