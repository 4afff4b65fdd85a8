#pragma once
// A copy on the host of equally weighted particles at the posterior, island by island.

#include <shoal/algorithm/tempering/static_target.hpp>

namespace shoal::tempering {

struct Snapshot {
  struct Draw {
    std::vector<double> coordinates;
    // The particle's two columns of those names. From any start, their sum is log(prior x likelihood).
    double log_prior, log_likelihood;

    double log_posterior() const { return log_prior + log_likelihood; }
  };
  struct Island {
    double log_evidence;
    std::vector<Draw> draws;
  };

  // Leaves out the islands whose `log_evidences` show that they have no weight.
  Snapshot(const StaticTarget& target, const Sampler& sampler, std::span<const double> log_evidences);

  std::size_t size() const { return islands.size() * islands.front().draws.size(); }
  // Adds the draws of a later snapshot of the same islands.
  void append(const Snapshot& later);
  // Whether a draw is too near a bound for its coordinates to represent it: see Chain::metropolis().
  bool touches_a_bound() const;

  std::vector<Island> islands;
};

}  // namespace shoal::tempering
