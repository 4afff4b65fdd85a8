#pragma once
// Puts together the source of each OpenCL program, from the files in kernels/ and the macros that they expect.

#include <shoal/opencl/program.hpp>
#include <string>
#include <vector>

#include "backend/opencl/filter_work.hpp"
#include "backend/opencl/geometry.hpp"

namespace shoal::opencl {

// The line that defines a macro.
std::string define(const char* name, std::size_t value);

// The source that every kernel starts with: Random123, the working precision and random draws.
std::string numbers_source(const Device& device, Precision precision);

// numbers_source(), followed by the scans and reductions for work-groups of one geometry.
std::string collectives_source(const Device& device, Precision precision, const Geometry& geometry);

// The whole source of the kernel that runs a plan, such as `advance` or `resident`. `stages` is from print_stages().
std::string stages_source(const Device& device, const CompiledPlan& program, const Workload& workload,
                          const FilterWork& work, const Geometry& geometry, const std::string& stages);

// Builds with the options that every one of shoal's programs needs. `registers`, unless 0, is the most that a work-item
// of `advance` may have, where the driver takes such a limit.
Program built(const Device& device, const std::string& source, std::size_t registers = 0);

// The kernel that copies filters (copy.cl).
Program copying_program(const Device& device, Precision precision, const Geometry& geometry);

// The kernels that run between ticks (plan.cl and moments.cl).
Program bookkeeping_program(const Device& device, Precision precision, const Geometry& geometry);

// The kernels that count children (schemes.cl). A section is short enough for its spacings to sum within 32 bits.
inline constexpr std::size_t section_size = 8192;
Program schemes_program(const Device& device, Precision precision, const Geometry& geometry, Resampler resampler);

// The text that precedes a user's kernel: particle.cl, and get_NAME() and set_NAME() for each column. Three more
// columns must follow the named ones, for the log factor and the counts of acceptances and proposals.
std::string particle_header(const std::vector<std::string>& columns);

}  // namespace shoal::opencl
