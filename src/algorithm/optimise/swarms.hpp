#pragma once
// Iterated filtering: every particle has parameters of its own, which take a random walk as it is filtered.

#include <shoal/algorithm/optimise/if2.hpp>

#include "algorithm/fit/space.hpp"

namespace shoal::fit {

// One swarm for each start, as one batch. In a panel a swarm goes through the units in turn, and a unit's own
// coordinates wait in the history while the others are filtered (Wheeler, Abkemeier and Ionides 2025).
class Swarms {
 public:
  // `family` keeps its streams apart from those of other swarms.
  Swarms(Space& space, const If2Options& options, std::size_t count, std::size_t particles, std::uint64_t family,
         const RunOptions& run);

  // `starts` has the coordinates of each one's cells, and `held` each one's parameters or one set for all.
  void begin(const std::vector<double>& starts, const std::vector<double>& held);
  void iterate();
  // The swarms must then begin again.
  void resize(std::size_t particles);

  std::size_t count() const { return count_; }
  std::size_t iterations() const { return log_likelihoods_.size() / count_; }
  const Sampler& sampler() const { return batch_.sampler(); }
  std::size_t particles() const { return sampler().options().particles; }
  // The variance of a unit's log-likelihood over the last third of the iterations, in the swarm that then got highest.
  double noise() const;
  std::size_t collapses() const { return collapses_; }
  double log_likelihood(std::size_t iteration, std::size_t swarm) const {
    return log_likelihoods_[iteration * count_ + swarm];
  }
  // Each cell's mean coordinates, averaged over the times after `first` to `last` iterations.
  std::vector<double> coordinates(std::size_t first, std::size_t last) const;
  // Those over the last fifth of the iterations, which takes out much of the swarms' drift.
  std::vector<double> ends() const { return coordinates(iterations() - iterations() / 5, iterations()); }
  // The parameters of the first swarms' cells, if they were at those coordinates.
  std::vector<double> parameters(const std::vector<double>& coordinates);

  void serialize(Archive& archive);

 private:
  FilterDesign design(std::size_t particles) const;
  void perturb(FilterTick& tick) const;
  Sampler::Step add_closing();
  bool is_initial(std::size_t k) const;
  double step_sd(std::size_t cell, std::size_t k) const;
  void filter_unit(std::size_t unit, std::vector<double>& means, std::vector<double>& totals);

  Space& space_;
  const If2Options& options_;
  std::size_t count_, units_, width_, first_column_;
  std::uint64_t family_;
  std::vector<double> given_sds_;  // by coordinate; NaN where they are chosen
  BatchFilter batch_;
  Sampler::Step closing_;
  HostMap constrain_;

  std::vector<double> held_;             // [swarm][parameter]
  std::vector<double> reaches_;          // [cell][coordinate]: the most that a walk may spread in one iteration
  std::vector<double> spreads_;          // [cell][coordinate]: the swarm's sd after the last
  std::vector<double> means_;            // [iterations done][cell][coordinate]
  std::vector<double> log_likelihoods_;  // [iteration][swarm]
  std::size_t collapses_ = 0;
};

}  // namespace shoal::fit
