// Applies the tuner to a hand-written kernel.

#include "shoal/opencl/tunable_kernel.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "shoal/support/error.hpp"

namespace shoal::opencl {
namespace {

// The variants of one kernel that the tuner can build, one for each work-group size and work per item.
class KernelVariants {
 public:
  KernelVariants(const TunableKernel& kernel, std::uint64_t elements, const Device& device)
      : kernel_(kernel), elements_(elements), device_(device), work_(kernel.work_per_item) {
    if (work_.empty()) work_.push_back(1);
    if (std::ranges::count(work_, 0) > 0) throw InputError("kernel " + kernel.name + " cannot do 0 work per item");
  }

  TuningKey key() const {
    return tuning_key(device_, kernel_identity(kernel_.name, kernel_.source, kernel_.options), elements_);
  }

  Candidate untuned() const {
    const std::size_t work = work_.front();
    return {CLConfigure().local_size(groups_for(elements_, work), constraints(work), device_), work};
  }

  TuningSpace space() const { return {untuned(), local_sizes_to_try(device_, constraints(work_.front())), work_}; }

  bool contains(const Candidate& candidate) const {
    return std::ranges::count(work_, candidate.work_per_item) > 0 &&
           allows(device_, constraints(candidate.work_per_item), candidate.local_size);
  }

  Kernel build(const Candidate& candidate, const Queue& queue) const {
    Kernel built(program(candidate), kernel_.name, queue);
    built.over_items(groups_for(elements_, candidate.work_per_item), candidate.local_size);
    return built;
  }

 private:
  Program program(const Candidate& candidate) const {
    std::string options = kernel_.options;
    if (!kernel_.work_per_item.empty()) options += fmt::format(" -DWORK_PER_ITEM={}", candidate.work_per_item);
    if (kernel_.defines_local_size) options += fmt::format(" -DLOCAL_SIZE={}", candidate.local_size);
    return {device_, kernel_.source, options};
  }

  // The limits on the work-group's size: those that the user states and, if one build serves every size, the built
  // kernel's own.
  GroupConstraints constraints(std::size_t work) const {
    GroupConstraints stated = kernel_.constraints;
    stated.kernel = kernel_.name;
    if (kernel_.defines_local_size) return stated;
    const GroupConstraints built = constraints_of(program({0, work}).kernel(kernel_.name), device_);
    if (built.limit != 0 && (stated.limit == 0 || built.limit < stated.limit)) stated.limit = built.limit;
    if (built.required != 0) stated.required = built.required;
    if (stated.preferred == 0) stated.preferred = built.preferred;
    if (stated.preferred_multiple == 0) stated.preferred_multiple = built.preferred_multiple;
    stated.local_bytes += built.local_bytes;
    return stated;
  }

  const TunableKernel& kernel_;
  std::uint64_t elements_;
  const Device& device_;
  std::vector<std::size_t> work_;
};

// Gives the kernel scratch copies of its buffers, so that a trial leaves the caller's alone. Arguments that share a
// buffer share its copy.
void replace_buffers_by_copies(Kernel& kernel) {
  std::map<RawBuffer, ByteBuffer> copies;
  for (std::size_t i = 0; i < kernel.info().arguments.size(); ++i) {
    const ByteBuffer& original = kernel.buffer(i);
    if (original.bytes() == 0) continue;
    const auto [copy, is_new] = copies.try_emplace(original.raw(), kernel.queue().device(), original.bytes());
    if (is_new) kernel.queue().copy(original, copy->second);
    kernel.set(i, copy->second);
  }
}

std::uint64_t digest_of_outputs(const Kernel& kernel, const std::vector<std::string>& outputs) {
  std::uint64_t digest = 0;
  std::string contents;
  const auto add = [&](const ByteBuffer& buffer) {
    contents.resize(buffer.bytes());
    kernel.queue().read_bytes(buffer, 0, contents.data(), contents.size());
    digest = digest_of(contents, digest);
  };
  for (const std::string& name : outputs) {
    const ByteBuffer& buffer = kernel.buffer(kernel.index_of(name));
    if (buffer.bytes() == 0) {
      throw InputError(fmt::format("output \"{}\" of kernel {} is not a buffer", name, kernel.info().name));
    }
    add(buffer);
  }
  for (std::size_t i = 0; outputs.empty() && i < kernel.info().arguments.size(); ++i) add(kernel.buffer(i));
  return digest;
}

}  // namespace

Kernel tuned_kernel(const TunableKernel& kernel, std::uint64_t elements, const Queue& queue, const TuningStore& store) {
  const KernelVariants variants(kernel, elements, queue.device());
  const std::optional<Candidate> stored = store.find(variants.key());
  return variants.build(stored && variants.contains(*stored) ? *stored : variants.untuned(), queue);
}

TuningResult tune(const TunableKernel& kernel, std::uint64_t elements, const Queue& queue,
                  const std::function<void(Kernel&)>& set_arguments, const TuningOptions& options) {
  if (elements == 0) throw InputError("kernel " + kernel.name + " cannot be tuned on no elements");
  const KernelVariants variants(kernel, elements, queue.device());
  const Queue timed(queue.device(), Profiling::On);
  const auto trial = [&](const Candidate& candidate) {
    Kernel built = variants.build(candidate, timed);
    set_arguments(built);
    queue.finish();  // The caller's buffers may still be being written.
    replace_buffers_by_copies(built);
    built();
    return Measurement{timed.take_profile().seconds(), digest_of_outputs(built, kernel.outputs)};
  };
  return tune(variants.key(), variants.space(), trial, options);
}

}  // namespace shoal::opencl
