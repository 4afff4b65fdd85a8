#pragma once
// Resampling one population into another with a different number of particles, for Population::resample_from().

#include "backend/common/compiled_plan.hpp"
#include "backend/cpu/store.hpp"
#include "backend/cpu/team.hpp"

namespace shoal::cpu {

// `to` is the store of `population`.
template <class real>
void resample_into(Population& population, Store<real>& to, Store<real>& from, Resampler resampler, const Tick& tick,
                   const BoundScript& bound, const Kernels<real>& kernels, const Threads& threads);

}  // namespace shoal::cpu
