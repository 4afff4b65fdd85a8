// Works out why no device or no GPU was found, from the drivers that are installed and registered.

#include "shoal/opencl/diagnosis.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <filesystem>
#include <fstream>

#include "opencl/text.hpp"
#include "shoal/opencl/device.hpp"
#include "support/environment.hpp"

namespace shoal::opencl {
namespace {

namespace fs = std::filesystem;

struct GpuDriver {
  const char* vendor;
  const char* platform;  // How the name of its platform begins.
  const char* library;
  const char* icd_file;
};

constexpr std::array gpu_drivers{GpuDriver{"NVIDIA", "NVIDIA", "libnvidia-opencl.so.1", "nvidia.icd"},
                                 GpuDriver{"AMD", "AMD", "libamdocl64.so", "amdocl64.icd"},
                                 GpuDriver{"Intel", "Intel", "libigdrcl.so", "intel.icd"}};

constexpr const char* library_folders =
    "/usr/lib/x86_64-linux-gnu:/usr/lib/aarch64-linux-gnu:/usr/lib64:/usr/lib:/usr/local/nvidia/lib64:"
    "/usr/lib/x86_64-linux-gnu/nvidia/current:/opt/rocm/lib:/usr/lib/x86_64-linux-gnu/intel-opencl:"
    "/usr/lib64/intel-opencl";
constexpr const char* vendors_folder = "/etc/OpenCL/vendors";
constexpr const char* gpu_packages =
    "Install the OpenCL driver of the GPU's vendor (on Debian: nvidia-opencl-icd or intel-opencl-icd). For AMD, "
    "install ROCm, or use Mesa's rusticl (in mesa-opencl-icd) with RUSTICL_ENABLE=radeonsi.";

// Finds a driver's library on the disk. It does not load it, since that would run the driver's code.
std::string find_library(const char* library) {
  std::error_code ignored;
  for (const std::string& folder : split(environment("LD_LIBRARY_PATH") + ":" + library_folders, ":")) {
    const fs::path path = fs::path(folder) / library;
    if (fs::exists(path, ignored)) return fs::absolute(path, ignored).string();
  }
  return {};
}

bool is_registered(const char* library) {
  const std::string chosen = environment("OCL_ICD_VENDORS");
  std::string entries = chosen + environment("OCL_ICD_FILENAMES");
  std::error_code ignored;
  for (const auto& file : fs::directory_iterator(chosen.empty() ? vendors_folder : chosen, ignored)) {
    std::string line;
    if (file.path().extension() == ".icd" && std::getline(std::ifstream(file.path()), line)) entries += line;
  }
  return entries.find(library) != std::string::npos;
}

std::string shell_word(const std::string& text) {
  if (text.find_first_of(" \t\n\"'\\$`&|;<>()*?[]{}!#~") == std::string::npos) return text;
  return "'" + boost::replace_all_copy(text, "'", "'\\''") + "'";
}

std::string advice_for(const GpuDriver& driver) {
  const bool listed = std::ranges::any_of(devices(), [&](const Device& device) {
    return device.is_gpu() && device.properties().platform.starts_with(driver.platform);
  });
  const std::string path = listed ? "" : find_library(driver.library);
  if (path.empty()) return {};
  if (is_registered(driver.library)) {
    return fmt::format(
        "{}'s OpenCL driver ({}) is registered but offers no GPU. Check that the GPU is present, that this user or "
        "container may use it, and that the kernel module has the library's version.",
        driver.vendor, path);
  }
  const std::string chosen = environment("OCL_ICD_VENDORS");
  return fmt::format(
      "{0}'s OpenCL driver is installed but not registered with the OpenCL loader, so its GPUs are hidden.\n"
      "To register it, run as root:\n"
      "  mkdir -p {1} && echo {2} > {1}/{3}\n"
      "Without root, set OCL_ICD_FILENAMES={2} (CUDA's and Khronos's loaders)\n"
      "or OCL_ICD_VENDORS={2} (the ocl-icd loader).{4}",
      driver.vendor, vendors_folder, shell_word(path), driver.icd_file,
      chosen.empty() ? "" : fmt::format("\nOCL_ICD_VENDORS is now {}, which overrides {}.", chosen, vendors_folder));
}

// Says why PoCL offers no device. One cause is that it cannot make the folder where it compiles.
std::string pocl_advice() {
  const std::string chosen = environment("OCL_ICD_VENDORS");
  const bool registered = is_registered("libpocl");
  if (!registered && !chosen.empty())
    return fmt::format(
        "OCL_ICD_VENDORS limits the drivers to {}: unset it, or register one there, such as PoCL (pocl-opencl-icd).",
        chosen);
  if (!registered) return "To run OpenCL on the CPU, install PoCL (pocl-opencl-icd).";
  std::string folder = environment("POCL_CACHE_DIR");
  if (folder.empty()) folder = environment("XDG_CACHE_HOME");
  if (folder.empty()) folder = environment("HOME") + "/.cache";
  return fmt::format(
      "PoCL is installed but offers no device, as happens when it cannot write its cache in {}: set POCL_CACHE_DIR to "
      "a folder that you can write.",
      folder);
}

}  // namespace

std::string obstacle_advice(const Device& device) {
  const DeviceProperties& own = device.properties();
  if (own.obstacle.empty()) return {};
  return fmt::format("{} ({}) cannot be used, because {}. {}", own.name, own.platform, own.obstacle, gpu_packages);
}

std::string hidden_gpu_advice() {
  std::string all;
  for (const GpuDriver& driver : gpu_drivers) all = trimmed(fmt::format("{}\n{}", all, advice_for(driver)));
  // A GPU that is listed but unusable is explained only if no GPU is usable, since another driver may run the same one.
  for (const Device& device : devices()) {
    if (device.is_gpu() && !preferred_gpu()) all = trimmed(fmt::format("{}\n{}", all, obstacle_advice(device)));
  }
  return all;
}

std::string no_device_advice() {
  const std::string hidden = hidden_gpu_advice();
  return fmt::format("no {}OpenCL device was found. {}\n{}", devices().empty() ? "" : "usable ", pocl_advice(),
                     hidden.empty() ? gpu_packages : hidden);
}

std::string no_gpu_advice() {
  const std::string hidden = hidden_gpu_advice();
  return fmt::format("no OpenCL GPU was found.\n{}", hidden.empty() ? gpu_packages : hidden);
}

}  // namespace shoal::opencl
