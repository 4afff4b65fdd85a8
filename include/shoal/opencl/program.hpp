#pragma once
/// \file
/// \ingroup opencl
/// OpenCL C source, built for one device.

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "shoal/opencl/argument.hpp"
#include "shoal/opencl/device.hpp"

namespace shoal::opencl {

/// What the driver said about one kernel when its program was built.
struct KernelInfo {
  std::string name;                              ///< The kernel's name.
  std::string identity;                          ///< The name, and a hash of the source and options.
  std::vector<ArgumentInfo> arguments;           ///< Its arguments, in order.
  std::size_t max_group_size = 1;                ///< The largest work-group that it is sure to run in.
  std::size_t preferred_multiple = 1;            ///< Group sizes should be multiples of this.
  std::array<std::size_t, 3> required_extent{};  ///< Its `reqd_work_group_size`, or zeros.
  std::uint64_t local_memory = 0;                ///< Bytes that it declares for each work-group.
  std::uint64_t private_memory = 0;              ///< Bytes for each work-item.

  /// The number of work-items that each group must have, or 0 when that is free.
  std::size_t required_size() const { return required_extent[0] * required_extent[1] * required_extent[2]; }
};

/// A built program. Each combination of device, source and options is built once and kept until the process ends, so
/// constructing it again is cheap. It may be constructed and used from any thread.
class Program {
 public:
  /// Builds `source`, or throws a BuildError with the compiler's log.
  Program(const Device& device, std::string_view source, std::string_view options = {});

  /// The device that it was built for.
  const Device& device() const { return device_; }
  /// Its kernels, sorted by name.
  const std::vector<KernelInfo>& kernels() const;
  /// One kernel; an unknown name is an InputError that lists the others.
  const KernelInfo& kernel(std::string_view name) const;
  /// What the compiler printed, such as warnings.
  const std::string& log() const;
  /// The driver's binary, which is PTX text on NVIDIA.
  std::string binary() const;
  /// The `cl_program`.
  RawProgram raw() const;

 private:
  struct Built;
  Device device_;
  const Built* built_;
};

/// "NAME-HASH": a name for a kernel that changes whenever its source or options do, and is the same in every process.
std::string kernel_identity(std::string_view name, std::string_view source, std::string_view options = {});

}  // namespace shoal::opencl
