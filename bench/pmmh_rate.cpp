// PMMH's rate over many chains, beside that of the bare batch of filters that it runs on.
//
//   bench_pmmh_rate [--device D] [--precision single|double] [--chains K] [--particles N] [--draws N] [--threads K]

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <shoal/engine/chunk_sizer.hpp>

#include "models/stochastic_volatility.hpp"

using namespace shoal;

namespace {

constexpr std::size_t rows = 100;

void compare(const std::map<std::string, std::string>& settings) {
  const auto count = [&](const char* name) { return std::stoul(settings.at(name)); };
  const std::size_t chains = count("--chains"), particles = count("--particles"), draws = count("--draws");
  const examples::StochasticVolatility model;
  const Data data = simulate(model, {.paths = {.count = 1}, .rows = rows, .run = {.seed = 1}}).table();
  const BoundModel bound(model, data);
  RunOptions run = {.device = settings.at("--device"),
                    .precision = settings.at("--precision") == "single" ? Precision::Single : Precision::Double,
                    .seed = 1,
                    .threads = count("--threads")};
  BatchFilter batch(bound, {.particles = particles, .filters = chains, .passes = static_cast<double>(draws)}, run);
  run.backend = batch.sampler().backend();
  batch.run(bound.outline().values(), 0);  // compiles

  const PmmhResult fit = pmmh(model, data,
                              {.chains = chains,
                               .draws = draws,
                               .warmup = draws / 2,
                               .particles = particles,
                               .method = FilterMethod::Bootstrap,
                               .run = run});
  // How often a filter resamples depends on its parameters, so the bare batch gets the chains' last ones.
  std::vector<double> parameters;
  for (std::size_t chain = 1; chain <= chains; ++chain) {
    for (const auto& [name, values] : fit.parameters) parameters.push_back(values[chain * draws - 1]);
  }
  const Stopwatch stopwatch;
  for (std::size_t pass = 0; pass < draws; ++pass) batch.run(parameters, pass * chains);
  const double bare_seconds = stopwatch.seconds();

  const auto report = [&](const char* what, std::size_t passes, double seconds) {
    const double each = seconds / static_cast<double>(passes);
    fmt::print("{:<46}{:>9.4g} G particle-steps/s {:>9.4g} ms a pass {:>6.1f}%\n", what,
               static_cast<double>(chains * particles * rows) / each / 1e9, 1e3 * each,
               100 * bare_seconds / static_cast<double>(draws) / each);
  };
  fmt::print("{}, {}: {} chains of {} particles over {} rows\n", fit.run.device, name_of(fit.run.precision), chains,
             particles, rows);
  report("the bare batch", draws, bare_seconds);
  report("pmmh after its warm-up", draws, fit.sampling_seconds);
  report("pmmh's whole call, with starts and diagnostics", draws + fit.warmup, fit.run.seconds);
  const auto least = std::ranges::min(fit.summary, {}, &DrawSummary::ess_bulk);
  fmt::print("{:.0f} effective draws a second, of {}; {} proposals were not filtered\n",
             least.ess_bulk / fit.run.seconds, least.name, fit.outside_prior + fit.failed);
}

}  // namespace

int main(int argc, char** argv) {
  std::map<std::string, std::string> settings = {{"--device", "auto"}, {"--precision", "single"},
                                                 {"--chains", "1024"}, {"--particles", "1024"},
                                                 {"--draws", "2000"},  {"--threads", "0"}};
  try {
    for (int k = 1; k < argc; k += 2) {
      if (!settings.contains(argv[k]) || k + 1 == argc) throw InputError(fmt::format("cannot use '{}'", argv[k]));
      settings[argv[k]] = argv[k + 1];
    }
    compare(settings);
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
