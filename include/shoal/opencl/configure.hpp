#pragma once
/// \file
/// \ingroup opencl
/// Choosing the size of a work-group.

#include <cstddef>
#include <cstdint>
#include <string>

#include "shoal/opencl/kernel.hpp"

namespace shoal::opencl {

/// What a kernel asks of its work-group size. It can be stated before the kernel is built.
struct GroupConstraints {
  std::string kernel;                      ///< A name for messages.
  std::size_t granularity = 1;             ///< The size must be a multiple of this.
  bool power_of_two = false;               ///< The size must be a power of two.
  std::size_t limit = 0;                   ///< The size must not exceed this; 0 for the device's limit alone.
  std::size_t required = 0;                ///< The only size allowed, or 0.
  std::uint64_t local_bytes = 0;           ///< Local memory that a group needs whatever its size.
  std::uint64_t local_bytes_per_item = 0;  ///< Local memory that each work-item adds.
  std::size_t preferred = 0;               ///< The best size when there is plenty of work; 0 for the device's usual.
  std::size_t preferred_multiple = 0;      ///< A hint; 0 for the device's own.
};

/// The constraints that a built kernel has on a device.
GroupConstraints constraints_of(const KernelInfo& kernel, const Device& device);

/// The kernel's preferred multiple, or else the device's.
std::size_t preferred_multiple(const Device& device, const GroupConstraints& constraints);

/// The largest size that the device, its local memory and `constraints.limit` allow; 0 if there is none.
std::size_t group_limit(const Device& device, const GroupConstraints& constraints);

/// Whether a work-group may have this size.
bool allows(const Device& device, const GroupConstraints& constraints, std::size_t local_size);

/// Throws an InputError that gives the limits unless a work-group may have this size.
void require_allowed(const Device& device, const GroupConstraints& constraints, std::size_t local_size);

/// The number of groups of `local_size` that cover `items`.
constexpr std::uint64_t groups_for(std::uint64_t items, std::uint64_t local_size) {
  return items / local_size + (items % local_size != 0 ? 1 : 0);
}

/// A user's choice of work-group size, or a good one where the user has none. The name and the three `local_size`
/// calls follow vSMC's class; the rule is shoal's own.
class CLConfigure {
 public:
  /// A size of 0 means "choose for me".
  explicit CLConfigure(std::size_t local_size = 0) : local_size_(local_size) {}

  /// The user's size, or 0.
  std::size_t local_size() const { return local_size_; }
  /// Sets the user's size; 0 means "choose for me".
  void local_size(std::size_t size) { local_size_ = size; }

  /// The size for `items` work-items under stated constraints: the user's, the required one, or else the preferred
  /// size, reduced until local memory holds two groups and every compute unit has a group. An impossible size is an
  /// InputError that gives the limits.
  std::size_t local_size(std::uint64_t items, const GroupConstraints& constraints, const Device& device) const;
  /// The size for a built kernel. A size that the tuner has stored for it comes before the rule.
  std::size_t local_size(std::uint64_t items, const Kernel& kernel, const Device& device) const;

  /// `items`, padded to whole groups of `local_size(items, kernel, device)`.
  std::uint64_t global_size(std::uint64_t items, const Kernel& kernel, const Device& device) const;

 private:
  std::size_t local_size_;
};

}  // namespace shoal::opencl
