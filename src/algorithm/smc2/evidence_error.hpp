#pragma once
// The Monte Carlo error of a log evidence, from the one run that estimated it (after Chan and Lai 2013).

#include <shoal/support/archive.hpp>
#include <span>
#include <vector>

namespace shoal::fit {

// To first order, the error is the sum of the changes that weighting has made to the particles' normalised weights.
// Particles that share an ancestor may err together, so their terms are added before they are squared. That holds
// however poorly the moves mix.
class EvidenceError {
 public:
  explicit EvidenceError(std::size_t particles);

  // Call these at each change of the normalised weights, and at each resampling.
  void weigh(std::span<const double> before, std::span<const double> after);
  void resample(std::span<const std::size_t> parents);

  double standard_error() const;
  void serialize(Archive& archive) {
    archive.record("EvidenceError")
        .field("lines", lineages_)
        .field("gains", weight_changes_)
        .field("closed", earlier_variance_);
  }

 private:
  void start_lineages();

  std::vector<std::size_t> lineages_;   // By particle: the ancestor that founded its lineage.
  std::vector<double> weight_changes_;  // By lineage: the sum of its changes of weight.
  double earlier_variance_ = 0;         // The variance from earlier lineages.
};

}  // namespace shoal::fit
