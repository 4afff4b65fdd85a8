// An angle has a circular mean, sd and quantiles wherever it is summarised.

#include "algorithm/common/angles.hpp"

#include <numbers>

#include "common/backends.hpp"
#include "common/messages.hpp"
#include "common/reference.hpp"
#include "filter/kalman.hpp"

using namespace shoal;
using std::numbers::pi;
using Values = std::vector<double>;

namespace {

struct Heading : Model {
  Parameter sharpness = parameter("sharpness", 50, Support::positive());
  State x = state("x");
  Observed y = observed("y");
  Derived degrees = derived("degrees");

  void prior() override { draw(sharpness, Uniform(49, 51)); }
  void initial() override { draw(x, VonMises(pi, 10)); }
  void move() override { draw(x, VonMises(x, 100)); }
  void observe() override { draw(y, VonMises(x, sharpness)); }
  void derive() override { degrees = x * 180 / pi + 180; }
};

const Values headings = {3.1, -3.1, 3.13, -3.12};

// The forward and backward recursions, on a grid around the circle.
struct Exact {
  static constexpr int size = 720;
  static double at(int i) { return 2 * pi * i / size; }

  Exact() {
    const auto moved = [](const Values& from) {
      Values to(size);
      for (int i = 0; i < size * size; ++i)
        to[i / size] += from[i % size] * std::exp(100 * (std::cos(at(i / size) - at(i % size)) - 1));
      return to;
    };
    const auto weighed = [](Values values, double centre, double sharpness) {
      for (int i = 0; i < size; ++i) values[i] *= std::exp(sharpness * (std::cos(at(i) - centre) - 1));
      return values;
    };
    Values forward = weighed(Values(size, 1), pi, 10), backward(size, 1);
    for (std::size_t r = 0; r < headings.size(); ++r)
      forward = weighed(r == 0 ? forward : moved(forward), headings[r], 50);
    for (std::size_t r = headings.size() - 1; r > 0; --r) backward = moved(weighed(backward, headings[r], 50));
    last = moments(forward), ahead = moments(moved(forward));
    first = moments(weighed(weighed(backward, headings[0], 50), pi, 10));
  }

  static Records::Moments moments(const Values& density) {
    double c = 0, s = 0, total = 0;
    for (int i = 0; i < size; ++i)
      c += density[i] * std::cos(at(i)), s += density[i] * std::sin(at(i)), total += density[i];
    return {std::atan2(s, c), std::sqrt(-2 * std::log(std::hypot(c, s) / total))};
  }

