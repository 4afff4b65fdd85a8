// Intervals from a few points of a likelihood, against those of the exact curve.

#include "algorithm/optimise/curve.hpp"

#include <boost/test/unit_test.hpp>
#include <random>

using namespace shoal;

namespace {

struct Exact {
  const char* name;
  double (*log_likelihood)(double);
  double peak, from, to;
};

LikelihoodCurve measured(const Exact& exact, double error, unsigned seed) {
  std::mt19937 random(seed);
  std::normal_distribution<double> noise(0, error);
  LikelihoodCurve curve = {exact.name};
  for (int i = 0; i <= 12; ++i) {
    curve.values.push_back(std::lerp(exact.from, exact.to, i / 12.0));
    curve.log_likelihoods.push_back(exact.log_likelihood(curve.values.back()) + noise(random));
    curve.standard_errors.push_back(error);
  }
  fit::summarise_curve(curve, 0.95);
  return curve;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(likelihood_curves)

BOOST_AUTO_TEST_CASE(skewed_curves_get_the_right_interval) {
  const std::array<Exact, 7> curves = {
      {{"normal", [](double x) { return -x * x / 2; }, 0, -9, 11},
       {"sd", [](double x) { return -5 * std::log(x) - 2.5 / (x * x); }, 1, 0.3, 3.5},
       {"sd from near 0", [](double x) { return -5 * std::log(x) - 2.5 / (x * x); }, 1, 1e-6, 3},
       {"variance", [](double x) { return -5 * std::log(x) - 5 / x; }, 1, 0.1, 4},
       {"rate", [](double x) { return 3 * std::log(x) - x; }, 3, 0.05, 12},
       {"correlation", [](double x) { return -std::pow(std::log((1 - x) / 0.03), 2) / 0.32; }, 0.97, 0.92, 0.998},
       {"heavy tails", [](double x) { return -5 * std::log1p(x * x / 9); }, 0, -4, 5}}};
  constexpr unsigned seeds = 10;
  for (const Exact& exact : curves) {
    // In sds from the peak, the ends should be at 1.96. Noise of 0.1 moves the mean of ten by about 0.02, and a tenth
    // of an sd, which changes the level by one point, is left for the coarse grid.
    std::array<double, 2> sds = {};
    const double top = exact.log_likelihood(exact.peak);
    for (unsigned seed = 0; seed < seeds; ++seed) {
      const LikelihoodCurve curve = measured(exact, 0.1, seed);
      sds[0] += std::sqrt(2 * (top - exact.log_likelihood(curve.lower))) / seeds;
      sds[1] += std::sqrt(2 * (top - exact.log_likelihood(curve.upper))) / seeds;
    }
    for (const double end : sds) BOOST_TEST(std::abs(end - 1.96) < 0.16, exact.name << ": " << end);
  }
}

BOOST_AUTO_TEST_CASE(an_interval_stops_at_a_cliff) {
  const LikelihoodCurve curve =
      measured({"cliff", [](double x) { return x < -0.7 ? -1e30 : -x * x / 2; }, 0, -3, 3}, 0.01, 1);
  BOOST_TEST((curve.lower >= -1 && curve.lower <= -0.5), curve.lower);
  BOOST_TEST(std::abs(curve.upper - 1.96) < 0.1, curve.upper);
}

BOOST_AUTO_TEST_CASE(no_peak_is_invented_between_two_points) {
  LikelihoodCurve curve = {"sd"};
  curve.values = {0.3, 0.75, 1.2, 1.65, 2.1, 2.55, 3};
  curve.log_likelihoods = {-140.724, -140.740, -142.386, -145.059, -147.680, -149.778, -152.944};
  curve.standard_errors.assign(7, 0.1);
  BOOST_TEST(!fit::summarise_curve(curve, 0.95));
  BOOST_TEST(std::isnan(curve.lower), curve.lower);
  BOOST_TEST((curve.upper > 0.75 && curve.upper < 1.65), curve.upper);
}

BOOST_AUTO_TEST_CASE(an_end_that_only_noise_leaves_open_is_reported) {
  for (const double error : {0.01, 5.0}) {
    LikelihoodCurve curve = {"mean"};
    curve.values = {-3, -2, -1, 0, 1, 2, 3};
    for (const double x : curve.values) curve.log_likelihoods.push_back(-x * x / 2);
    curve.standard_errors.assign(7, error);
    BOOST_TEST(fit::summarise_curve(curve, 0.95) == (error > 1));
    BOOST_TEST(std::isnan(curve.upper) == (error > 1));
  }
}

BOOST_AUTO_TEST_SUITE_END()
