// Checkpoints that shoal 0.1 made: see make_fixtures.sh.

#include <numbers>
#include <numeric>
#include <shoal/shoal.hpp>

#include "upgrade/runs.hpp"

using namespace shoal;
using test::replaced;

namespace {

struct Stored : test::StoredRuns {
  std::vector<double> values_then(const std::string& name) const {
    const Data table = read_csv(path("values.csv"));
    const std::vector<std::string> labels = table.labels("run");
    std::vector<double> values;
    for (std::size_t row = 0; row < labels.size(); ++row) {
      if (labels[row] == name) values.push_back(table.column("value")[row]);
    }
    return values;
  }

  std::vector<double> values_now(const std::string& variable) const {
    const Dataset result = read_dataset(path("result.csv"));
    const std::size_t slash = variable.find('/');
    for (const Dataset::Variable& own : result.group(variable.substr(0, slash)).variables()) {
      if (own.name == variable.substr(slash + 1)) return own.values;
    }
    return {};
  }

  // Of the model Level, by the Kalman filter.
  double log_likelihood(double mean, double noise) const {
    double x = mean, variance = 1, total = 0;
    for (const double y : series) {
      const double spread = variance + noise * noise, gain = variance / spread;
      total -= 0.5 * (std::log(2 * std::numbers::pi * spread) + (y - x) * (y - x) / spread);
      x = mean + 0.7 * (x + gain * (y - x) - mean);
      variance = 0.49 * (1 - gain) * variance + 0.36;
    }
    return total;
  }

  // The posterior mean of its `mean`, on a grid.
  double posterior_mean() const {
    double mass = 0, moment = 0;
    for (int i = -60; i <= 60; ++i) {
      for (int j = -50; j <= 50; ++j) {
        const double mean = 1 + 0.05 * i, z = 0.1 * j;
        const double weight =
            std::exp(log_likelihood(mean, std::exp(-0.7 + 0.3 * z)) - 0.5 * (z * z + std::pow(mean - 1, 2)));
        mass += weight, moment += weight * mean;
      }
    }
    return moment / mass;
  }

  std::vector<double> series = read_csv(path("series.csv")).column("y");
};

const std::string stream = "upgrade_models Level filter --data - --particles 100 --resume --checkpoint stream.saved";

}  // namespace

BOOST_FIXTURE_TEST_SUITE(version_0_1, Stored)

BOOST_AUTO_TEST_CASE(every_command_resumes_with_all_that_it_held) {
  for (const auto& [name, run] : runs) {
    BOOST_TEST_CONTEXT(name) {
      // The second time, from the file that the first has saved in today's format.
      for (int time = 0; time < 2; ++time) {
        check_runs(resuming(name) + " --output result.csv");
        BOOST_TEST(read(name + ".saved").starts_with("shoal checkpoint 0002"));
        if (run.held == 0) continue;
        const std::vector<double> then = values_then(name), now = values_now(run.variable);
        std::size_t same = 0;
        for (std::size_t k = 0; k < std::min(then.size(), now.size()); ++k) {
          same += std::abs(then[k] - now[k]) <= 1e-13 * std::abs(then[k]) ? 1 : 0;
        }
        BOOST_TEST_MESSAGE(name << " keeps " << same << " of " << then.size());
        BOOST_TEST(same >= run.held);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(resumed_runs_reach_the_exact_answers) {
  // With 100 particles the estimate has an sd of 0.5.
  const Outcome filtered = shell(resuming("filter_part") + " --json");
  BOOST_TEST(std::abs(boost::json::parse(filtered.out).at("log_likelihood").as_double() - log_likelihood(1, 0.5)) <
             2.5);

  // The posterior's sd is 0.35, and each run has an ESS of over 200.
  const double exact = posterior_mean();
  for (const char* name : {"pmmh", "pmmh_warming", "pgibbs", "pgibbs_part"}) {
    check_runs(replaced(resuming(name), "--draws 40", "--draws 3000") + " --output result.csv");
    const std::vector<double> draws = values_now("posterior/mean");
    BOOST_TEST(draws.size() == 6000);
    BOOST_TEST(std::abs(std::reduce(draws.begin(), draws.end()) / 6000 - exact) < 0.1, name);
  }
}

BOOST_AUTO_TEST_CASE(a_stream_goes_on_from_its_last_row) {
  const Outcome outcome = shell("(head -n 1 series.csv; tail -n 10 series.csv) | " + stream + " --json | tail -n 1");
  const boost::json::value last = boost::json::parse(outcome.out);
  BOOST_TEST(last.at("time").to_number<double>() == 20);
  BOOST_TEST(std::abs(last.at("log_likelihood").as_double() - log_likelihood(1, 0.5)) < 2.5);
}

BOOST_AUTO_TEST_CASE(a_programs_own_loop_over_a_sampler_resumes) {
  BOOST_TEST(shell("upgrade_models loop loop.saved").out == replaced(read("loop.txt"), "3 4 ", "6 7 "));
}

BOOST_AUTO_TEST_CASE(a_changed_model_is_refused) {
  for (const auto& [name, run] : runs) {
    if (run.line.starts_with(" Heading")) continue;
    const bool is_static = run.line.starts_with(" Mean");
    check_refused((is_static ? "EDIT=observe " : "EDIT=move ") + resuming(name), name + ".saved", "different model");
  }
  check_refused("EDIT='move slightly' " + resuming("pgibbs"), "pgibbs.saved", "a path's log density");
  for (const std::string name : {"filter", "pmmh", "smc2", "simulate"}) {
    check_refused("EDIT=observe " + resuming(name), name + ".saved", "different model");
  }
  check_refused(resuming("pmmh") + " --option persistence=-0.7", "pmmh.saved", "different model");
}

BOOST_AUTO_TEST_CASE(a_slightly_changed_prior_is_refused) {
  for (const auto& [name, run] : runs) {
    if (!name.starts_with("pmmh") && !name.starts_with("pgibbs") && !name.starts_with("smc2")) continue;
    check_refused("EDIT=prior " + resuming(name), name + ".saved", "a log prior");
  }
  for (const std::string name : {"sample", "sample_part"}) {
    check_refused("EDIT=prior " + resuming(name), name + ".saved", "a log prior");
  }
}

BOOST_AUTO_TEST_CASE(changed_data_or_settings_are_refused) {
  check_refused(resuming("filter") + " --set mean=1.01", "filter.saved", "parameters");
  check_refused(resuming("pmmh") + " --seed 2", "pmmh.saved", "seed");
  shell("head -n 20 series.csv >fewer.csv; (cat series.csv; echo 21,1) >more.csv");
  for (const char* file : {"fewer.csv", "more.csv"}) {
    check_refused(replaced(resuming("sample"), "series.csv", file), "sample.saved", "a count of rows of 20");
  }
  shell("sed -i '2s/$/9/' series.csv panel.csv");
  for (const auto& [name, run] : runs) {
    if (run.line.find("--data") != std::string::npos) check_refused(resuming(name), name + ".saved", "data");
  }
}

BOOST_AUTO_TEST_SUITE_END()
