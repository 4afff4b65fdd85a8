#pragma once
// The iterations of IF2 (Ionides, Nguyen, Atchadé, Stoev and King 2015). Every particle has parameters of its own,
// which take a random walk while it is filtered. The walk's steps shrink from one iteration to the next, and the
// particles' parameters gather at a maximum of the likelihood.

#include <shoal/algorithm/optimise/if2.hpp>

#include "algorithm/optimise/coordinate_columns.hpp"
#include "algorithm/optimise/search_space.hpp"

namespace shoal::fit {

struct FailedParticles {
  std::size_t count = 0;
  std::string first;  // Empty until a particle fails.
};

// Several searches, each of which is one filter of a batch. In a panel a search goes through the units in turn, and a
// unit's own coordinates wait in the history while the others are filtered (Wheeler, Abkemeier and Ionides 2025).
class IteratedFilters {
 public:
  // Each IteratedFilters of a run has a different `family`, which keeps their random streams apart.
  IteratedFilters(SearchSpace& space, const If2Options& options, std::size_t count, std::size_t particles,
                  std::uint64_t family, const RunOptions& run);

  // `starts` has the coordinates of each search's cells. `held` has the values of the parameters that are not
  // estimated: a full set of parameters for each cell of every search, or of one search for all. `scales`, if it is
  // not empty, has distances over which the likelihood is known to change, in the cells of one point.
  void begin(const std::vector<double>& starts, const std::vector<double>& held, const std::vector<double>& scales);
  // One pass of every search through the data.
  void iterate();
  // Changes the number of particles. Call begin() afterwards.
  void resize(std::size_t particles);

  std::size_t count() const { return count_; }
  std::size_t iterations() const { return log_likelihoods_.size() / count_; }
  const Sampler& sampler() const { return batch_.sampler(); }
  std::size_t particles() const { return sampler().options().particles; }
  // The variance of a unit's log-likelihood estimate over the last third of the iterations, in the search that rose
  // highest during them.
  double log_likelihood_variance() const;
  std::size_t collapses() const { return collapses_; }
  // How many particles have failed a check and been given weight 0, and the message of the first.
  const FailedParticles& failures() const { return failures_; }
  // The search whose perturbed filters had the highest log-likelihoods in the last fifth of the iterations.
  std::size_t highest() const;
  double log_likelihood(std::size_t iteration, std::size_t search) const {
    return log_likelihoods_[iteration * count_ + search];
  }
  // The particles' mean coordinates in each cell, averaged over iterations `first` to `last`. Iteration 0 is the start.
  std::vector<double> coordinates(std::size_t first, std::size_t last) const;
  // Where the searches ended. Averaging over the last fifth of the iterations removes much of their random drift.
  std::vector<double> ends() const { return coordinates(iterations() - iterations() / 5, iterations()); }
  // The parameters at these coordinates, whose points belong to searches 0, 1, and so on.
  std::vector<double> parameters(const std::vector<double>& coordinates) {
    return space_.constrained(coordinates, held_);
  }

  void serialize(Archive& archive);

 private:
  FilterDesign design(std::size_t particles) const;
  void perturb(FilterTick& tick) const;
  Sampler::Step add_closing();
  std::size_t tally_column() const;
  void tally(FilterTick& tick) const;
  void tolerate_failures();
  void place_particles(const std::vector<double>& coordinates);
  void fill(std::size_t k, std::span<const double> values, std::size_t filter);
  bool is_initial(std::size_t k) const;
  double step_sd(std::size_t cell, std::size_t k) const;
  void filter_unit(std::size_t unit, std::vector<double>& means, std::vector<double>& totals);

  SearchSpace& space_;
  const If2Options& options_;
  std::size_t count_, units_, width_, first_column_;
  std::uint64_t family_;
  std::vector<double> given_sds_;  // By coordinate: the user's perturbation, or NaN.
  FailedParticles failures_;
  CoordinateColumns columns_;
  BatchFilter batch_;
  Sampler::Step closing_;

  std::vector<double> held_;             // [cell][parameter]
  std::vector<double> largest_sds_;      // [cell][coordinate]: the largest sd of one iteration's walk.
  std::vector<double> particle_sds_;     // [cell][coordinate]: the particles' sd after the last iteration.
  std::vector<double> means_;            // [iterations done][cell][coordinate]
  std::vector<double> log_likelihoods_;  // [iteration][search]
  std::size_t collapses_ = 0;
};

}  // namespace shoal::fit
