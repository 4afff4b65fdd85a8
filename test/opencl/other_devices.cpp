// Preloaded into a program, this makes a driver's CPU devices report themselves as other people's GPUs.
//
// DEVICE0 and DEVICE1 hold settings such as "name=Laptop,fp64=0,largest_buffer=2e9". With SOURCE_LOG set, each
// program's source is added to that file. With SHOW_LAUNCHES set, the first launch of a whole filter prints its device
// and its ticks, and ends the program: PoCL 3.1 miscompiles the kernels that a GPU gets, so it must not run them.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>

// NOLINTBEGIN(readability-*): the names are OpenCL's
#define DRIVERS(function) reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function))

namespace {

std::string setting(cl_device_id device, const std::string& key) {
  cl_platform_id platform = nullptr;
  cl_device_id first = nullptr;
  DRIVERS(clGetDeviceInfo)(device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, nullptr);
  DRIVERS(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, 1, &first, nullptr);
  const char* given = std::getenv(device == first ? "DEVICE0" : "DEVICE1");
  const std::string all = ",gpu=1," + std::string(given != nullptr ? given : "") + ',';
  const std::size_t found = all.rfind(',' + key + '='), start = found + key.size() + 2;
  return found == std::string::npos ? "" : all.substr(start, all.find(',', start) - start);
}

template <class Number>
void replace(void* value, const std::string& text) {
  if (value != nullptr && !text.empty()) *static_cast<Number*>(value) = static_cast<Number>(std::stod(text));
}

std::array<cl_uint, 2> first_arguments = {};

}  // namespace

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t size, void* value, size_t* given) {
  const auto own = [&](const char* key) { return setting(device, key); };
  const std::string text = what == CL_DEVICE_NAME               ? own("name")
                           : what == CL_DEVICE_VENDOR           ? own("vendor")
                           : what == CL_DEVICE_OPENCL_C_VERSION ? own("language")
                                                                : "";
  if (!text.empty()) {
    if (given != nullptr) *given = text.size() + 1;
    if (value != nullptr) std::snprintf(static_cast<char*>(value), size, "%s", text.c_str());
    return CL_SUCCESS;
  }
  const cl_int status = DRIVERS(clGetDeviceInfo)(device, what, size, value, given);
  if (what == CL_DEVICE_TYPE && own("gpu") == "1") replace<cl_device_type>(value, std::to_string(CL_DEVICE_TYPE_GPU));
  if (what == CL_DEVICE_DOUBLE_FP_CONFIG) replace<cl_device_fp_config>(value, own("fp64"));
  if (what == CL_DEVICE_SINGLE_FP_CONFIG) replace<cl_device_fp_config>(value, own("fp32"));
  if (what == CL_DEVICE_MAX_COMPUTE_UNITS) replace<cl_uint>(value, own("units"));
  if (what == CL_DEVICE_HOST_UNIFIED_MEMORY) replace<cl_bool>(value, own("shared_memory"));
  if (what == CL_DEVICE_MAX_MEM_ALLOC_SIZE) replace<cl_ulong>(value, own("largest_buffer"));
  return status;
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info what, size_t size,
                                void* value, size_t* given) {
  const cl_int status = DRIVERS(clGetKernelWorkGroupInfo)(kernel, device, what, size, value, given);
  if (what == CL_KERNEL_WORK_GROUP_SIZE) replace<size_t>(value, setting(device, "kernel_limit"));
  return status;
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char** texts, const size_t* sizes,
                                     cl_int* status) {
  if (const char* log = std::getenv("SOURCE_LOG")) std::ofstream(log, std::ios::app) << texts[0];
  return DRIVERS(clCreateProgramWithSource)(context, count, texts, sizes, status);
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void* value) {
  if (index < 2 && size == sizeof(cl_uint) && value != nullptr) std::memcpy(&first_arguments.at(index), value, size);
  return DRIVERS(clSetKernelArg)(kernel, index, size, value);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t* offset,
                              const size_t* global, const size_t* local, cl_uint waits, const cl_event* events,
                              cl_event* event) {
  std::array<char, 64> name = {};
  DRIVERS(clGetKernelInfo)(kernel, CL_KERNEL_FUNCTION_NAME, name.size(), name.data(), nullptr);
  if (std::getenv("SHOW_LAUNCHES") != nullptr && std::string(name.data()) == "resident") {
    cl_device_id device = nullptr;
    DRIVERS(clGetCommandQueueInfo)(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, nullptr);
    std::fprintf(stderr, "%s %u ticks\n", setting(device, "name").c_str(), first_arguments[1] - first_arguments[0]);
    std::_Exit(0);
  }
  return DRIVERS(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, global, local, waits, events, event);
}
// NOLINTEND(readability-*)
