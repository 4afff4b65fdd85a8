#pragma once
// A filter's genealogy, kept in its history, and paths that are traced back through it on the backend.

#include <shoal/algorithm/filter/batch_filter.hpp>

namespace shoal {

class IntegratedStates;

// The layout of the history. A slot of the history holds one row: for each particle, the states, the derived
// quantities, and the columns `parent` and `weight`. After the last row the filter resamples once more, which is called
// closing it. One extra slot holds the parents that this chooses, which are draws by the final weights. An exact or a
// marginal filter keeps each particle's summary in place of its states and derived quantities. A particle's place is
// its index in its filter.
struct Genealogy {
  static constexpr std::uint8_t closing_substream = BatchFilter::substreams, path_substream = closing_substream + 1;

  explicit Genealogy(const Outline& outline, bool weighted = true,
                     std::shared_ptr<const IntegratedStates> integrated = {});

  std::shared_ptr<const IntegratedStates> integrated;  // null for a plain particle filter
  std::vector<std::string> names;                      // of the states and the Derived
  std::size_t parent;                                  // the column that holds the parent's index in the previous row
  std::size_t weight;  // the column of the log weight before the row; only if `weighted`
  std::size_t columns;

  // Adds a hook to `design` that stores each row in the history, in the slot of the row's number modulo `slots`.
  void keep_rows(FilterDesign& design, const Outline& outline, std::size_t slots) const;
  // Reserves the history, and adds the step that close() takes.
  Sampler::Step prepare(Sampler& filters, std::size_t slots) const;
  // Resamples once more after the last row, so that the stored parents are draws by the final weights.
  static void close(Sampler& filters, Sampler::Step closing);
};

// The options for a second sampler, which can read the history of `filters` without copying it.
SamplerOptions options_beside(const Sampler& filters, std::size_t particles, std::vector<std::string> columns);

// Reads the first `columns` values that particle number `place` stored in one `slot` (one row) of the history.
Vector recall_all(Trace& trace, std::size_t columns, const Real& slot, const Real& place);

// The index of a particle that is drawn uniformly from `count`.
Real random_place(const Real& count);

// The log transition density from the states that `model` holds to `next`. If the observations also depend on the
// previous states, their log density is added.
Real backward_density(ModelTrace& model, const Outline& outline, const Vector& next);

// What traced code can see of one path, in the step that extends the path back to the row that is stored at index
// `slot` of the history.
struct PathStep {
  Particle& path;
  ModelTrace& model;  // with the filter's parameters and this row's data
  const Real slot;
  const Bool is_last;
  Real place;  // the index of the particle that the path passes through in this row
  // The index of the particle that the path passes through in the previous row. It starts as the parent of particle
  // `place`, and backward simulation may draw another.
  Real ancestor;
  std::size_t own_columns;  // the index of the first of the `own_columns` given to PathSampler
};

// Draws the path's ancestor from the backward kernel, by `moves` Metropolis updates (Bunch and Godsill 2013).
// `log_density` gives the log density of the path's states, given the index of a particle of the previous row.
Real simulate_ancestor(PathStep& step, const Genealogy& genealogy, std::size_t moves,
                       const std::function<Real(const Real& ancestor)>& log_density);

// Traces paths through the Genealogy of one filter, from the last row to the first. Each path is a particle of a
// Sampler. Its columns are the states and derived quantities, then PathStep::place, and then PathStep::ancestor.
class PathSampler {
 public:
  // Makes as many paths as the filter has particles, after Genealogy::close(). With `moves` this is backward
  // simulation. With none, the paths follow the filter's own ancestors.
  PathSampler(const BoundModel& model, const Sampler& filter, std::size_t moves);
  // Makes `count` paths, each with `own_columns` extra columns for the use of `step_back`. That function must set the
  // columns of the states and derived quantities.
  PathSampler(const BoundModel& model, const Genealogy& genealogy, const Sampler& filter, std::size_t count,
              std::size_t own_columns, const std::function<void(PathStep&)>& step_back);

  // Extends the paths back to the row stored at index `slot` of the history. The records have the moments of each state
  // and derived quantity.
  Records retreat(std::size_t slot);

  Sampler& sampler() { return sampler_; }

 private:
  BoundModel model_;
  Sampler sampler_;
};

}  // namespace shoal
