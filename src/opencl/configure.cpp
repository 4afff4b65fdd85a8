// The limits on the size of a work-group, and the rule that chooses a size within them.

#include "shoal/opencl/configure.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "shoal/opencl/error.hpp"
#include "shoal/opencl/quirks.hpp"
#include "shoal/opencl/tuning_store.hpp"

namespace shoal::opencl {
namespace {

// The default sizes of a work-group. On a GPU, eight warps hide latency and leave room for several groups on a
// multiprocessor. On a CPU a group is a loop, and a long one spreads its start-up cost.
constexpr std::size_t usual_gpu_size = 256;
constexpr std::size_t usual_cpu_size = 1024;
// Smaller groups than this leave a GPU's schedulers idle, and gain a CPU nothing.
constexpr std::size_t smallest_useful_size = 64;

std::size_t usual_size(const Device& device) { return device.is_gpu() ? usual_gpu_size : usual_cpu_size; }

std::size_t choose(std::uint64_t items, const GroupConstraints& constraints, const Device& device) {
  const std::size_t granularity = std::max<std::size_t>(1, constraints.granularity);
  const std::size_t target = constraints.preferred != 0 ? constraints.preferred : usual_size(device);
  const auto fits = [&](std::size_t size) {
    const std::uint64_t bytes = constraints.local_bytes + constraints.local_bytes_per_item * size;
    const bool crowds_out_a_second_group = device.is_gpu() && constraints.local_bytes_per_item > 0 &&
                                           2 * constraints.local_bytes < device.local_memory() &&
                                           2 * bytes > device.local_memory();
    const bool leaves_units_idle = size > smallest_useful_size && groups_for(items, size) < device.compute_units();
    return size <= target && allows(device, constraints, size) && !crowds_out_a_second_group && !leaves_units_idle;
  };
  if (fits(target) && constraints.preferred != 0) return target;

  // Only doublings are considered, which keeps few the sizes that a driver may have to compile for.
  std::size_t size = std::lcm(granularity, preferred_multiple(device, constraints));
  if (size > target || !allows(device, constraints, size)) size = granularity;
  while (fits(2 * size)) size *= 2;
  return size;
}

}  // namespace

GroupConstraints constraints_of(const KernelInfo& kernel, const Device& device) {
  return {.kernel = kernel.name,
          .limit = understates_kernel_group_limit(device) ? 0 : kernel.max_group_size,
          .required = kernel.required_size(),
          .local_bytes = kernel.local_memory,
          .preferred = kernel.max_group_size < usual_size(device) ? kernel.max_group_size : 0,
          .preferred_multiple = kernel.preferred_multiple};
}

std::size_t preferred_multiple(const Device& device, const GroupConstraints& constraints) {
  return constraints.preferred_multiple != 0 ? constraints.preferred_multiple : device.properties().preferred_multiple;
}

std::size_t group_limit(const Device& device, const GroupConstraints& constraints) {
  if (constraints.local_bytes > device.local_memory()) return 0;
  std::uint64_t limit = device.max_group_size();
  if (constraints.limit != 0) limit = std::min<std::uint64_t>(limit, constraints.limit);
  if (constraints.local_bytes_per_item != 0) {
    limit = std::min(limit, (device.local_memory() - constraints.local_bytes) / constraints.local_bytes_per_item);
  }
  return limit;
}

bool allows(const Device& device, const GroupConstraints& constraints, std::size_t local_size) {
  return local_size >= 1 && local_size <= group_limit(device, constraints) &&
         (constraints.granularity <= 1 || local_size % constraints.granularity == 0) &&
         (!constraints.power_of_two || std::has_single_bit(local_size)) &&
         (constraints.required == 0 || local_size == constraints.required);
}

void require_allowed(const Device& device, const GroupConstraints& constraints, std::size_t local_size) {
  if (allows(device, constraints, local_size)) return;
  std::string rules = fmt::format("the device allows up to {}", device.max_group_size());
  if (constraints.limit != 0) rules += fmt::format("; the kernel allows up to {}", constraints.limit);
  if (constraints.required != 0) rules += fmt::format("; the kernel requires {}", constraints.required);
  if (constraints.granularity > 1) rules += fmt::format("; it must be a multiple of {}", constraints.granularity);
  if (constraints.power_of_two) rules += "; it must be a power of two";
  const std::uint64_t bytes = constraints.local_bytes + constraints.local_bytes_per_item * local_size;
  if (bytes > device.local_memory()) {
    rules += fmt::format("; it needs {} bytes of local memory, and the device has {}", bytes, device.local_memory());
  }
  throw InputError(fmt::format("a local size of {} is impossible{} on {}: {}", local_size,
                               constraints.kernel.empty() ? "" : " for kernel " + constraints.kernel, device.name(),
                               rules));
}

std::size_t CLConfigure::local_size(std::uint64_t items, const GroupConstraints& constraints,
                                    const Device& device) const {
  std::size_t size = local_size_ != 0 ? local_size_ : constraints.required;
  if (size == 0) size = choose(items, constraints, device);
  require_allowed(device, constraints, size);
  return size;
}

std::size_t CLConfigure::local_size(std::uint64_t items, const Kernel& kernel, const Device& device) const {
  const GroupConstraints constraints = constraints_of(kernel.info(), device);
  if (local_size_ == 0 && constraints.required == 0) {
    const auto tuned = TuningStore().find(tuning_key(device, kernel.info().identity, items));
    if (tuned && allows(device, constraints, tuned->local_size)) return tuned->local_size;
  }
  return local_size(items, constraints, device);
}

std::uint64_t CLConfigure::global_size(std::uint64_t items, const Kernel& kernel, const Device& device) const {
  const std::size_t size = local_size(items, kernel, device);
  return groups_for(items, size) * size;
}

}  // namespace shoal::opencl
