// Times jobs, and prints a line of JSON for each. compare.py runs it beside the peers.
//
//   bench_jobs DEVICE JOB:PRECISION:PARTICLES[:FILTERS][,SETTING=VALUE]...
//
// The settings are resampler, threshold, moments, steps, threads, local-size, runs and sharp. As with a jitted
// function, the filter is made once; the time is the median of the warm runs, each from the call to the answer on the
// host.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <shoal/backend/choice.hpp>
#include <shoal/engine/chunk_sizer.hpp>
#include <sstream>

#include "filter_jobs.hpp"
#include "static_jobs.hpp"

using namespace shoal;

namespace {

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

struct Request {
  explicit Request(const std::string& text) {
    const std::vector<std::string> parts = split(text, ','), fields = split(parts.at(0), ':');
    job = fields.at(0);
    precision = fields.at(1) == "f64" ? Precision::Double : Precision::Single;
    particles = std::stoul(fields.at(2));
    filters = fields.size() > 3 ? std::stoul(fields[3]) : 1;
    for (std::size_t k = 1; k < parts.size(); ++k) settings.at(split(parts[k], '=').at(0)) = split(parts[k], '=').at(1);
  }

  std::size_t count(const std::string& name) const { return std::stoul(settings.at(name)); }

  std::string job;
  Precision precision;
  std::size_t particles, filters;
  std::map<std::string, std::string> settings = {
      {"resampler", "systematic"}, {"threshold", "1"}, {"moments", "0"}, {"steps", "100"}, {"threads", "0"},
      {"local-size", "0"},         {"runs", "5"},      {"sharp", "0"}};
};

double mean(const std::vector<double>& answers) {
  return std::reduce(answers.begin(), answers.end()) / static_cast<double>(answers.size());
}

bench::Runs filter_runs(const Request& request, const RunOptions& options) {
  bench::FilterJob job = bench::filter_job(request.job, request.count("steps"));
  if (request.count("sharp") != 0) job.set.emplace_back("noise_sd", 1e-6);  // one particle takes all the weight
  const BoundModel model(*job.model, job.data);
  const FilterDesign design = {.particles = request.particles,
                               .filters = request.filters,
                               .resampler = parse_resampler(request.settings.at("resampler")),
                               .threshold = std::stod(request.settings.at("threshold")),
                               .moments = request.count("moments") != 0};
  BatchFilter batch(model, design, options);
  batch.set_parameters(model.outline().values(job.set));
  return [batch = std::move(batch), design](std::uint64_t run) mutable {
    batch.restart(run * design.filters);
    batch.advance(SIZE_MAX, design.moments);
    return batch.log_likelihoods();
  };
}

void time_job(const std::string& device, const std::string& text) {
  const Request request(text);
  const Stopwatch clock;
  RunOptions options = {.device = device,
                        .precision = request.precision,
                        .seed = 1,
                        .threads = request.count("threads"),
                        .local_size = request.count("local-size")};
  options.backend = choose_backend(options);
  const auto run = request.job == "gmm"     ? bench::gmm_job(options, request.particles)
                   : request.job == "logit" ? bench::logit_job(options, request.particles)
                                            : filter_runs(request, options);
  std::string answers = fmt::format("{}", mean(run(0)));
  const double first = clock.seconds();
  std::vector<double> times;
  while (times.size() < request.count("runs")) {
    const Stopwatch own;
    const std::vector<double> answer = run(times.size() + 1);
    times.push_back(own.seconds());
    answers += fmt::format(", {}", mean(answer));
  }
  std::ranges::sort(times);
  const double step = (times.empty() ? first : times[times.size() / 2]) / static_cast<double>(request.count("steps"));
  fmt::print(
      R"({{"job": "{}", "rate": {:.4g}, "step_seconds": {:.4g}, "first_seconds": {:.3g}, "device": "{}", "answers": [{}]}})"
      "\n",
      text, static_cast<double>(request.particles * request.filters) / step, step, first, options.backend->name(),
      answers);
  std::fflush(stdout);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    for (int k = 2; k < argc; ++k) time_job(argv[1], argv[k]);
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}: {}\n", argv[0], error.what());
    return 1;
  }
}
