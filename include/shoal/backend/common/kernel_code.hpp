#pragma once
/// \file
/// \ingroup backends
/// A step that is written in OpenCL C.

#include <cstddef>
#include <functional>
#include <string>

namespace shoal {

namespace opencl {
class Kernel;
}  // namespace opencl

/// A kernel with a work-item for each particle. StepSet::kernel_header() comes before its source.
///
///     kernel void walk(PARTICLES, real scale) {
///       Particle p = OPEN_PARTICLE;
///       if (p.present) set_x(&p, get_x(&p) + scale * draw_normal(&p));
///     }
struct KernelCode {
  std::string source;  ///< The OpenCL C source.
  std::string name;    ///< The name of the kernel in it.
  /// Before each launch, sets the arguments after `PARTICLES`: `kernel.set("scale", RealValue{0.5, precision})`.
  std::function<void(opencl::Kernel& kernel)> set_arguments;
  /// As `CLConfigure::local_size()`: the work-group size, or 0 to have it chosen.
  std::size_t local_size = 0;
};

}  // namespace shoal
