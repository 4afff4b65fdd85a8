// The files in v0.1/ were written by version 0.1, and must read back in every later one.

#include <fmt/core.h>

#include <numeric>

#include "common/messages.hpp"
#include "models.hpp"
#include "same_results.hpp"
#include "shell.hpp"

using namespace shoal;
using test::check_error;
namespace tt = boost::test_tools;

namespace {

struct OldResults : test::ModelShell {
  OldResults() { std::filesystem::copy(SHOAL_SOURCE_DIR "/test/results/v0.1", path("old")); }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(version_0_1, OldResults)

BOOST_AUTO_TEST_CASE(every_commands_result_reads_back_whole) {
  for (const std::string name : {"filter", "filter_panel", "smooth", "simulate", "forecast", "sample", "pmmh",
                                 "pmmh_panel", "pgibbs", "smc2", "if2", "tune"}) {
    BOOST_TEST_INFO_SCOPE(name);
    const Dataset table = read_dataset(path("old/" + name + ".csv"));
    const Data rows = read_csv(path("old/" + name + ".csv"));
    const std::vector<std::string> groups = rows.labels("group");
    const std::size_t attributes = std::ranges::count(groups, "attributes");
    std::vector<double> values;
    for (const Dataset::Group& group : table.groups()) {
      for (const Dataset::Variable& own : group.variables())
        values.insert(values.end(), own.values.begin(), own.values.end());
    }
    BOOST_TEST(table.attributes().size() == attributes);
    BOOST_TEST(test::same_numbers(values, {rows.column("value").begin() + attributes, rows.column("value").end()}));
    if (!SHOAL_WITH_NETCDF) continue;
    const Dataset arrays = read_dataset(path("old/" + name + ".nc"));
    BOOST_TEST(arrays.attributes().size() == attributes);
    if (name == "tune") {  // its two runs timed differently
      BOOST_TEST(arrays.group("tuning").variable("seconds").values.size() == values.size());
    } else {
      test::check_same_groups(arrays, table);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_fit_serves_a_forecast_with_the_settings_of_its_command_line) {
  for (const std::string& format : test::result_formats()) {
    for (const std::string name : {"pmmh", "smc2", "if2"}) {
      const std::string fit = fmt::format("old/{}{}", name, format),
                        words = "Growth forecast --horizon 1 --particles 2 --from " + fit;
      BOOST_TEST_INFO_SCOPE(fit);
      const std::vector<double> draws = draws_of(read_dataset(path(fit))).column("growth");
      const double growth = std::reduce(draws.begin(), draws.end()) / static_cast<double>(draws.size());
      const Outcome plain = run(words + " --data old/dose.csv");
      BOOST_TEST(plain.last_mean("x") == 15 * growth + 8, tt::tolerance(1e-3));
      BOOST_TEST(plain.err.empty());
      BOOST_TEST(run(words + " --data old/dose.csv --set growth=0").last_mean("x") == 14 * growth + 8,
                 tt::tolerance(1e-3));
      check_refused(words + " --data old/dose.csv --start 1", "--start 0");
    }
    BOOST_TEST(
        run("Walk forecast --data old/dated.csv --horizon 1 --from old/pgibbs" + format).json().at("last_time") ==
        "2024-03-01T00:20:00");
    BOOST_TEST(run("Walk forecast --data old/panel.csv --only York --horizon 1 --from old/pmmh_panel" + format)
                   .json()
                   .at("last_time") == "2024-03-04");
    BOOST_TEST(draws_of(read_dataset(path("old/pmmh" + format), "posterior")).column("noise").at(0) == 0.5);
  }
}

BOOST_AUTO_TEST_CASE(damage_to_the_draws_is_refused_without_a_checksum) {
  const std::string table = read("old/pmmh.csv");
  for (std::size_t at = 0; at < table.find("\nsample_stats"); at += 97) {
    for (const std::size_t end : {at, table.rfind('\n', at) + 1}) {
      if (end < table.find("attributes,held")) continue;  // too short to be taken for a fit
      check_error<InputError>([&] { read_dataset(write("cut.csv", table.substr(0, end))); }, {"damaged"});
    }
  }
  if (!SHOAL_WITH_NETCDF) return;
  const std::string whole = read("old/pmmh.nc");
  const std::vector<double> draws = draws_of(read_dataset(path("old/pmmh.nc"))).column("growth");
  for (std::size_t at = 0; at + 512 < whole.size(); at += at < 8192 ? 2560 : 512) {
    BOOST_TEST_INFO_SCOPE(at);
    try {
      const Dataset fit = read_dataset(write("blank.nc", std::string(whole).replace(at, 512, 512, '\0')));
      BOOST_TEST(draws_of(fit).column("growth") == draws);
    } catch (const InputError& error) {
      BOOST_TEST(test::holds(error.what(), "blank.nc"));
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
