#pragma once
// Compiled plans are kept, so that a program which runs the same job again, with another seed or other parameters or
// data, does not prepare its code again. The model is still traced each time, and the key is a digest of that tracing,
// so a model that has changed never gets an old plan.

#include "backend/common/compiled_plan.hpp"

namespace shoal {

// The result of `compile` for this plan, now or earlier. `target` must cover all else that the result depends on.
std::shared_ptr<const CompiledPlan> cached_plan(CacheKey target, const Plan& plan,
                                                const std::function<std::shared_ptr<const CompiledPlan>()>& compile);

}  // namespace shoal
