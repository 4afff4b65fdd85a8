#pragma once
// The fixed-lag smoother's view of the past (Kitagawa and Sato 2001): the states of each particle's ancestor some rows
// ago, weighted as the particle is now.

#include "algorithm/common/genealogy.hpp"

namespace shoal {

// The history is a ring with a slot for each of the last rows. Besides its parent, each particle keeps its ancestor
// about sqrt(slots) rows back, so that an ancestor at any lag is found in about 2 sqrt(slots) reads.
// A marginal filter goes back row by row instead, since it draws the integrated states on the way.
class LookBack {
 public:
  LookBack(const BoundModel& model, std::size_t slots, std::shared_ptr<const IntegratedStates> integrated);

  // The first of the extra columns that run() fills. They hold the ancestor's states and derived quantities, and then
  // its index.
  std::size_t first_column() const { return states_; }
  // Adds the columns that run() fills to a filter's design, and makes the filter keep each row's Genealogy and the
  // distant ancestors.
  void extend(FilterDesign& design, const Outline& outline) const;
  // Reserves the filter's history, and adds the step that run() takes.
  Sampler::Step prepare(Sampler& filter) const;
  // Looks back from the filter's last row to `row`. The records have the moments of each name.
  Records run(Sampler& filter, Sampler::Step step, std::size_t row) const;

 private:
  Real earlier(const Real& slot, std::size_t rows) const;
  void go_back(Trace& trace, Real& slot, Real& place, const Real& count, std::size_t column, std::size_t rows) const;

  void look_at_particle(Particle& particle) const;
  void look_along_line(Particle& particle) const;

  BoundModel model_;
  Genealogy genealogy_;
  std::size_t states_, slots_;
  std::size_t leap_;  // how many rows back the distant ancestor is
};

}  // namespace shoal