  Records::Moments first, last, ahead;  // smoothed, filtered and forecast
};

// The tolerance is 5 standard errors of `draws` independent draws.
void check_moments(double mean, double sd, const Records::Moments& exact, double draws) {
  BOOST_TEST(std::abs(mean) <= pi);
  BOOST_TEST(std::abs(std::remainder(mean - exact.mean, 2 * pi)) < 5 * exact.sd / std::sqrt(draws));
  BOOST_TEST(std::abs(sd / exact.sd - 1) < 5 / std::sqrt(draws));
}

void check_moments(const Estimates& found, std::size_t row, const Records::Moments& exact, double draws = 1500) {
  check_moments(found.mean[row], found.sd[row], exact, draws);
  if (found.quantiles.empty()) return;
  BOOST_TEST(std::abs((found.mean[row] - found.quantiles.front()[row]) / exact.sd - 1.96) < 15 / std::sqrt(draws));
  BOOST_TEST(std::abs((found.quantiles.back()[row] - found.mean[row]) / exact.sd - 1.96) < 15 / std::sqrt(draws));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(angles)

BOOST_AUTO_TEST_CASE(filters_smoothers_and_forecasts_are_circular) {
  const Heading model;
  const Exact exact;
  const Data data = {{"y", headings}};
  for (const test::TestBackend& backend : test::backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const RunOptions run = {.seed = 1, .backend = backend};
    const FilterResult pooled = filter(
        model, data, {.particles = 2500, .replicates = 4, .predicted = true, .quantiles = {0.025, 0.975}, .run = run});
    check_moments(pooled.filtered["x"], 3, exact.last);
    BOOST_TEST(std::abs(std::remainder(pooled.predicted["x"].mean[0] - pi, 2 * pi)) < 0.02);
    BOOST_TEST(std::abs(pooled.filtered["degrees"].mean[3] - 180 - pooled.filtered["x"].mean[3] * 180 / pi) < 1e-3);
    check_moments(smooth(model, data, {.run = run}).smoothed["x"], 0, exact.first);
    const Forecast ahead = forecast(model, data, {.horizon = 1, .run = run});
    check_moments(ahead.estimates["x"], 0, exact.ahead);
    BOOST_TEST(std::abs(ahead.estimates["y"].sd[0] - std::hypot(exact.ahead.sd, std::sqrt(1 / 49.5))) < 0.015);
  }
}

BOOST_AUTO_TEST_CASE(panels_lags_and_fits_are_circular) {
  const Heading model;
  const Exact exact;
  Data data = {{"y", headings}};
  const RunOptions run = {.device = "cpu", .seed = 1, .threads = 1};
  check_moments(smooth(model, data, {.lag = 3, .run = run}).smoothed["x"], 0, exact.first);
  check_moments(pmmh(model, data, {.draws = 500, .warmup = 100, .keep_paths = true, .run = run}).states["x"], 0,
                exact.first, 300);
  data.add_text("bird", {"a", "a", "a", "a"});
  check_moments(filter_panel(model, data, {.replicates = 2, .data = {.unit = "bird"}, .run = run}).filtered["x"], 3,
                exact.last);
}

BOOST_AUTO_TEST_CASE(a_parameter_with_a_periodic_prior_is_circular) {
  struct Wind : Model {
    Parameter direction = parameter("direction");
    Observed y = observed("y");
    void prior() override { draw(direction, VonMises(0, 0)); }
    void observe() override { draw(y, VonMises(direction, 50)); }
  };
  double c = 0, s = 0;
  for (const double y : headings) c += 50 * std::cos(y), s += 50 * std::sin(y);
  const DrawSummary found =
      sample(Wind(), {{"y", headings}}, {.run = {.device = "cpu", .seed = 1}}).posterior["direction"];
  check_moments(found.mean, found.sd, {std::atan2(s, c), 1 / std::sqrt(std::hypot(c, s))}, 500);
  BOOST_TEST(found.standard_error < 0.01);
}

BOOST_AUTO_TEST_CASE(only_what_stays_within_a_turn_is_an_angle) {
  struct Many : Model {
    States x = states("x", 11), hand = states("hand", 3);
    Observed y = observed("y");
    void initial() override {
      for (State& each : x) each = 0;
      for (State& each : hand) each = 0;
      draw(x[0], VonMises(0, 1)), draw(x[7], VonMises(0, 1));
    }
    void move() override {
      x[1] = x[2];
      draw(x[0], Normal(x[0], 1));
      x[2] = fmod(x[2] + draw(Normal(0, 1)), 2 * pi);
      const Real turned = x[3] + draw(Normal(0, 10));
      x[3] = turned - 360 * floor(turned / 360);
      x[4] = atan2(sin(x[4] + 1), cos(x[4] + 1));
      branch(x[8] > 0, [&] { x[5] = draw(Mixture({1, 1}, {VonMises(0, 1), VonMises(1, 1)})); });
      for (State& each : hand) each += draw(Normal(0, 1));
      hand[0] = select(hand[0] > pi, hand[0] - 2 * pi, select(hand[0] < -pi, hand[0] + 2 * pi, hand[0]));
      branch(hand[1] >= 360, [&] { hand[1] -= 360; });
      branch(hand[1] < 0, [&] { hand[1] += 360; });
      branch(hand[2] > 1000, [&] { hand[2] -= 360; });
      x[6] += draw(VonMises(0, 1));
      x[7] = 0.5 * x[7] + draw(Normal(0, 1));
      x[8] += cos(x[2]);
      x[9] += x[0];
      x[10] = fmod(x[10] + 1, 7);
    }
    void observe() override { draw(y, Normal(x[8], 1)); }
  };
  const Many model;
  const Angles angles(BoundModel(model, {{"y", {1, 2}}}), true);
  for (int k = 0; k < 11; ++k)
    BOOST_TEST(angles["x[" + std::to_string(k) + "]"].has_value() == (k < 6), "x[" << k << "]");
  const AngleRange compass = angles["x[3]"].value_or(AngleRange());
  BOOST_TEST((compass.period == 360 && compass.centre == 180));
  BOOST_TEST(angles["hand[0]"].value_or(compass).centre == 0);
  BOOST_TEST(angles["hand[1]"].value_or(AngleRange()).centre == 180);
  BOOST_TEST((!angles["hand[2]"] && !angles["y"]));
}

BOOST_AUTO_TEST_SUITE_END()
