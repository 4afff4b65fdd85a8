#pragma once
// The text that precedes a user's own kernel. DevicePopulation::run_kernel() launches such a kernel.

#include <string>
#include <vector>

namespace shoal::opencl {

// particle.cl, and get_NAME() and set_NAME() for each column. Three more columns must follow the named ones.
std::string particle_header(const std::vector<std::string>& columns);

}  // namespace shoal::opencl
