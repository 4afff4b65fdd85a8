#define SHOAL_VECTOR_BYTES 32
#include "backend/cpu/simd/table.hpp"

namespace shoal::cpu {

constinit const KernelSet avx2_kernels = {kernels_for<float>(), kernels_for<double>()};

}  // namespace shoal::cpu
