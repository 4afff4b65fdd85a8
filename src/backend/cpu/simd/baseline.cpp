#define SHOAL_VECTOR_BYTES 16
#include "backend/cpu/simd/table.hpp"

namespace shoal::cpu {

constinit const KernelSet baseline_kernels = {kernels_for<float>(), kernels_for<double>()};

}  // namespace shoal::cpu
