#include "engine/pacing.hpp"

#include <algorithm>
#include <bit>
#include <shoal/engine/chunk_sizer.hpp>

#include "support/prompt_stop.hpp"

namespace shoal {
namespace {

constexpr double seconds_for_a_part = 0.2;
// A tick takes microseconds however few its particles are, which a speed that was measured on many does not show.
constexpr double most_ticks_in_a_part = 1 << 14;

double particles_in(const Shape& shape) {
  return static_cast<double>(shape.filters) * static_cast<double>(shape.particles);
}

// A cautious guess at the seconds that one particle takes in one tick.
double guessed_pace(const CompiledPlan& plan, const Backend& backend) {
  constexpr double cost_of_weighing = 30, host_operations_a_second = 2e9, device_operations_a_second = 2e10;
  double cost = 0;
  for (const Graph& graph : plan.graphs) cost = std::max(cost, cost_of(graph));
  return (cost + cost_of_weighing) / (backend.on_host() ? host_operations_a_second : device_operations_a_second);
}

}  // namespace

std::size_t ticks_in_a_part(const CompiledPlan& plan, const Shape& shape, const Backend& backend) {
  if (PromptStop::current() == nullptr) return SIZE_MAX;
  if (plan.pace == 0) plan.pace = guessed_pace(plan, backend);
  const double ticks = std::clamp(seconds_for_a_part / (plan.pace * particles_in(shape)), 1.0, most_ticks_in_a_part);
  // With a power of two, a fit cuts its rows in the same places each time, and so finds their values in the cache.
  return std::bit_floor(static_cast<std::size_t>(ticks));
}

Records advance_part(Population& population, const CompiledPlan& plan, const Script& script) {
  if (PromptStop::current() == nullptr) return population.advance(plan, script);
  PromptStop::check();
  const Stopwatch clock;
  Records records = population.advance(plan, script);
  // One quick part may have had only light ticks, or filters that were passed over, so the parts grow step by step.
  constexpr double most_growth = 8;
  const double measured = clock.seconds() / (particles_in(population.shape) * static_cast<double>(script.ticks.size()));
  plan.pace = std::max(measured, plan.pace / most_growth);
  return records;
}

}  // namespace shoal
