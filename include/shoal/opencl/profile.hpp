#pragma once
/// \file
/// \ingroup opencl
/// Device time by kernel, measured with events.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace shoal::opencl {

/// The launches of one kernel.
struct KernelTime {
  std::string name;            ///< The kernel's name.
  std::uint64_t launches = 0;  ///< How often it ran.
  double seconds = 0;          ///< Device time, summed over the launches.
};

/// Time by kernel name.
class Profile {
 public:
  /// Counts one launch.
  void add(std::string_view kernel, double seconds);
  /// One entry for each name, in the order of first launch.
  const std::vector<KernelTime>& kernels() const { return kernels_; }
  /// The time of all kernels together.
  double seconds() const;
  /// A table for people, the costliest kernel first.
  std::string table() const;

 private:
  std::vector<KernelTime> kernels_;
};

/// Makes the queues that are created from now on time their kernels for process_profile(), or stops that.
void set_process_profiling(bool enabled);

/// The times that those queues have collected. A queue collects when it is finished, read from or destroyed.
Profile process_profile();

}  // namespace shoal::opencl
