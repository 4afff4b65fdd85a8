// Lists the devices, reads their properties, and ranks them.

#include "shoal/opencl/device.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <mutex>
#include <tuple>

#include "opencl/api.hpp"
#include "opencl/text.hpp"
#include "shoal/opencl/diagnosis.hpp"

namespace shoal::opencl {
namespace {

std::atomic<bool> closing = false;

// Asks a device for one parameter. One that the device lacks reads as zero.
template <class T>
T value_of(const cl::Device& device, cl_device_info parameter) {
  T value{};
  return device.getInfo(parameter, &value) == CL_SUCCESS ? value : T{};
}

std::size_t preferred_multiple(const cl::Device& device, DeviceType type) {
  constexpr cl_device_info opencl3_preferred_multiple = 0x1067;
  if (const auto multiple = value_of<std::size_t>(device, opencl3_preferred_multiple)) return multiple;
  if (const auto wavefront = value_of<cl_uint>(device, CL_DEVICE_WAVEFRONT_WIDTH_AMD)) return wavefront;
  if (type == DeviceType::Gpu) return 32;
  return std::max(1U, value_of<cl_uint>(device, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT));
}

std::string obstacle_of(const cl::Device& device) {
  const std::string language = trimmed(value_of<std::string>(device, CL_DEVICE_OPENCL_C_VERSION));
  if (language.starts_with("OpenCL C 1.0") || language.starts_with("OpenCL C 1.1")) {
    return fmt::format("its driver has {}, and shoal needs 1.2", language.substr(0, sizeof "OpenCL C 1.1" - 1));
  }
  if (value_of<cl_bool>(device, CL_DEVICE_AVAILABLE) == 0) return "its driver says that it is not available";
  if (value_of<cl_bool>(device, CL_DEVICE_COMPILER_AVAILABLE) == 0) return "its driver has no compiler";
  const bool has_longs =
      !value_of<std::string>(device, CL_DEVICE_PROFILE).starts_with("EMBEDDED") ||
      value_of<std::string>(device, CL_DEVICE_EXTENSIONS).find("cles_khr_int64") != std::string::npos;
  return has_longs ? "" : "it has no 64-bit integers";
}

// A rough measure of a device's speed, used only to rank devices. What Intel calls a compute unit has 8 lanes, where
// NVIDIA's has 128 and the others' about 64.
std::size_t rough_speed(const DeviceProperties& device) {
  const std::string maker = upper_case(device.vendor + ' ' + device.platform);
  const std::size_t lanes = maker.find("NVIDIA") != std::string::npos  ? 128
                            : maker.find("INTEL") != std::string::npos ? 8
                                                                       : 64;
  return device.compute_units * (device.type == DeviceType::Gpu ? lanes : 1) *
         std::max<std::size_t>(device.clock_mhz, 1);
}

DeviceProperties read_properties(const cl::Platform& platform, const cl::Device& device) {
  const auto text = [&](cl_device_info parameter) { return trimmed(value_of<std::string>(device, parameter)); };
  const auto type_bits = value_of<cl_device_type>(device, CL_DEVICE_TYPE);
  // A simulator claims to be every type at once, and must not be taken for a GPU.
  const DeviceType type = (type_bits & CL_DEVICE_TYPE_CPU) != 0   ? DeviceType::Cpu
                          : (type_bits & CL_DEVICE_TYPE_GPU) != 0 ? DeviceType::Gpu
                                                                  : DeviceType::Other;
  auto extent = value_of<std::vector<std::size_t>>(device, CL_DEVICE_MAX_WORK_ITEM_SIZES);
  extent.resize(3, 1);
  return {.name = text(CL_DEVICE_NAME),
          .vendor = text(CL_DEVICE_VENDOR),
          .platform = trimmed(platform.getInfo<CL_PLATFORM_NAME>()),
          .driver_version = text(CL_DRIVER_VERSION),
          .extensions = text(CL_DEVICE_EXTENSIONS),
          .type = type,
          .has_fp64 = value_of<cl_device_fp_config>(device, CL_DEVICE_DOUBLE_FP_CONFIG) != 0,
          .compute_units = value_of<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS),
          .global_memory = value_of<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE),
          .max_allocation = value_of<cl_ulong>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
          .local_memory = value_of<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE),
          .max_group_size = value_of<std::size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE),
          .max_group_extent = {extent[0], extent[1], extent[2]},
          .preferred_multiple = preferred_multiple(device, type),
          .rounds_division = (value_of<cl_device_fp_config>(device, CL_DEVICE_SINGLE_FP_CONFIG) &
                              CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0,
          .compute_capability = value_of<cl_uint>(device, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV),
          .clock_mhz = value_of<cl_uint>(device, CL_DEVICE_MAX_CLOCK_FREQUENCY),
          .shares_host_memory = value_of<cl_bool>(device, CL_DEVICE_HOST_UNIFIED_MEMORY) != 0,
          .obstacle = obstacle_of(device)};
}

}  // namespace

bool driver_is_closing() { return closing; }

const char* name_of(DeviceType type) {
  return type == DeviceType::Cpu ? "CPU" : type == DeviceType::Gpu ? "GPU" : "accelerator";
}

