#pragma once
// A driver may allow a built kernel fewer work-items than the device's limit, as when it needs many registers.

#include <functional>
#include <shoal/opencl/program.hpp>

#include "backend/opencl/geometry.hpp"

namespace shoal::opencl {

// `build` chooses its sizes from the device that it is given. This gives the device, claiming a lower limit if need be,
// for which it builds kernels that can be launched.
Device within_kernel_limits(Device device, const std::function<Program(const Device&)>& build);

// The same for a collective_geometry().
Geometry fitted_geometry(const Device& device, std::size_t particles,
                         const std::function<Program(const Geometry&)>& build);

}  // namespace shoal::opencl
