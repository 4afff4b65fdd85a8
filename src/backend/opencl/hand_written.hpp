#pragma once
// Running a user's own kernel over a population.

#include <functional>
#include <shoal/backend/common/backend.hpp>

namespace shoal::opencl {

class Kernel;

// particle.cl, and get_NAME() and set_NAME() for each column. Three more columns must follow the named ones.
std::string particle_header(const std::vector<std::string>& columns);

struct HandWritten {
  std::string source, name;  // the source begins with particle_header()
  std::function<void(Kernel&)> set_arguments;
  std::size_t local_size;
  std::uint32_t site;  // of its draws
};

// Launches it for the script's one tick.
void launch(const HandWritten& code, Population& population, const Script& script);

}  // namespace shoal::opencl
