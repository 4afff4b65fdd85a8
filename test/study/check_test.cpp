// check(), and the groups that ArviZ reads from a fit.

#include <numeric>

#include "common/checks.hpp"
#include "common/messages.hpp"
#include "study/models.hpp"

namespace shoal::test {
namespace {

// Small counts, so that most predictions tie with the observation, and a second stream.
struct TwoStreams : Model {
  Parameter memory = parameter("memory", 0.8), rate = parameter("rate", 1);
  State x = state("x");
  Observed count = observed("count"), gauge = observed("gauge");

  void initial() override { draw(x, Normal(0, 0.8)); }
  void move() override { draw(x, Normal(memory * x, 0.5)); }
  void observe() override {
    draw(count, Poisson(rate * exp(x)));
    draw(gauge, Normal(x, 0.3));
  }
};

struct Chained : TwoStreams {
  void observe() override {
    draw(count, Poisson(exp(x)));
    draw(gauge, Normal(count, 1));
  }
};

struct Scored : Drifting {
  void observe() override { factor(log_density(Normal(x, noise), y)); }
};

Data simulated(const Model& model, std::size_t rows, std::uint64_t seed = 2) {
  return simulate(model, {.paths = {.count = 1}, .rows = rows, .run = seeded(seed)}).table();
}

CheckOptions quick(ParameterValues set = {}, std::uint64_t seed = 1) {
  return {.set = std::move(set), .particles = 500, .predictions = 200, .predictive = false, .run = seeded(seed)};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(checking)

BOOST_AUTO_TEST_CASE(predictions_match_the_kalman_filter_and_smoother) {
  const std::vector<double> ys = {0.5, 1.9, NAN, 2.2, 7.5, 5.1, 6.0};
  const DriftingAnswer exact(ys, 1);
  for (const FilterMethod method : {FilterMethod::Bootstrap, FilterMethod::Exact}) {
    const CheckResult result =
        check(Drifting(), {{"y", ys}}, {.set = {{"drift", 1}}, .method = method, .run = seeded()});
    check_within(result.log_likelihoods, exact.increments, method == FilterMethod::Exact ? 1e-9 : 0.15);
    for (std::size_t t = 0; t < ys.size(); ++t) {
      const double sd = std::sqrt(exact.ahead_variance[t] + 1), later_sd = std::sqrt(exact.smoothed_variance[t] + 1);
      check_within({result.one_step["y"].mean[t], result.one_step["y"].sd[t]}, {exact.ahead[t], sd}, 0.08 * sd);
      check_within({result.predictive["y"].mean[t], result.predictive["y"].sd[t]}, {exact.smoothed[t], later_sd},
                   0.12 * later_sd);
      if (t != 2)
        check_within({result["y"].pit[t]}, {std::erfc((exact.ahead[t] - ys[t]) / sd / std::sqrt(2)) / 2}, 0.04);
    }
    BOOST_TEST(std::isnan(result["y"].pit[2]));
    BOOST_TEST(result.worst.front().row == 4);
  }
}

BOOST_AUTO_TEST_CASE(pit_values_are_uniform_under_the_true_model) {
  // The p-values of many data sets must be uniform too, so their mean is 1/2 with an sd of 0.046.
  StreamCheck all;
  double uniformity = 0, independence = 0;
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    for (const StreamCheck& stream :
         check(TwoStreams(), simulated(TwoStreams(), 150, seed), quick({}, seed + 100)).streams) {
      uniformity += stream.uniformity / 40, independence += stream.independence / 40;
      all.pit.insert(all.pit.end(), stream.pit.begin(), stream.pit.end());
    }
  }
  check_within({uniformity, independence}, {0.5, 0.5}, 0.16);
  std::vector<double> shares(10);
  for (const double u : all.pit) shares.at(static_cast<std::size_t>(10 * u)) += 1.0 / 6000;
  check_within(shares, std::vector(10, 0.1), 4 * std::sqrt(0.09 / 6000));
}

BOOST_AUTO_TEST_CASE(pit_values_show_what_is_wrong_with_a_model) {
  const Data data = simulated(TwoStreams(), 400);
  const CheckResult too_many = check(TwoStreams(), data, quick({{"rate", 2}}));
  BOOST_TEST(too_many["count"].uniformity < 1e-6);
  const CheckResult forgetful = check(TwoStreams(), data, quick({{"memory", 0}}));
  BOOST_TEST(forgetful["gauge"].independence < 1e-6);
  BOOST_TEST(forgetful["gauge"].autocorrelation[0] > 0.5);
  BOOST_TEST(forgetful["gauge"].coverage < 0.9);
}

BOOST_AUTO_TEST_CASE(each_stream_has_its_own_predictive_density) {
  CheckOptions options = quick();
  options.predictions = 20'000;
  const Data row = {{"count", {2}}, {"gauge", {0.4}}};
  check_within(check(TwoStreams(), row, options)["gauge"].log_likelihoods, {normal_log_density(0.4, 0, 0.73)}, 0.03);
  const CheckResult chained = check(Chained(), row, options);
  BOOST_TEST(std::isfinite(chained["count"].log_likelihood));
  BOOST_TEST(std::isnan(chained["gauge"].log_likelihood));
  BOOST_TEST(mentions(chained.warnings, "gauge alone"));
}

BOOST_AUTO_TEST_CASE(a_model_that_cannot_be_simulated_still_has_its_worst_rows) {
  const CheckResult result = check(Scored(), {{"y", {0, 0.5, 5, 3}}}, quick());
  BOOST_TEST(result.worst.front().row == 2);
  BOOST_TEST(mentions(result.warnings, "no bands"));
  BOOST_TEST(result.dataset().group("row_log_likelihood").variable("total").values == result.log_likelihoods);
}

BOOST_AUTO_TEST_CASE(a_check_ends_at_a_row_that_cannot_happen) {
  const CheckResult result = check(TwoStreams(), {{"count", {0, 3, 0}}, {"gauge", {0, 0, 0}}}, quick({{"rate", 0}}));
  BOOST_TEST(result.log_likelihood == -INFINITY);
  BOOST_TEST(result.label(result.worst.front()) == "count at time 2");
  BOOST_TEST(result.dataset().group("one_step").variable("count_mean").values.size() == 3);
}

BOOST_AUTO_TEST_CASE(a_static_fit_gives_its_predictive_densities_and_leave_one_out) {
  const std::vector<double> xs = {1, 2, -1, 0.5, -2, 1.5}, ys = {1.5, 2.5, -2, 0, -1.8, 1};
  const Data data = {{"x", xs}, {"y", ys}};
  Dataset fit = sample(Slope(), data, {.run = seeded()}).dataset();
  const CheckResult checked = check(Slope(), data, {.draws = draws_of(fit), .run = seeded()});
  add_predictive_groups(fit, Slope(), data, seeded());
  const std::vector<double>& scores = fit.group("log_likelihood").variable("y").values;
  const double precision = std::inner_product(xs.begin(), xs.end(), xs.begin(), 1.0);
  const double moment = std::inner_product(xs.begin(), xs.end(), ys.begin(), 0.0);
  for (std::size_t r = 0; r < xs.size(); ++r) {
    const auto predictive = [&](double p, double m) {
      return normal_log_density(ys[r], xs[r] * m / p, 1 + xs[r] * xs[r] / p);
    };
    std::vector<double> inverses;
    for (std::size_t k = r; k < scores.size(); k += xs.size()) inverses.push_back(-scores[k]);
    check_within({checked.log_likelihoods[r], -log_mean_exp(inverses)},
                 {predictive(precision, moment), predictive(precision - xs[r] * xs[r], moment - xs[r] * ys[r])}, 0.06);
  }
  BOOST_TEST(fit.group("observed_data").variable("y").values == ys);
  BOOST_TEST(fit.group("posterior_predictive").variable("y").values.size() <= 400 * xs.size());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace shoal::test
