// mle() against exact maxima and Hessians.

#include "optimise/models.hpp"

using namespace shoal;
using namespace shoal::test;
using examples::LocalLevel;
namespace tt = boost::test_tools;

namespace {

using Function = std::function<double(const std::vector<double>&)>;

// The maximum of a function and the inverse of its negated Hessian, by Newton's method from a point near it.
struct ExactMaximum {
  ExactMaximum(Function exact, std::vector<double> start, const std::vector<double>& steps)
      : function(std::move(exact)), point(std::move(start)) {
    const std::size_t n = point.size();
    const auto at = [&](std::size_t i, double a, std::size_t j, double b) {
      std::vector<double> moved = point;
      moved[i] += a * steps[i], moved[j] += b * steps[j];
      return function(moved);
    };
    for (int iteration = 0; iteration < 8; ++iteration) {
      std::vector<double> gradient(n);
      covariance.assign(n, std::vector<double>(n));
      for (std::size_t i = 0; i < n; ++i) {
        gradient[i] = (at(i, 1, i, 0) - at(i, -1, i, 0)) / (2 * steps[i]);
        for (std::size_t j = 0; j < n; ++j) {
          const double bend = at(i, 1, j, -1) + at(i, -1, j, 1) - at(i, 1, j, 1) - at(i, -1, j, -1);
          covariance[i][j] = bend / (4 * steps[i] * steps[j]);
        }
      }
      invert();
      for (std::size_t i = 0; i < n; ++i) {
        point[i] += std::inner_product(gradient.begin(), gradient.end(), covariance[i].begin(), 0.0);
      }
    }
  }

  // By Gauss-Jordan elimination in place.
  void invert() {
    for (std::size_t k = 0; k < point.size(); ++k) {
      const double pivot = std::exchange(covariance[k][k], 1);
      for (double& x : covariance[k]) x /= pivot;
      for (std::size_t i = 0; i < point.size(); ++i) {
        const double multiple = i == k ? 0 : std::exchange(covariance[i][k], 0);
        for (std::size_t j = 0; j < point.size(); ++j) covariance[i][j] -= multiple * covariance[k][j];
      }
    }
  }

  // `shortfall` bounds the log-likelihood that is lost, and `error` the standard errors' relative error and the
  // correlations' absolute one.
  void check(const MleResult& fit, double shortfall, double error) const {
    const std::size_t n = point.size();
    BOOST_TEST_REQUIRE(fit.estimates.size() == n);
    std::vector<double> found;
    for (const auto& [name, value] : fit.estimates) found.push_back(value);
    BOOST_TEST(function(point) - function(found) < shortfall);
    BOOST_TEST(std::abs(fit.log_likelihood - function(found)) < 5 * fit.standard_error + shortfall);
    BOOST_TEST(fit.aic == 2 * static_cast<double>(n) - 2 * fit.log_likelihood);
    for (std::size_t i = 0; i < n; ++i) {
      BOOST_TEST(fit.standard_errors[i].second == std::sqrt(covariance[i][i]), tt::tolerance(error));
      for (std::size_t j = 0; j < n; ++j) {
        const double correlation = covariance[i][j] / std::sqrt(covariance[i][i] * covariance[j][j]);
        BOOST_TEST(std::abs(fit.correlations[i * n + j] - correlation) < error);
      }
    }
    for (const std::string& warning : fit.warnings) BOOST_ERROR(warning);
  }

  Function function;
  std::vector<double> point;
  std::vector<std::vector<double>> covariance;
};

ExactMaximum nile_maximum() {
  const auto exact = [flows = first_flows(100)](const std::vector<double>& at) {
    return ExactWalk(flows, std::exp(at[0]), std::exp(at[1])).log_likelihood;
  };
  return {exact, {9.6, 7.3}, {1e-3, 1e-3}};
}

// The years are not centred, so the two coefficients have a correlation of -0.9999.
struct Trend : Model {
  Parameter intercept = parameter("intercept"), slope = parameter("slope");
  Parameter sd = parameter("sd", 1, Support::positive());
  Input year = input("year");
  Observed flow = observed("flow");

