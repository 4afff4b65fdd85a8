// A fixed lag that is not given grows until it is enough.

#include <random>

#include "inference/exact.hpp"

using namespace shoal;
using Values = std::vector<double>;

namespace {

struct Walk : Model {
  Parameter first_sd = parameter("first_sd", 1), step_sd = parameter("step_sd", 0.01);
  State x = state("x");
  Observed y = observed("y");

  void initial() override { draw(x, Normal(0, first_sd)); }
  void move() override { x += step_sd * draw(Normal(0, 1)); }
  void observe() override { draw(y, Normal(x, 1)); }
};

Values noisy(double level, std::size_t rows) {
  std::mt19937_64 random(1);  // NOLINT(cert-msc32-c, cert-msc51-cpp)
  Values values(rows);
  for (double& value : values) value = std::normal_distribution(level, 1.0)(random);
  return values;
}

Smoothing checked_run(const Values& y, double first_sd, double step_sd, const RunOptions& run) {
  Smoothing result = smooth(Walk(), {{"y", y}},
                            {.set = {{"first_sd", first_sd}, {"step_sd", step_sd}},
                             .smoother = Smoother::FixedLag,
                             .quantiles = {},
                             .run = run});
  const test::ExactWalk exact(y, 1, step_sd * step_sd, 0, first_sd * first_sd);
  for (std::size_t row = 0; row < y.size(); row += 10) {
    BOOST_TEST_INFO_SCOPE("row " << row);
    const double tolerance = 0.05 + 5 / std::sqrt(result.ancestors[row]);
    BOOST_TEST(std::abs(result.smoothed["x"].mean[row] - exact.mean[row]) < tolerance * exact.sd[row]);
    BOOST_TEST(std::abs(result.smoothed["x"].sd[row] / exact.sd[row] - 1) < tolerance);
  }
  BOOST_TEST(result.warnings.empty());
  return result;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(lags)

BOOST_AUTO_TEST_CASE(a_slow_state_gets_a_long_lag) {
  for (const test::TestBackend& backend : test::backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    BOOST_TEST(checked_run(noisy(0.8, 170), 1, 0.01, {.seed = 1, .backend = backend}).lag == 169u);
  }
}

BOOST_AUTO_TEST_CASE(rows_that_say_little_do_not_end_the_search) {
  checked_run(noisy(0.1, 500), 0.015, 0, test::on_cpu(1));
  Values gap = noisy(2, 200);
  std::fill_n(gap.begin(), 150, NAN);
  checked_run(gap, 1, 0.1, test::on_cpu(1));
}

BOOST_AUTO_TEST_CASE(a_quick_state_keeps_a_short_lag) {
  BOOST_TEST(checked_run(noisy(0, 300), 1, 0.7, test::on_cpu(1)).lag <= 60u);
}

// With so many Derived, the history is too large for more particles.
BOOST_AUTO_TEST_CASE(a_thin_genealogy_gives_way_to_a_lag) {
  struct Wide : Walk {
    Array<Derived> copies = derived("copies", 5);
    void derive() override {
      for (Derived& copy : copies) copy = x;
    }
  };
  Values y = noisy(0, 500);
  for (double& value : y) value *= 2;
  const Smoothing result =
      smooth(Wide(), {{"y", y}},
             {.set = {{"step_sd", 1}}, .quantiles = {}, .method = FilterMethod::Bootstrap, .run = test::on_cpu(1)});
  BOOST_TEST((result.smoother == Smoother::FixedLag && result.kept == 10 && result.paths[0].second.size() == 5000));
  const test::ExactWalk exact(y, 1, 1, 0, 1);
  double squares = 0;
  for (std::size_t row = 0; row < 100; ++row) {
    squares += std::pow((result.smoothed["x"].mean[row] - exact.mean[row]) / exact.sd[row], 2) / 100;
  }
  BOOST_TEST(std::sqrt(squares) < 0.15);  // 200 ancestors give 0.07
}

BOOST_AUTO_TEST_CASE(the_search_resumes_with_the_same_bits) {
  const test::Scratch folder;
  const auto run = [&](const Checkpoint& checkpoint, const ProgressCallback& progress) {
    RunOptions options = test::on_cpu(1);
    options.progress = progress;
    return smooth(Walk(), {{"y", noisy(0.8, 100)}},
                  {.particles = 300, .smoother = Smoother::FixedLag, .run = options, .checkpoint = checkpoint});
  };
  BOOST_TEST(test::bits_of(test::with_stops(folder.path("lag.ckpt"), run).dataset()) ==
             test::bits_of(run({}, {}).dataset()));
}

BOOST_AUTO_TEST_SUITE_END()
