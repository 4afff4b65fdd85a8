// Standard errors that cover the error, warnings that are true, and an update that fails without a trace.

#include <random>

#include "algorithm/common/pooled_likelihood.hpp"
#include "common/backends.hpp"
#include "common/messages.hpp"
#include "common/reference.hpp"
#include "filter/kalman.hpp"

using namespace shoal;
using test::mentions;
using test::Sample;
using Values = std::vector<double>;

namespace {

struct Walk : Model {
  Parameter sd = parameter("sd", 0.3, Support::positive());
  State x = state("x");
  Observed y = observed("y");
  Input noise = input("noise");

  void initial() override { draw(x, Normal(0, 1)); }
  void move() override { draw(x, Normal(x, sd)); }
  void observe() override { draw(y, Normal(x, noise)); }
};

// Rows that climb by `slope`, which the walk can follow only if that is small.
Data ramp(double slope, std::size_t rows = 20) {
  Values y(rows);
  for (std::size_t r = 0; r < rows; ++r) y[r] = slope * static_cast<double>(r);
  return {{"y", y}, {"noise", Values(rows, 1)}};
}

// Over seeds, the typical standard error is at least the sd of the estimates, and not far more.
template <class Run>
void check_covers_spread(Run run) {
  Sample estimates, errors;
  for (std::uint64_t seed = 1; seed <= 16; ++seed) {
    const auto [estimate, error] = run(seed);
    estimates.add(estimate), errors.add(error);
  }
  const double spread = std::sqrt(estimates.variance());
  BOOST_TEST(spread > 3);
  BOOST_TEST(errors.mean() > 0.7 * spread);
  BOOST_TEST(errors.mean() < 4 * spread);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(errors)

BOOST_AUTO_TEST_CASE(the_warnings_of_reading_a_file_reach_the_result) {
  const Data data = parse_csv("The Nile\nflow\n1120\n1160\n963\n");
  BOOST_TEST(mentions(filter(examples::LocalLevel(), data, {.run = test::on_cpu()}).warnings, "left out"));
}

// The truth is known here, so the bias counts too. A panel's biases add up.
BOOST_AUTO_TEST_CASE(a_pooled_error_covers_log_normal_estimates) {
  std::mt19937_64 random(1);  // NOLINT(cert-msc32-c, cert-msc51-cpp)
  for (const auto& [sd, count, units] :
       {std::tuple(0.2, 10, 1), {1.0, 10, 1}, {2.0, 10, 1}, {4.0, 10, 1}, {2.0, 100, 1}, {1.0, 10, 200}}) {
    BOOST_TEST_INFO_SCOPE("sd " << sd << ", " << count << " replicates, " << units << " units");
    std::normal_distribution<double> normal(-sd * sd / 2, sd);
    Sample squares, claimed;
    for (int trial = 0; trial < 400; ++trial) {
      PooledLikelihood whole;
      for (int unit = 0; unit < units; ++unit) {
        Values replicates(count);
        for (double& replicate : replicates) replicate = normal(random);
        whole += PooledLikelihood(replicates);
      }
      squares.add(whole.value * whole.value), claimed.add(std::pow(whole.standard_error(), 2));
    }
    BOOST_TEST(std::abs(std::log(claimed.mean() / squares.mean())) / 2 < std::log(1.4));
  }
  BOOST_TEST(PooledLikelihood(Values{-3, -3, -3}).standard_error() < 1e-12);
  BOOST_TEST(PooledLikelihood(Values{-3, -INFINITY, -INFINITY}).understates_bias);
}

BOOST_AUTO_TEST_CASE(replicates_far_apart_give_an_error_as_large) {
  const Walk model;
  const Data data = ramp(1.5);
  Data panel = data;
  std::vector<std::string> towns(20, "Hull");
  towns.back() = "York";
  panel.add_text("town", towns);
  for (const test::TestBackend& backend : test::backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const auto options = [&](std::uint64_t seed, const char* unit) {
      return FilterOptions{
          .particles = 50, .replicates = 10, .data = {.unit = unit}, .run = {.seed = seed, .backend = backend}};
    };
    check_covers_spread([&](std::uint64_t seed) {
      const FilterResult result = filter(model, data, options(seed, ""));
      BOOST_TEST(mentions(result.warnings, "too low by more than its standard error"));
      return std::pair(result.log_likelihood, result.standard_error.value_or(0));
    });
    check_covers_spread([&](std::uint64_t seed) {
      const PanelResult result = filter_panel(model, panel, options(seed, "town"));
      BOOST_TEST(mentions(result.warnings, "log-likelihood of Hull"));
      return std::pair(result.log_likelihood, result.standard_error.value_or(0));
    });
    check_covers_spread([&](std::uint64_t seed) {
      const If2Result result = if2(model, data,
                                   {.starts = 1,
                                    .iterations = 0,
                                    .particles = 10,
                                    .parameters = {.estimate = {"sd"}},
                                    .run = {.seed = seed, .backend = backend}});
      return std::pair(result.log_likelihood, result.standard_error);
    });
  }
}

BOOST_AUTO_TEST_CASE(a_warning_names_what_is_in_doubt_and_no_more) {
  const Walk model;
  for (const test::TestBackend& backend : test::backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const auto run = [&](const Data& data, std::size_t particles) {
      return filter(model, data, {.particles = particles, .run = {.seed = 1, .backend = backend}});
    };
    // One sharp row leaves some 25 particles, which is enough for every estimate.
    Values noise(40, 1);
    noise[10] = 0.001;
    const FilterResult good = run(ramp(0, 40).add("noise", noise), 10'000);
    BOOST_TEST(good.low_ess_steps == std::vector<std::size_t>{10});
    BOOST_TEST(good.warnings.empty());

    noise[10] = 0.0001;
    BOOST_TEST(mentions(run(ramp(0, 40).add("noise", noise), 10'000).warnings, "step 10 (time 11), so the states"));
    BOOST_TEST(mentions(run(ramp(1.5), 10'000).warnings, "the log-likelihood may be much too low"));
    const Forecast ahead =
        forecast(model, ramp(1.5), {.future = {{"noise", {1}}}, .run = {.seed = 1, .backend = backend}});
    BOOST_TEST(mentions(ahead.warnings, "the states that the forecast starts from may be wrong"));
    BOOST_TEST(mentions(run(ramp(0.2, 2000), 50).warnings, "the log-likelihood has a Monte Carlo sd"));
  }
}

BOOST_AUTO_TEST_CASE(a_forecast_counts_the_error_of_its_filter) {
  Sample means, errors;
  for (std::uint64_t seed = 1; seed <= 40; ++seed) {
    const Forecast ahead = forecast(
        Walk(), ramp(0.1), {.future = {{"noise", {1}}}, .particles = 100, .run = {.device = "cpu", .seed = seed}});
    means.add(ahead.estimates["x"].mean[0]), errors.add(ahead.standard_errors("x")[0]);
  }
  BOOST_TEST(std::abs(std::log(errors.mean() / std::sqrt(means.variance()))) < std::log(1.6));
}

BOOST_AUTO_TEST_CASE(an_update_that_throws_changes_nothing) {
  const Walk model;
  const Data data = ramp(0.2, 45), bad = {{"y", {1, 2}}, {"noise", {1, -1}}};
  for (const test::TestBackend& backend : test::backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    for (const Resampler resampler : {Resampler::Systematic, Resampler::Multinomial}) {
      const FilterOptions options = {.particles = 500, .resampler = resampler, .run = {.seed = 1, .backend = backend}};
      OnlineFilter troubled(model, options), calm(model, options);
      for (std::size_t r = 0; r < data.rows(); ++r) {
        if (r == 40) troubled.set({{"sd", 0.5}}), calm.set({{"sd", 0.5}});
        if (r % 7 == 0) test::check_error<ParticleError>([&] { troubled.update(bad); }, {"the sd must be positive"});
        BOOST_TEST_REQUIRE(troubled.rows() == r);
        const FilterResult found = troubled.update(data.select({r})), wanted = calm.update(data.select({r}));
        BOOST_TEST(found.log_likelihood == wanted.log_likelihood);
        BOOST_TEST((found.times == wanted.times && found.standard_error == wanted.standard_error));
      }
      BOOST_TEST(troubled.particles("x") == calm.particles("x"));
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
