#pragma once
// A search for the modes of a posterior that does not depend on tempering.
//
// At a low temperature a mode's share of the particles follows its width and not its mass. So a narrow mode has few of
// them, and resampling easily loses those (Woodard, Schmidler and Huber 2009). A local maximisation needs only one
// start in the mode's basin, and costs a small part of what a particle does.

#include "algorithm/tempering/student_mixture.hpp"

namespace shoal::tempering {

struct FoundModes {
  // The sum of the masses of the modes that have far less than their share of the draws, divided by
  // exp(`log_evidence`).
  double missed_by(const Snapshot& draws, double log_evidence) const;

  void serialize(Archive& archive) {
    archive.record("FoundModes").field("modes", modes).field("is_incomplete", is_incomplete);
  }

  // Laplace's approximation at each mode that has a notable mass, from the heaviest down. The masses are integrals of
  // prior x likelihood.
  StudentMixture modes;
  // Whether the search was still finding new modes as it ended, and had seldom reached one of the heaviest.
  bool is_incomplete = false;
};

// What a pilot run has found, and what it cost.
struct PilotFindings {
  const Snapshot& draws;
  const StudentFit& fit;      // to the draws
  double least_log_evidence;  // its estimate, less a margin for the error
  double gradients;           // the number of gradients that would have cost as much
};

// Climbs from some of the pilot's draws, and from many draws from the prior. It finds nothing if the model has no
// gradient, or more coordinates than largest_dense_block.
FoundModes search_for_modes(const StaticTarget& target, const PilotFindings& pilot, const RunOptions& run);

}  // namespace shoal::tempering
