#pragma once
/// \file
/// \ingroup opencl
/// OpenCL's handle types, declared without its headers.

/// \cond
struct _cl_command_queue;
struct _cl_context;
struct _cl_device_id;
struct _cl_event;
struct _cl_kernel;
struct _cl_mem;
struct _cl_program;
/// \endcond

/// Devices, buffers, kernels and a tuner. Nothing here knows about SMC.
namespace shoal::opencl {

using RawBuffer = _cl_mem*;           ///< The same type as `cl_mem`.
using RawContext = _cl_context*;      ///< The same type as `cl_context`.
using RawDevice = _cl_device_id*;     ///< The same type as `cl_device_id`.
using RawEvent = _cl_event*;          ///< The same type as `cl_event`.
using RawKernel = _cl_kernel*;        ///< The same type as `cl_kernel`.
using RawProgram = _cl_program*;      ///< The same type as `cl_program`.
using RawQueue = _cl_command_queue*;  ///< The same type as `cl_command_queue`.

}  // namespace shoal::opencl
