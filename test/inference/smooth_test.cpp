#include <random>

#include "algorithm/smooth/ancestor_count.hpp"
#include "filter/kalman.hpp"
#include "inference/exact.hpp"
#include "models/sir.hpp"
#include "models/stochastic_volatility.hpp"
#include "models/tracking.hpp"

using namespace shoal;
using examples::LocalLevel;
using test::ExactWalk;
using test::on_cpu;
namespace tt = boost::test_tools;
namespace utf = boost::unit_test;

namespace {

// A row's error is about its sd over the root of its effective ancestors. The filter's own error adds as much again.
void check_moments(const Smoothing& result, const std::vector<double>& mean, const std::vector<double>& sd) {
  for (std::size_t row = 0; row < mean.size(); ++row) {
    BOOST_TEST_INFO_SCOPE(name_of(result.smoother) << ", row " << row);
    const double error = sd[row] * std::sqrt(2 / std::min(result.ancestors[row], 2000.0));
    BOOST_TEST(std::abs(result.smoothed[0].mean[row] - mean[row]) < 4 * error);
    BOOST_TEST(std::abs(result.smoothed[0].sd[row] - sd[row]) < 3 * error);
  }
  BOOST_TEST(result.warnings.empty());
}

struct SeenLate : LocalLevel {
  Derived doubled = derived("doubled");
  SeenLate() { start_at(0); }
  void observe() override { draw(flow, Normal(previous(level, 1000), exp(log_r / 2))); }
  void derive() override { doubled = 2 * level; }
};

// A look-ahead that is far too sure of itself, so that a smoother which kept it in the weights would be wrong.
struct Peering : LocalLevel {
  void look_ahead() override { draw(flow, Normal(level + 50, 150)); }
};

struct ThetaLogistic : Model {
  State x = state("x");
  Observed y = observed("y");
  void initial() override { draw(x, Normal(0, 1)); }
  void move() override { draw(x, Normal(x + 0.15 - 0.12 * exp(0.1 * x), 0.47)); }
  void observe() override { draw(y, Normal(x, 0.39)); }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(smoothing)

BOOST_AUTO_TEST_CASE(every_smoother_matches_the_exact_one) {
  for (const Precision precision : {Precision::Double, Precision::Single}) {
    const Data data = test::nile(precision == Precision::Double ? "nile" : "nile_missing");
    const ExactWalk exact(data.column("flow"));
    for (const Smoother smoother : {Smoother::Auto, Smoother::Genealogy, Smoother::FixedLag}) {
      SmoothOptions options = {.smoother = smoother, .method = FilterMethod::Bootstrap, .run = on_cpu(1, precision)};
      if (smoother == Smoother::FixedLag) options.lag = 40;
      const Smoothing result = smooth(LocalLevel(), data, options);
      check_moments(result, exact.mean, exact.sd);
      BOOST_TEST(std::abs(result.smoothed["level"].quantiles[2][0] - exact.mean[0] - 1.96 * exact.sd[0]) <
                 4 * 2.7 * exact.sd[0] / std::sqrt(result.ancestors[0]));
      BOOST_TEST((smoother != Smoother::Auto || result.smoother == Smoother::Backward));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_lag_counts_exactly_that_many_rows) {
  const std::vector<double> flows = test::first_flows(40);
  for (const std::size_t lag : {0, 2, 11}) {
    std::vector<double> mean, sd;
    for (std::size_t row = 0; row < flows.size(); ++row) {
      const ExactWalk exact({flows.data(), flows.data() + std::min(row + lag + 1, flows.size())});
      mean.push_back(exact.mean[row]), sd.push_back(exact.sd[row]);
    }
    const Smoothing result = smooth(LocalLevel(), {{"flow", flows}}, {.lag = lag, .run = on_cpu(2)});
    check_moments(result, mean, sd);
    BOOST_TEST(result.paths.empty());
  }
}

BOOST_AUTO_TEST_CASE(paths_have_the_joint_distribution) {
  const std::vector<double> flows = test::first_flows(10);
  for (const Smoother smoother : {Smoother::Backward, Smoother::Genealogy}) {
    const Smoothing result = smooth(LocalLevel(), {{"flow", flows}},
                                    {.particles = 40'000, .smoother = smoother, .keep = 2000, .run = on_cpu(3)});
    test::Sample steps;
    const std::vector<double>& paths = result.paths[0].second;
    for (std::size_t path = 0; path < result.kept; ++path) steps.add(paths[10 * path + 1] - paths[10 * path]);
    BOOST_TEST(steps.variance() == ExactWalk(flows).step_variance, tt::tolerance(4 * std::sqrt(4.0 / 2000)));
  }
}

BOOST_AUTO_TEST_CASE(every_kept_path_is_a_fair_draw) {
  struct Coin : Model {
    State heads = state("heads");
    Observed y = observed("y");
    void initial() override { draw(heads, Bernoulli(0.5)); }
    void observe() override { draw(y, Bernoulli(0.1 + 0.8 * heads)); }
  };
  constexpr int runs = 400;
  std::array<double, 2> shares = {};
  for (int seed = 0; seed < runs; ++seed) {
    const Smoothing result = smooth(
        Coin(), {{"y", {1}}}, {.particles = 2, .keep = 2, .method = FilterMethod::Bootstrap, .run = on_cpu(seed)});
    for (const int path : {0, 1}) shares[path] += result.paths[0].second[path] / runs;
  }
  // Both particles are heads a quarter of the time, and half of the time one is, with the weight 0.9.
  for (const double share : shares) BOOST_TEST(std::abs(share - 0.7) < 4 * std::sqrt(0.21 / runs));
}

BOOST_AUTO_TEST_CASE(backward_simulation_keeps_more_ancestors) {
  const auto first = [](Smoother smoother) {
    return smooth(LocalLevel(), test::nile(),
                  {.particles = 500, .smoother = smoother, .method = FilterMethod::Bootstrap, .run = on_cpu(4)});
  };
  const Smoothing genealogy = first(Smoother::Genealogy);
  BOOST_TEST(first(Smoother::Backward).ancestors[0] > 3 * genealogy.ancestors[0]);
  BOOST_TEST(genealogy.warnings.at(0).find("use more particles") != std::string::npos);
}

// The error of a sample is that of a Poisson count of the pairs that share an ancestor.
BOOST_AUTO_TEST_CASE(ancestors_are_counted_exactly_or_by_a_sample) {
  for (const test::TestBackend& backend : test::backends()) {
    AncestorCount count;
    for (const std::size_t particles : {30'000, 120'000}) {
      Sampler sampler({.particles = particles, .columns = {"other", "place"}, .run = {.seed = 1, .backend = backend}});
      for (const std::size_t family : {std::size_t{3}, particles / 40}) {
        BOOST_TEST_INFO_SCOPE(backend << ", " << particles << " particles in families of " << family);
        const auto ancestors = std::floor(1.0 * particles / family), sample = 1.0 * AncestorCount::most_counted;
        const double error = particles < sample ? 1e-12 : 4 * std::sqrt(2 * ancestors) / sample;
        std::vector<double> places(particles), log_weights(particles);
        for (std::size_t i = 0; i < particles; ++i) places[i] = std::floor(1.0 * i / family);
        std::shuffle(places.begin(), places.end(), std::mt19937(1));
        for (std::size_t i = 0; i < particles; ++i) log_weights[i] = std::fmod(places[i], 2) == 0 ? 0 : -INFINITY;
        sampler.write("place", places);
        BOOST_TEST(count.of_paths(sampler, 1) == ancestors, tt::tolerance(error));
        sampler.set_log_weights(log_weights);
        BOOST_TEST(count.of_filter(sampler, 1, {}, sampler.ess()) == ancestors / 2, tt::tolerance(error));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(proposals_look_aheads_and_the_past_are_counted) {
  std::vector<double> flows = test::first_flows(15);
  const Data data = {{"flow", flows}};
  const ExactWalk exact(flows);
  for (const double threshold : {0.2, 1.0}) {
    const SmoothOptions options = {
        .particles = 30'000, .moves = 10, .method = FilterMethod::Auxiliary, .threshold = threshold, .run = on_cpu(5)};
    check_moments(smooth(test::AdaptedLevel(), data, options), exact.mean, exact.sd);
    check_moments(smooth(Peering(), data, options), exact.mean, exact.sd);
  }
  flows.erase(flows.begin());
  flows.push_back(NAN);
  const ExactWalk late(flows, 15099, 1469.1, 1000, 500 * 500 + 1469.1);
  const Smoothing result = smooth(SeenLate(), data, {.method = FilterMethod::Bootstrap, .run = on_cpu(6)});
  check_moments(result, late.mean, late.sd);
  BOOST_TEST(result.smoothed["doubled"].mean[3] == 2 * result.smoothed["level"].mean[3], tt::tolerance(1e-12));
}

BOOST_AUTO_TEST_CASE(a_derived_follows_its_own_path) {
  struct Growing : LocalLevel {
    Derived growth = derived("growth");
    void derive() override { growth = level - previous(level, 0); }
  };
  const Smoothing result = smooth(Growing(), {{"flow", test::first_flows(10)}},
                                  {.particles = 500, .method = FilterMethod::Bootstrap, .run = on_cpu(11)});
  const std::vector<double>&levels = result.paths[0].second, &growths = result.paths[1].second;
  for (std::size_t at = 0; at < levels.size(); ++at) {
    BOOST_TEST(growths[at] == levels[at] - (at % 10 == 0 ? 0 : levels[at - 1]));
  }
}

BOOST_AUTO_TEST_CASE(a_move_with_no_noise_gets_the_genealogy) {
  const std::vector<double> flows = test::first_flows(5);
  SmoothOptions options = {.set = {{"log_q", -INFINITY}}, .method = FilterMethod::Bootstrap, .run = on_cpu(12)};
  Smoothing result = smooth(LocalLevel(), {{"flow", flows}}, options);
  BOOST_TEST((result.smoother == Smoother::Genealogy && result.warnings.size() == 1));
  result.warnings.clear();
  const ExactWalk exact(flows, 15099, 0);
  check_moments(result, exact.mean, exact.sd);
  options.smoother = Smoother::Backward;
  test::check_error<Error>([&] { smooth(LocalLevel(), {{"flow", flows}}, options); }, {"sd", "`smoother = genealogy`"});
}

BOOST_AUTO_TEST_CASE(a_model_with_no_density_gets_its_genealogy) {
  const Data data = {{"B", {2, 7, 20, 70, 190}}};
  const Smoothing result = smooth(examples::Sir(), data, {.run = on_cpu(7)});
  BOOST_TEST((result.smoother == Smoother::Genealogy));
  const std::vector<double>& susceptible = result.paths[0].second;
  for (std::size_t at = 0; at < susceptible.size(); ++at)
    BOOST_TEST((at % 5 == 0 || susceptible[at] <= susceptible[at - 1]));
  test::check_error<ModelError>([&] { smooth(examples::Sir(), data, {.smoother = Smoother::Backward}); },
                                {"backward simulation cannot run Sir", "no transition density"});
  test::check_error<InputError>([&] { smooth(examples::Sir(), data, {.smoother = Smoother::Genealogy, .lag = 2}); },
                                {"takes no lag"});
  test::check_error<Error>(
      [] {
        smooth(SeenLate(), {{"flow", {1, 1e200}}}, {.particles = 10, .method = FilterMethod::Bootstrap});
      },
      {"vanished at step 1"});
}

BOOST_AUTO_TEST_CASE(a_resumed_run_gives_the_same_bits) {
  const test::Scratch scratch;
  for (const Smoother smoother : {Smoother::Backward, Smoother::FixedLag}) {
    const auto run = [&](const Checkpoint& checkpoint, const ProgressCallback& progress) {
      SmoothOptions options = {.particles = 300, .smoother = smoother, .run = on_cpu(8), .checkpoint = checkpoint};
      options.run.progress = progress;
      return test::bits_of(smooth(LocalLevel(), {{"flow", test::first_flows(24)}}, options).dataset());
    };
    BOOST_TEST(test::with_stops(scratch.path(name_of(smoother)), run) == run({}, {}));
  }
}

BOOST_AUTO_TEST_CASE(simulated_data) {
  const auto check = [](const Model& model, const std::string& name, const std::string& state) {
    const Data data = test::simulated_case(name);
    BOOST_TEST_CONTEXT(name) {
      check_moments(smooth(model, data, {.run = on_cpu(9)}), data.column("smooth_mean_" + state),
                    data.column("smooth_sd_" + state));
    }
  };
  check(examples::StochasticVolatility(), "volatility", "x");
  check(make_model<examples::Sir>({{"population", "40"}}), "sir", "S");
  check(examples::Tracking(), "tracking", "x");
}

BOOST_AUTO_TEST_CASE(real_data, *utf::precondition(test::has_references)) {
  const auto check = [](const Model& model, const std::string& name) {
    const Data expected = test::expected(name);
    check_moments(smooth(model, test::reference_data(name), {.run = on_cpu(9)}), expected.column("smooth_mean"),
                  expected.column("smooth_sd"));
  };
  check(ThetaLogistic(), "nutria");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(slow)

BOOST_AUTO_TEST_CASE(smoothing_volatility, *utf::disabled()) {
  const Data data = test::reference_data("gbpusd_1981_85"), expected = test::expected("gbpusd_1981_85");
  for (const std::optional<std::size_t> lag : {std::optional<std::size_t>(), std::optional<std::size_t>(80)}) {
    check_moments(smooth(examples::StochasticVolatility(), data, {.lag = lag, .run = on_cpu(10)}),
                  expected.column("smooth_mean"), expected.column("smooth_sd"));
  }
}

BOOST_AUTO_TEST_SUITE_END()
