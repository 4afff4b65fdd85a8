#pragma once
// What the host computes from a script's rows: each stage's per-row prologue, and its tables of passes.

#include <memory>
#include <mutex>
#include <shoal/backend/common/plan.hpp>

#include "compiler/graph.hpp"

namespace shoal {

// After the results of its prologue, a tick's values say where each table of passes starts among all the row values. A
// start is two numbers, high * start_radix + low, so that single precision holds it exactly.
inline constexpr std::size_t start_radix = 1 << 24;

inline std::size_t place_of_start(const Graph& graph, std::size_t table) {
  return graph.per_row.results.size() + 2 * table;
}

struct RowResults {
  std::vector<double> values;   // [data set][tick][RowValues::width], and then the tables of passes
  std::size_t most_passes = 0;  // of any loop with a table, in any tick
};

class RowValues {
 public:
  explicit RowValues(const std::vector<Graph>& graphs);

  std::shared_ptr<const RowResults> of(const Script& script) const;

  // How many of a script's ticks may run in one call, for their tables to fit in a modest amount of memory.
  std::size_t ticks_at_once(const Script& script) const;

  std::size_t width = 0;  // the most values that a stage has for a tick

 private:
  template <class Visit>
  void for_runs(const Script& script, const Visit& visit) const;
  RowResults computed(const Script& script) const;

  const std::vector<Graph>& graphs_;
  bool has_tables_ = false;

  // A fit runs the same rows again and again, so the last tables are kept with what they came from.
  mutable std::mutex mutex_;
  mutable std::vector<double> last_key_;
  mutable std::shared_ptr<const RowResults> last_results_;
};

}  // namespace shoal
