#pragma once
// The result of comparing one of a device's random generators or fast functions with the host's version.

#include <shoal/opencl/device.hpp>

namespace shoal::opencl {

struct KnownAnswer {
  std::string name;
  double error, bound;  // the largest error found, and the largest that docs/opencl.md allows
};

std::vector<KnownAnswer> known_answers(const Device& device, Precision precision);

}  // namespace shoal::opencl
