// Times the block and ensemble filters through the calls that users make, and prints a line of JSON for each job.
// many_states.py runs it and checks the results.
//
//   bench_many_states DATA_FOLDER DEVICE MODEL:UNITS:METHOD:PRECISION:PARTICLES[,SETTING=VALUE]...
//
// The models are towns, which reads the folder, and ring, lorenz96 and coupled_measles, whose data is simulated. The
// settings are runs, rows, seed, threads, block-size, inflation, localisation, profile and any parameter. The time is
// the least of the warm calls, and the memory is the most that the process has held so far.

#include <fmt/core.h>
#include <sys/resource.h>

#include <boost/algorithm/string.hpp>
#include <map>
#include <shoal/opencl/profile.hpp>

#include "models/coupled_measles.hpp"
#include "models/lorenz96.hpp"
#include "models/ring.hpp"
#include "models/towns.hpp"

using namespace shoal;

namespace {

std::vector<std::string> pieces(const std::string& text, const char* separators) {
  std::vector<std::string> parts;
  return boost::split(parts, text, boost::is_any_of(separators));
}

template <class M>
std::unique_ptr<Model> made(const ModelOptions& options) {
  return std::unique_ptr<Model>(new M(make_model<M>(options)));
}

std::unique_ptr<Model> model_named(const std::string& name, const std::string& units, const std::string& folder) {
  if (name == "towns") return made<bench::Towns>({{"towns", units}, {"folder", folder}});
  if (name == "ring") return made<examples::Ring>({{"sites", units}});
  if (name == "lorenz96") return made<examples::Lorenz96>({{"size", units}});
  if (name == "coupled_measles") return made<examples::CoupledMeasles>({{"towns", units}});
  throw InputError(fmt::format("there is no model named '{}'", name));
}

void time_job(const std::string& folder, const std::string& device, const std::string& text) {
  const std::vector<std::string> parts = pieces(text, ","), fields = pieces(parts.at(0), ":");
  const std::unique_ptr<Model> model = model_named(fields.at(0), fields.at(1), folder);
  std::map<std::string, double> settings = {{"runs", 2}, {"rows", 50},      {"threads", 0},   {"profile", 0},
                                            {"seed", 1}, {"block-size", 1}, {"inflation", 1}, {"localisation", 0}};
  ParameterValues set;
  for (std::size_t k = 1; k < parts.size(); ++k) {
    const std::vector<std::string> setting = pieces(parts[k], "=");
    (settings.contains(setting.at(0)) ? settings[setting[0]] : set.emplace_back(setting[0], 0).second) =
        std::stod(setting.at(1));
  }
  const auto count = [&](const char* name) { return static_cast<std::size_t>(settings.at(name)); };
  FilterOptions options = {.particles = std::stoul(fields.at(4)),
                           .set = set,
                           .method = parse_filter_method(fields.at(2)),
                           .block_size = count("block-size"),
                           .inflation = settings["inflation"],
                           .localisation = settings["localisation"],
                           .moments = false,
                           .data = {.time = "time"},
                           .run = {.device = device,
                                   .precision = fields.at(3) == "f64" ? Precision::Double : Precision::Single,
                                   .seed = count("seed")}};
  options.run.threads = count("threads");
  if (fields[0] == "towns") options.data.inputs = read_csv(folder + "/spat_covar.csv");
  const SimulateOptions one_path = {
      .paths = {.count = 1, .quantiles = {}}, .set = set, .rows = count("rows"), .run = {.device = "cpu", .seed = 1}};
  const Data data = fields[0] == "towns" ? read_csv(folder + "/spat.csv") : simulate(*model, one_path).table();

  const FilterResult first = filter(*model, data, options);
#if SHOAL_WITH_OPENCL
  opencl::set_process_profiling(count("profile") != 0);
#endif
  double seconds = first.run.seconds;
  for (std::size_t run = 0; run < count("runs"); ++run)
    seconds = std::min(seconds, filter(*model, data, options).run.seconds);
  rusage usage = {};
  getrusage(RUSAGE_SELF, &usage);
  fmt::print(R"({{"job": "{}", "seconds": {:.4g}, "first_seconds": {:.3g}, "megabytes": {}, "log_likelihood": {:.2f}, )"
             R"("device": "{}"}})"
             "\n",
             text, seconds, first.run.seconds, usage.ru_maxrss / 1024, first.log_likelihood, first.run.device);
#if SHOAL_WITH_OPENCL
  if (count("profile") != 0) fmt::print(stderr, "{}", opencl::process_profile().table());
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
