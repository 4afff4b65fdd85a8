#pragma once
// The searches of IF2, from their starts to an estimate: all of if2(), and the first phase of mle() where the
// likelihood is noisy.

#include "algorithm/optimise/iterated_filters.hpp"
#include "algorithm/optimise/maximisation.hpp"

namespace shoal::fit {

class IteratedSearch {
 public:
  // It makes the fit's evaluator use filters of `method`, on the device that is chosen for the searches. Unless the
  // options give the number of particles, noise may raise it as far as `most_particles`.
  IteratedSearch(Maximisation& fit, FilterMethod method, std::size_t count, std::size_t most_particles);

  const Sampler& sampler() const { return searches_.sampler(); }

  void begin();
  // Iterates until the searches have cooled, and begins them again for as long as they were still climbing.
  void run();
  // Adds the searches to the result, and returns the best estimate that their ends give.
  Maximum conclude();
  // The cells at which the searches ended.
  std::vector<double> ends() const { return searches_.ends(); }
  // Adds the slices and profiles to the result.
  void add_curves(const VectorXd& estimate);
  // Warns of what went wrong in the filters.
  void warn() const;

  // Saves or restores it, as fields of `record`.
  void transfer(Archive::Record& record);
  void serialize(Archive& archive);
  // Checks a run that has just been restored against the options.
  void check_resumed();

 private:
  void iterate(IteratedFilters& searches, const std::string& unit);
  void raise_particles();
  bool restart_if_climbing();
  void prefer_average(const std::vector<std::size_t>& near, Maximum& best);
  void add_traces();
  RunOptions on_same_backend() const;

  Maximisation& fit_;
  SearchSpace& space_;
  If2Options options_;
  std::size_t most_particles_;
  IteratedFilters searches_;
  FilterSurface& filters_;
  SearchStarts starts_;
  std::vector<double> scales_;  // From the last restart, in the cells of a point; empty before the first.
  std::size_t restarts_ = 0;
  bool left_climbing_ = false;
};

}  // namespace shoal::fit
