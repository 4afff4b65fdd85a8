#pragma once
/// \file
/// \ingroup opencl
/// Why a device is missing, and what to do about it.

#include <string>

namespace shoal::opencl {

class Device;

/// Why a device can run none of shoal's kernels, and what to install. Empty if it can.
std::string obstacle_advice(const Device& device);

/// What to install when there is no OpenCL device at all. It ends with hidden_gpu_advice() where that applies.
std::string no_device_advice();

/// When a GPU's OpenCL library is on this machine but none of the vendor's GPUs is listed, or when no listed GPU can be
/// used: the cause and the cure. Otherwise it is empty. Containers often hold NVIDIA's driver without the file that
/// registers it with the loader.
std::string hidden_gpu_advice();

/// For a run that wanted a GPU and found none: hidden_gpu_advice(), or else what to install.
std::string no_gpu_advice();

}  // namespace shoal::opencl
