#pragma once
// The Monte Carlo error of a log evidence, from the one run that estimated it (after Chan and Lai 2013).

#include <shoal/support/archive.hpp>
#include <span>
#include <vector>

namespace shoal::fit {

// The error is the sum of what weighing has added to each particle's share. Particles with one ancestor may err
// together, so their terms are added before they are squared, however poorly the moves mix.
class EvidenceError {
 public:
  explicit EvidenceError(std::size_t particles);

  // Told of each change of the weights, which sum to 1, and of each resampling.
  void weigh(std::span<const double> before, std::span<const double> after);
  void resample(std::span<const std::size_t> parents);

  double standard_error() const;
  void serialize(Archive& archive) {
    archive.record("EvidenceError").field("lines", lines_).field("gains", gains_).field("closed", closed_);
  }

 private:
  void open_lines();

  std::vector<std::size_t> lines_;  // by particle: its ancestor
  std::vector<double> gains_;       // by line
  double closed_ = 0;               // the variance from before these lines
};

}  // namespace shoal::fit
