#include "backend/cpu/script_run.hpp"

#include <cmath>

#include "compiler/passes.hpp"
#include "support/prompt_stop.hpp"

namespace shoal::cpu {
namespace {

// Marks as varying every node that depends on a filter's inputs, for a tile that holds several filters. The graph's
// draws and fused operations stay as they are.
Graph varying_by_filter(Graph graph) {
  for (Node& node : graph.nodes) {
    node.varying |=
        node.op == Op::FilterValue || (node.op == Op::SharedLoad && !graph.shared_arrays[node.index].per_row);
  }
  mark_varying(graph);
  return graph;
}

}  // namespace

CpuPlan::CpuPlan(const Plan& plan, Precision precision, InstructionSet instructions)
    : CompiledPlan(plan, precision), instructions_(instructions) {
  for (const Graph& graph : graphs) codes.push_back(assemble(graph, *plan.stages[codes.size()].tape, instructions));
}

const std::vector<Code>& CpuPlan::pack_codes() const {
  std::call_once(packed_, [this] {
    for (const Graph& graph : graphs) {
      pack_codes_.push_back(assemble(varying_by_filter(graph), *plan.stages[pack_codes_.size()].tape, instructions_));
    }
  });
  return pack_codes_;
}

template <class real>
void ScriptRun<real>::note_fault(const Fault& found) {
  const std::uint64_t own = rank(found.tick, found.filter, found.particle);
  const std::lock_guard lock(fault_mutex);
  if (abandoned(own)) return;
  first_fault = own;
  fault = found;
}

template <class real>
void ScriptRun<real>::heed_stop(std::size_t tick, std::size_t filter) {
  constexpr unsigned tiles_between_looks = 64;
  thread_local unsigned tiles = 0;
  if (++tiles % tiles_between_looks == 0 && PromptStop::is_due()) note_fault({.tick = tick, .filter = filter});
}

template <class real>
void ScriptRun<real>::note_collapse(std::size_t tick, std::size_t filter, bool resampled) {
  store.states[filter].tally.collapsed_at = script.ticks[tick].step;
  store.states[filter].quantised = false;
  std::fill_n(store.log_weights(filter), store.shape.particles, -INFINITY);
  if (script.record) records.entries[tick * records.filters + filter] = {-INFINITY, 0, resampled};
}

template <class real>
void ScriptRun<real>::keep_means(std::size_t tick, std::size_t filter) const {
  const Stage& stage = program.plan.stages[script.ticks[tick].stage];
  for (std::size_t k = 0; stage.means && k < stage.monitored.size(); ++k) {
    *history->at(stage.means->column, stage.means->slot + k, filter) =
        static_cast<real>(records.moments_at(tick, filter, k).mean);
  }
}

template <class real>
TickContext<real> ScriptRun<real>::context(std::size_t tick, std::size_t filter) const {
  const Tick& own = script.ticks[tick];
  const std::size_t row = data_set(filter) * script.ticks.size() + tick;
  return {
      .graph = &program.graphs[own.stage],
      .code = &program.codes[own.stage],
      .filter_values = bound.filter_values.data() + filter * program.filter_values + program.filter_offsets[own.stage],
      .row_values = bound.rows->values.data() + row * program.row_values.width,
      .all_row_values = bound.rows->values,
      .key = bound.keys[filter],
      .step = own.step,
      .substream = own.substream,
      .history = history,
      .history_sharers = history_sharers(script, store.shape),
      .filter = filter};
}

template struct ScriptRun<float>;
template struct ScriptRun<double>;

}  // namespace shoal::cpu
