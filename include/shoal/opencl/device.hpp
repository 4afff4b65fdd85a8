#pragma once
/// \file
/// \ingroup opencl
/// The OpenCL devices of this machine.

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shoal/opencl/handles.hpp"
#include "shoal/support/precision.hpp"

namespace shoal::opencl {

/// What kind of processor a device is.
enum class DeviceType {
  Cpu,   ///< The host's own cores.
  Gpu,   ///< A graphics processor.
  Other  ///< An accelerator or a custom device.
};

/// "CPU", "GPU" or "accelerator".
const char* name_of(DeviceType type);

/// The properties that launches are planned from, which are read once. query() gives any other.
struct DeviceProperties {
  std::string name;                             ///< The product's name.
  std::string vendor;                           ///< Its maker.
  std::string platform;                         ///< The name of the OpenCL implementation.
  std::string driver_version;                   ///< In the vendor's own format.
  std::string extensions;                       ///< Names, separated by spaces.
  DeviceType type = DeviceType::Other;          ///< The kind of processor.
  bool has_fp64 = false;                        ///< Whether kernels may use `double`.
  std::size_t compute_units = 1;                ///< Cores or multiprocessors.
  std::uint64_t global_memory = 0;              ///< Bytes for all buffers together.
  std::uint64_t max_allocation = 0;             ///< Bytes for one buffer.
  std::uint64_t local_memory = 0;               ///< Bytes for one work-group.
  std::size_t max_group_size = 1;               ///< Work-items in one work-group.
  std::array<std::size_t, 3> max_group_extent;  ///< The most work-items along each dimension of a work-group.
  std::size_t preferred_multiple = 1;           ///< Work-items that run in step: a warp or a SIMD width.
  bool rounds_division = false;                 ///< Whether `float` division and roots can be correctly rounded.
  std::size_t compute_capability = 0;           ///< NVIDIA's major version; 0 on other devices.
  std::size_t clock_mhz = 0;                    ///< The highest clock rate.
  bool shares_host_memory = false;              ///< Whether it uses the host's memory, as integrated GPUs do.
  std::string obstacle;                         ///< Why it can run none of shoal's kernels; empty if it can.
};

/// A device and its one context. Copies are cheap, and may be used from any thread.
class Device {
 public:
  /// Everything that was read when the device was found.
  const DeviceProperties& properties() const { return *properties_; }
  /// The product's name.
  const std::string& name() const { return properties_->name; }
  /// Its maker.
  const std::string& vendor() const { return properties_->vendor; }
  /// The kind of processor.
  DeviceType type() const { return properties_->type; }
  /// Whether it is a graphics processor.
  bool is_gpu() const { return type() == DeviceType::Gpu; }
  /// Whether kernels may use `double`.
  bool has_fp64() const { return properties_->has_fp64; }
  /// Cores or multiprocessors.
  std::size_t compute_units() const { return properties_->compute_units; }
  /// Bytes for all buffers together.
  std::uint64_t global_memory() const { return properties_->global_memory; }
  /// Bytes for one buffer.
  std::uint64_t max_allocation() const { return properties_->max_allocation; }
  /// Bytes of local memory for one work-group.
  std::uint64_t local_memory() const { return properties_->local_memory; }
  /// The most work-items in a one-dimensional work-group.
  std::size_t max_group_size() const;
  /// Whether it lists an extension, such as "cl_khr_int64_base_atomics".
  bool has_extension(std::string_view extension) const;
  /// Its position in devices().
  std::size_t index() const;

  /// Throws an InputError with the bytes needed and available unless buffers of `total` bytes fit, the largest
  /// having `largest`. Drivers allocate at first use, so call this before a long run. `purpose` opens the message.
  void require_memory(std::uint64_t total, std::uint64_t largest, std::string_view purpose) const;

  /// Throws an InputError unless the device can compute in this precision.
  void require_precision(Precision precision) const;

  /// The same device and context, claiming other properties: for testing how code copes with a lesser device.
  Device imitating(DeviceProperties properties) const;

  /// The `cl_device_id`.
  RawDevice raw() const;
  /// The `cl_context`, made at the first call and kept until the process ends.
  RawContext context() const;

  /// Whether both are the same hardware.
  bool operator==(const Device& other) const { return state_ == other.state_; }

 private:
  struct State;
  friend const std::vector<Device>& devices();
  Device(State* state, DeviceProperties properties);

  State* state_;
  std::shared_ptr<const DeviceProperties> properties_;
};

/// Every device of every platform, GPUs first. It is empty when there is no platform.
const std::vector<Device>& devices();

/// The devices that can run shoal's kernels, the most capable first: GPUs before the rest, then those with memory of
/// their own, then by arithmetic speed.
std::vector<Device> ranked_devices();

/// The first GPU of ranked_devices(), if there is one.
std::optional<Device> preferred_gpu();

/// The first of ranked_devices(). With none, it throws an InputError that says what to install.
Device default_device();

/// The device at an index ("1"), or the most capable whose name or platform holds `text` in any letter case. With none,
/// it throws an InputError that lists the devices.
Device find_device(std::string_view text);

}  // namespace shoal::opencl
