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

// Counts whose mean is declared with no support, so a step can make it negative. With `substep` the move is spread.
struct Arrivals : Model {
  double substep = option<double>("substep", 0);
  Parameter rate = parameter("rate", 0.5);
  States x = states("x", 4);
  Observations y = observations("y", 4);

  Arrivals() { start_at(0); }
  void initial() override { x = Vector(4); }
  void move() override {
    x = Vector(4);
    if (substep == 0) return draw(x, Normal(sqrt(rate), 0.5));
    substeps(dt(), substep, [&](const Real& h) { repeat(4, [&](const Real& u) { x[u] += draw(Poisson(rate * h)); }); });
  }
  void observe() override {
    repeat(4, [&](const Real& u) { draw(y[u], Normal(x[u], 0.5)); });
  }
};

struct Rates : Model {
  static constexpr std::size_t units = 40;
  Parameters rate = parameters("rate", units, 1, Support::positive());
  States x = states("x", units);
  Observations y = observations("y", units);

  void initial() override { move(); }
  void move() override { draw(x, Normal(0, 0.01)); }
  void observe() override {
    repeat(units, [&](const Real& u) { draw(y[u], Poisson(rate[u] * exp(x[u]))); });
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

// The first 12 units count nothing, so their rates are highest at 0. There are too many units to probe one by one.
BOOST_AUTO_TEST_CASE(many_own_parameters_climb_far_and_reach_their_bounds) {
  Data data;
  for (std::size_t u = 0; u < Rates::units; ++u)
    data.add(test::element("y", u), std::vector<double>(10, u < 12 ? 0 : 50));
  const If2Result fit = if2(Rates(), data,
                            {.starts = 1,
                             .iterations = 50,
                             .particles = 100,
                             .replicates = 2,
                             .parameters = {.estimate = {"rate"}},
                             .method = FilterMethod::Block,
                             .run = test::on_cpu()});
  BOOST_TEST(fit.on_bounds.size() == 12);
  for (std::size_t u = 12; u < Rates::units; ++u)
    BOOST_TEST(std::abs(fit[test::element("rate", u)] - 50) < std::sqrt(50.0 / 10));
}

BOOST_AUTO_TEST_CASE(a_particle_that_fails_has_no_weight) {
  for (const char* substep : {"0", "0.5"}) {
    BOOST_TEST_INFO_SCOPE("substeps of " << substep);
    const auto model = make_model<Arrivals>({{"substep", substep}});
    const Data data = test::simulated(model, 50);
    const If2Result fit = if2(model, data,
                              {.starts = 2,
                               .iterations = 30,
                               .particles = 300,
                               .replicates = 2,
                               .parameters = {.set = {{"rate", 0.01}}, .estimate = {"rate"}},
                               .method = FilterMethod::Block,
                               .run = test::on_cpu()});
    BOOST_TEST(std::abs(fit["rate"] - 0.5) < 0.21);  // Three standard errors.
    BOOST_TEST(fit.failed_particles > 0);
    BOOST_TEST(test::mentions(fit.warnings, "of the searches' particles failed"));
  }
}

// From a rate of 0, each block's copy is negative after half of the first steps. There are two such steps, and a
// particle survives if all four copies are positive after the second.
BOOST_AUTO_TEST_CASE(every_backend_counts_the_particles_that_fail) {
  const auto model = make_model<Arrivals>({{"substep", "0.5"}});
  for (const auto& backend : {test::backends().front(), test::backends().back()}) {
    BOOST_TEST_INFO_SCOPE(backend);
    const If2Result fit = if2(model, test::simulated(model, 1),
                              {.starts = 1,
                               .iterations = 1,
                               .particles = 1600,
                               .replicates = 2,
                               .parameters = {.set = {{"rate", 0}}, .estimate = {"rate"}},
                               .method = FilterMethod::Block,
                               .run = test::on(backend)});
    BOOST_TEST(std::abs(static_cast<double>(fit.failed_particles) - 1500) < 4 * std::sqrt(1500.0 / 16));
  }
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
