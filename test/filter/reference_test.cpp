// Filters against exact answers. A tolerance is a multiple of the Monte Carlo error, measured over replicates.

#include "common/reference.hpp"

#include <numeric>
#include <random>

#include "common/backends.hpp"
#include "common/compiled.hpp"
#include "filter/kalman.hpp"
#include "models/bearings.hpp"
#include "models/leverage.hpp"
#include "models/local_level.hpp"
#include "models/lorenz96.hpp"
#include "models/option_price.hpp"
#include "models/regime_switching.hpp"
#include "models/seir.hpp"
#include "models/sir.hpp"
#include "models/stochastic_volatility.hpp"
#include "models/tracking.hpp"

using namespace shoal;
using namespace shoal::examples;
using test::Sample;
using Values = std::vector<double>;
namespace utf = boost::unit_test;

namespace {

struct Nutria : Model {
  State x = state("x");
  Observed y = observed("y");

  void initial() override { draw(x, Normal(0, 1)); }
  void move() override { draw(x, Normal(x + 0.15 - 0.12 * exp(0.1 * x), 0.47)); }
  void observe() override { draw(y, Normal(x, 0.39)); }
};

// The exact moments of one monitor; either may be empty.
struct Moments {
  std::size_t monitor;
  Values mean, sd;
};

constexpr std::size_t replicates = 16;

struct Accuracy {
  double likelihood_error = 0.05;  // the relative standard error that the likelihood is estimated to
  bool rows_share_errors = false;  // as when a state barely changes, so that its early particles serve every row
};

// The likelihood's estimate is unbiased, so its ratio to the exact value has mean 1. Filters are added until the
// standard error of that mean is at most `goal`, and the mean must then be within 4.5 standard errors of 1.
void check_likelihood(BatchFilter& batch, const BoundModel& bound, double exact, double goal) {
  constexpr std::size_t most_batches = 20;
  Sample ratio;
  for (const double estimate : batch.log_likelihoods()) ratio.add(std::exp(estimate - exact));
  for (std::size_t done = 1; ratio.error() > goal && done < most_batches; ++done) {
    for (const double estimate : batch.run(bound.outline().values(), done * replicates))
      ratio.add(std::exp(estimate - exact));
  }
  BOOST_TEST(ratio.error() <= goal);
  BOOST_TEST(std::abs(ratio.mean() - 1) < 4.5 * ratio.error());
}

// With 16 replicates a standardised error is Student's t with 15 degrees of freedom. It passes 8 once in a million,
// which is the limit for the moments since thousands of rows are tested.
void check_exact(const Model& model, const Data& data, FilterDesign design, const RunOptions& run, double exact,
                 const std::vector<Moments>& moments, const Accuracy& accuracy = {}) {
  design.filters = replicates;
  design.moments = true;
  const BoundModel bound(model, data);
  BatchFilter batch(bound, design, run);
  const Records records = batch.advance();
  check_likelihood(batch, bound, exact, accuracy.likelihood_error);

  for (const Moments& wanted : moments) {
    for (const bool sds : {false, true}) {
      const Values& truth = sds ? wanted.sd : wanted.mean;
      double squares = 0, worst = 0;
      for (std::size_t r = 0; r < truth.size(); ++r) {
        Sample found;
        for (std::size_t f = 0; f < design.filters; ++f) {
          const Records::Moments& own = records.moments_at(r, f, wanted.monitor);
          found.add(sds ? own.sd : own.mean);
        }
        const double z = std::abs(found.mean() - truth[r]) / found.error();
        squares += z * z / static_cast<double>(truth.size());
        worst = std::max(worst, z);
      }
      BOOST_TEST_CONTEXT("monitor " << wanted.monitor << (sds ? ", sd" : ", mean")) {
        BOOST_TEST(worst < 8);
        // The mean square is about 1.15, and varies more as rows share more of their errors. At worst it is one t
        // squared.
        BOOST_TEST(squares < (accuracy.rows_share_errors ? 4.5 * 4.5 : 5));
      }
    }
  }
}

void check_reference_models(const test::TestBackend& backend) {
  const auto check = [&](const Model& model, const std::string& name, std::size_t particles, double exact,
                         const std::vector<std::array<const char*, 2>>& columns, const Accuracy& accuracy = {}) {
    const Data truth = test::expected(name);
    std::vector<Moments> moments;
    moments.reserve(columns.size());
    for (const auto& [mean, sd] : columns) {
      moments.push_back({moments.size(), truth.column(mean), sd != nullptr ? truth.column(sd) : Values()});
    }
    BOOST_TEST_CONTEXT(backend << ", " << name) {
      check_exact(model, test::reference_data(name), {.particles = particles}, {.seed = 1, .backend = backend}, exact,
                  moments, accuracy);
    }
  };
  check(StochasticVolatility(), "gbpusd_1981_85", 2000, -918.658477, {{"filt_mean", "filt_sd"}});
  check(Nutria(), "nutria", 4000, -78.315360, {{"filt_mean", "filt_sd"}});
  check(Sir(), "bsflu", 2000, -60.290264, {{"filt_mean_S", nullptr}, {"filt_mean_I", "filt_sd_I"}});
  check(Tracking(), "smctc_tracking", 30'000, 19.453427, {{"filt_mean_x", nullptr}, {"filt_mean_y", nullptr}},
        {.likelihood_error = 0.1});
}

// The bootstrap filter as a textbook gives it, sharing no code with shoal.
double naive_filter(const Values& flows, std::size_t count, std::mt19937_64& random) {
  std::normal_distribution<double> normal;
  Values x(count), weights(count);
  for (double& level : x) level = 1000 + 500 * normal(random);
  double total = 0;
  for (const double flow : flows) {
    double sum = 0;
    for (std::size_t i = 0; i < count; ++i) {
      sum += weights[i] = std::exp(-0.5 * (flow - x[i]) * (flow - x[i]) / 15099) / std::sqrt(2 * M_PI * 15099);
    }
    total += std::log(sum / static_cast<double>(count));
    const Values parents = x;
    const double offset = std::uniform_real_distribution<double>()(random);
    double through = weights[0];
    for (std::size_t i = 0, j = 0; i < count; ++i) {
      while (j + 1 < count && through < (i + offset) / count * sum) through += weights[++j];
      x[i] = parents[j] + std::sqrt(1469.1) * normal(random);
    }
  }
  return total;
}

Data first_rows(const Data& data, std::size_t count) {
  const Values& flow = data.column("flow");
  return {{"flow", Values(flow.begin(), flow.begin() + static_cast<std::ptrdiff_t>(count))}};
}

Data simulated(const Model& model, std::size_t rows) {
  return simulate(model, {.paths = {.count = 1}, .rows = rows, .run = {.seed = 3}}).table();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(references)

BOOST_AUTO_TEST_CASE(nile) {
  for (const auto& [name, exact] : {std::pair("nile", -639.711715), std::pair("nile_missing", -387.753001)}) {
    const Data data = test::nile(name);
    const test::Kalman kalman(data.column("flow"));
    BOOST_TEST(std::abs(kalman.log_likelihood - exact) < 1e-6);
    for (const auto& backend : test::backends()) BOOST_TEST_CONTEXT(backend << ", " << name) {
        check_exact(LocalLevel(), data, {.particles = 4000}, {.seed = 1, .backend = backend}, exact,
                    {{0, kalman.mean, kalman.sd}});
      }
  }
}

BOOST_AUTO_TEST_CASE(simulated_data) {
  const auto check = [](const Model& model, const std::string& name, const std::vector<std::string>& states,
                        const Accuracy& accuracy = {}) {
    const Data data = test::simulated_case(name);
    std::vector<Moments> moments;
    moments.reserve(states.size());
    for (const std::string& state : states) {
      moments.push_back({moments.size(), data.column("filt_mean_" + state), data.column("filt_sd_" + state)});
    }
    for (const auto& backend : test::backends_for_large_programs()) BOOST_TEST_CONTEXT(backend << ", " << name) {
        check_exact(model, data, {.particles = name == "tracking" ? 50'000U : 4000U}, test::on(backend),
                    data.column("log_likelihood").back(), moments, accuracy);
      }
  };
  check(StochasticVolatility(), "volatility", {"x"});
  check(make_model<Sir>({{"population", "40"}}), "sir", {"S", "I"});
  check(Tracking(), "tracking", {"x", "y"}, {.rows_share_errors = true});
}

BOOST_AUTO_TEST_CASE(real_data_on_the_cpu, *utf::precondition(test::has_references)) {
  for (const auto& backend : test::backends()) {
    if (backend->name().starts_with("cpu")) check_reference_models(backend);
  }
}

// A slow test of its own: see CMakeLists.txt.
BOOST_AUTO_TEST_CASE(real_data_on_opencl, *utf::disabled() * utf::precondition(test::has_references)) {
  for (const auto& backend : test::backends()) {
    if (!backend->name().starts_with("cpu")) check_reference_models(backend);
  }
}

BOOST_AUTO_TEST_CASE(guided_and_auxiliary_filters_with_predictions) {
  const Data data = test::nile("nile_missing");
  const test::Kalman kalman(data.column("flow"));
  const std::vector<Moments> moments = {{0, kalman.mean, kalman.sd}, {1, kalman.predicted_mean, kalman.predicted_sd}};
  for (const auto& backend : test::backends()) {
    for (const FilterMethod method : {FilterMethod::Guided, FilterMethod::Auxiliary}) {
      if (method == FilterMethod::Guided && !backend->name().starts_with("cpu")) continue;  // the other has its stages
      BOOST_TEST_CONTEXT(backend << ", " << name_of(method)) {
        check_exact(test::AdaptedLevel(), data, {.particles = 2000, .method = method, .predicted = true},
                    {.seed = 1, .backend = backend}, kalman.log_likelihood, moments);
      }
    }
  }
  // A fully adapted filter leaves equal weights after each resampling.
  const FilterResult adapted =
      filter(test::AdaptedLevel(), data, {.particles = 500, .threshold = 1, .run = {.seed = 1}});
  BOOST_TEST((adapted.method == FilterMethod::Auxiliary));
  BOOST_TEST(*std::ranges::min_element(adapted.ess) > 499.999);
}

BOOST_AUTO_TEST_CASE(small_filters_are_unbiased) {
  const Data data = first_rows(test::nile(), 8);
  const double exact = test::Kalman(data.column("flow")).log_likelihood;
  const test::AdaptedLevel model;
  const auto check = [&](FilterDesign design, const RunOptions& run) {
    design.filters = 4000;
    Sample ratio;
    for (const double own :
         BatchFilter(BoundModel(model, data), design, run).run(Values{std::log(15099.0), std::log(1469.1)}, 0)) {
      ratio.add(std::exp(own - exact));
    }
    BOOST_TEST(std::abs(ratio.mean() - 1) < 4 * ratio.error());
    BOOST_TEST(ratio.error() < 0.03);
  };
  for (const auto& backend : test::backends()) BOOST_TEST_CONTEXT(backend) {
      if (!backend->name().starts_with("cpu") && !backend.single()) continue;
      check({.particles = 8, .method = FilterMethod::Bootstrap}, {.seed = 1, .backend = backend});
    }
  check({.particles = 8, .method = FilterMethod::Guided}, {.seed = 2});
  for (int scheme = 0; scheme <= static_cast<int>(Resampler::ResidualSystematic); ++scheme) {
    for (const FilterMethod method : {FilterMethod::Bootstrap, FilterMethod::Auxiliary}) {
      BOOST_TEST_CONTEXT(name_of(Resampler(scheme)) << ", " << name_of(method)) {
        check({.particles = 8, .method = method, .resampler = Resampler(scheme), .threshold = 0.9}, {.seed = 2});
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(the_estimate_is_distributed_as_a_naive_filters_is) {
  const Data data = first_rows(test::nile(), 20);
  const FilterResult result =
      filter(LocalLevel(), data, {.particles = 30, .threshold = 1, .replicates = 2000, .run = {.seed = 1}});
  std::mt19937_64 random(1);
  Sample ours, naive, our_squares, naive_squares;
  for (const double estimate : result.replicates) {
    const double other = naive_filter(data.column("flow"), 30, random);
    ours.add(estimate), our_squares.add(std::pow(estimate - result.log_likelihood, 2));
    naive.add(other), naive_squares.add(std::pow(other - result.log_likelihood, 2));
  }
  BOOST_TEST(std::abs(ours.mean() - naive.mean()) < 4 * std::hypot(ours.error(), naive.error()));
  BOOST_TEST(std::abs(our_squares.mean() - naive_squares.mean()) <
             4 * std::hypot(our_squares.error(), naive_squares.error()));
}

BOOST_AUTO_TEST_CASE(standard_errors_agree_with_the_spread_of_runs) {
  const Data data = first_rows(test::nile(), 30);
  const std::vector<FilterOptions> kinds = {{.particles = 2000, .resampler = Resampler::Multinomial, .threshold = 1},
                                            {.particles = 2000, .resampler = Resampler::Multinomial},
                                            {.particles = 250, .replicates = 8}};
  for (FilterOptions options : kinds) {
    Sample estimates, variances;
    for (std::uint64_t seed = 0; seed < 200; ++seed) {
      options.run = {.seed = seed, .threads = 1};
      const FilterResult result = filter(LocalLevel(), data, options);
      estimates.add(result.log_likelihood);
      variances.add(std::pow(result.standard_error.value_or(NAN), 2));
    }
    BOOST_TEST(std::abs(variances.mean() / estimates.variance() - 1) < 4 * std::sqrt(2 / 199.0));
  }
  const FilterResult thin =
      filter(LocalLevel(), test::nile(),
             {.particles = 50, .resampler = Resampler::Multinomial, .threshold = 1, .run = {.seed = 1}});
  BOOST_TEST(!thin.standard_error);
  BOOST_TEST(thin.warnings.back().find("too few for a standard error") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(regime_switching_matches_the_forward_algorithm) {
  const Data data = simulated(RegimeSwitching(), 60);
  const auto density = [](double y, double mean, double sd) {
    return std::exp(-0.5 * std::pow((y - mean) / sd, 2)) / (sd * std::sqrt(2 * M_PI));
  };
  double recession = 0.1 / 0.35, exact = 0;
  Values probabilities;
  for (const double y : data.column("growth")) {
    const double joint = recession * density(y, -0.4, 1), total = joint + (1 - recession) * density(y, 1.2, 0.8);
    exact += std::log(total);
    probabilities.push_back(joint / total);
    recession = 0.75 * joint / total + 0.1 * (1 - joint / total);
  }
  check_exact(RegimeSwitching(), data, {.particles = 4000}, {.seed = 1}, exact, {{0, probabilities, {}}});
}

BOOST_AUTO_TEST_CASE(leverage_matches_a_grid) {
  Values returns = simulated(Leverage(), 30).column("ret");
  returns[10] = NAN;
  const auto density = [](double y, double mean, double sd) {
    return std::exp(-0.5 * std::pow((y - mean) / sd, 2)) / (sd * std::sqrt(2 * M_PI));
  };
  const double width = 0.06;
  Values grid, mass;
  for (double x = -5.5; x < 3.5; x += width)
    grid.push_back(x), mass.push_back(width * density(x, -0.9, 0.17 / std::sqrt(1 - 0.97 * 0.97)));
  for (const double y : returns) {
    Values next(grid.size());
    for (std::size_t i = 0; i < grid.size(); ++i) {
      const double weight = mass[i] * (std::isnan(y) ? 1 : density(y, 0, std::exp(grid[i] / 2)));
      const double mean = -0.9 + 0.97 * (grid[i] + 0.9) - (std::isnan(y) ? 0 : 0.17 * 0.5 * y * std::exp(-grid[i] / 2));
      for (std::size_t j = 0; j < grid.size(); ++j) {
        next[j] += weight * width * density(grid[j], mean, 0.17 * (std::isnan(y) ? 1 : std::sqrt(0.75)));
      }
    }
    mass = next;
  }
  check_exact(Leverage(), {{"ret", returns}}, {.particles = 4000}, {.seed = 1},
              std::log(std::accumulate(mass.begin(), mass.end(), 0.0)), {});
}

BOOST_AUTO_TEST_CASE(the_bearings_proposal_agrees_with_blind_moves_and_beats_them) {
  const Data data = simulated(Bearings(), 15);
  const auto run = [&](FilterMethod method) {
    return filter(Bearings(), data, {.particles = 5000, .method = method, .replicates = 16, .run = {.seed = 1}});
  };
  const FilterResult blind = run(FilterMethod::Bootstrap), guided = run(FilterMethod::Auto);
  const double blind_error = blind.standard_error.value_or(NAN), guided_error = guided.standard_error.value_or(NAN);
  BOOST_TEST(std::abs(blind.log_likelihood - guided.log_likelihood) < 5 * std::hypot(blind_error, guided_error));
  BOOST_TEST(guided.ess.back() > 3 * blind.ess.back());
}

BOOST_AUTO_TEST_CASE(an_option_has_the_black_scholes_price) {
  const Simulation result =
      simulate(OptionPrice(), {.paths = {.count = 400'000}, .rows = 4, .step = 0.25, .run = {.seed = 1}});
  const double error = result.standard_errors("european").back();
  BOOST_TEST(std::abs(result.estimates["european"].mean.back() - 10.450583572) < 4 * error);
  BOOST_TEST(error == 14.7194 / std::sqrt(400'000), boost::test_tools::tolerance(0.02));
  BOOST_TEST(std::abs(std::log(result.estimates["price"].quantiles[1].back() / 100) - 0.03) <
             4 * 1.2533 * 0.2 / std::sqrt(400'000));
}

BOOST_AUTO_TEST_CASE(larger_models_prefer_the_parameters_that_made_their_data) {
  const auto check = [](const Model& model, const std::string& name, double wrong) {
    const Data data = simulated(model, 20);
    FilterResult right = filter(model, data, {.particles = 1000, .run = {.seed = 1}});
    BOOST_TEST(right.log_likelihood >
               10 +
                   filter(model, data, {.particles = 1000, .set = {{name, wrong}}, .run = {.seed = 1}}).log_likelihood);
    return right;
  };
  check(Lorenz96(), "forcing", 4);
  const FilterResult seir = check(Seir(), "reported", 0.1);
  double people = 0;
  for (std::size_t k = 0; k < 20; ++k) people += seir.filtered[k].mean.back();
  BOOST_TEST(people == 500'000, boost::test_tools::tolerance(1e-12));
}

BOOST_AUTO_TEST_SUITE_END()
