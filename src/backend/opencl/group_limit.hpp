#pragma once
// A driver may allow a built kernel fewer work-items than the device's limit, as when it needs many registers.

#include <functional>
#include <shoal/opencl/program.hpp>

#include "backend/opencl/geometry.hpp"

namespace shoal::opencl {

// Finds sizes at which a program's kernels can be launched. `build` chooses its sizes from the device that it is given,
// so this returns a copy of the device whose largest group has been lowered until they can.
Device within_kernel_limits(Device device, const std::function<Program(const Device&)>& build);

// The same for a collective_geometry().
Geometry fitted_geometry(const Device& device, std::size_t particles,
                         const std::function<Program(const Geometry&)>& build);

}  // namespace shoal::opencl
