#pragma once
// The part of compiling a plan and preparing a script that is the same on every backend.

#include <algorithm>
#include <shoal/backend/common/backend.hpp>

#include "backend/common/checks.hpp"
#include "backend/common/row_values.hpp"
#include "compiler/graph.hpp"
#include "compiler/philox.hpp"

namespace shoal {

// Backends derive from this to hold their code.
class CompiledPlan {
 public:
  CompiledPlan(const Plan& plan, Precision precision);
  virtual ~CompiledPlan() = default;

  const Plan plan;
  const std::vector<Graph> graphs;  // by stage
  const RowValues row_values;
  std::vector<bool> weighs;  // by stage
  std::size_t columns = 0;   // one more than the highest that is used
  std::size_t history_columns = 0;
  std::size_t monitors = 0;                 // the most in a stage
  std::size_t filter_values = 0;            // the results of all stages' per-filter prologues, one after another
  std::vector<std::size_t> filter_offsets;  // by stage, where its own start
};

// A script, checked against a population, with its prologues evaluated.
struct BoundScript {
  BoundScript(const CompiledPlan& compiled, const Script& script, const Shape& shape);
  // For Population::resample_from(), which needs only the keys.
  BoundScript(const Population& from, const Population& to, const Script& script);

  std::shared_ptr<const RowResults> rows = std::make_shared<RowResults>();
  std::vector<double> filter_values;  // [filter][CompiledPlan::filter_values]
  std::vector<PhiloxKey> keys;        // by filter
};

// Records of the right size for a script, all NaN.
Records blank_records(const CompiledPlan& compiled, const Script& script, const Shape& shape);

// The 64 random bits that place a tick's systematic grid: words 0 (low) and 1 of the block at particle 0,
// resampling_site and iteration 0, or what stands for the tick's fixed uniform.
std::uint64_t grid_bits(const Tick& tick, const PhiloxKey& key);

// The bytes of all that its stages compute, for a fingerprint.
std::string code_of(const Plan& plan);

// Particles padded to whole blocks.
std::size_t padded(std::size_t particles);

// Calls visit(row, place in it, values) for each row of `particles` that has some of `values`, which start at `first`.
template <class Value, class Visit>
void for_rows(std::size_t particles, std::size_t first, std::span<Value> values, const Visit& visit) {
  for (std::size_t row = first / particles, place = first % particles; !values.empty(); ++row, place = 0) {
    const std::size_t count = std::min(particles - place, values.size());
    visit(row, place, values.first(count));
    values = values.subspan(count);
  }
}

}  // namespace shoal
