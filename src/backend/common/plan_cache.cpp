#include "backend/common/plan_cache.hpp"

#include "compiler/graph_cache.hpp"

namespace shoal {
namespace {

// A backend's own code is taken to be as large as the graphs.
std::size_t bytes_in_plan(const CompiledPlan& compiled) {
  std::size_t bytes = compiled.row_values.bytes_kept();
  for (const Graph& graph : compiled.graphs) bytes += 2 * bytes_in(graph);
  for (const Stage& stage : compiled.plan.stages) bytes += stage.tape->instructions.size() * sizeof(Instruction);
  return bytes;
}

}  // namespace

std::shared_ptr<const CompiledPlan> cached_plan(CacheKey target, const Plan& plan,
                                                const std::function<std::shared_ptr<const CompiledPlan>()>& compile) {
  // The cache is never destroyed, since OpenCL calls from static destructors are not safe.
  static auto* const plans = new RecentValues<CompiledPlan>(96 << 20, bytes_in_plan);
  target.add(plan.resampler, plan.local_size, plan.work_per_item);
  for (const Stage& stage : plan.stages) {
    const std::optional<CacheKey> code = stage.tape ? key_of(*stage.tape) : std::nullopt;
    if (!code) return compile();
    const HistoryPlace means = stage.means.value_or(HistoryPlace());
    target.add(*code).add_all(stage.monitored).add(stage.means.has_value(), means.column, means.slot);
  }
  return plans->get(target, compile);
}

}  // namespace shoal
