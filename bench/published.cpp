// Times published models through the calls that users make, and prints a line of JSON for each job. published.py runs
// it beside the peers.
//
//   bench_published DATA_FOLDER DEVICE MODEL:PRECISION:FILTERS:PARTICLES[,SETTING=VALUE]...
//
// The models are cholera, measles, ages, seir and cholera-if2, which is one pass of IF2. The settings are runs,
// threads, local-size, profile and any parameter. The time is the least of the warm calls.

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <map>
#include <shoal/engine/chunk_sizer.hpp>
#include <shoal/opencl/profile.hpp>

#include "models/ages.hpp"
#include "models/cholera.hpp"
#include "models/measles.hpp"
#include "models/seir.hpp"

using namespace shoal;

namespace {

std::vector<std::string> pieces(const std::string& text, const char* separators) {
  std::vector<std::string> parts;
  return boost::split(parts, text, boost::is_any_of(separators));
}

// The prior gives the searches their starts, and says which 18 parameters to estimate and which are positive.
struct CholeraToFit : bench::Cholera {
  void prior() override {
    for (auto [parameter, centre] : {std::pair(&gamma, 20.8), {&eps, 19.1}, {&m, 0.06}, {&sigma, 3.13}, {&tau, 0.23}}) {
      draw(*parameter, LogNormal(std::log(centre), 0.1));
    }
    draw(trend_rate, Normal(-0.005, 0.001));
    const double contacts[] = {0.7, 6.4, -3.4, 4.2, 3.3, 4.6}, waters[] = {-1.7, -2.5, -2.8, -4.7, -8.5, -4.4};
    for (int k = 0; k < 6; ++k) draw(b[k], Normal(contacts[k], 0.1)), draw(w[k], Normal(waters[k], 0.1));
  }
};

struct Job {
  std::shared_ptr<Model> model;
  Data data;
  DataOptions times;
};

Job job_named(const std::string& name, const std::string& folder) {
  const auto with_covariates = [&](std::shared_ptr<Model> model, const std::string& stem) {
    const Data inputs = read_csv(folder + "/" + stem + "_covar.csv");
    return Job{std::move(model), read_csv(folder + "/" + stem + ".csv"), {.time = "time", .inputs = inputs}};
  };
  if (name == "cholera-if2") return with_covariates(std::make_shared<CholeraToFit>(), "dacca");
  if (name == "cholera") return with_covariates(std::make_shared<bench::Cholera>(), "dacca");
  if (name == "measles") return with_covariates(std::make_shared<bench::Measles>(), "london");
  if (name == "ages") {
    return {std::shared_ptr<Model>(new bench::Age(make_model<bench::Age>({{"ages", folder + "/age_england.csv"}}))),
            read_csv(folder + "/age_sim.csv"),
            {.time = "time"}};
  }
  if (name != "seir") throw InputError(fmt::format("there is no model named '{}'", name));
  const auto model = std::make_shared<examples::Seir>();
  return {model, simulate(*model, {.paths = {.count = 1}, .rows = 520, .run = {.device = "cpu", .seed = 1}}).table()};
}

struct Timing {
  double seconds, log_likelihood;
  std::string device;
};

// What ten more iterations add to a fit, which leaves out the filters that judge the starts and the ends.
Timing time_if2(const Job& job, const FilterOptions& like) {
  ParameterValues perturb = {{"trend_rate", 0.0002}};
  for (const char* name : {"gamma", "eps", "m", "sigma", "tau", "b", "w"}) perturb.emplace_back(name, 0.02);
  const auto fit = [&](std::size_t iterations) {
    return if2(*job.model, job.data,
               {.starts = like.replicates,
                .iterations = iterations,
                .particles = like.particles,
                .perturb = perturb,
                .replicates = 2,
                .data = job.times,
                .run = like.run});
  };
  fit(1);
  const If2Result brief = fit(1), longer = fit(11);
  return {(longer.run.seconds - brief.run.seconds) / 10, longer.log_likelihood, longer.run.device};
}

void time_job(const std::string& folder, const std::string& device, const std::string& text) {
  const std::vector<std::string> parts = pieces(text, ","), fields = pieces(parts.at(0), ":");
  const Job job = job_named(fields.at(0), folder);
  FilterOptions options = {
      .particles = std::stoul(fields.at(3)),
      .replicates = std::stoul(fields.at(2)),
      .moments = false,
      .data = job.times,
      .run = {.device = device, .precision = fields.at(1) == "f64" ? Precision::Double : Precision::Single, .seed = 1}};
  std::size_t runs = 3, profile = 0;
  const std::map<std::string, std::size_t*> counts = {{"runs", &runs},
                                                      {"profile", &profile},
                                                      {"threads", &options.run.threads},
                                                      {"local-size", &options.run.local_size}};
  for (std::size_t k = 1; k < parts.size(); ++k) {
    const std::vector<std::string> setting = pieces(parts[k], "=");
    if (counts.contains(setting.at(0))) {
      *counts.at(setting[0]) = std::stoul(setting.at(1));
    } else {
      options.set.emplace_back(setting[0], std::stod(setting.at(1)));
    }
  }
#if SHOAL_WITH_OPENCL
  opencl::set_process_profiling(profile != 0);
#endif
  const auto once = [&] {
    const FilterResult result = filter(*job.model, job.data, options);
    return Timing{result.run.seconds, result.log_likelihood, result.run.device};
  };
  const Stopwatch clock;
  Timing best = fields[0] == "cholera-if2" ? time_if2(job, options) : once();
  const double first = clock.seconds();
  for (std::size_t run = 0; run < runs && fields[0] != "cholera-if2"; ++run) {
    best.seconds = std::min(best.seconds, once().seconds);
  }
  fmt::print(R"({{"job": "{}", "seconds": {:.4g}, "first_seconds": {:.3g}, "log_likelihood": {:.2f}, "device": "{}"}})"
             "\n",
             text, best.seconds, first, best.log_likelihood, best.device);
#if SHOAL_WITH_OPENCL
  if (profile != 0) fmt::print(stderr, "{}", opencl::process_profile().table());
#endif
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
