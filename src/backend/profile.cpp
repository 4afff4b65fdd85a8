// Gathers the profiles that each backend keeps in its own way.

#include <shoal/backend/cpu/profile.hpp>
#include <shoal/backend/profile.hpp>
#include <shoal/opencl/profile.hpp>

namespace shoal {

void start_backend_profile() {
  start_line_profile();
#if SHOAL_WITH_OPENCL
  opencl::set_process_profiling(true);
#endif
}

BackendProfile finish_backend_profile() {
  BackendProfile tables;
  if (const std::vector<LineTime> lines = finish_line_profile(); !lines.empty()) tables.lines = table_of(lines);
#if SHOAL_WITH_OPENCL
  if (const opencl::Profile times = opencl::process_profile(); !times.kernels().empty()) tables.kernels = times.table();
#endif
  return tables;
}

}  // namespace shoal