  void observe() override { draw(flow, Normal(intercept + slope * year, sd)); }
};

struct Product : Trend {
  void observe() override { draw(flow, Normal(intercept * slope, sd)); }
};

struct Sum : Trend {
  void observe() override { draw(flow, Normal(intercept + 3 * slope, sd)); }
};

struct Shares : Model {
  Parameters shares = parameters("shares", {0.2, 0.3, 0.5}, Support::simplex());
  Observed kind = observed("kind");

  void observe() override { draw(kind, Categorical(shares)); }
};

Data flows_by_year() {
  std::vector<double> years(100);
  std::iota(years.begin(), years.end(), 1871);
  return {{"flow", first_flows(100)}, {"year", years}};
}

const ParameterChoice whole_trend = {.estimate = {"intercept", "slope", "sd"}};

}  // namespace

namespace {

// Two normal components with no prior, whose data is far from their defaults.
struct TwoGroups : Model {
  Parameters mean = parameters("mean", 2), sd = parameters("sd", 2, 1, Support::positive());
  Parameter share = parameter("share", 0.5, Support::interval(0, 1));
  Observed y = observed("y");
  void observe() override { draw(y, Mixture({share, 1 - share}, {Normal(mean[0], sd[0]), Normal(mean[1], sd[1])})); }
};

// A Poisson regression on an uncentred covariate, under a prior at most of whose draws the mean overflows.
struct VagueCounts : Model {
  Parameters b = parameters("b", 2);
  Input age = input("age");
  Observed y = observed("y");
  void prior() override { draw(b, Normal(0, 100)); }
  void observe() override { draw(y, Poisson(exp(b[0] + b[1] * age))); }
};

struct Window : Model {
  Parameter from = parameter("from", 0), width = parameter("width", 100, Support::positive());
  Observed y = observed("y");
  void observe() override { draw(y, Uniform(from, from + width)); }
};

// The log-likelihood is -a^2 / 2 - (b - 2 a^2)^2 / 2 plus a filter's noise, so both standard errors are 1.
struct CurvedRidge : Model {
  Parameter a = parameter("a", 0.5), b = parameter("b", 0.5);
  State noise = state("noise");
  Observed y = observed("y");
  void initial() override { draw(noise, Exponential(1)); }
  void move() override { draw(noise, Exponential(1)); }
  void observe() override { factor(noise / 3 - square(y - a) / 2 - square(b - 2 * square(a)) / 2); }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(maximum_likelihood)

BOOST_AUTO_TEST_CASE(searches_go_on_until_two_agree_on_the_maximum) {
  std::vector<double> y(40);
  for (std::size_t i = 0; i < y.size(); ++i) {
    const std::size_t pair = i % 20 / 2;
    y[i] = (i < 20 ? 10 : 30) + (i % 2 == 0 ? 1 : -1) * (0.1 + 0.1 * static_cast<double>(pair));
  }
  std::size_t most_searches = 0;
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    const MleResult fit =
        mle(TwoGroups(), {{"y", y}}, {.parameters = {.estimate = {"mean", "sd", "share"}}, .run = on_cpu(seed)});
    BOOST_TEST(std::abs(fit["mean[0]"] - fit["mean[1]"]) == 20, tt::tolerance(1e-5));
    most_searches = std::max(most_searches, fit.starts.size());
  }
  BOOST_TEST(most_searches > 8U);
}

BOOST_AUTO_TEST_CASE(no_search_starts_where_the_likelihood_is_hopeless) {
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    const MleResult fit = mle(VagueCounts(), {{"age", {40, 40, 80, 80}}, {"y", {3, 5, 7, 9}}}, {.run = on_cpu(seed)});
    BOOST_TEST(fit["b[1]"] == std::log(2) / 40, tt::tolerance(1e-4));
    for (const If2Result::Start& start : fit.starts) BOOST_TEST(start.log_likelihood > fit.log_likelihood - 0.01);
  }
}

BOOST_AUTO_TEST_CASE(the_defaults_lead_the_starts_when_the_whole_prior_is_hopeless) {
  const Data data = {{"age", {4e6, 4e6, 8e6, 8e6}}, {"y", {3, 5, 7, 9}}};
  const MleResult fit = mle(VagueCounts(), data, {.starts = 3, .run = on_cpu(1)});
  BOOST_TEST(fit["b[1]"] == std::log(2) / 4e6, tt::tolerance(1e-4));
}

