// The names of OpenCL's status codes, for error messages.

#include "shoal/opencl/error.hpp"

#include <fmt/core.h>

#include <array>

namespace shoal::opencl {
namespace {

// Statuses 0 to -19.
constexpr std::array run_time_statuses{"SUCCESS",
                                       "DEVICE_NOT_FOUND",
                                       "DEVICE_NOT_AVAILABLE",
                                       "COMPILER_NOT_AVAILABLE",
                                       "MEM_OBJECT_ALLOCATION_FAILURE",
                                       "OUT_OF_RESOURCES",
                                       "OUT_OF_HOST_MEMORY",
                                       "PROFILING_INFO_NOT_AVAILABLE",
                                       "MEM_COPY_OVERLAP",
                                       "IMAGE_FORMAT_MISMATCH",
                                       "IMAGE_FORMAT_NOT_SUPPORTED",
                                       "BUILD_PROGRAM_FAILURE",
                                       "MAP_FAILURE",
                                       "MISALIGNED_SUB_BUFFER_OFFSET",
                                       "EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST",
                                       "COMPILE_PROGRAM_FAILURE",
                                       "LINKER_NOT_AVAILABLE",
                                       "LINK_PROGRAM_FAILURE",
                                       "DEVICE_PARTITION_FAILED",
                                       "KERNEL_ARG_INFO_NOT_AVAILABLE"};

// Statuses -30 to -71, each of which begins with CL_INVALID_.
constexpr int first_invalid = -30;
constexpr std::array invalid_things{"VALUE",
                                    "DEVICE_TYPE",
                                    "PLATFORM",
                                    "DEVICE",
                                    "CONTEXT",
                                    "QUEUE_PROPERTIES",
                                    "COMMAND_QUEUE",
                                    "HOST_PTR",
                                    "MEM_OBJECT",
                                    "IMAGE_FORMAT_DESCRIPTOR",
                                    "IMAGE_SIZE",
                                    "SAMPLER",
                                    "BINARY",
                                    "BUILD_OPTIONS",
                                    "PROGRAM",
                                    "PROGRAM_EXECUTABLE",
                                    "KERNEL_NAME",
                                    "KERNEL_DEFINITION",
                                    "KERNEL",
                                    "ARG_INDEX",
                                    "ARG_VALUE",
                                    "ARG_SIZE",
                                    "KERNEL_ARGS",
                                    "WORK_DIMENSION",
                                    "WORK_GROUP_SIZE",
                                    "WORK_ITEM_SIZE",
                                    "GLOBAL_OFFSET",
                                    "EVENT_WAIT_LIST",
                                    "EVENT",
                                    "OPERATION",
                                    "GL_OBJECT",
                                    "BUFFER_SIZE",
                                    "MIP_LEVEL",
                                    "GLOBAL_WORK_SIZE",
                                    "PROPERTY",
                                    "IMAGE_DESCRIPTOR",
                                    "COMPILER_OPTIONS",
                                    "LINKER_OPTIONS",
                                    "DEVICE_PARTITION_COUNT",
                                    "PIPE_SIZE",
                                    "DEVICE_QUEUE",
                                    "SPEC_ID"};

}  // namespace

std::string status_name(int status) {
  if (status <= 0 && status > -std::ssize(run_time_statuses)) return fmt::format("CL_{}", run_time_statuses[-status]);
  if (status <= first_invalid && status > first_invalid - std::ssize(invalid_things)) {
    return fmt::format("CL_INVALID_{}", invalid_things[first_invalid - status]);
  }
  if (status == -72) return "CL_MAX_SIZE_RESTRICTION_EXCEEDED";
  if (status == -1001) return "CL_PLATFORM_NOT_FOUND_KHR";
  return fmt::format("OpenCL status {}", status);
}

DriverError::DriverError(int status, std::string_view action, std::string_view detail)
    : Error(fmt::format("{} failed: {}{}{}", action, status_name(status), detail.empty() ? "" : "\n", detail)),
      status_(status) {}

}  // namespace shoal::opencl
