#pragma once
// A mixture of multivariate Student-t distributions, as the reference for a posterior with several modes.

#include "algorithm/tempering/student_fit.hpp"

namespace shoal::tempering {

// If there are several components, they must be small enough to have dense factors: see largest_dense_block.
struct StudentMixture {
  StudentMixture() = default;
  explicit StudentMixture(StudentFit only) { add(std::move(only), 0); }

  void add(StudentFit component, double log_mass);
  // The log density at each of the draws, with the masses scaled to sum to 1.
  std::vector<double> log_densities(std::span<const Snapshot::Draw> draws) const;
  StaticTarget::Reference traced() const;
  // The logarithm of the sum of the masses, which is -infinity if there are no components.
  double log_total() const;

  void serialize(Archive& archive) {
    archive.record("StudentMixture").field("components", components).field("log_masses", log_masses);
  }

  std::vector<StudentFit> components;
  std::vector<double> log_masses;
};

}  // namespace shoal::tempering
