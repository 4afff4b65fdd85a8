#include <fmt/core.h>

#include <algorithm>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <boost/json/value_from.hpp>

#include "cli/tool/command.hpp"
#include "opencl/text.hpp"
#include "shoal/opencl/diagnosis.hpp"
#include "shoal/opencl/query.hpp"
#include "shoal/support/error.hpp"

namespace shoal::tool {
namespace {

namespace json = boost::json;

constexpr const char* cpu_backend = "shoal's own CPU backend, which needs no OpenCL";

#if SHOAL_WITH_OPENCL
using opencl::Device;
using opencl::DeviceParameter;
using Parameters = std::vector<DeviceParameter>;

Parameters chosen_parameters(const Options& options) {
  Parameters chosen;
  for (const std::string& text : options.query) {
    for (const DeviceParameter& found : opencl::find_parameters(text)) {
      if (std::ranges::count(chosen, found.name, &DeviceParameter::name) == 0) chosen.push_back(found);
    }
  }
  if (options.all) chosen.assign(opencl::device_parameters().begin(), opencl::device_parameters().end());
  return chosen;
}

void print_json(const std::vector<Device>& devices, const Parameters& parameters) {
  json::array list;
  for (const Device& device : devices) {
    json::object entry{{"index", device.index()},
                       {"name", device.name()},
                       {"vendor", device.vendor()},
                       {"platform", device.properties().platform},
                       {"driver", device.properties().driver_version},
                       {"type", name_of(device.type())},
                       {"compute_units", device.compute_units()},
                       {"global_memory", device.global_memory()},
                       {"fp64", device.has_fp64()},
                       {"usable", device.properties().obstacle.empty()}};
    json::object answers;
    for (const DeviceParameter& parameter : parameters)
      answers[parameter.name] = json::value_from(query(device, parameter).value);
    if (!answers.empty()) entry["parameters"] = answers;
    list.push_back(entry);
  }
  const std::optional<Device> automatic = opencl::preferred_gpu();
  const json::object all{{"auto", automatic ? std::to_string(automatic->index()) : "cpu"}, {"devices", list}};
  fmt::print("{}\n", json::serialize(all));
}

void print_list(const std::vector<Device>& devices) {
  const std::optional<Device> automatic = opencl::preferred_gpu();
  for (const Device& device : devices) {
    fmt::print("{} {:<4} {}\n       {}, {} compute units, {}, {}; {} {}\n", device == automatic ? '*' : ' ',
               device.index(), device.name(), name_of(device.type()), device.compute_units(),
               opencl::byte_size(device.global_memory()),
               device.has_fp64() ? "double precision" : "single precision only", device.properties().platform,
               device.properties().driver_version);
    if (!device.properties().obstacle.empty()) fmt::print("       passed over: {}\n", device.properties().obstacle);
  }
  fmt::print("{} cpu  {}\n\n* is what --device auto takes{}.\n", automatic ? ' ' : '*', cpu_backend,
             automatic ? " for a job that is large enough to gain, if it has the precision and the memory" : "");
}

void print_parameters(const std::vector<Device>& devices, const Parameters& parameters) {
  std::size_t width = 0;
  for (const DeviceParameter& parameter : parameters) width = std::max(width, parameter.name.size());
  for (const Device& device : devices) {
    fmt::print("{}Device {}: {}\n", device == devices.front() ? "" : "\n", device.index(), device.name());
    for (const DeviceParameter& parameter : parameters) {
      fmt::print("  {:<{}}  {:<30}  # {}\n", parameter.name, width, query(device, parameter).text,
                 parameter.description);
    }
  }
}

}  // namespace

int run_devices(const Options& options) {
  const Parameters parameters = chosen_parameters(options);
  std::vector<Device> devices = opencl::devices();
  if (!options.device.empty()) devices = {opencl::find_device(options.device)};
  if (options.json) {
    print_json(devices, parameters);
  } else if (parameters.empty()) {
    print_list(devices);
  } else {
    print_parameters(devices, parameters);
  }
  std::fflush(stdout);
  const std::string advice = devices.empty() ? opencl::no_device_advice() : opencl::hidden_gpu_advice();
  if (!advice.empty()) fmt::print(stderr, "\nNote: {}\n", advice);
  return 0;
}
#else
}  // namespace

int run_devices(const Options& options) {
  constexpr const char* cause = "shoal was built without OpenCL (SHOAL_WITH_OPENCL=OFF)";
  if (!options.device.empty() || !options.query.empty()) throw InputError(cause);
  if (options.json) {
    fmt::print("{}\n", json::serialize(json::object{{"auto", "cpu"}, {"devices", json::array()}}));
  } else {
    fmt::print("* cpu  {}\n", cpu_backend);
  }
  fmt::print(stderr, "Note: {}\n", cause);
  return 0;
}
#endif

}  // namespace shoal::tool