BOOST_AUTO_TEST_CASE(a_search_that_stops_at_an_edge_says_so) {
  const MleResult fit =
      mle(Window(), {{"y", {21, 25, 34}}}, {.parameters = {.estimate = {"from", "width"}}, .run = on_cpu(1)});
  BOOST_TEST(mentions(fit.warnings, "stopped at an edge"));
}

BOOST_AUTO_TEST_CASE(a_curved_ridge_is_not_taken_for_curvature) {
  for (const std::uint64_t seed : {1, 2, 3}) {
    const MleResult fit =
        mle(CurvedRidge(), {{"y", {0}}},
            {.starts = 2, .particles = 500, .parameters = {.estimate = {"a", "b"}}, .run = on_cpu(seed)});
    BOOST_TEST(fit.standard_errors[0].second == 1, tt::tolerance(0.15));
  }
}

BOOST_AUTO_TEST_CASE(curves_reach_the_bounds_of_a_support) {
  // These rows vary less than the state alone would make them, so the noise is estimated as 0.
  const MleOptions options = {
      .profiles = {{"noise", 0, 200}}, .parameters = {.estimate = {"mean", "noise"}}, .run = on_cpu(9)};
  const MleResult fit = mle(FarMean(), {{"y", {-10, 10, 5}}}, options);
  BOOST_TEST(mentions(fit.warnings, "where a parameter is on a bound"));
  BOOST_TEST(fit.profiles[0].lower == 0);
  BOOST_TEST_REQUIRE(fit.local_slices.size() == 1U);
  const LikelihoodCurve& slice = fit.local_slices[0];
  for (std::size_t i = 0; i < slice.values.size(); ++i) {
    const double fall = 3 * std::pow((slice.values[i] - fit["mean"]) / 30, 2) / 2;
    BOOST_TEST(std::abs(slice.log_likelihoods[i] - (fit.log_likelihood - fall)) < 1e-3);
  }
}

BOOST_AUTO_TEST_CASE(an_exact_filter_gives_the_exact_maximum_on_every_backend) {
  const ExactMaximum exact = nile_maximum();
  for (const TestBackend& backend : backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const MleResult fit = mle(LocalLevel(), {{"flow", first_flows(100)}}, {.run = {.seed = 1, .backend = backend}});
    BOOST_TEST((fit.method == FilterMethod::Exact && fit.standard_error == 0));
    backend.single() ? exact.check(fit, 5e-3, 0.05) : exact.check(fit, 1e-7, 1e-3);
  }
}

BOOST_AUTO_TEST_CASE(a_profile_is_maximised_over_the_other_parameters) {
  const ExactMaximum exact = nile_maximum();
  const MleResult fit =
      mle(LocalLevel(), {{"flow", first_flows(100)}}, {.profiles = {{"log_q", 4.5, 9.5, 21}}, .run = on_cpu(2)});
  const auto profile = [&](double log_q) {
    const ExactMaximum held([&](const auto& at) { return exact.function({at[0], log_q}); }, {9.4}, {1e-3});
    return held.function(held.point);
  };
  const LikelihoodCurve& curve = fit.profiles[0];
  for (std::size_t i = 0; i < curve.values.size(); ++i) {
    BOOST_TEST(std::abs(curve.log_likelihoods[i] - profile(curve.values[i])) < 1e-6);
  }
  for (const double end : {curve.lower, curve.upper}) {
    BOOST_TEST(std::abs(fit.log_likelihood - profile(end) - 1.92) <
               0.02);  // An end is found to a 1,000th of the range.
  }
  BOOST_TEST(std::abs(curve.best - fit["log_q"]) < 0.01);
}

// Each curvature has a Monte Carlo error of about 3%, and is an average over most of a standard error.
BOOST_AUTO_TEST_CASE(noisy_filters_come_near_the_exact_maximum) {
  const ExactMaximum exact = nile_maximum();
  const Data data = {{"flow", first_flows(100)}};
  exact.check(mle(LocalLevel(), data, {.method = FilterMethod::Twisted, .run = on_cpu(3)}), 0.03, 0.1);
  const MleOptions bootstrap = {
      .starts = 3, .iterations = 10, .particles = 1000, .method = FilterMethod::Bootstrap, .run = on_cpu(4)};
  exact.check(mle(LocalLevel(), data, bootstrap), 0.03, 0.1);
}

