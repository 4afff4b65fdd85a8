// `shoal selftest`: a device against known answers.

#include <fmt/core.h>

#include <shoal/algorithm/diagnostics/validate.hpp>
#include <shoal/backend/choice.hpp>
#include <shoal/shoal.hpp>

#include "cli/tool/command.hpp"

#if SHOAL_WITH_OPENCL
#include "backend/opencl/known_answers.hpp"
#endif

namespace shoal::tool {
namespace {

struct RandomWalk : Model {
  State x = state("x");
  Observed y = observed("y");

  void initial() override { draw(x, Normal(0, 1)); }
  void move() override { draw(x, Normal(x, 1)); }
  void observe() override { draw(y, Normal(x, 1)); }
};

struct Verdicts {
  void add(const std::string& what, bool passed, const std::string& detail) {
    fmt::print("  {:<5} {:<18} {}\n", passed ? "ok" : "WRONG", what, detail);
    all_passed &= passed;
  }

  bool all_passed = true;
};

// Compares a particle filter's log-likelihood with the exact one, from the Kalman filter.
void check_filter(const Data& data, const RunOptions& run, Verdicts& verdicts) {
  double mean = 0, variance = 0, exact = 0;
  for (const double y : data.column("y")) {
    const double spread = variance + 2, gain = (variance + 1) / spread;
    exact -= (std::log(2 * M_PI * spread) + (y - mean) * (y - mean) / spread) / 2;
    mean += gain * (y - mean);
    variance = gain;
  }
  constexpr std::size_t particles = 100'003;
  const double found = filter(RandomWalk(), data, {.particles = particles, .run = run}).log_likelihood;
  // Each of these rows adds less than 1 / particles to the estimate's variance.
  const double bound = 5 * std::sqrt(static_cast<double>(data.rows()) / particles);
  verdicts.add("a small filter", std::fabs(found - exact) < bound,
               fmt::format("log-likelihood {:.4f}, exactly {:.4f}", found, exact));
}

}  // namespace

int run_selftest(const Options& given) {
  const std::string device = given.device.empty() || given.device == "auto" ? "opencl" : given.device;
  const Data data = {{"y", {0.3, -0.4, 0.9, 1.4, 0.8, 1.9, 1.2, 0.7}}};
  Verdicts verdicts;
  for (const Precision precision : {Precision::Single, Precision::Double}) {
    const RunOptions options = {.device = device, .precision = precision, .seed = 1};
#if SHOAL_WITH_OPENCL
    const auto found = device == "cpu" ? std::nullopt : choose_opencl_device(options);
    if (found && precision == Precision::Double && !found->has_fp64()) continue;
#endif
    fmt::print("{}, {} precision\n", choose_backend(options)->name(), name_of(precision));
#if SHOAL_WITH_OPENCL
    if (found) {
      for (const opencl::KnownAnswer& answer : opencl::known_answers(*found, precision)) {
        verdicts.add(answer.name, answer.error <= answer.bound,
                     fmt::format("error {:.2g}, at most {:.2g}", answer.error, answer.bound));
      }
      // validate() checks the device's scans, reductions and resampling against plain sums on the host.
      const Validation result = validate(RandomWalk(), data, {.particles = 100'003, .threshold = 0.7, .run = options});
      for (const Comparison* part : result.parts()) {
        verdicts.add(part->name, part->passed(),
                     part->passed() ? fmt::format("within {:.2g} of the CPU", part->largest) : part->failure);
      }
    }
#endif
    check_filter(data, options, verdicts);
  }
  fmt::print("{}\n", verdicts.all_passed ? "All checks passed." : "This device gives wrong answers: do not use it.");
  return verdicts.all_passed ? 0 : 1;
}

}  // namespace shoal::tool
