// Fits of models with a discrete state, whose exact answers are sums.

#include "inference/exact.hpp"

using namespace shoal;
using test::on_cpu;

namespace {

double normal_density(double x, double mean, double sd) {
  return std::exp(-0.5 * std::pow((x - mean) / sd, 2)) / (sd * std::sqrt(2 * M_PI));
}

// Now and then a row is shifted by 10.
struct Spikes : Model {
  explicit Spikes(double chance) : chance(chance) {}
  double chance;
  Parameter mean = parameter("mean");
  State spike = state("spike");
  Observed y = observed("y");

  void prior() override { draw(mean, Normal(0, 1)); }
  void initial() override { draw(spike, Bernoulli(chance)); }
  void move() override { draw(spike, Bernoulli(chance)); }
  void observe() override { draw(y, Normal(mean + 10 * spike, 1)); }
};

// The other explanations of these have no weight, so the mean is seen three times, at 0.
const Data one_spike = {{"y", {0, 10, 0}}};

double evidence_of_one_spike(double chance) {
  return std::log(chance * std::pow(1 - chance, 2) * std::pow(normal_density(0, 0, 1), 3) / 2);
}

// The data cannot tell the sign of `size`.
struct Mirror : Model {
  Parameter size = parameter("size", 1);
  State up = state("up");
  Observed y = observed("y");

  void prior() override { draw(size, Normal(0, 2)); }
  void initial() override { draw(up, Bernoulli(0.5)); }
  void move() override { draw(up, Bernoulli(0.5)); }
  void observe() override { draw(y, Normal(size * (2 * up - 1), 0.2)); }
};

// It is centred on the whole of the data.
struct Centred : Model {
  Parameter shift = parameter("shift");
  State level = state("level");
  Observed y = observed("y");

  void initial() override { level = column("y").front() + shift; }
  void move() override {}
  void observe() override { draw(y, Normal(level, 1)); }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(discrete)

// Four chains that start independently miss a mode once in eight runs.
BOOST_AUTO_TEST_CASE(chains_start_in_both_modes) {
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    const PmmhResult fit =
        pmmh(Mirror(), {{"y", {2, -2, 2}}}, {.draws = 500, .warmup = 500, .particles = 8, .run = on_cpu(seed)});
    const auto [least, most] = std::ranges::minmax(fit["size"]);
    BOOST_TEST((least < 0 && most > 0), "seed " << seed);
  }
}

BOOST_AUTO_TEST_CASE(smc2_raises_particles_that_mostly_miss_a_rare_state) {
  const Smc2Result fit = smc2(Spikes(0.01), one_spike,
                              {.draws = 400, .particles = 4, .method = FilterMethod::Bootstrap, .run = on_cpu(1)});
  BOOST_TEST(fit.particles >= 16);
  BOOST_TEST(std::abs(fit.log_evidence - evidence_of_one_spike(0.01)) < 4 * fit.standard_error);
}

BOOST_AUTO_TEST_CASE(if2_raises_particles_that_mostly_miss_a_rare_state) {
  const If2Result fit = if2(Spikes(2e-4), one_spike, {.starts = 2, .iterations = 60, .run = on_cpu(2)});
  BOOST_TEST(fit.particles > 2000);
  BOOST_TEST(3 * std::pow(fit["mean"], 2) / 2 < 0.2);  // the fall from the maximum log-likelihood
  BOOST_TEST(if2(Spikes(0.1), one_spike, {.starts = 2, .iterations = 50, .run = on_cpu(2)}).particles == 2000);
}

// The mean square of 40 standard normals has an sd of 0.22.
BOOST_AUTO_TEST_CASE(smc2_knows_the_error_of_its_evidence) {
  double squares = 0;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    const Smc2Result fit = smc2(Spikes(0.1), one_spike, {.draws = 200, .particles = 16, .run = on_cpu(seed)});
    squares += std::pow((fit.log_evidence - evidence_of_one_spike(0.1)) / fit.standard_error, 2) / 40;
  }
  BOOST_TEST(std::abs(squares - 1) < 3 * 0.22);
}

// No other particle of the 32 has the spike with a chance of 0.9^31.
BOOST_AUTO_TEST_CASE(a_state_beyond_doubt_is_still_renewed) {
  PgibbsOptions options = {.draws = 50, .warmup = 300, .run = on_cpu(3)};
  BOOST_TEST(std::ranges::min(pgibbs(Spikes(0.1), one_spike, options).renewal) > 0.5);
  BOOST_TEST(pgibbs(Spikes(1e-3), one_spike, options).renewal[1] < 0.05);
}

BOOST_AUTO_TEST_CASE(one_unit_has_its_own_rows_and_values_but_the_whole_column) {
  Data data = {{"y", {100, 103, 101, 104}}};
  data.add_text("town", {"Hull", "York", "Hull", "York"});
  const ParameterValues set = {{"shift[York]", 3}, {"shift[Hull]", 2}, {"shift", 1}};
  SmoothOptions options = {.particles = 100, .set = set, .data = {.unit = "town"}, .run = on_cpu(4)};
  test::check_error<InputError>([&] { smooth(Centred(), data, options); }, {"`only` one of Hull and York"});
  options.only = "York";
  const Smoothing smoothed = smooth(Centred(), data, options);
  BOOST_TEST(std::abs(smoothed.log_likelihood - std::log(normal_density(0, 0, 1) * normal_density(1, 0, 1))) < 1e-9);
  const Forecast ahead =
      forecast(Centred(), data, {.horizon = 1, .set = set, .only = "York", .data = options.data, .run = on_cpu(5)});
  BOOST_TEST(std::abs(ahead.estimates["level"].mean[0] - 103) < 1e-9);
}

BOOST_AUTO_TEST_SUITE_END()