BOOST_AUTO_TEST_CASE(counts_need_no_derivatives) {
  const auto exact = [](const std::vector<double>& at) {
    double total = 0;
    const Data data = Reports::data();
    for (const double y : data.column("cases")) total += y * std::log(at[0] / 2) - at[0] / 2 - std::lgamma(y + 1);
    return total;
  };
  const MleResult fit = mle(Reports(), Reports::data(), {.starts = 2, .particles = 500, .run = on_cpu(5)});
  ExactMaximum(exact, {24}, {1e-2}).check(fit, 0.01, 0.08);

  const MleResult confined = mle(Reports(20), Reports::data(), {.starts = 2, .particles = 500, .run = on_cpu(5)});
  BOOST_TEST(confined.on_bounds == std::vector<std::string>{"rate"});
  BOOST_TEST(std::isnan(confined.standard_errors[0].second));
}

// Only the product of the rate and the share that is reported affects the likelihood.
BOOST_AUTO_TEST_CASE(a_ridge_in_a_noisy_likelihood_has_a_warning) {
  const MleOptions options = {.starts = 2, .particles = 500, .parameters = {.estimate = {"rate", "rho"}}};
  for (const std::uint64_t seed : {1, 2, 3}) {
    MleOptions seeded = options;
    seeded.run = on_cpu(seed);
    const MleResult fit = mle(Reports(), Reports::data(), seeded);
    BOOST_TEST(std::abs(fit["rate"] * fit["rho"] - 12) < 0.3);  // Its standard error is 1.1.
    BOOST_TEST((mentions(fit.warnings, "too flat") || !fit.on_bounds.empty()));
  }
}

BOOST_AUTO_TEST_CASE(a_regression_matches_least_squares) {
  const Data data = flows_by_year();
  const auto exact = [&](const std::vector<double>& at) {
    double total = 0;
    for (std::size_t i = 0; i < 100; ++i) {
      const double z = (data.column("flow")[i] - at[0] - at[1] * data.column("year")[i]) / at[2];
      total -= z * z / 2 + std::log(at[2] * std::sqrt(2 * M_PI));
    }
    return total;
  };
  const MleResult fit = mle(Trend(), data, {.parameters = whole_trend, .run = {.seed = 6}});
  ExactMaximum(exact, {6130, -2.713, 149}, {1, 5e-4, 0.1}).check(fit, 1e-7, 1e-3);
}

BOOST_AUTO_TEST_CASE(shares_have_the_multinomial_errors) {
  const Data data = {{"kind", {0, 0, 0, 0, 0, 1, 1, 1, 2, 2}}};
  const MleResult fit = mle(Shares(), data, {.parameters = {.estimate = {"shares"}}, .run = {.seed = 7}});
  for (const auto& [k, share] : {std::pair(0, 0.5), {1, 0.3}, {2, 0.2}}) {
    BOOST_TEST(fit.estimates[k].second == share, tt::tolerance(1e-4));
    BOOST_TEST(fit.standard_errors[k].second == std::sqrt(share * (1 - share) / 10), tt::tolerance(1e-3));
  }
  BOOST_TEST(fit.aic == 4 - 2 * fit.log_likelihood);
}

BOOST_AUTO_TEST_CASE(the_scale_of_a_parameter_does_not_matter) {
  for (const double centre : {1000.0, -1e7}) {
    const MleOptions options = {.parameters = {.estimate = {"mean", "noise"}}, .run = on_cpu(8)};
    const MleResult fit = mle(FarMean(), FarMean::data(centre), options);
    BOOST_TEST(FarMean::shortfall(fit, centre) < 1e-6);
    BOOST_TEST(fit.standard_errors[0].second == 100 / std::sqrt(20), tt::tolerance(1e-3));
  }
}

