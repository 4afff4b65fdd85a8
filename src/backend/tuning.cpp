// Hands tuning to the one backend that has launch sizes.

#if SHOAL_WITH_OPENCL
#include <shoal/backend/opencl/backend.hpp>
#include <shoal/backend/tuning.hpp>

namespace shoal {

opencl::TuningResult tune_launches(const Backend& backend, const Plan& plan, const Shape& shape, const Script& script,
                                   opencl::TuningSpace space, const opencl::TuningOptions& options) {
  return opencl::tune(backend, plan, shape, script, std::move(space), options);
}

std::string device_source(const Plan& plan, Precision precision) { return opencl::generated_source(plan, precision); }

}  // namespace shoal
#endif
