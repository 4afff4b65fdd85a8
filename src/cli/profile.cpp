#include "cli/profile.hpp"

#include <shoal/backend/choice.hpp>
#include <shoal/backend/profile.hpp>
#include <shoal/engine/chunk_sizer.hpp>

#include "algorithm/diagnostics/trial.hpp"

namespace shoal::cli {
namespace {

// A device cannot say which line a kernel is in, so the model is sampled on the CPU for a moment.
std::string lines_in_a_trial(Session& session, Precision precision) {
  constexpr double seconds = 0.2;
  constexpr std::size_t rows = 200;
  const TrialOptions options = {
      .particles = 1024, .set = session.args.values("set"), .run = {.precision = precision, .seed = 1}};
  const BoundModel model(session.model(), session.data(), session.data_options());
  start_backend_profile();
  for (const Stopwatch clock; clock.seconds() < seconds;) run_trial(model, options, host_backend(precision, 1), rows);
  return "\nIn a short trial on the CPU:\n" + finish_backend_profile().lines;
}

}  // namespace

void start_profile() { start_backend_profile(); }

std::string finish_profile(Session& session, Precision precision) {
  const auto [lines, kernels] = finish_backend_profile();
  if (kernels.empty()) return lines.empty() ? "the run was too short to profile\n" : lines;
  try {
    return kernels + lines_in_a_trial(session, precision);
  } catch (const Error&) {
    finish_backend_profile();
    return kernels + "\nFor the time of each line of the model, run it with --device cpu.\n";
  }
}

}  // namespace shoal::cli
