#pragma once
/// \file
/// \ingroup opencl
/// Everything that a device says about itself, by name.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "shoal/opencl/device.hpp"

namespace shoal::opencl {

/// How the driver's answer is read and shown.
enum class Format {
  Number,         ///< A whole number, shown with its unit.
  Bytes,          ///< A size, shown in KiB, MiB or GiB as well.
  Hex,            ///< An identifier or a handle.
  Flag,           ///< Yes or no.
  Text,           ///< A string.
  Words,          ///< A string that lists names, separated by spaces or semicolons.
  Numbers,        ///< A vector of sizes.
  Bits,           ///< A bit field, shown by name.
  Choice,         ///< One value, shown by name.
  Choices,        ///< A list of values that ends at zero, shown by name.
  Partition,      ///< A named scheme followed by its numbers.
  Version,        ///< A packed major.minor.patch.
  NamedVersions,  ///< A list of names, each with a packed version.
  Platform,       ///< A platform, shown by name.
  PciAddress      ///< AMD's topology record, shown as bus:device.function.
};

/// The name of a bit or of an enumerated value.
struct NamedValue {
  std::uint64_t value;    ///< As the driver gives it.
  std::string_view name;  ///< The end of its name in the specification; empty for a bit to ignore.
};

/// One question that `clGetDeviceInfo` answers.
struct DeviceParameter {
  std::string_view name;              ///< Without `CL_DEVICE_` or `CL_`.
  std::uint32_t id;                   ///< Its `cl_device_info`.
  Format format;                      ///< How the answer is read.
  std::string_view unit;              ///< What a number counts; empty where that needs no saying.
  std::string_view description;       ///< What it means.
  std::span<const NamedValue> names;  ///< The names of its bits or values.
};

/// The parameters of OpenCL 1.0 to 3.0 and of the common extensions, sorted by name.
std::span<const DeviceParameter> device_parameters();

/// The parameter with this name; failing that, those that begin with it; failing that, those that contain it. Letter
/// case and a leading `CL_DEVICE_` or `CL_` do not matter. With no match, it throws an InputError with near names.
std::vector<DeviceParameter> find_parameters(std::string_view text);

/// A device's answer.
struct Answer {
  /// The answer as data; `std::monostate` when the device lacks the parameter.
  std::variant<std::monostate, bool, std::uint64_t, std::string, std::vector<std::uint64_t>, std::vector<std::string>>
      value;
  /// The answer as text for people to read.
  std::string text = "unsupported";

  /// Whether the device has the parameter.
  bool supported() const { return value.index() != 0; }
};

/// Asks the driver for one parameter of a device.
Answer query(const Device& device, const DeviceParameter& parameter);

/// Asks the driver for a parameter by its name, or part of it. Text that matches several parameters is an InputError.
Answer query(const Device& device, std::string_view name);

}  // namespace shoal::opencl
