// The default method of sample(): its pilot, its choice of start, bridge sampling, and solvers that fail.

#include <boost/test/unit_test.hpp>
#include <numeric>
#include <shoal/shoal.hpp>

#include "common/backends.hpp"
#include "common/messages.hpp"
#include "common/reference.hpp"
#include "io/scratch.hpp"
#include "models/normal_mixture.hpp"
#include "sample/targets.hpp"

using namespace shoal;
using namespace shoal::test;
namespace utf = boost::unit_test;

namespace {

double log_normal_density(double x, double mean, double sd) {
  return -std::pow((x - mean) / sd, 2) / 2 - std::log(sd * std::sqrt(2 * M_PI));
}

// The logarithm of the integral of exp(log_function), by the midpoint rule.
double log_integral(const std::function<double(double)>& log_function, double from, double to, int points) {
  std::vector<double> values(points);
  for (int i = 0; i < points; ++i) values[i] = log_function(from + (to - from) * (i + 0.5) / points);
  return log_mean_exp(values) + std::log(to - from);
}

// Heavy-tailed data far from the prior. The tempered posterior leaps from near 0 to near the data.
struct Conflict : Model {
  Parameter m = parameter("m");
  Observed y = observed("y");
  void prior() override { draw(m, Normal(0, 1)); }
  void observe() override { draw(y, StudentT(4, m, 1)); }

  static Data data() {
    std::vector<double> values(30);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = 20 + 1.2 * std::sin(static_cast<double>(i));
    return {{"y", values}};
  }
  static double log_evidence() {
    const auto log_posterior = [values = data().column("y")](double at) {
      double total = log_normal_density(at, 0, 1);
      for (const double value : values) total += std::log(0.375) - 2.5 * std::log1p(std::pow(value - at, 2) / 4);
      return total;
    };
    return log_integral(log_posterior, -5, 25, 1000);
  }
};

// A mixture of two normals with unknown means. Its two modes have nearly the same labels, swapped, and unequal masses.
struct TwoMeans : Model {
  Parameters mean = parameters("mean", 2);
  Observed y = observed("y");
  void prior() override { draw(mean, Normal(0, 10)); }
  void observe() override { draw(y, Mixture({0.45, 0.55}, {Normal(mean[0], 1), Normal(mean[1], 1)})); }