BOOST_AUTO_TEST_CASE(what_the_data_does_not_determine_has_no_standard_error) {
  const auto check = [](const Model& model) {
    const MleResult fit = mle(model, flows_by_year(), {.parameters = whole_trend, .run = {.seed = 9}});
    BOOST_TEST(mentions(fit.warnings, "does not determine intercept and slope"));
    BOOST_TEST((std::isnan(fit.standard_errors[0].second) && std::isnan(fit.standard_errors[1].second)));
    BOOST_TEST(fit.standard_errors[2].second == fit["sd"] / std::sqrt(200), tt::tolerance(1e-3));
  };
  check(Sum());
  check(Product());

  // These rows vary less than the state alone would make them.
  const MleResult fit =
      mle(FarMean(), {{"y", {-10, 10, 5}}}, {.parameters = {.estimate = {"mean", "noise"}}, .run = on_cpu(9)});
  BOOST_TEST(fit.on_bounds == std::vector<std::string>{"noise"});
  BOOST_TEST(std::isnan(fit.standard_errors[1].second));
  BOOST_TEST(fit.standard_errors[0].second == 30 / std::sqrt(3), tt::tolerance(1e-3));
}

BOOST_FIXTURE_TEST_CASE(a_panel_has_shared_and_own_parameters, Towns) {
  const ExactMaximum maximum([&](const auto& at) { return exact(at); }, {1100, 800, 850, 9.6}, {0.1, 0.1, 0.1, 1e-3});
  MleOptions options = {.per_unit = {"origin"}, .data = {.unit = "town"}, .run = on_cpu(10)};
  maximum.check(mle(Anchored(), data, options), 1e-7, 1e-3);
  options.method = FilterMethod::Bootstrap, options.starts = 3, options.iterations = 20, options.particles = 1000;
  maximum.check(mle(Anchored(), data, options), 0.03, 0.1);
}

BOOST_FIXTURE_TEST_CASE(known_values_can_be_fixed_for_each_unit, Towns) {
  const ExactMaximum maximum([&](const auto& at) { return exact({1300, 600, 900, at[0]}); }, {9.8}, {1e-3});
  MleOptions options = {.parameters = {.fix = {{"origin[Hull]", 1300}, {"origin[York]", 600}, {"origin[Bath]", 900}}},
                        .data = {.unit = "town"},
                        .run = on_cpu(11)};
  const MleResult fit = mle(Anchored(), data, options);
  maximum.check(fit, 1e-7, 1e-3);
  BOOST_TEST(fit.estimation.held == options.parameters.fix);

  const Forecast york = forecast(
      Anchored(), data,
      {.horizon = 1, .draws = draws_of(fit.dataset()), .only = "York", .data = options.data, .run = on_cpu(12)});
  const ExactWalk walk(flows[1], std::exp(fit["log_r"]), 50 * 50, 600, 60 * 60);
  BOOST_TEST(std::abs(york.estimates["level"].mean[0] - walk.mean.back()) < 4 * walk.sd.back() / std::sqrt(500));

  options.parameters.fix.back().first = "origin";
  options.starts = 3, options.particles = 1000;
  BOOST_TEST(maximum.function({if2(Anchored(), data, options)["log_r"]}) > fit.log_likelihood - 0.1);
  options.parameters.fix.pop_back();
  check_error<InputError>([&] { mle(Anchored(), data, options); }, {"origin[Hull] is fixed", "every other unit"});
}

BOOST_AUTO_TEST_CASE(a_resumed_run_gives_the_same_bits) {
  const Scratch scratch;
  for (const FilterMethod method : {FilterMethod::Exact, FilterMethod::Twisted, FilterMethod::Bootstrap}) {
    BOOST_TEST_INFO_SCOPE(name_of(method));
    const auto run = [&](const Checkpoint& checkpoint, const ProgressCallback& progress) {
      MleOptions options = {
          .starts = 2, .iterations = 3, .particles = 64, .replicates = 2, .profiles = {{"log_r", 9, 10, 5}}};
      options.method = method, options.checkpoint = checkpoint;
      options.run = on_cpu(13), options.run.progress = progress;
      return bits_of(mle(Anchored(), {{"flow", first_flows(12)}}, options).dataset());
    };
    BOOST_TEST(with_stops(scratch.path(name_of(method)), run) == run({}, {}));
  }
}

BOOST_AUTO_TEST_SUITE_END()