// A device's OpenCL handles. They are never destroyed, since OpenCL calls from static destructors are not safe.
struct Device::State {
  cl::Device device;
  std::size_t index = 0;
  std::mutex mutex;
  cl::Context context;
};

Device::Device(State* state, DeviceProperties properties)
    : state_(state), properties_(std::make_shared<const DeviceProperties>(std::move(properties))) {}

std::size_t Device::max_group_size() const {
  return std::min(properties_->max_group_size, properties_->max_group_extent[0]);
}

bool Device::has_extension(std::string_view extension) const {
  return fmt::format(" {} ", properties_->extensions).find(fmt::format(" {} ", extension)) != std::string::npos;
}

std::size_t Device::index() const { return state_->index; }

void Device::require_memory(std::uint64_t total, std::uint64_t largest, std::string_view purpose) const {
  const auto require = [&](std::uint64_t needed, std::uint64_t available, std::string_view where) {
    if (needed <= available) return;
    throw InputError(fmt::format("{} needs {} ({} bytes) {}, but {} allows {} ({} bytes)", purpose, byte_size(needed),
                                 needed, where, name(), byte_size(available), available));
  };
  require(total, global_memory(), "of device memory");
  require(largest, max_allocation(), "in one allocation");
}

void Device::require_precision(Precision precision) const {
  if (precision == Precision::Double && !has_fp64()) {
    throw InputError(name() + " has no double precision (fp64): use single precision, or another device");
  }
}

Device Device::imitating(DeviceProperties properties) const { return {state_, std::move(properties)}; }

RawDevice Device::raw() const { return state_->device(); }

RawContext Device::context() const {
  const std::lock_guard lock(state_->mutex);
  if (state_->context() == nullptr) {
    const std::array<cl_context_properties, 3> properties{
        CL_CONTEXT_PLATFORM,
        reinterpret_cast<cl_context_properties>(value_of<cl_platform_id>(state_->device, CL_DEVICE_PLATFORM)), 0};
    cl_int status = CL_SUCCESS;
    cl::Context context(state_->device, properties.data(), nullptr, nullptr, &status);
    if (status != CL_SUCCESS) throw DriverError(status, "opening " + name());
    state_->context = std::move(context);
    // Exit handlers run in reverse, so this one runs before any that the driver has registered so far.
    std::atexit([] { closing = true; });
  }
  return state_->context();
}

const std::vector<Device>& devices() {
  static const auto* const all = [] {
    auto* found = new std::vector<Device>;
    // The loader reports "no platform", and a platform "no device", as errors; both leave the list empty.
    std::vector<cl::Platform> platforms;
    cl::Platform::get(&platforms);
    for (const cl::Platform& platform : platforms) {
      std::vector<cl::Device> members;
      platform.getDevices(CL_DEVICE_TYPE_ALL, &members);
      for (const cl::Device& member : members) {
        found->push_back(Device(new Device::State{member}, read_properties(platform, member)));
      }
    }
    // The devices are sorted so that their indices stay the same when the OpenCL loader's settings change its order of
    // platforms.
    std::ranges::stable_sort(*found, {}, [](const Device& device) {
      return std::pair(!device.is_gpu(), std::string_view(device.properties().platform));
    });
    for (std::size_t i = 0; i < found->size(); ++i) (*found)[i].state_->index = i;
    return found;
  }();
  return *all;
}

std::vector<Device> ranked_devices() {
  std::vector<Device> ranked = devices();
  std::erase_if(ranked, [](const Device& device) { return !device.properties().obstacle.empty(); });
  std::ranges::stable_sort(ranked, std::greater(), [](const Device& device) {
    const DeviceProperties& own = device.properties();
    return std::tuple(device.is_gpu(), !own.shares_host_memory, rough_speed(own), own.has_fp64, own.global_memory);
  });
  return ranked;
}

std::optional<Device> preferred_gpu() {
  const std::vector<Device> ranked = ranked_devices();
  return !ranked.empty() && ranked.front().is_gpu() ? std::optional(ranked.front()) : std::nullopt;
}

Device default_device() {
  const std::vector<Device> ranked = ranked_devices();
  if (ranked.empty()) throw InputError(no_device_advice());
  return ranked.front();
}

Device find_device(std::string_view text) {
  if (devices().empty()) throw InputError(no_device_advice());
  std::size_t index = 0;
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), index);
  const bool is_number = status == std::errc() && end == text.data() + text.size();
  if (is_number && index < devices().size()) return devices()[index];
  // A number of three digits or more, such as 4090, may be part of a device's name. A shorter one can only be an index.
  const bool is_name = !text.empty() && (!is_number || text.size() > 2);
  const auto label_of = [](const Device& device) {
    return fmt::format("{} ({})", device.name(), device.properties().platform);
  };
  for (const std::vector<Device>& list : {ranked_devices(), devices()}) {
    for (const Device& device : list) {
      if (is_name && upper_case(label_of(device)).find(upper_case(text)) != std::string::npos) return device;
    }
  }
  std::string listing;
  for (const Device& device : devices()) listing += fmt::format("\n  {}  {}", device.index(), label_of(device));
  const std::string advice = hidden_gpu_advice();
  throw InputError(fmt::format("no OpenCL device matches \"{}\". The devices are:{}{}{}", text, listing,
                               advice.empty() ? "" : "\n", advice));
}

}  // namespace shoal::opencl
