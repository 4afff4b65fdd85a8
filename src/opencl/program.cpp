// Builds OpenCL C once for each device, source and options, and reads what the driver says of each kernel.

#include "shoal/opencl/program.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <tuple>

#include "opencl/api.hpp"
#include "opencl/text.hpp"
#include "shoal/support/digest.hpp"

namespace shoal::opencl {
namespace {

constexpr std::array type_names{"char", "uchar", "short", "ushort", "int",  "uint",
                                "long", "ulong", "float", "double", "other"};

ValueType parse_type(std::string name) {
  if (name.ends_with('*')) name = trimmed(name.substr(0, name.size() - 1));
  if (name.starts_with("unsigned ")) name.replace(0, sizeof("unsigned"), "u");
  // A name that is not listed ends the search at the last entry, which is ValueType::Other.
  return static_cast<ValueType>(std::find(type_names.begin(), type_names.end() - 1, name) - type_names.begin());
}

ArgumentInfo describe_argument(const cl::Kernel& kernel, cl_uint index) {
  cl_int status = CL_SUCCESS;
  const auto space = kernel.getArgInfo<CL_KERNEL_ARG_ADDRESS_QUALIFIER>(index, &status);
  if (status != CL_SUCCESS) return {};
  const std::string type_name = trimmed(kernel.getArgInfo<CL_KERNEL_ARG_TYPE_NAME>(index));
  return {.name = trimmed(kernel.getArgInfo<CL_KERNEL_ARG_NAME>(index)),
          .type_name = type_name,
          .passing = space == CL_KERNEL_ARG_ADDRESS_PRIVATE ? Passing::Value
                     : space == CL_KERNEL_ARG_ADDRESS_LOCAL ? Passing::Local
                                                            : Passing::Buffer,
          .type = parse_type(type_name)};
}

KernelInfo describe_kernel(const cl::Kernel& kernel, const cl::Device& device) {
  KernelInfo info{.name = trimmed(kernel.getInfo<CL_KERNEL_FUNCTION_NAME>())};
  const auto read = [&](cl_kernel_work_group_info parameter, auto& value) {
    check(kernel.getWorkGroupInfo(device, parameter, &value), "reading a kernel's limits");
  };
  read(CL_KERNEL_WORK_GROUP_SIZE, info.max_group_size);
  read(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, info.preferred_multiple);
  read(CL_KERNEL_COMPILE_WORK_GROUP_SIZE, info.required_extent);
  read(CL_KERNEL_LOCAL_MEM_SIZE, info.local_memory);
  read(CL_KERNEL_PRIVATE_MEM_SIZE, info.private_memory);
  const cl_uint count = kernel.getInfo<CL_KERNEL_NUM_ARGS>();
  for (cl_uint i = 0; i < count; ++i) info.arguments.push_back(describe_argument(kernel, i));
  return info;
}

}  // namespace

const char* name_of(ValueType type) { return type_names[static_cast<std::size_t>(type)]; }

std::string kernel_identity(std::string_view name, std::string_view source, std::string_view options) {
  return fmt::format("{}-{:016x}", name, digest_of(options, digest_of(source)));
}

struct Program::Built {
  std::mutex mutex;
  cl::Program program;  // Null until a build succeeds.
  std::string log;
  std::vector<KernelInfo> kernels;

  void build(const Device& device, const std::string& source, const std::string& options) {
    if (source.empty()) throw InputError("an OpenCL program's source is empty");
    const cl::Device target(device.raw(), true);
    cl_int status = CL_SUCCESS;
    cl::Program candidate(cl::Context(device.context(), true), source, false, &status);
    check(status, "creating a program");
    status = candidate.build({target}, (options + " -cl-kernel-arg-info").c_str());
    log = trimmed(candidate.getBuildInfo<CL_PROGRAM_BUILD_LOG>(target));
    if (status != CL_SUCCESS) {
      const std::string with = options.empty() ? "" : fmt::format(" with options \"{}\"", options);
      throw BuildError(status, fmt::format("building a program for {}{}", device.name(), with), log);
    }
    kernels.clear();
    if (candidate.getInfo<CL_PROGRAM_NUM_KERNELS>() > 0) {
      std::vector<cl::Kernel> handles;
      check(candidate.createKernels(&handles), "listing a program's kernels");
      for (const cl::Kernel& handle : handles) {
        KernelInfo& info = kernels.emplace_back(describe_kernel(handle, target));
        info.identity = kernel_identity(info.name, source, options);
      }
    }
    std::ranges::sort(kernels, {}, &KernelInfo::name);
    program = std::move(candidate);
  }
};

Program::Program(const Device& device, std::string_view source, std::string_view options) : device_(device) {
  static std::mutex cache_mutex;
  // The cache is never destroyed, since OpenCL calls from static destructors are not safe.
  static auto* const cache = new std::map<std::tuple<std::size_t, std::string, std::string>, Built>;
  std::unique_lock cache_lock(cache_mutex);
  auto& [key, built] = *cache->try_emplace({device.index(), std::string(options), std::string(source)}).first;
  cache_lock.unlock();

  // Threads that want this program wait here; those that want another go on.
  const std::lock_guard lock(built.mutex);
  if (built.program() == nullptr) built.build(device, std::get<2>(key), std::get<1>(key));
  built_ = &built;
}

const std::vector<KernelInfo>& Program::kernels() const { return built_->kernels; }
const std::string& Program::log() const { return built_->log; }
RawProgram Program::raw() const { return built_->program(); }

const KernelInfo& Program::kernel(std::string_view name) const {
  std::vector<std::string> others;
  for (const KernelInfo& info : kernels()) {
    if (info.name == name) return info;
    others.push_back(info.name);
  }
  throw InputError(
      fmt::format("the program has no kernel \"{}\"; it has {}", name, others.empty() ? "none" : joined(others)));
}

std::string Program::binary() const {
  cl_int status = CL_SUCCESS;
  const auto binaries = built_->program.getInfo<CL_PROGRAM_BINARIES>(&status);
  check(status, "reading a program's binary");
  return {binaries.front().begin(), binaries.front().end()};
}

}  // namespace shoal::opencl
