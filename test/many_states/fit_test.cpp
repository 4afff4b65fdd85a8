// The iterated block filter, against exact maxima and on simulated towns.

#include "many_states/ring.hpp"
#include "models/coupled_measles.hpp"

using namespace shoal;
using test::element;

namespace {

// Each site has a level of its own. The pull is computed once for all the sites, outside their loop.
struct Levels : Model {
  Parameter log_pull = parameter("log_pull", 0);
  Parameters level = parameters("level", 10, 0);
  States x = states("x", 10);
  Observations y = observations("y", 10);

  void initial() override { draw(x, Normal(0, 1)); }
  void move() override {
    const Real memory = exp(-exp(log_pull));
    repeat(10, [&](const Real& u) { draw(x[u], Normal(level[u] + memory * (x[u] - level[u]), 1)); });
  }
  void observe() override {
    for (int u = 0; u < 10; ++u) draw(y[u], Normal(x[u], 1));
  }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(iterated_block_filter)

BOOST_AUTO_TEST_CASE(shared_and_own_parameters_reach_the_exact_maximum) {
  ParameterValues truth = {{"log_pull", -1}};
  for (std::size_t u = 0; u < 10; ++u) truth.emplace_back(element("level", u), 0.4 * static_cast<double>(u) - 2);
  const Levels model;
  const Data data = test::simulated(model, 60, truth);
  const auto exact = [&](const ParameterValues& at) {
    return filter(model, data, {.set = at, .method = FilterMethod::Exact, .moments = false, .run = test::on_cpu()})
        .log_likelihood;
  };
  const If2Result fit = if2(model, data,
                            {.starts = 2,
                             .iterations = 100,
                             .particles = 500,
                             .replicates = 2,
                             .parameters = {.estimate = {"log_pull", "level"}},
                             .method = FilterMethod::Block,
                             .run = test::on_cpu()});

  // The likelihood is nearly quadratic, and its parameters nearly orthogonal, so each one's gain can be found alone.
  double gain = 0;
  const double there = exact(fit.estimates);
  for (std::size_t k = 0; k < fit.estimates.size(); ++k) {
    ParameterValues up = fit.estimates, down = fit.estimates;
    up[k].second += 0.1, down[k].second -= 0.1;
    const double above = exact(up), below = exact(down);
    gain += std::pow(above - below, 2) / 8 / (2 * there - above - below);
  }
  BOOST_TEST_MESSAGE("below the maximum by " << gain << ", with log_pull at " << fit["log_pull"]);
  BOOST_TEST(gain < 1);
  BOOST_TEST(test::mentions(fit.warnings, "approximate"));
}

BOOST_AUTO_TEST_CASE(mle_finds_the_coupling_of_a_ring_with_its_standard_error) {
  const examples::Ring ring = test::ring_of(8);
  const Data data = test::simulated(ring, 30);
  MleOptions options = {.parameters = {.set = {{"coupling", 0}}, .estimate = {"coupling"}}, .run = test::on_cpu()};
  const MleResult exact = mle(ring, data, options);
  options.method = FilterMethod::Block, options.block_size = 2;
  options.starts = 2, options.iterations = 30, options.particles = 300;
  const MleResult fit = mle(ring, data, options);
  const double error = exact.standard_errors[0].second;
  BOOST_TEST_MESSAGE(fit["coupling"] << " +/- " << fit.standard_errors[0].second << " against " << exact["coupling"]
                                     << " +/- " << error);
  BOOST_TEST((exact.method == FilterMethod::Exact && fit.method == FilterMethod::Block));
  BOOST_TEST(std::abs(fit["coupling"] - exact["coupling"]) < error / 2);
  BOOST_TEST(std::abs(fit.standard_errors[0].second / error - 1) < 0.25);
  BOOST_TEST(test::mentions(fit.warnings, "approximate"));
}

BOOST_AUTO_TEST_CASE(the_coupling_of_20_towns_is_within_its_profile_interval, *boost::unit_test::disabled()) {
  const examples::CoupledMeasles model;
  const If2Result fit = if2(model, test::simulated(model, 104),
                            {.starts = 2,
                             .iterations = 15,
                             .particles = 300,
                             .cooling = 0.02,
                             .replicates = 2,
                             .profiles = {{"coupling", 260, 620, 7}},
                             .parameters = {.set = {{"coupling", 100}}, .estimate = {"coupling"}},
                             .method = FilterMethod::Block,
                             .run = test::on_cpu()});
  const LikelihoodCurve& profile = fit.profiles.at(0);
  BOOST_TEST_MESSAGE("coupling " << fit["coupling"] << ", from " << profile.lower << " to " << profile.upper);
  BOOST_TEST((profile.lower < 400 && 400 < profile.upper));
  BOOST_TEST((profile.lower < fit["coupling"] && fit["coupling"] < profile.upper));
}

BOOST_AUTO_TEST_SUITE_END()
