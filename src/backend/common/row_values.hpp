#pragma once
// The values that the host computes from a script's row inputs, once for all particles. They are the results of each
// stage's per-row prologue, and its pass tables: the values that depend on the row and on a loop's pass (a substep).

#include <memory>
#include <shoal/backend/common/plan.hpp>

#include "compiler/graph.hpp"
#include "support/recent_values.hpp"

namespace shoal {

// A tick's values are the results of its prologue, followed by the offset of each of its pass tables in
// RowResults::values. An offset is stored as two numbers, high * start_radix + low, so that floats hold it exactly.
inline constexpr std::size_t start_radix = 1 << 24;

inline std::size_t place_of_start(const Graph& graph, std::size_t table) {
  return graph.per_row.results.size() + 2 * table;
}

struct RowResults {
  std::vector<double> values;   // [data set][tick][RowValues::width], and then the pass tables
  std::size_t most_passes = 0;  // The most passes of any loop with a table, in any tick.
};

// Computes the RowResults of scripts for one compiled plan. It may be used from several threads.
class RowValues {
 public:
  explicit RowValues(const std::vector<Graph>& graphs);

  std::shared_ptr<const RowResults> of(const Script& script) const;

  // How many of a script's ticks may run in one call, for their tables to fit in a modest amount of memory.
  std::size_t ticks_at_once(const Script& script) const;

  std::size_t bytes_kept() const { return recent_.bytes(); }

  std::size_t width = 0;  // The most values that any stage has for one tick.

 private:
  template <class Visit>
  void for_runs(const Script& script, const Visit& visit) const;
  RowResults computed(const Script& script) const;

  const std::vector<Graph>& graphs_;
  bool has_tables_ = false;

  // A fit runs the same rows again and again, and so does a repeated job, so recent results are kept.
  mutable RecentValues<RowResults> recent_;
};

}  // namespace shoal
