#pragma once
/// \file
/// \ingroup backends
/// The backend that runs plans on an OpenCL device.

#include <shoal/backend/common/backend.hpp>
#include <shoal/opencl/tuner.hpp>

namespace shoal::opencl {

/// The backend for an OpenCL device. \throws InputError if the device cannot compute in `precision`.
std::shared_ptr<const Backend> backend(const Device& device, Precision precision);

/// Times a script on a scratch population with each work-group size and work per item, and stores the fastest for later
/// runs of the same stages at about this size. A `space` with no local sizes stands for all that the device allows.
/// \throws InputError unless backend() made `backend`.
TuningResult tune(const Backend& backend, const Plan& plan, const Shape& shape, const Script& script,
                  TuningSpace space = {}, const TuningOptions& options = {});

/// The OpenCL C of a plan's stages, for one particle, without the kernel that calls them.
std::string generated_source(const Plan& plan, Precision precision);

/// Why a device has not the precision or the memory for a population, and a history with so many
/// values for each particle; nothing if it has.
std::optional<std::string> obstacle_to(const Device& device, Precision precision, const Shape& shape,
                                       std::size_t history_values = 0);

}  // namespace shoal::opencl
