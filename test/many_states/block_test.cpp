// The block filter, against the Kalman filter and the panel filter.

#include "common/backends.hpp"
#include "common/messages.hpp"
#include "filter/kalman.hpp"
#include "many_states/ring.hpp"
#include "models/coupled_measles.hpp"

using namespace shoal;
using test::element;

namespace {

FilterOptions by_blocks(std::size_t particles, std::size_t size = 1, const RunOptions& run = test::on_cpu()) {
  return {.particles = particles, .method = FilterMethod::Block, .block_size = size, .run = run};
}

// The ring with any observe().
struct Observing : examples::Ring {
  std::function<void(Observing&)> how;
  void observe() override { how(*this); }
};

FilterResult filter_observing(const std::function<void(Observing&)>& how, const Data& data, std::size_t size = 1) {
  Observing model = make_model<Observing>({{"sites", "12"}});
  model.how = how;
  return filter(model, data, by_blocks(200, size));
}

// The ring of two sites, with no arrays.
struct Pair : Model {
  State a = state("a"), b = state("b"), clock = state("clock");
  Observed first = observed("y[0]"), second = observed("y[1]");
  Derived change = derived("change");

  Pair() {
    add_block("north", {a, first});
    add_block("south", {b});
  }
  void initial() override { draw({a, b}, Normal(0, 1)), clock = 0; }
  void move() override { draw(a, Normal(0.6 * a, 1)), draw(b, Normal(0.6 * b, 1)), clock += 1; }
  void observe() override { draw(first, Normal(a, 1)), draw(second, Normal(b, 1)); }
  void derive() override { change = clock - previous(clock, 0) + a - 0.6 * previous(a, 0); }
};

struct Site : Model {
  State x = state("x");
  Observed y = observed("y");
  void initial() override { draw(x, Normal(0, 1)); }
  void move() override { draw(x, Normal(0.6 * x, 1)); }
  void observe() override { draw(y, Normal(x, 1)); }
};

examples::CoupledMeasles towns(int count) {
  return make_model<examples::CoupledMeasles>({{"towns", std::to_string(count)}});
}

}  // namespace

BOOST_AUTO_TEST_SUITE(block_filter)

// A plain NumPy block filter is 4.8 too low on such data. One run has an sd of about 2.6, and the bias differs between
// data sets by about 3.
BOOST_AUTO_TEST_CASE(a_ring_of_100_sites_is_near_the_kalman_filter) {
  const examples::Ring ring = test::ring_of(100);
  const Data data = test::simulated(ring, 50);
  const test::RingKalman exact(data, 100);
  FilterOptions options = by_blocks(2000, 2);
  options.replicates = 4;
  const FilterResult result = filter(ring, data, options);
  test::Sample error;
  for (const double own : result.replicates) error.add(own - exact.log_likelihood);
  BOOST_TEST_MESSAGE("error " << error.mean() << " +/- " << error.error());
  BOOST_TEST(std::abs(error.mean()) < 4.8 + 3 * 2.6 / 2);
  double squares = 0;
  for (std::size_t u = 0; u < 100; ++u)
    squares += std::pow(result.filtered[element("x", u)].mean.back() - exact.mean[u], 2);
  BOOST_TEST(std::sqrt(squares / 100) < 0.08);
  BOOST_TEST(test::mentions(result.warnings, "approximate"));
}

