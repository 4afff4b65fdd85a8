// The time to a maximum likelihood estimate, with default options. It prints one line of JSON for each job, and the
// progress on standard error.
//
//   bench_maxima DATA_FOLDER DEVICE JOB[,SETTING=VALUE]...
//
// The jobs are volatility (sp500.csv: 5,030 days, on one thread) and cholera (epidemics/dacca.csv, from the box of
// Ionides and others 2015). The settings are seed, bits (32 or 64), starts, iterations and particles.

#include <fmt/core.h>

#include <boost/algorithm/string.hpp>
#include <ctime>
#include <map>
#include <shoal/engine/chunk_sizer.hpp>

#include "models/cholera.hpp"
#include "models/stochastic_volatility.hpp"

using namespace shoal;

namespace {

// Prints a line for each phase, and at most one a second within it.
ProgressCallback progress_printer() {
  return [clock = Stopwatch(), last = std::string(), next = 0.0](const Progress& progress) mutable {
    if (progress.unit == last && clock.seconds() < next) return;
    last = progress.unit, next = clock.seconds() + 1;
    fmt::print(stderr, "{:7.2f} s, {:7.2f} s of CPU: {} {}\n", clock.seconds(),
               static_cast<double>(std::clock()) / CLOCKS_PER_SEC, progress.done, progress.unit);
  };
}

MleResult fit_volatility(const std::string& folder, MleOptions options) {
  const Data returns = {{"ret", read_csv(folder + "/sp500.csv").column("y")}};
  options.run.threads = 1;
  return mle(make_model<examples::StochasticVolatility>({{"demean", "false"}}), returns, options);
}

MleResult fit_cholera(const std::string& folder, MleOptions options) {
  options.box = {{"gamma", 10, 40}, {"eps", 0.2, 30}, {"m", 0.03, 0.6}, {"trend_rate", -0.01, 0}, {"sigma", 1, 5},
                 {"tau", 0.1, 0.5}, {"b", 0, 8},      {"b[0]", -4, 4},  {"b[2]", -4, 4},          {"w", -10, 0}};
  options.data = {.time = "time", .inputs = read_csv(folder + "/epidemics/dacca_covar.csv")};
  return mle(bench::Cholera(), read_csv(folder + "/epidemics/dacca.csv"), options);
}

void time_job(const std::string& folder, const std::string& device, const std::string& job) {
  std::vector<std::string> parts;
  boost::split(parts, job, boost::is_any_of(",="));
  MleOptions options;
  std::size_t seed = 1, bits = 64;
  const std::map<std::string, std::size_t*> settings = {{"seed", &seed},
                                                        {"bits", &bits},
                                                        {"starts", &options.starts},
                                                        {"iterations", &options.iterations},
                                                        {"particles", &options.particles}};
  for (std::size_t k = 1; k < parts.size(); k += 2) *settings.at(parts[k]) = std::stoul(parts.at(k + 1));
  options.run = {.device = device, .precision = bits == 32 ? Precision::Single : Precision::Double, .seed = seed};
  options.run.progress = progress_printer();
  if (parts[0] != "volatility" && parts[0] != "cholera") throw InputError("there is no job named " + parts[0]);
  const MleResult fit = parts[0] == "cholera" ? fit_cholera(folder, options) : fit_volatility(folder, options);

  for (const If2Result::Start& start : fit.starts) fmt::print(stderr, "{:.1f} ", start.log_likelihood);
  fmt::print(stderr, "are the searches' ends\n");
  for (const std::string& warning : fit.warnings) fmt::print(stderr, "warning: {}\n", warning);
  std::vector<std::string> estimates;
  for (const auto& [name, error] : fit.standard_errors) {
    const std::string shown_error = std::isnan(error) ? "null" : fmt::format("{:.4g}", error);
    estimates.push_back(fmt::format(R"("{}": [{:.6g}, {}])", name, fit[name], shown_error));
  }
  fmt::print(R"({{"job": "{}", "seconds": {:.3g}, "log_likelihood": {:.3f}, "standard_error": {:.3f}, )"
             R"("particles": {}, "restarts": {}, "steps": {}, "estimates": {{{}}}, "device": "{}"}})"
             "\n",
             job, fit.run.seconds, fit.log_likelihood, fit.standard_error, fit.particles, fit.restarts,
             fit.step_log_likelihoods.size(), boost::join(estimates, ", "), fit.run.device);
  std::fflush(stdout);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    for (int k = 3; k < argc; ++k) time_job(argv[1], argv[2], argv[k]);
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}: {}\n", argv[0], error.what());
    return 1;
  }
}
