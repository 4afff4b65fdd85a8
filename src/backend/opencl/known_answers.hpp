#pragma once
// A device's random numbers and fast functions, against the host's.

#include <shoal/opencl/device.hpp>

namespace shoal::opencl {

struct KnownAnswer {
  std::string name;
  double error, bound;  // the largest that was found, and the most that docs/opencl.md allows
};

std::vector<KnownAnswer> known_answers(const Device& device, Precision precision);

}  // namespace shoal::opencl
