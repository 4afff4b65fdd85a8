#pragma once
/// \file
/// \ingroup backends
/// Finding the fastest launch sizes for a plan, and showing the code that a device is given. Both need a build with
/// OpenCL.

#include <shoal/backend/common/backend.hpp>
#include <shoal/opencl/tuner.hpp>

namespace shoal {

/// Times a script on a scratch population with each work-group size and work per item, and stores the fastest for later
/// runs of the same stages at about this size. A `space` with no local sizes stands for all that the device allows.
/// \throws InputError if the backend has no launch sizes to tune.
opencl::TuningResult tune_launches(const Backend& backend, const Plan& plan, const Shape& shape, const Script& script,
                                   opencl::TuningSpace space = {}, const opencl::TuningOptions& options = {});

/// The OpenCL C of a plan's stages, for one particle, without the kernel that calls them.
std::string device_source(const Plan& plan, Precision precision);

}  // namespace shoal
