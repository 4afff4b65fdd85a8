// Writes a result of each shape into a folder, as files and as a report, for other programs to open.

#include <random>
#include <shoal/io/csv.hpp>
#include <shoal/io/dataset_file.hpp>
#include <shoal/io/report.hpp>

#include "sample_result.hpp"

using namespace shoal;
using Numbers = std::vector<double>;

namespace {

std::mt19937_64 generator(1);
double noise() { return std::normal_distribution()(generator); }

template <class Function>
Numbers tabulate(std::size_t count, Function value_at) {
  Numbers values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = value_at(i);
  return values;
}

Dataset series_result() {
  const Data nile = read_csv(SHOAL_SOURCE_DIR "/examples/data/nile_missing.csv");
  const Numbers& flow = nile.column("flow");
  const auto week = [](std::size_t i) { return 18262 + 7.0 * i; };
  double level = 1100, walk = 0;
  Dataset result;
  result.set("model", "LocalLevel").set("seed", 1).set("log_likelihood", -387.753);
  result.group("observed_data").coordinates("time", tabulate(100, week), true).add("flow", {"time"}, flow);
  result.group("filtered")
      .coordinates("time", tabulate(100, week), true)
      .add("level_mean", {"time"},
           tabulate(100, [&](auto i) { return level += flow[i] > 0 ? (flow[i] - level) / 4 : 0; }))
      .add("level_sd", {"time"}, tabulate(100, [&](auto i) { return flow[i] > 0 ? 60 : 110; }))
      .coordinates("quantile", {0.05, 0.5, 0.95})
      .add("slope", {"time", "quantile"},
           tabulate(300, [](auto i) { return std::sin(std::floor(i / 3.0) * 0.1) + i % 3; }))
      .add("ess", {"time"}, tabulate(100, [](auto) { return 7000 + 900 * noise(); }))
      .add("log_likelihood_increment", {"time"}, tabulate(100, [](auto) { return -6 - std::abs(noise()); }));
  result.group("forecast")
      .counter("path", 500)
      .coordinates("time", tabulate(20, [&](auto i) { return week(100 + i); }), true)
      .add("level", {"path", "time"},
           tabulate(10000, [&](auto i) { return walk = (i % 20 ? walk : level) + 40 * noise(); }));
  return result;
}

Dataset fit_result() {
  Dataset result;
  double state = 0;
  const Numbers first = tabulate(12000, [&](auto) { return state = 0.95 * state + 0.3 * noise(); });
  result.group("posterior")
      .counter("chain", 4)
      .counter("draw", 3000)
      .add("log_r", {"chain", "draw"}, first)
      .add("log_q", {"chain", "draw"}, tabulate(12000, [&](auto i) { return 7 - first[i] + noise(); }))
      .add("k", {"chain", "draw"}, tabulate(12000, [](auto) { return std::round(4 + noise()); }));
  result.group("summary").labels("parameter", {"log_r", "log_q"}).add("r_hat", {"parameter"}, {1.0012345, 1.02});
  result.group("tempering").counter("step", 13).add("temperature", {"step"}, tabulate(13, [](auto i) {
                                                      return i == 0 ? 0 : std::pow(3, i - 12.0);
                                                    }));
  result.group("tuning")
      .coordinates("work_per_item", {1, 4})
      .coordinates("local_size", {32, 64, 128, 256})
      .add("seconds", {"work_per_item", "local_size"}, {9e-5, 6e-5, 5e-5, 7e-5, 7e-5, 4e-5, 4.5e-5, NAN});
  return result;
}

Dataset minutes_result() {
  const std::vector<double> times = tabulate(200, [](auto i) { return 19783 + i * 300.0 / 86400; });
  std::vector<double> with_gap = times;
  with_gap[0] = NAN;
  Dataset result;
  result.group("filter").coordinates("time", times, true).add("row_time", {"time"}, with_gap, true);
  return result;
}

}  // namespace

int main(int, char** argv) {
  if (SHOAL_WITH_NETCDF) write_dataset(minutes_result(), std::string(argv[1]) + "/minutes.nc");
  for (const auto& [name, result] :
       {std::pair("series", series_result()), {"fit", fit_result()}, {"awkward", test::sample_result()}}) {
    const std::string stem = std::string(argv[1]) + '/' + name;
    write_dataset(result, stem + ".csv");
    if (SHOAL_WITH_NETCDF) write_dataset(result, stem + ".nc");
    Report(name == std::string("awkward") ? test::awkward_name : name).add(result).write(stem + ".html");
  }
}
