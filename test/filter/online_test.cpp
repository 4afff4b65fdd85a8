// OnlineFilter as a tracker uses it, against a textbook Kalman filter and forward algorithm.

#include <array>
#include <boost/test/unit_test.hpp>
#include <shoal/shoal.hpp>

#include "common/backends.hpp"
#include "common/checks.hpp"
#include "common/messages.hpp"

using namespace shoal;
using namespace shoal::test;

namespace {

// A cart with two sensors. Its move has noise even when dt() is 0, so a move between rows at one time would show.
struct Cart : Model {
  Parameter origin = parameter("origin", 0);
  State position = state("position"), speed = state("speed");
  Observed gps = observed("gps"), wheel = observed("wheel");

  void initial() override {
    draw(position, Normal(origin, 2));
    draw(speed, Normal(0, 1));
  }
  void move() override {
    draw(position, Normal(position + dt() * speed, 0.3));
    draw(speed, Normal(speed, 0.5 * sqrt(dt())));
  }
  void observe() override {
    draw(gps, Normal(position, 1));
    draw(wheel, Normal(speed, 1));
  }
};

// The same cart, with a state that is not linear for the marginal filter to sample.
struct CartWithWind : Cart {
  State wind = state("wind");

  void initial() override { Cart::initial(), draw(wind, Uniform(0, 1)); }
  void move() override { Cart::move(), wind = square(wind); }
};

struct Reading {
  double time;
  std::size_t sensor;
  double value;

  Data row() const { return {{"t", {time}}, {sensor == 0 ? "gps" : "wheel", {value}}}; }
};

const std::vector<Reading> readings = {{0, 0, 0.4}, {0, 1, 0.9}, {0.5, 1, 1.2}, {2, 0, 2.1},
                                       {2, 0, 2.9}, {2, 1, 0.7}, {3, 0, 3.2}};

struct CartKalman {
  double time = 0, log_likelihood = 0;
  std::array<double, 2> mean = {0, 0};
  std::array<std::array<double, 2>, 2> p = {{{4, 0}, {0, 1}}};

  void take(const Reading& reading) {
    if (const double dt = reading.time - std::exchange(time, reading.time); dt > 0) {
      mean[0] += dt * mean[1];
      p[0][0] += 2 * dt * p[0][1] + dt * dt * p[1][1] + 0.09;
      p[0][1] = p[1][0] += dt * p[1][1];
      p[1][1] += 0.25 * dt;
    }
    const std::array column = p[reading.sensor];
    const double variance = column[reading.sensor] + 1, error = reading.value - mean[reading.sensor];
    log_likelihood -= 0.5 * (std::log(2 * M_PI * variance) + error * error / variance);
    for (const std::size_t i : {0, 1}) {
      mean[i] += column[i] * error / variance;
      for (const std::size_t j : {0, 1}) p[i][j] -= column[i] * column[j] / variance;
    }
  }
  void check(const OnlineFilter& online, double tolerance) const {
    const StateCovariance found = online.covariance();
    check_near({online.log_likelihood(), found.means[0], found.means[1], found.matrix[0][0], found("position", "speed"),
                found("speed", "position"), found.matrix[1][1]},
               {log_likelihood, mean[0], mean[1], p[0][0], p[0][1], p[0][1], p[1][1]}, tolerance);
  }
};

FilterOptions timed(FilterMethod method, std::size_t particles, const RunOptions& run = on_cpu()) {
  return {.particles = particles, .method = method, .data = {.time = "t"}, .run = run};
}

// No variance is above 1 after the first reading, and the ESS stays above a quarter of the particles.
double four_errors(std::size_t particles) { return 4 * std::sqrt(2 / (static_cast<double>(particles) / 4)); }

void check_cart(const Model& model, const FilterOptions& options, double tolerance) {
  BOOST_TEST_INFO_SCOPE(name_of(options.method));
  OnlineFilter online(model, options);
  CartKalman kalman;
  for (const Reading& reading : readings) {
    BOOST_TEST(online.update(reading.row()).warnings.empty());
    kalman.take(reading);
    kalman.check(online, tolerance);
  }
  online.set({{"origin", 4}});
  online.restart();
  BOOST_TEST(online.rows() == 1U);
  kalman = {.time = 3, .mean = {4, 0}};
  for (const Reading& reading : {readings.back(), Reading{4, 1, 0.3}}) {
    online.update(reading.row());
    kalman.take(reading);
    kalman.check(online, tolerance);
  }
}

// A value that is seen within 1 of itself, so a distant reading leaves no weight.
struct Fenced : Model {
  State x = state("x");
  Observed y = observed("y");

