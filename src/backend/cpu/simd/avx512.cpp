#define SHOAL_VECTOR_BYTES 64
#include "backend/cpu/simd/table.hpp"

namespace shoal::cpu {

constinit const KernelSet avx512_kernels = {kernels_for<float>(), kernels_for<double>()};

}  // namespace shoal::cpu
