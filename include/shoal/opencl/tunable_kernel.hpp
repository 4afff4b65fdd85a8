#pragma once
/// \file
/// \ingroup opencl
/// Tuning a hand-written kernel, and running it as tuned.

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "shoal/opencl/tuner.hpp"

namespace shoal::opencl {

/// A one-dimensional kernel, and what may vary about it.
struct TunableKernel {
  std::string source;   ///< OpenCL C.
  std::string name;     ///< The kernel in it.
  std::string options;  ///< The compiler's options.
  /// Values for the macro `WORK_PER_ITEM`, the untuned one first. Empty for one element to a work-item.
  std::vector<std::size_t> work_per_item;
  bool defines_local_size = false;   ///< Whether to build for each size, with the macro `LOCAL_SIZE`.
  GroupConstraints constraints;      ///< What the code assumes of its work-groups.
  std::vector<std::string> outputs;  ///< The buffer arguments that candidates must agree on; empty for all.
};

/// The kernel built and sized for `elements`: as the store says if it has been tuned, or else by CLConfigure's rule.
Kernel tuned_kernel(const TunableKernel& kernel, std::uint64_t elements, const Queue& queue,
                    const TuningStore& store = TuningStore());

/// Tunes the kernel for `elements`. `set_arguments` must set every argument of each candidate, which is already sized.
/// Candidates run on scratch copies of the buffers, so the caller's are left as they are.
TuningResult tune(const TunableKernel& kernel, std::uint64_t elements, const Queue& queue,
                  const std::function<void(Kernel&)>& set_arguments, const TuningOptions& options = {});

}  // namespace shoal::opencl