  void initial() override { draw(x, Uniform(-10, 10)); }
  void move() override { draw(x, Normal(x, 0.01)); }
  void observe() override { draw(y, Uniform(x - 1, x + 1)); }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(online_tracking)

BOOST_AUTO_TEST_CASE(sensors_that_share_times_match_a_kalman_filter) {
  using enum FilterMethod;
  check_cart(Cart(), timed(Exact, 1), 1e-12);
  check_cart(Cart(), timed(Exact, 1, on_cpu(1, Precision::Single)), 1e-5);
  check_cart(CartWithWind(), timed(Marginal, 20), 1e-12);
  check_cart(Cart(), timed(Bootstrap, 100'000), four_errors(100'000));
  FilterOptions options = timed(Bootstrap, 25'000);
  options.replicates = 4, options.moments = false, options.data.start = 0;
  check_cart(Cart(), options, four_errors(100'000));
}

BOOST_AUTO_TEST_CASE(so_they_do_on_every_backend) {
  for (const auto& backend : backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    check_cart(CartWithWind(), timed(FilterMethod::Marginal, 20, on(backend)), 200 * backend.epsilon());
  }
}

BOOST_AUTO_TEST_CASE(the_covariance_of_finite_states_is_exact) {
  struct Coins : Model {
    State a = state("a"), b = state("b");
    Observed y = observed("y");

    void initial() override { move(); }
    void move() override { draw(a, Bernoulli(0.5)), draw(b, Bernoulli(0.5)); }
    void observe() override { draw(y, Bernoulli(0.1 + 0.4 * (a + b))); }
  };
  OnlineFilter online(Coins(), timed(FilterMethod::Exact, 1));
  online.update({{"t", {1, 1}}, {"y", {1, 1}}});
  const double total = 0.01 + 2 * 0.25 + 0.81, mean = (0.25 + 0.81) / total;
  const StateCovariance found = online.covariance();
  check_near({found.means[1], found("a", "a"), found("a", "b"), online.log_likelihood()},
             {mean, mean * (1 - mean), 0.81 / total - mean * mean, std::log(total / 4)});
}

BOOST_AUTO_TEST_CASE(a_heading_varies_about_its_circular_mean) {
  struct Compass : Fenced {
    void initial() override { draw(x, VonMises(0, 1)); }
  };
  OnlineFilter online(Compass(), timed(FilterMethod::Bootstrap, 2));
  online.update({{"t", {0}}});
  online.set_particles("x", {M_PI - 0.2, -M_PI + 0.1});
  check_near({online.covariance().means[0], online.covariance()("x", "x")}, {M_PI - 0.05, 0.15 * 0.15});
}

BOOST_AUTO_TEST_CASE(doubtful_rows_are_named) {
  OnlineFilter online(Cart(), timed(FilterMethod::Exact, 1));
  check_error<InputError>([&] { online.covariance(); }, {"before its first row"});
  for (const std::size_t k : {3, 4}) online.update(readings[k].row());
  check_error<InputError>([&] { online.update(readings[3].row()); }, {"already been counted"});
  check_error<InputError>([&] { online.update(readings[2].row()); }, {"times must increase"});
  check_error<InputError>([&] { online.update({{"t", {3}}, {"gsp", {1}}}); }, {"gps"});
  Archive saved;
  online.serialize(saved);
  BOOST_TEST(mentions(online.update({{"t", {3}}, {"gps", {1}}, {"weel", {1}}}).warnings, "weel"));
  Archive reading(saved.bytes());
  online.serialize(reading);
  check_error<InputError>([&] { online.update(readings[4].row()); }, {"already been counted"});

  struct Odometer : Cart {
    void observe() override {
      draw(gps, Normal(position, 1)), draw(wheel, Normal(position - previous(position, 0), 1));
    }
  };
  FilterOptions options = timed(FilterMethod::Bootstrap, 10);
  options.data.start = 0;
  OnlineFilter odometer(Odometer(), options);
  check_error<InputError>([&] { odometer.update({{"t", {1, 1}}, {"gps", {1, 2}}}); }, {"time 1 repeats", "previous()"});
}

BOOST_AUTO_TEST_CASE(written_particles_are_filtered_on) {
  OnlineFilter online(Fenced(), timed(FilterMethod::Bootstrap, 3));
  online.update({{"t", {0}}});
  online.set_particles("x", {50, 50.5, 60});
  online.set_weights({1, 3, 4});
  check_near({online.update({{"t", {0}}, {"y", {50}}}).filtered["x"].mean[0]}, {50.375});
  check_near({online.log_likelihood()}, {std::log(0.25)});
  const Dataset written = online.dataset();
  check_near(written.group("particles").variable("weight").values, {0.25, 0.75, 0});
  check_near(written.group("particles").variable("x").values, {50, 50.5, 60});
  check_error<InputError>([&] { online.set_particles("x", {1}); }, {"3 particles"});
  check_error<InputError>([&] { online.set_particles("x", {1, NAN, 2}); }, {"finite"});
  check_error<InputError>([&] { online.set_particles("z", {1, 2, 3}); }, {"no state 'z'"});
  check_error<InputError>([&] { online.set_weights({0, 0, 0}); }, {"above 0"});

  OnlineFilter marginal(CartWithWind(), timed(FilterMethod::Marginal, 2));
  marginal.update(readings[0].row());
  check_error<InputError>([&] { marginal.set_particles("speed", {1, 2}); }, {"marginal", "restart()"});
  marginal.set_particles("wind", {1, 3});
  check_near({marginal.update(readings[2].row()).filtered["wind"].mean[0], marginal.covariance()("wind", "wind")},
             {5, 16});
}

BOOST_AUTO_TEST_CASE(a_collapse_is_undone_or_started_again_from) {
  FilterOptions options = timed(FilterMethod::Bootstrap, 20'000);
  options.resampler = Resampler::Multinomial;
  OnlineFilter online(Fenced(), options);
  for (int t = 0; t < 40; ++t) online.update({{"t", {1.0 * t}}, {"y", {0}}});
  OnlineFilter spared = online;
  const Data distant = {{"t", {40}}, {"y", {7}}}, near = {{"t", {40}}, {"y", {0.5}}};
  BOOST_TEST(online.update(distant).collapsed_at.has_value());
  check_error<InputError>([&] { online.covariance(); }, {"vanished", "restart()"});
  OnlineFilter undone = online;
  undone.undo_update();
  check_error<InputError>([&] { undone.undo_update(); }, {"no update to undo"});
  BOOST_TEST(undone.update(near).log_likelihood == spared.update(near).log_likelihood);
  BOOST_TEST(undone.particles("x") == spared.particles("x"));

  online.restart();
  const FilterResult again = online.update(distant);
  BOOST_TEST(!again.collapsed_at.has_value());
  // A tenth of the particles survive, so the two errors are 0.021 and 0.013.
  check_within({again.log_likelihood, again.filtered["x"].mean[0]}, {std::log(1.0 / 20), 7}, 4 * 0.021);
}

BOOST_AUTO_TEST_SUITE_END()
