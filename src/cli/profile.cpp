#include "cli/profile.hpp"

#include <shoal/backend/cpu/backend.hpp>
#include <shoal/backend/cpu/profile.hpp>
#include <shoal/engine/chunk_sizer.hpp>
#include <shoal/opencl/profile.hpp>

#include "algorithm/diagnostics/trial.hpp"

namespace shoal::cli {
namespace {

std::string kernel_times() {
#if SHOAL_WITH_OPENCL
  if (const opencl::Profile profile = opencl::process_profile(); !profile.kernels().empty()) return profile.table();
#endif
  return {};
}

// A device cannot say which line a kernel is in, so the model is sampled on the CPU for a moment.
std::string lines_in_a_trial(Session& session, Precision precision) {
  constexpr double seconds = 0.2;
  constexpr std::size_t rows = 200;
  const TrialOptions options = {
      .particles = 1024, .set = session.args.values("set"), .run = {.precision = precision, .seed = 1}};
  const BoundModel model(session.model(), session.data(), session.data_options());
  start_line_profile();
  for (const Stopwatch clock; clock.seconds() < seconds;) run_trial(model, options, cpu_backend(precision, 1), rows);
  return "\nIn a short trial on the CPU:\n" + table_of(finish_line_profile());
}

}  // namespace

void start_profile() {
  start_line_profile();
#if SHOAL_WITH_OPENCL
  opencl::set_process_profiling(true);
#endif
}

std::string finish_profile(Session& session, Precision precision) {
  const std::vector<LineTime> lines = finish_line_profile();
  const std::string kernels = kernel_times();
  if (kernels.empty()) return lines.empty() ? "the run was too short to profile\n" : table_of(lines);
  try {
    return kernels + lines_in_a_trial(session, precision);
  } catch (const Error&) {
    finish_line_profile();
    return kernels + "\nFor the time of each line of the model, run it with --device cpu.\n";
  }
}

}  // namespace shoal::cli