BOOST_AUTO_TEST_CASE(uncoupled_units_are_exact_on_every_backend) {
  const examples::Ring ring = test::ring_of(4);
  const Data data = test::with_gaps(test::simulated(ring, 10, {{"coupling", 0}}), 4);
  const test::RingKalman exact(data, 4, 0);
  for (const auto& backend : test::backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    FilterOptions options = by_blocks(20'000, 1, test::on(backend));
    options.set = {{"coupling", 0}}, options.predicted = true, options.quantiles = {0.5};
    const FilterResult result = filter(ring, data, options);
    BOOST_TEST(std::abs(result.log_likelihood - exact.log_likelihood) < 0.2);
    BOOST_TEST(result.increments[2] == 0);
    for (std::size_t u = 0; u < 4; ++u) {
      const Estimates& x = result.filtered[element("x", u)];
      BOOST_TEST(std::abs(x.mean.back() - exact.mean[u]) < 0.04);
      BOOST_TEST(std::abs(x.quantiles[0].back() - exact.mean[u]) < 0.05);
      BOOST_TEST(std::abs(x.sd.back() - exact.sd(u)) < 0.03);
      BOOST_TEST(std::abs(result.predicted[element("x", u)].mean[9] - 0.6 * x.mean[8]) < 0.04);
    }
  }
}

BOOST_AUTO_TEST_CASE(uncoupled_units_agree_with_the_panel_filter) {
  const examples::Ring ring = test::ring_of(10);
  const Data data = test::simulated(ring, 20, {{"coupling", 0}});
  std::vector<double> units, values;
  for (std::size_t u = 0; u < 10; ++u) {
    units.insert(units.end(), 20, static_cast<double>(u));
    std::ranges::copy(data.column(element("y", u)), std::back_inserter(values));
  }
  const PanelResult panel = filter_panel(Site(), {{"unit", units}, {"y", values}},
                                         {.particles = 20'000, .data = {.unit = "unit"}, .run = test::on_cpu()});
  FilterOptions options = by_blocks(20'000);
  options.set = {{"coupling", 0}};
  BOOST_TEST(std::abs(filter(ring, data, options).log_likelihood - panel.log_likelihood) < 0.6);
}

// The towns' loops are spread in the block filter, and not in the bootstrap filter.
BOOST_AUTO_TEST_CASE(one_block_of_coupled_towns_is_the_bootstrap_filter) {
  const examples::CoupledMeasles model = towns(3);
  const Data data = test::simulated(model, 8);
  const FilterResult plain = filter(model, data, {.particles = 20'000, .run = test::on_cpu()});
  for (const auto& backend : {test::backends().front(), test::backends().back()}) {
    BOOST_TEST_INFO_SCOPE(backend);
    const FilterResult whole = filter(model, data, by_blocks(20'000, 3, test::on(backend)));
    BOOST_TEST(std::abs(whole.log_likelihood - plain.log_likelihood) < 0.3);
    BOOST_TEST(std::abs(whole.filtered["I[2]"].mean.back() - plain.filtered["I[2]"].mean.back()) <
               0.1 * plain.filtered["I[2]"].sd.back());
  }
}

BOOST_AUTO_TEST_CASE(every_way_to_write_the_observations_finds_their_blocks) {
  const Data data = test::with_gaps(test::simulated(test::ring_of(12), 6), 12);
  const double expected = filter(test::ring_of(12), data, by_blocks(200)).log_likelihood;
  const std::vector<std::function<void(Observing&)>> ways = {
      [](Observing& m) {
        Real mean = 0;
        for (int u = 11; u >= 0; --u) mean = m.x[u], draw(m.y[u], Normal(mean, 1));
      },
      [](Observing& m) {
        repeat(12, [&](const Real& u) { factor(log_density(Normal(m.x[11 - u], 1), m.y[11 - u])); });
      },
      [](Observing& m) {
        const Vector means = Matrix::identity(12) * Vector(m.x);
        repeat(3, [&](const Real& i) {
          repeat(4, [&](const Real& j) {
            branch(!missing(m.y[4 * i + j]), [&] { draw(m.y[4 * i + j], Normal(means[4 * i + j], 1)); });
          });
        });
      }};
  for (const auto& way : ways) BOOST_CHECK_CLOSE(filter_observing(way, data).log_likelihood, expected, 1e-9);
}

BOOST_AUTO_TEST_CASE(an_observation_of_another_block_is_refused_with_its_line) {
  const Data data = test::simulated(test::ring_of(12), 3);
  const std::string line = "block_test.cpp:" + std::to_string(__LINE__ + 2);
  const auto partner = [](Observing& m) {
    repeat(12, [&](const Real& u) { draw(m.y[u], Normal(m.x[u + 1 - 2 * fmod(u, 2)], 1)); });
  };
  test::check_error<ModelError>([&] { filter_observing(partner, data); }, {"another block", "unit 1", line});
  BOOST_TEST(std::isfinite(filter_observing(partner, data, 2).log_likelihood));
  const std::vector<std::function<void(Observing&)>> ways = {
      [](Observing& m) { draw(m.y, Normal(sum(m.x), 1)); },
      [](Observing& m) { branch(m.x[0] > 0, [&] { draw(m.y, Normal(0, 1)); }); },
      [](Observing& m) { repeat(12, [&](const Real& u) { draw(m.y[u], Normal(m.x[select(m.x[u] > 0, u, 0)], 1)); }); },
      [](Observing& m) { factor(-dot(Vector(m.x) - m.y, Vector(m.x) - m.y)); }};
  for (const auto& way : ways)
    test::check_error<ModelError>([&] { filter_observing(way, data); }, {"block", "block_test.cpp:"});
}

BOOST_AUTO_TEST_CASE(a_model_may_name_its_blocks) {
  const Data data = test::simulated(test::ring_of(2), 10, {{"coupling", 0}});
  const FilterResult result = filter(Pair(), data, by_blocks(20'000));
  BOOST_TEST(std::abs(result.log_likelihood - test::RingKalman(data, 2, 0).log_likelihood) < 0.15);
  BOOST_TEST(test::mentions(result.warnings, "no block has clock"));
  const FilterResult plain = filter(Pair(), data, {.particles = 50'000, .run = test::on_cpu()});
  BOOST_TEST(std::abs(result.filtered["change"].mean.back() - plain.filtered["change"].mean.back()) < 0.05);
}

BOOST_AUTO_TEST_CASE(what_cannot_use_it_says_why) {
  const Data data = test::simulated(test::ring_of(2), 3);
  test::check_error<ModelError>([] { filter(Site(), {{"y", {1}}}, by_blocks(10)); }, {"no units", "add_block()"});
  test::check_error<InputError>([&] { filter(Pair(), data, by_blocks(10, 0)); }, {"block_size"});
  test::check_error<InputError>([&] { filter(Pair(), data, {.block_size = 2}); }, {"block_size", "only with"});
  test::check_error<InputError>([&] { smooth(Pair(), data, {.method = FilterMethod::Block}); }, {"block filter"});
}

BOOST_AUTO_TEST_CASE(a_plain_filter_that_degenerates_points_to_both) {
  const examples::Ring ring = test::ring_of(40);
  const FilterResult result = filter(ring, test::simulated(ring, 10), {.particles = 500, .run = test::on_cpu()});
  BOOST_TEST((test::mentions(result.warnings, "block") && test::mentions(result.warnings, "ensemble")));
}

BOOST_AUTO_TEST_CASE(a_forecast_starts_from_either_filter) {
  const examples::Ring ring = test::ring_of(30);
  const Data data = test::simulated(ring, 10);
  const test::RingKalman exact(data, 30);
  for (const FilterMethod method : {FilterMethod::Block, FilterMethod::Ensemble}) {
    const Forecast ahead =
        forecast(ring, data, {.horizon = 1, .particles = 3000, .method = method, .run = test::on_cpu()});
    for (std::size_t u = 1; u < 29; ++u) {
      const double expected = 0.6 * exact.mean[u] + 0.15 * (exact.mean[u - 1] + exact.mean[u + 1]);
      BOOST_TEST(std::abs(ahead.estimates[element("x", u)].mean[0] - expected) < 0.2);
    }
    BOOST_TEST(test::mentions(ahead.warnings, "approximate"));
  }
}

// Given the rows before, y[u] is normal about the prediction of x[u].
BOOST_AUTO_TEST_CASE(a_check_scores_each_unit) {
  const examples::Ring ring = test::ring_of(3);
  const Data data = test::with_gaps(test::simulated(ring, 8, {{"coupling", 0}}), 3);
  for (const FilterMethod method : {FilterMethod::Block, FilterMethod::Ensemble}) {
    const CheckResult result = check(ring, data, {.set = {{"coupling", 0}}, .method = method, .run = test::on_cpu()});
    for (std::size_t u = 0; u < 3; ++u) {
      const test::RingKalman exact({{"y[0]", data.column(element("y", u))}}, 1, 0);
      BOOST_TEST(std::abs(result.streams[u].log_likelihood - exact.log_likelihood) < 0.15);
      BOOST_TEST(std::isnan(result.streams[u].log_likelihoods[2]));
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
