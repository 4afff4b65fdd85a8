#pragma once
// Under a PromptStop, a long script goes to the backend in parts, between which the run can be abandoned.

#include "backend/common/compiled_plan.hpp"

namespace shoal {

// The most ticks to run in one part. Without a PromptStop there is no limit.
std::size_t ticks_in_a_part(const CompiledPlan& plan, const Shape& shape, const Backend& backend);

// Population::advance(), timed for the sake of ticks_in_a_part().
Records advance_part(Population& population, const CompiledPlan& plan, const Script& script);

}  // namespace shoal
