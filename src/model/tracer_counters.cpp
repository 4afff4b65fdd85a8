// Sets a model's counters back to 0, each when its Reset says.

#include <fmt/core.h>

#include <algorithm>
#include <shoal/support/error.hpp>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>

#include "model/tracer_frame.hpp"
#include "support/lists.hpp"

namespace shoal::detail {
namespace {

// The index of the observation after which one element of a counter is reset.
std::size_t resetting_observation(const Declarations& declarations, const Declaration& counter, std::size_t element) {
  const std::string& wanted = counter.counter->observation;
  const std::vector<std::string>& names = declarations.names[Role::Observed];
  if (const auto one = std::ranges::find(names, wanted); one != names.end()) return one - names.begin();
  for (const Declaration& array : declarations.all) {
    if (array.role == Role::Observed && array.name == wanted && array.size == counter.size)
      return array.first + element;
  }
  throw ModelError(
      fmt::format("the counter {} is reset after '{}', which is neither an observation nor an array of {} of them; the "
                  "model has {}",
                  counter.name, wanted, counter.size, listed(names)));
}

}  // namespace

void Tracer::reset_counters(Method method) {
  for (std::size_t d = 0; d < values_.size(); ++d) {
    const Declaration& declaration = declarations_.all[d];
    if (!declaration.counter) continue;
    const bool always =
        starts(method) || (declaration.counter->period == 0 && declaration.counter->observation.empty());
    for (std::size_t i = 0; i < declaration.size; ++i) {
      values_[d][i] = always ? Real(0) : select(resets(declaration, i), 0, values_[d][i]);
    }
  }
}

// Whether an element of a counter goes back to 0 as this move starts.
Bool Tracer::resets(const Declaration& counter, std::size_t element) const {
  const Reset& reset = *counter.counter;
  if (!reset.observation.empty()) {
    const std::size_t index = resetting_observation(declarations_, counter, element);
    const auto holds = [&](const Declaration& at) { return at.role == Role::Observed && index - at.first < at.size; };
    const auto array = std::ranges::find_if(declarations_.all, holds);
    return row(RowLayout::index) == 0 || !isnan(previous_[array - declarations_.all.begin()][index - array->first]);
  }
  // Times are measured in periods of the reset. The slack allows for times such as months that are written as years
  // with a few decimals.
  const Real from = (row(RowLayout::from) - reset.origin) / reset.period;
  const Real to = (row(RowLayout::to) - reset.origin) / reset.period;
  const Real slack = 0.01 * min(to - from, 1), latest = floor(from + slack);
  if (element == 0) {
    require(!(latest + 1 < to - slack),
            fmt::format("the counter {} is reset every {} from time {}, and one of those times falls between two rows: "
                        "add a row at that time with NA in it, or change the origin in Reset::every()",
                        counter.name, reset.period, reset.origin),
            nowhere);
  }
  return from - latest <= slack && to > from;
}

}  // namespace shoal::detail
