#pragma once
// A filter's genealogy, kept in its history, and paths that are traced back through it on the backend.

#include <shoal/algorithm/filter/batch_filter.hpp>

namespace shoal {

class IntegratedStates;

// The layout of the history. Each row has a slot, which holds for each particle the states, the derived quantities, and
// the columns `parent` and `weight`. One more slot after the last row's holds the parents of a closing resampling,
// which are draws by the final weights. An exact or a marginal filter keeps each particle's summary in place of its
// states and derived quantities.
struct Genealogy {
  static constexpr std::uint8_t closing_substream = BatchFilter::substreams, path_substream = closing_substream + 1;

  explicit Genealogy(const Outline& outline, bool weighted = true,
                     std::shared_ptr<const IntegratedStates> integrated = {});

  std::shared_ptr<const IntegratedStates> integrated;  // null for a plain particle filter
  std::vector<std::string> names;                      // of the states and the Derived
  std::size_t parent;                                  // the column of the parent's place in the slot before
  std::size_t weight;  // the column of the log weight before the row; only if `weighted`
  std::size_t columns;

  // Makes the design keep each row, in the slot of its number modulo `slots`.
  void keep_rows(FilterDesign& design, const Outline& outline, std::size_t slots) const;
  // Reserves the history, and adds the step that close() takes.
  Sampler::Step prepare(Sampler& filters, std::size_t slots) const;
  // Runs the closing resampling.
  static void close(Sampler& filters, Sampler::Step closing);
};

// The options of a second sampler that can borrow the history of `filters`.
SamplerOptions options_beside(const Sampler& filters, std::size_t particles, std::vector<std::string> columns);

// The first `columns` values that the particle at `place` kept in `slot`.
Vector recall_all(Trace& trace, std::size_t columns, const Real& slot, const Real& place);

// The place of a particle drawn uniformly from `count`.
Real random_place(const Real& count);

// The log transition density from the states that `model` holds to `next`. If the observations also depend on the
// previous states, their log density is added.
Real backward_density(ModelTrace& model, const Outline& outline, const Vector& next);

// One path in the traced step that takes it back to a slot.
struct PathStep {
  Particle& path;
  ModelTrace& model;  // with the filter's parameters and the slot's row
  const Real slot;
  const Bool is_last;
  Real place;     // of the particle that the path is at
  Real ancestor;  // the place that it goes to next, which is that particle's parent unless the step changes it
  std::size_t own_columns;  // the first of those that the step asked for
};

// Draws the path's ancestor from the backward kernel, by `moves` Metropolis updates (Bunch and Godsill 2013).
// `log_density` is that of the path's states, given the particle at a place in the slot before.
Real simulate_ancestor(PathStep& step, const Genealogy& genealogy, std::size_t moves,
                       const std::function<Real(const Real& ancestor)>& log_density);

// Paths through the Genealogy of one filter, from the last slot to the first. A path's columns are the Genealogy's
// names, then the place of the particle that it is at, and then that of the ancestor that it goes to next.
class PathSampler {
 public:
  // There are as many paths as the closed filter has particles. With `moves` this is backward simulation. With none,
  // the paths follow the filter's own ancestors.
  PathSampler(const BoundModel& model, const Sampler& filter, std::size_t moves);
  // `count` paths with `own_columns` more columns. `step_back` must set the columns of the names.
  PathSampler(const BoundModel& model, const Genealogy& genealogy, const Sampler& filter, std::size_t count,
              std::size_t own_columns, const std::function<void(PathStep&)>& step_back);

  // Takes the paths to `slot`. The records have the moments of each name.
  Records retreat(std::size_t slot);

  Sampler& sampler() { return sampler_; }

 private:
  BoundModel model_;
  Sampler sampler_;
};

}  // namespace shoal