  static Data data() {
    std::vector<double> values(40);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = (i < 18 ? -3 : 3) + std::sin(static_cast<double>(i));
    return {{"y", values}};
  }
  static double log_evidence() {
    const auto given_first = [values = data().column("y")](double first) {
      const auto log_posterior = [&](double second) {
        double total = log_normal_density(first, 0, 10) + log_normal_density(second, 0, 10);
        for (const double value : values) {
          total += std::log(0.45 * std::exp(log_normal_density(value, first, 1)) +
                            0.55 * std::exp(log_normal_density(value, second, 1)));
        }
        return total;
      };
      return log_integral(log_posterior, -5, 5, 80);
    };
    return log_integral(given_first, -5, 5, 80);
  }
};

// A wide mode at -5 and another at 5 in each coordinate. The likelihood integrates to 1.
Target two_modes(std::size_t size, double second_share, double second_sd) {
  const auto log_likelihood = [=](const Vector& x) {
    Real first = std::log1p(-second_share), second = std::log(second_share);
    for (const Real& value : x) {
      first += log_density(Normal(-5, 0.5), value), second += log_density(Normal(5, second_sd), value);
    }
    return log_sum_exp(first, second);
  };
  return {size, [](Parameters& x) { draw(x, Uniform(-10, 10)); }, log_likelihood};
}

// The mean is infinity over infinity for 14.5% of the prior.
Target overflowing() {
  return {1, [](Parameters& x) { draw(x, Uniform(-1000, 1000)); },
          [](const Vector& x) { return log_density(Normal(exp(x[0]) / (1 + exp(x[0])), 0.02), 0.3); }};
}

// Counts with a log link on the calendar year. The likelihood is 0 or overflows at over 99% of the prior.
template <bool Overdispersed>
Target yearly_counts() {
  const auto log_likelihood = [](const Vector& b) {
    Real total = 0;
    for (const auto& [year, count] : {std::pair(1990.0, 400.0), std::pair(2010.0, 900.0)}) {
      const Real mean = exp(b[0] + b[1] * year);
      total += Overdispersed ? log_density(NegativeBinomial(mean, 1e9), count) : log_density(Poisson(mean), count);
    }
    return total;
  };
  return {2, [](Parameters& b) { draw(b, Normal(0, 1000)); }, log_likelihood};
}

// Each coordinate has the prior Normal(0, 10), and is measured as 1 with an sd of 0.1.
Target sharp_normal(std::size_t size) {
  const auto log_likelihood = [](const Vector& x) {
    Real total = 0;
    for (const Real& value : x) total += log_density(Normal(value, 0.1), 1);
    return total;
  };
  return {size, [](Parameters& x) { draw(x, Normal(0, 10)); }, log_likelihood};
}

double sharp_normal_evidence(std::size_t size) {
  return static_cast<double>(size) * log_normal_density(1, 0, std::hypot(10, 0.1));
}

// Two of posteriordb's models, with proper priors.
struct Kidiq : Model {
  Parameters beta = parameters("beta", 4);
  Parameter sigma = parameter("sigma", 1);
  Input school = input("hs"), iq = input("iq");
  Observed y = observed("y");
  void prior() override { draw(beta, Normal(0, 1000)), draw(sigma, Truncated(Cauchy(0, 2.5), 0)); }
  void observe() override { draw(y, Normal(dot(beta, {1, school, iq, school * iq}), sigma)); }
};

struct Radon : Model {
  Parameters raw = parameters("raw", 85), beta = parameters("beta", 3), sd = parameters("sd", 2, 1);
  Input county = input("county"), uranium = input("u"), storey = input("floor");
  Observed y = observed("y");
  void prior() override { draw(raw, Normal(0, 1)), draw(beta, Normal(0, 10)), draw(sd, Truncated(Normal(0, 1), 0)); }
  void observe() override { draw(y, Normal(sd[0] * raw[county] + dot(beta, {1, uranium, storey}), sd[1])); }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(default_route)

BOOST_AUTO_TEST_CASE(a_regular_posterior_is_reached_from_a_reference_on_every_backend) {
  for (const auto& backend : backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const SampleResult result = sample(sharp_normal(3), {}, {.run = {.seed = 1, .backend = backend}});
    BOOST_TEST(result.from_reference);
    BOOST_TEST(result.stages.size() == 1);
    check_evidence(result, sharp_normal_evidence(3), 0.02);
    BOOST_TEST(std::abs(result.bridge_log_evidence - sharp_normal_evidence(3)) < 5 * result.bridge_standard_error);
    check_mean(result, "x[2]", 1 / 1.0001, 0.1);
    BOOST_TEST(result.warnings.empty());
  }
}

BOOST_AUTO_TEST_CASE(large_references_are_normalised) {
  for (const std::size_t size : {30, 101}) {  // a factor in bands, and a diagonal one
    const SampleResult result = sample(sharp_normal(size), {}, {.particles = 1024, .draws = 0, .run = on_cpu()});
    BOOST_TEST(result.from_reference);
    check_evidence(result, sharp_normal_evidence(size), 0.15);
  }
}

BOOST_AUTO_TEST_CASE(a_posterior_near_the_prior_is_reached_from_the_prior) {
  const Target weak(
      1, [](Parameters& x) { draw(x, Normal(0, 1)); }, [](const Vector& x) { return log_density(Normal(x[0], 2), 1); });
  const SampleResult result = sample(weak, {}, {.run = on_cpu()});
  BOOST_TEST(!result.from_reference);
  check_evidence(result, log_normal_density(1, 0, std::sqrt(5)), 0.01);
}

BOOST_AUTO_TEST_CASE(a_conflict_with_the_prior_has_the_right_evidence) {
  const double exact = Conflict::log_evidence();
  const SampleResult result = sample(Conflict(), Conflict::data(), {.run = on_cpu()});
  check_evidence(result, exact, 0.01);
  BOOST_TEST(result.restarts == 0);

  // From the prior the weights fall far short, and the bridge takes their place.
  const SampleResult leap = sample(Conflict(), Conflict::data(), {.temperatures = {0.3, 0.6, 1}, .run = on_cpu()});
  BOOST_TEST(leap.stages.back().log_evidence < exact - 5);
  check_evidence(leap, exact, 0.02);
}

BOOST_AUTO_TEST_CASE(narrow_and_minor_modes_are_kept) {
  for (const auto& [size, share, sd] : {std::tuple(4, 0.7, 0.2), std::tuple(10, 0.5, 0.4), std::tuple(7, 0.03, 0.5)}) {
    for (const int seed : {1, 2, 3}) {
      BOOST_TEST_INFO_SCOPE("share " << share << ", seed " << seed);
      const SampleResult result = sample(two_modes(size, share, sd), {}, {.run = {.device = "cpu", .seed = seed}});
      check_evidence(result, -size * std::log(20), 0.15);
      BOOST_TEST(std::abs(result.posterior[0].mean - (10 * share - 5)) < 5 * result.posterior[0].standard_error);
      BOOST_TEST(result.posterior[0].standard_error < 0.4);
      BOOST_TEST(std::ranges::max(result.draws[0]) > 4);
    }
  }
}

// The narrow mode has about one in 600 of the particles at a low temperature, and the pilot has 512.
BOOST_AUTO_TEST_CASE(a_narrow_mode_that_the_pilot_misses_is_found) {
  for (const auto& backend : backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const SampleResult result =
        sample(two_modes(4, 0.7, 0.1), {}, {.particles = 512, .run = {.seed = 1, .backend = backend}});
    check_evidence(result, -4 * std::log(20), 0.03);
    check_mean(result, "x[0]", 2, 4.59);
    BOOST_TEST(result.warnings.empty());
  }
}

// The likelihood of a frequency has hundreds of peaks, of which one has nearly all the mass.
BOOST_AUTO_TEST_CASE(the_one_heavy_mode_among_many_is_found) {
  const auto log_likelihood = [](const auto& frequency) {
    using std::sin;
    auto total = 0 * frequency;
    for (int k = 1; k <= 20; ++k) {
      const double time = k * std::sqrt(k), y = std::sin(7.3 * time) + 0.3 * std::cos(k * k);
      total -= 2 * (y - sin(frequency * time)) * (y - sin(frequency * time));
    }
    return total;
  };
  const Target wave(
      1, [](Parameters& x) { draw(x, Uniform(0, 40)); }, [&](const Vector& x) { return log_likelihood(x[0]); });
  const double exact = log_integral(log_likelihood, 0, 40, 40'000) - std::log(40);
  for (const int seed : {1, 2, 3}) {
    const SampleResult result = sample(wave, {}, {.particles = 512, .run = {.device = "cpu", .seed = seed}});
    check_evidence(result, exact, 0.05);
    BOOST_TEST(result.warnings.empty());
  }
}

BOOST_AUTO_TEST_CASE(an_overflow_has_no_weight_and_other_failures_are_errors) {
  const SampleResult result = sample(overflowing(), {}, {.run = on_cpu()});
  const auto log_posterior = [](double x) { return log_normal_density(0.3, 1 / (1 + std::exp(-x)), 0.02); };
  check_evidence(result, log_integral(log_posterior, -3, 3, 1000) - std::log(2000));
  BOOST_TEST(std::abs(static_cast<double>(result.failed_solves) - 4096 * 0.145) < 115);  // 5 sds
  BOOST_TEST(mentions(result.warnings, "the mean must be finite"));

  const auto normal = [](Parameters& x) { draw(x, Normal(0, 1)); };
  const Target negative(1, normal, [](const Vector& x) { return log_density(Normal(0, x[0]), 1); });
  check_error<ParticleError>([&] { sample(negative, {}, {.run = on_cpu()}); }, {"must be positive"});
  const Target never(1, normal, [](const Vector& x) { return log_density(Normal(log(-1 - square(x[0])), 1), 1); });
  check_error<ParticleError>([&] { sample(never, {}, {.run = on_cpu()}); }, {"the mean must be finite"});
}

// The prior is nearly flat, so the two means have gamma posteriors, and each integrates to 1 / its count.
BOOST_AUTO_TEST_CASE(a_prior_that_nearly_always_overflows_is_not_the_start) {
  const double slope = std::log(900.0 / 400) / 20, intercept = std::log(400) - 1990 * slope;
  const double exact =
      log_normal_density(intercept, 0, 1000) + log_normal_density(slope, 0, 1000) - std::log(20 * 400 * 900);
  for (const Target& model : {yearly_counts<false>(), yearly_counts<true>()}) {
    const SampleResult result = sample(model, {}, {.run = on_cpu()});
    BOOST_TEST(result.from_reference);
    check_evidence(result, exact, 0.03);
    check_mean(result, "x[1]", slope, std::sqrt(1 / 400.0 + 1 / 900.0) / 20);
  }
}

// The likelihood is 1 on 0.8% of the prior, of which three quarters is far from the default value.
BOOST_AUTO_TEST_CASE(a_constraint_that_few_draws_meet_keeps_all_its_regions) {
  const Target model(
      1, [](Parameters& x) { draw(x, Normal(0, 100)); },
      [](const Vector& x) { return select(abs(x[0]) < 0.25 || abs(x[0] - 50) < 0.85, 0, -INFINITY); });
  const SampleResult result = sample(model, {}, {.run = on_cpu()});
  BOOST_TEST(!result.from_reference);
  BOOST_TEST(std::abs(result.posterior["x[0]"].mean - 37.5) < 15);  // 4 sds of the mean of 33 draws.
}

BOOST_AUTO_TEST_CASE(a_failed_solve_has_no_weight_and_is_counted) {
  // The solution of y' = r y^2 from 1 is 1 / (1 - r t), which blows up before the time 1 for half of the prior.
  const auto log_likelihood = [](const Vector& rate) {
    Vector y = {1};
    repeat(10, [&] { y = dormand_prince([&](const Vector& at) { return Vector{rate[0] * square(at[0])}; }, y, 0.1); });
    require(y[0] < 1e12, "the solution is absurd");
    return log_density(LogNormal(log(y[0]), 0.1), 2);
  };
  const Target growth(
      1, [](Parameters& rate) { draw(rate, Uniform(0, 2)); }, log_likelihood);
  const auto log_posterior = [](double rate) {
    return log_normal_density(std::log(2), -std::log1p(-rate), 0.1) - std::log(2 * 2);
  };
  const double exact = log_integral(log_posterior, 0, 1, 1000);
  for (const MoveKind move : {MoveKind::Hmc, MoveKind::RandomWalk}) {
    const SampleResult result = sample(growth, {}, {.particles = 1024, .move = move, .draws = 0, .run = on_cpu()});
    check_evidence(result, exact);
    BOOST_TEST(std::abs(static_cast<double>(result.failed_solves) - 256) < 57);  // 5 sds, in a pilot of 512
    BOOST_TEST(mentions(result.warnings, "a solver failed at"));
  }
}

void check_resumption(const Target& model, SampleMethod method) {
  SampleOptions options = {.particles = 1024, .method = method, .draws = 0, .run = on_cpu()};
  const SampleResult whole = sample(model, {}, options);
  const Scratch folder;
  std::optional<SampleResult> resumed;
  std::size_t stops = 0;
  while (!resumed) {
    options.checkpoint = {};
    options.checkpoint = Checkpoint(folder.path("saved"), 60, true);
    options.run.should_stop = [] { return true; };
    try {
      resumed = sample(model, {}, options);
    } catch (const Interrupted&) {
      ++stops;
    }
  }
  BOOST_TEST(stops > whole.stages.size());
  BOOST_TEST(resumed->log_evidence == whole.log_evidence);
  BOOST_TEST(resumed->bridge_log_evidence == whole.bridge_log_evidence);
  BOOST_TEST((resumed->draws == whole.draws));
  options.particles = 2048;
  check_error<InputError>([&] { sample(model, {}, options); }, {"particles"});
}

BOOST_AUTO_TEST_CASE(a_run_resumes_from_any_stage_to_the_same_bits) {
  check_resumption(two_modes(7, 0.03, 0.5), SampleMethod::Auto);
  check_resumption(overflowing(), SampleMethod::Auto);
  check_resumption(overflowing(), SampleMethod::WasteFree);
  check_resumption(yearly_counts<false>(), SampleMethod::Auto);
}

BOOST_AUTO_TEST_CASE(progress_has_the_temperature_and_ends_at_its_total) {
  std::vector<Progress> reports;
  SampleOptions options = {.run = on_cpu()};
  options.run.progress = [&](const Progress& progress) { reports.push_back(progress); };
  const SampleResult result = sample(sharp_normal(3), {}, options);
  BOOST_TEST(reports.front().unit == "pilot stages");
  BOOST_TEST(reports.front().temperature.value() < 0.01);
  BOOST_TEST(reports.back().temperature.value() == 1);
  BOOST_TEST(reports.back().total == result.stages.size());
}

// Slow tests of their own: see CMakeLists.txt.
BOOST_AUTO_TEST_CASE(errors_cover_a_conflict_and_a_mixture, *utf::disabled()) {
  check_coverage(Conflict(), Conflict::data(), {.run = on_cpu()}, Conflict::log_evidence(), 100);
  check_coverage(TwoMeans(), TwoMeans::data(), {.run = on_cpu()}, TwoMeans::log_evidence(), 100);
}

// The data of the example gmm, whose posterior has each mode 24 times. The evidence is from importance sampling, with a
// mixture of a Gibbs sampler's conditional distributions under every permutation of the labels.
BOOST_AUTO_TEST_CASE(errors_cover_switched_labels, *utf::disabled()) {
  RandomStream random({1, 0}, {});
  std::vector<double> y(100);
  for (double& value : y) value = 3 * std::floor(4 * random.uniform()) - 3 + random.normal() / std::sqrt(2);
  const Data data = {{"y", y}};
  check_coverage(make_model<examples::NormalMixture>({}, data), data, {.run = on_cpu()}, -258.873, 20);
}

// The exact values are by quadrature over the sds, given which each model is linear and normal.
BOOST_AUTO_TEST_CASE(errors_cover_regressions, *utf::disabled() * utf::precondition(has_references)) {
  check_coverage(Kidiq(), reference_data("posteriordb/kidiq"), {.run = on_cpu()}, -1904.12423, 100);
  check_coverage(Radon(), reference_data("posteriordb/radon_mn"), {.run = on_cpu()}, -1045.32, 40);
}

BOOST_AUTO_TEST_SUITE_END()
