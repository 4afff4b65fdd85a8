#pragma once
// Smoothing by pooling the paths of independent filters, each at the same parameters or at a posterior draw of its own.
// One filter's paths may all share their early rows, but those of different filters never do.

#include <shoal/algorithm/smooth/smooth.hpp>
#include <shoal/engine/run_driver.hpp>

#include "algorithm/fit/parameter_draws.hpp"

namespace shoal {

class IntegratedStates;

// Unless the options say otherwise, a pool has this many filters of this many particles.
inline constexpr std::size_t usual_pooled_filters = 200, usual_pooled_particles = 2000;

// Fills in `result`, which has its times and its smoother. The method of `options` is settled.
void pool_paths(const BoundModel& model, const ParameterDraws& draws, const SmoothOptions& options,
                const std::shared_ptr<const IntegratedStates>& integrated, RunDriver& driver, Smoothing& result);

}  // namespace shoal
