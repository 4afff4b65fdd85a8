// A driver may allow a built kernel fewer work-items than the device's limit, as when it needs many registers.

#include "backend/opencl/geometry.hpp"

#include <algorithm>
#include <bit>
#include <shoal/opencl/quirks.hpp>

namespace shoal::opencl {

Device within_kernel_limits(Device device, const std::function<Program(const Device&)>& build) {
  if (!device.is_gpu() || understates_kernel_group_limit(device)) return device;
  while (true) {
    DeviceProperties lesser = device.properties();
    const Program program = build(device);
    for (const KernelInfo& kernel : program.kernels()) {
      const std::size_t size = kernel.required_size();
      if (size <= 1 || (size <= kernel.max_group_size && kernel.local_memory <= device.local_memory())) continue;
      lesser.max_group_size =
          std::min(lesser.max_group_size, std::bit_floor(std::min(size - 1, kernel.max_group_size)));
    }
    if (lesser.max_group_size == device.properties().max_group_size) return device;
    device = device.imitating(std::move(lesser));
  }
}

Geometry fitted_geometry(const Device& device, std::size_t particles,
                         const std::function<Program(const Geometry&)>& build) {
  const auto build_for = [&](const Device& lesser) { return build(collective_geometry(lesser, particles)); };
  return collective_geometry(within_kernel_limits(device, build_for), particles);
}

}  // namespace shoal::opencl
