// The variance of a log-likelihood times the seconds that it takes, by filter method. bench/methods.py runs this.
//
//   bench_methods [--device D] [--precision single|double] [--threads K] [--filters K]
//                 [--data FILE [--column NAME] [--mu X] [--rho X] [--sigma X]]
//
// With a file of returns it runs stochastic volatility with the bootstrap and the twisted filter. Without one it runs
// each example, on simulated data, with the bootstrap filter and with the chooser's pick. Each line is a JSON object.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <shoal/engine/chunk_sizer.hpp>

#include "models/bearings.hpp"
#include "models/leverage.hpp"
#include "models/local_level.hpp"
#include "models/lorenz96.hpp"
#include "models/regime_switching.hpp"
#include "models/seir.hpp"
#include "models/sir.hpp"
#include "models/stochastic_volatility.hpp"
#include "models/tracking.hpp"
#include "models/trend_inflation.hpp"

using namespace shoal;

namespace {

using Settings = std::map<std::string, std::string>;

RunOptions run_options(const Settings& settings) {
  return {.device = settings.at("--device"),
          .precision = settings.at("--precision") == "single" ? Precision::Single : Precision::Double,
          .seed = 1,
          .threads = std::stoul(settings.at("--threads"))};
}

// A first run compiles. It has other parameters, so that the timed run must fit its twists, as it would in a fit.
void measure(const std::string& role, const BoundModel& model, const std::vector<double>& parameters,
             FilterMethod method, std::size_t particles, const Settings& settings, double choice_seconds = 0) {
  const std::size_t filters = std::stoul(settings.at("--filters"));
  BatchFilter batch(model, {.particles = particles, .filters = filters, .method = method}, run_options(settings));
  std::vector<double> nearby = parameters;
  if (!nearby.empty()) nearby[0] *= 1 - 1e-6;
  batch.set_parameters(nearby);
  batch.advance(2, false);

  const Stopwatch stopwatch;
  const std::vector<double> found = batch.run(parameters, 0);
  const double seconds = stopwatch.seconds(), count = static_cast<double>(filters);
  const double mean = std::reduce(found.begin(), found.end()) / count;
  double variance = 0;
  for (const double own : found) variance += (own - mean) * (own - mean) / (count - 1);
  const auto number = [](double x) { return std::isfinite(x) ? fmt::format("{}", x) : "null"; };
  fmt::print(
      R"({{"model": "{}", "role": "{}", "method": "{}", "particles": {}, "mean": {}, "variance": {}, "seconds": {}, )"
      R"("choice_seconds": {}, "device": "{}"}})"
      "\n",
      model.outline().name, role, name_of(method), particles, number(mean), number(variance), seconds / count,
      choice_seconds, batch.sampler().info().device);
  std::fflush(stdout);
}

void volatility(const Settings& settings) {
  const examples::StochasticVolatility model;
  const BoundModel bound(model, {{"ret", read_csv(settings.at("--data")).column(settings.at("--column"))}});
  ParameterValues set;
  for (const std::string name : {"mu", "rho", "sigma"}) {
    if (!settings.at("--" + name).empty()) set.emplace_back(name, std::stod(settings.at("--" + name)));
  }
  const std::vector<double> parameters = bound.outline().values(set);
  for (const std::size_t particles : {256, 1024}) {
    measure("bootstrap", bound, parameters, FilterMethod::Bootstrap, particles, settings);
  }
  for (const std::size_t particles : {16, 64, 256}) {
    measure("twisted", bound, parameters, FilterMethod::Twisted, particles, settings);
  }
}

// Each method gets the particles that the chooser gives it for a fit, within a limit that keeps the run short.
template <class Example>
void example(std::size_t rows, const Settings& settings) {
  const Example model;
  const BoundModel bound(model, simulate(model, {.paths = {.count = 1}, .rows = rows, .run = {.seed = 1}}).table());
  const std::vector<double> parameters = bound.outline().values();
  MethodChoiceOptions options = {.most_particles = 4096, .passes = 20'000, .run = run_options(settings)};
  const Stopwatch stopwatch;
  const MethodChoice pick = choose_method(bound, parameters, options);
  measure("pick", bound, parameters, pick.method, pick.particles, settings, stopwatch.seconds());
  if (pick.method == FilterMethod::Bootstrap) return;
  options.methods = {FilterMethod::Bootstrap};
  measure("bootstrap", bound, parameters, FilterMethod::Bootstrap, choose_method(bound, parameters, options).particles,
          settings);
}

void every_example(const Settings& settings) {
  using namespace examples;
  example<Bearings>(50, settings);
  example<Leverage>(500, settings);
  example<LocalLevel>(100, settings);
  example<Lorenz96>(100, settings);
  example<RegimeSwitching>(200, settings);
  example<Seir>(20, settings);
  example<Sir>(14, settings);
  example<StochasticVolatility>(1000, settings);
  example<Tracking>(100, settings);
  example<TrendInflation>(200, settings);
}

}  // namespace

int main(int argc, char** argv) {
  Settings settings = {{"--device", "cpu"}, {"--precision", "double"}, {"--threads", "1"}, {"--filters", "1000"},
                       {"--data", ""},      {"--column", "ret"},       {"--mu", ""},       {"--rho", ""},
                       {"--sigma", ""}};
  try {
    for (int k = 1; k < argc; k += 2) {
      if (!settings.contains(argv[k]) || k + 1 == argc) throw InputError(fmt::format("cannot use '{}'", argv[k]));
      settings[argv[k]] = argv[k + 1];
    }
    settings.at("--data").empty() ? every_example(settings) : volatility(settings);
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
