#include <fmt/core.h>

#include "cli/tool/command.hpp"
#include "shoal/opencl/tuning_store.hpp"

namespace shoal::tool {

#if SHOAL_WITH_OPENCL

int run_cache(const Options& options) {
  const opencl::TuningStore store;
  if (store.folder().empty()) {
    fmt::print("Nothing is stored: none of SHOAL_CACHE_DIR, XDG_CACHE_HOME and HOME is set.\n");
  } else if (options.clear) {
    fmt::print("Tunings removed from {}: {}\n", store.folder(), store.clear());
  } else {
    const std::vector<opencl::StoredTuning> entries = store.entries();
    fmt::print("Tunings in {}: {}\n", store.folder(), entries.size());
    for (std::string heading; const auto& [key, best] : entries) {
      if (const std::string device = fmt::format("{} ({})", key.device, key.driver); device != heading) {
        heading = device;
        fmt::print("\n{}\n  {:>12}  local size  work per item  kernel\n", heading, "size");
      }
      fmt::print("  {:>12}  {:>10}  {:>13}  {}\n", fmt::format("2^{}..2^{}", key.size_class, key.size_class + 1),
                 best.local_size, best.work_per_item, key.kernel);
    }
  }
  return 0;
}
#else
int run_cache(const Options&) {
  fmt::print("Nothing is stored: shoal was built without OpenCL.\n");
  return 0;
}
#endif

}  // namespace shoal::tool
