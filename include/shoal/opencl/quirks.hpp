#pragma once
/// \file
/// \ingroup opencl
/// Every way in which shoal treats one driver differently from the OpenCL 1.2 specification.

#include "shoal/opencl/device.hpp"

namespace shoal::opencl {

/// Whether NVIDIA's own driver runs the device. PoCL and Mesa can run the same hardware without these traits.
inline bool has_nvidia_driver(const Device& device) { return device.properties().platform.starts_with("NVIDIA"); }

/// Kernels may hold `asm("...")` statements in PTX, which gives warp shuffles without sub-groups.
inline bool takes_inline_ptx(const Device& device) { return has_nvidia_driver(device); }

/// `CL_KERNEL_WORK_GROUP_SIZE` reads 256 even for kernels that run well in groups of 1024 (seen with driver 580).
/// A size that a kernel requires or a user asks for is then held to the device's limit only.
inline bool understates_kernel_group_limit(const Device& device) { return has_nvidia_driver(device); }

/// A kernel is compiled again at its first launch with each local size, so trying many sizes is slow (PoCL).
inline bool compiles_for_each_local_size(const Device& device) {
  return device.properties().platform == "Portable Computing Language";
}

/// Kernels with barriers can go wrong in groups of two work-items, which PoCL compiles in a way of their own (seen
/// with 5.0, and not with 3.1 or 6.0).
inline bool miscompiles_groups_of_two(const Device& device) {
  const std::string& version = device.properties().driver_version;
  return compiles_for_each_local_size(device) && (version.starts_with("4.") || version.starts_with("5."));
}

}  // namespace shoal::opencl
