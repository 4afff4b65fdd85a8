#pragma once
// The part of compiling a plan and preparing a script that is the same on every backend.

#include <algorithm>
#include <atomic>
#include <shoal/backend/common/backend.hpp>

#include "backend/common/checks.hpp"
#include "backend/common/row_values.hpp"
#include "compiler/graph.hpp"
#include "compiler/philox.hpp"

namespace shoal {

// Filters of up to this many particles are tiny: a backend runs several in one tile or work-group.
inline constexpr std::size_t most_packed_particles = 64;

// A plan with its stages compiled to graphs. Each backend derives a class from this that adds its own code.
class CompiledPlan {
 public:
  CompiledPlan(const Plan& plan, Precision precision);
  virtual ~CompiledPlan() = default;

  const Plan plan;
  const std::vector<Graph> graphs;  // One for each stage.
  const RowValues row_values;
  std::vector<bool> weighs;  // Whether each stage changes the weights.
  std::size_t columns = 0;   // One more than the highest column that a stage uses.
  std::size_t history_columns = 0;
  bool keeps_values = false;                // Whether any stage calls Trace::keep().
  bool keeps_means = false;                 // Whether any stage has Stage::means.
  std::size_t monitors = 0;                 // The most columns that any stage monitors.
  std::size_t filter_values = 0;            // The number of results of all stages' per-filter prologues.
  std::vector<std::size_t> filter_offsets;  // Where each stage's results start in that list.
  // The seconds that one particle has lately taken in one tick, or 0 if that is not known. See engine/pacing.hpp.
  mutable std::atomic<double> pace = 0;
};

// A script that has been checked against a population, with the values that the host computes for it: those that depend
// only on the row or only on the filter's inputs.
struct BoundScript {
  BoundScript(const CompiledPlan& compiled, const Script& script, const Shape& shape);
  // For Population::resample_from(), which needs only the keys.
  BoundScript(const Population& from, const Population& to, const Script& script);

  std::shared_ptr<const RowResults> rows = std::make_shared<RowResults>();
  std::vector<double> filter_values;  // [filter][CompiledPlan::filter_values]
  std::vector<PhiloxKey> keys;        // The key of each filter's random stream.
};

// How many neighbouring filters of a population use the same values of the script's history. If there are several, no
// filter may start a tick until all have finished the one before.
inline std::size_t history_sharers(const Script& script, const Shape& shape) {
  return script.history != nullptr ? std::max<std::size_t>(shape.filters / script.history->shape.filters, 1) : 1;
}

// Records of the right size for a script, all NaN.
Records blank_records(const CompiledPlan& compiled, const Script& script, const Shape& shape);

// The uniform of a tick's systematic resampling, as 64 bits. They are words 0 (low) and 1 of the Philox block at
// particle 0, resampling_site and iteration 0, unless the tick fixes its own uniform.
std::uint64_t grid_bits(const Tick& tick, const PhiloxKey& key);

// The instructions and tables of a plan's stages as bytes, for a fingerprint.
std::string code_of(const Plan& plan);

// A number of particles, rounded up to whole blocks.
std::size_t padded(std::size_t particles);

// Treats `values` as the elements from `first` on of a matrix whose rows have `particles` elements, and calls
// visit(row, first column, values) for each row that they touch.
template <class Value, class Visit>
void for_rows(std::size_t particles, std::size_t first, std::span<Value> values, const Visit& visit) {
  for (std::size_t row = first / particles, place = first % particles; !values.empty(); ++row, place = 0) {
    const std::size_t count = std::min(particles - place, values.size());
    visit(row, place, values.first(count));
    values = values.subspan(count);
  }
}

}  // namespace shoal
