#pragma once
// A filter's past, kept in its history, and paths drawn back through it on the backend.

#include <shoal/algorithm/filter/batch_filter.hpp>

namespace shoal {

// What a slot of the history holds for each particle: the states, the Derived, and the two columns below.
// One more slot after the last row's has the parents of a last resampling, which are draws by the final weights.
struct Genealogy {
  static constexpr std::uint8_t closing_substream = BatchFilter::substreams, path_substream = closing_substream + 1;

  explicit Genealogy(const Outline& outline, bool weighted = true);

  std::vector<std::string> names;  // of the states and the Derived
  std::size_t parent;              // its place in the slot before
  std::size_t weight;              // the log weight that it had before the row, only if `weighted`
  std::size_t columns;

  // Has the design keep each row, in the slot of its number modulo `slots`.
  void keep_rows(FilterDesign& design, const Outline& outline, std::size_t slots) const;
  // Reserves the history, and adds the step that close() takes.
  Sampler::Step prepare(Sampler& filters, std::size_t slots) const;
  static void close(Sampler& filters, Sampler::Step closing);
};

// For a sampler that borrows the history of `filters`.
SamplerOptions options_beside(const Sampler& filters, std::size_t particles, std::vector<std::string> columns);

// What a particle kept in the first `columns` columns.
Vector recall_all(Trace& trace, std::size_t columns, const Real& slot, const Real& place);

// The place of a particle drawn evenly from `count`.
Real random_place(const Real& count);

// The log density of the row's states `next` given the last row's, which `model` has, with that of the row's
// observations if it depends on both.
Real backward_density(ModelTrace& model, const Outline& outline, const Vector& next);

// Paths through the Genealogy of a lone filter, from the last slot to the first. Its columns are the Genealogy's names,
// and then the places of the particle that the path is at and of the one that it goes to next.
class PathSampler {
 public:
  // As many paths as the closed filter has particles. With `moves` Metropolis steps at each row it is backward
  // simulation, and with none it follows the ancestors.
  PathSampler(const BoundModel& model, const Sampler& filter, std::size_t moves);

  // Takes the paths to `slot`. The records have the moments of each name.
  Records retreat(std::size_t slot);

  Sampler& sampler() { return sampler_; }

 private:
  BoundModel model_;
  Sampler sampler_;
  bool simulates_;
};

}  // namespace shoal
