// sample(), against evidences and moments that are known exactly.

#include <boost/test/unit_test.hpp>
#include <numeric>
#include <set>
#include <shoal/shoal.hpp>

#include "common/backends.hpp"
#include "common/messages.hpp"
#include "common/reference.hpp"
#include "compiler/graph.hpp"
#include "io/scratch.hpp"
#include "models/local_level.hpp"
#include "models/logistic_regression.hpp"
#include "sample/targets.hpp"

using namespace shoal;
using test::check_coverage, test::check_evidence, test::check_mean, test::on_cpu, test::Target;
namespace utf = boost::unit_test;

namespace {

struct Coin : Model {
  Parameter p = parameter("p", 0.5);
  Observed heads = observed("heads");
  Derived odds = derived("odds");
  void prior() override { draw(p, Uniform(0, 1)); }
  void observe() override { draw(heads, Bernoulli(p)); }
  void derive() override { odds = p / (1 - p); }
};

constexpr double coin_evidence = -71.398962;

Data tosses() {
  std::vector<double> heads(100);
  std::fill_n(heads.begin(), 50, 1);
  return {{"heads", heads}};
}

// y ~ Normal(mean, 1) under mean ~ Normal(0, 10).
struct Location : Model {
  Parameter mean = parameter("mean");
  Observed y = observed("y");
  void prior() override { draw(mean, Normal(0, 10)); }
  void observe() override { draw(y, Normal(mean, 1)); }
};

Data waves(std::size_t rows) {
  std::vector<double> y(rows);
  for (std::size_t i = 0; i < rows; ++i) y[i] = 0.3 + 1.4 * std::sin(static_cast<double>(i));
  return {{"y", y}};
}

double location_evidence(const std::vector<double>& y) {
  const double n = static_cast<double>(y.size()), total = std::accumulate(y.begin(), y.end(), 0.0);
  const double squares = std::inner_product(y.begin(), y.end(), y.begin(), 0.0);
  return -(n * std::log(2 * M_PI) + std::log(1 + 100 * n) + squares - total * total / (n + 0.01)) / 2;
}

struct Radiata : Model {
  Parameter a = parameter("a"), b = parameter("b"), v = parameter("v", 1);
  std::string covariate = option<std::string>("x", "x1");
  Input x = input(covariate);
  Observed y = observed("y");
  void prior() override {
    draw(a, Normal(3000, 1000));
    draw(b, Normal(185, 100));
    draw(v, InverseGamma(3, 180000));
  }
  void observe() override {
    const std::vector<double>& all = column(covariate);
    draw(y, Normal(a + b * (x - std::accumulate(all.begin(), all.end(), 0.0) / std::ssize(all)), sqrt(v)));
  }
};

void check_radiata(const test::TestBackend& backend) {
  for (const auto& [x, exact] : {std::pair("x1", -309.924328), std::pair("x2", -301.435102)}) {
    const SampleResult result = sample(make_model<Radiata>({{"x", x}}), test::reference_data("radiata"),
                                       {.run = {.seed = 1, .backend = backend}});
    check_evidence(result, exact);
    BOOST_TEST(std::abs(result.path_log_evidence - exact) < 0.3);
  }
}

void check_regression(const std::string& name, double exact, const test::TestBackend& backend) {
  BOOST_TEST_INFO_SCOPE(name);
  const Data data = test::reference_data(name), expected = test::expected(name);
  const SampleResult result =
      sample(make_model<examples::LogisticRegression>({}, data), data, {.run = {.seed = 1, .backend = backend}});
  BOOST_TEST(std::abs(result.log_evidence - exact) < 0.3);
  BOOST_TEST(std::abs(result.path_log_evidence - exact) < 0.5);
  BOOST_TEST(result.warnings.empty());
  for (std::size_t j = 0; j < expected.rows(); ++j) {
    const double sd = expected.column("sd")[j];
    BOOST_TEST(std::abs(result.posterior[j].mean - expected.column("mean")[j]) < 0.1 * sd);
    BOOST_TEST(std::abs(result.posterior[j].sd / sd - 1) < 0.07);
  }
}

void check_references(bool on_opencl, bool all) {
  for (const auto& backend : test::backends()) {
    if (backend->name().starts_with("cpu") == on_opencl) continue;
    BOOST_TEST_INFO_SCOPE(backend);
    check_radiata(backend);
    check_regression("pima768", -392.8668, backend);
    if (all || backend.single()) check_regression("sonar", -125.449, backend);
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(static_models)

BOOST_AUTO_TEST_CASE(a_uniform_prior_on_every_backend) {
  for (const auto& backend : test::backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const SampleResult result = sample(Coin(), tosses(), {.run = {.seed = 1, .backend = backend}});
    check_evidence(result, coin_evidence, 0.03);
    BOOST_TEST(std::abs(result.path_log_evidence - coin_evidence) < 0.15);
    check_mean(result, "p", 0.5, std::sqrt(0.25 / 103));
    check_mean(result, "odds", 1.02, std::sqrt(51.0 * 101 / (49 * 2500)));
    BOOST_TEST(result.draws_of("odds").size() == 4096);
    BOOST_TEST(result.warnings.empty());
  }
}

BOOST_AUTO_TEST_CASE(every_method_schedule_and_move) {
  using enum SampleMethod;
  const std::vector<double> fixed = {0, 0.01, 0.05, 0.2, 0.5, 1};
  const std::vector<SampleOptions> all = {
      {.method = WasteFree},
      {.method = Tempering},
      {.method = Tempering, .criterion = StepCriterion::ConditionalEss, .target = 0.95, .moves = 2},
      {.method = Tempering, .temperatures = fixed, .move = MoveKind::Mala},
      {.temperatures = fixed, .move = MoveKind::RandomWalk, .resampler = Resampler::Multinomial},
      {.method = Ibis},
      {.method = Ibis, .criterion = StepCriterion::ConditionalEss, .batch = 30, .move = MoveKind::RandomWalk}};
  for (SampleOptions options : all) {
    BOOST_TEST_INFO_SCOPE(name_of(options.method) << ", " << name_of(options.move));
    options.run = on_cpu();
    const SampleResult result = sample(Coin(), tosses(), options);
    check_evidence(result, coin_evidence, 0.2);
    BOOST_TEST(std::abs(result.path_log_evidence - coin_evidence) < 5 * result.path_standard_error + 0.15);
    check_mean(result, "p", 0.5, std::sqrt(0.25 / 103));
    if (!options.temperatures.empty()) BOOST_TEST(result.stages.size() == 5);
    if (options.method != Ibis || options.batch != 0) continue;
    // After n heads in a row the evidence is 1 / (n + 1).
    for (const SampleStage& stage : result.stages) {
      if (stage.temperature == 1 && stage.rows <= 50)
        BOOST_TEST(std::abs(stage.log_evidence + std::log1p(stage.rows)) < 0.15);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_skewed_target_and_one_with_unequal_modes) {
  // Gamma(0.5, 1) times x exp(-9 x) is Gamma(1.5, 0.1).
  const Target skewed(
      1, [](Parameters& x) { draw(x, Gamma(0.5, 1)); }, [](const Vector& x) { return log(x[0]) - 9 * x[0]; });
  SampleResult result = sample(skewed, {}, {.run = on_cpu()});
  check_evidence(result, std::log(0.5) - 1.5 * std::log(10));
  check_mean(result, "x[0]", 0.15, std::sqrt(0.015));

  const Target modes(
      4, [](Parameters& x) { draw(x, Uniform(-10, 10)); },
      [](const Vector& x) {
        const MultivariateNormal wide(Vector(4, -5), 0.25 * Matrix::identity(4)),
            narrow(Vector(4, 5), 0.04 * Matrix::identity(4));
        return log_density(MultivariateMixture({0.3, 0.7}, {wide, narrow}), x);
      });
  result = sample(modes, {}, {.run = on_cpu()});
  check_evidence(result, -4 * std::log(20), 0.15);
  BOOST_TEST(std::abs(result.posterior["x[0]"].mean - 2) < 5 * result.posterior["x[0]"].standard_error);
  BOOST_TEST(result.posterior["x[0]"].standard_error < 0.4);
  const std::vector<double>& draws = result.draws_of("x[0]");
  BOOST_TEST(std::abs(std::accumulate(draws.begin(), draws.end(), 0.0) / std::ssize(draws) - result.posterior[0].mean) <
             0.1);
}

BOOST_AUTO_TEST_CASE(a_simplex_a_hierarchy_and_a_dependent_bound_in_blocks) {
  struct Nested : Model {
    Parameters share = parameters("share", 3), effect = parameters("effect", 3);
    Parameter centre = parameter("centre"), top = parameter("top"), below = parameter("below");
    void prior() override {
      draw(share, Dirichlet({1, 1, 1}));
      draw(centre, Normal(0, 1));
      draw(effect, Normal(centre, 1));
      draw(top, Exponential(1));
      draw(below, Uniform(0, top));
    }
    void observe() override {
      factor(3 * log(share[0]) + log(share[2]) + log(below));
      for (int k = 0; k < 3; ++k) factor(log_density(Normal(effect[k], 1), 1));
    }
  };
  // The three readings have the covariance 2 I + 1, and the mean of `below` is 1/2.
  const double exact = std::log(12.0 / 720) + std::log(0.5) - (3 * std::log(2 * M_PI) + std::log(20) + 0.6) / 2;
  for (const MoveKind move : {MoveKind::Hmc, MoveKind::RandomWalk}) {
    const SampleResult result =
        sample(Nested(), {}, {.move = move, .blocks = {{"share"}, {"effect", "centre"}}, .run = on_cpu()});
    check_evidence(result, exact);
    check_mean(result, "share[0]", 4.0 / 7, std::sqrt(12.0 / 49 / 8));
    check_mean(result, "centre", 0.6, std::sqrt(0.4));
    check_mean(result, "top", 2, std::sqrt(2));
  }
  const SampleResult held = sample(Nested(), {}, {.parameters = {.fix = {{"centre", 1}}}, .run = on_cpu()});
  check_mean(held, "effect[1]", 1, std::sqrt(0.5));
  BOOST_TEST(held.estimation.held[0].first == "centre");
}

BOOST_AUTO_TEST_CASE(awkward_likelihoods_and_scales) {
  const auto normal = [](Parameters& x) { draw(x, Normal(0, 1)); };
  for (const Precision precision : {Precision::Double, Precision::Single}) {
    const SampleOptions options = {.run = {.device = "cpu", .precision = precision, .seed = 1}};
    const Target quadrant(2, normal, [](const Vector& x) { return select(x[0] > 0 && x[1] > 0, 0, -INFINITY); });
    SampleResult result = sample(quadrant, {}, options);
    check_evidence(result, std::log(0.25));
    BOOST_TEST(result.path_log_evidence == result.log_evidence, boost::test_tools::tolerance(1e-6));

    const Target ridge(2, normal, [](const Vector& x) { return log_density(Normal(x[0], 1e-3), x[1]); });
    check_evidence(sample(ridge, {}, options), -std::log(4 * M_PI) / 2);

    const Target scales(
        2, [](Parameters& x) { draw(x[0], Normal(0, 1)), draw(x[1], Normal(0, 1e7)); },
        [](const Vector& x) { return log_density(Normal(x[0] + x[1] / 1e7, 0.1), 0); });
    result = sample(scales, {}, options);
    check_evidence(result, -std::log(2 * M_PI * 2.01) / 2);
    check_mean(result, "x[1]", 0, 1e7 * std::sqrt(1.01 / 2.01));

    // Most of this prior lies below the least number that either precision has.
    const Target vague(
        1, [](Parameters& x) { draw(x, Gamma(0.001, 1000)); }, [](const Vector& x) { return log(x[0]) - x[0]; });
    check_evidence(sample(vague, {}, options), -1.001 * std::log(1001), 0.25);

    // One jump to the posterior leaves copies of a single particle.
    result = sample(ridge, {}, {.particles = 50, .islands = 1, .temperatures = {1}, .draws = 0, .run = options.run});
    BOOST_TEST(std::isnan(result.standard_error));
    BOOST_TEST(std::isfinite(result.posterior[0].mean));
    BOOST_TEST(test::mentions(result.warnings, "the ESS fell to 1"));
  }
  const Target nowhere(1, normal, [](const Vector& x) { return select(x[0] > 50, 0, -INFINITY); });
  test::check_error<Error>([&] { sample(nowhere, {}, {.run = on_cpu()}); }, {"likelihood is 0 at all 4096 particles"});
}

BOOST_AUTO_TEST_CASE(vague_priors_that_reach_the_ends_of_the_numbers) {
  for (const Precision precision : {Precision::Double, Precision::Single}) {
    const SampleOptions options = {.run = {.device = "cpu", .precision = precision, .seed = 1}};
    // A third or more of these draws round to 1.
    const Target haldane(
        1, [](Parameters& x) { draw(x, Beta(0.01, 0.01)); },
        [](const Vector& x) { return 7 * log(x[0]) + 3 * log1p(-x[0]); });
    check_evidence(sample(haldane, {}, options), std::log(std::beta(7.01, 3.01) / std::beta(0.01, 0.01)));

    // The mean overflows at many of these. Over its logarithm, the mass of a count k sums to 1 / k in both laws.
    const auto wide = [](Parameters& x) { draw(x, Uniform(-1000, 1000)); };
    const Target poisson(1, wide, [](const Vector& x) { return log_density(Poisson(2 * exp(x[0])), 30); });
    const Target spread(1, wide, [](const Vector& x) { return log_density(NegativeBinomial(exp(x[0]), 5), 30); });
    for (const Target* counts : {&poisson, &spread}) {
      const SampleResult result = sample(*counts, {}, options);
      check_evidence(result, -std::log(30 * 2000));
      BOOST_TEST(std::abs(result.path_log_evidence + std::log(30 * 2000)) < 0.4);
    }
  }
  // Nine tenths of these draws cannot move, which must not shrink the steps of the rest.
  const Target precision(
      1, [](Parameters& x) { draw(x, Gamma(0.001, 1000)); }, [](const Vector& x) { return 1e-3 * log(x[0]); });
  const SampleResult result =
      sample(precision, {}, {.run = {.device = "cpu", .precision = Precision::Single, .seed = 1}});
  const std::vector<double>& draws = result.draws_of("x[0]");
  const std::set<double> distinct(draws.begin(), draws.end());
  const auto movable = std::ranges::count_if(draws, [](double x) { return x > 1e-37; });
  BOOST_TEST(std::ssize(distinct) > 0.9 * static_cast<double>(movable));
  BOOST_TEST(result.stages.back().moves < 40);
}

BOOST_AUTO_TEST_CASE(mass_that_the_weights_miss_restarts_the_run) {
  // Heavy tails leave the particles near 0 until, at a temperature near 1/2, a mode at 7.6 takes over.
  const Target conflict(
      1, [](Parameters& x) { draw(x, Normal(0, 1)); },
      [](const Vector& x) { return -12.5 * log1p(square(x[0] - 8) / 0.36); });
  double evidence = 0;
  for (double x = -8; x < 12; x += 0.01) {
    evidence += 0.01 * std::exp(-x * x / 2) / std::sqrt(2 * M_PI) * std::pow(1 + (x - 8) * (x - 8) / 0.36, -12.5);
  }
  SampleResult result =
      sample(conflict, {}, {.particles = 2048, .method = SampleMethod::WasteFree, .draws = 0, .run = on_cpu()});
  BOOST_TEST(result.restarts > 0);
  check_evidence(result, std::log(evidence), 0.15);

  result = sample(conflict, {}, {.temperatures = {0.2, 0.4, 0.6, 0.8, 1}, .moves = 20, .run = on_cpu()});
  BOOST_TEST(result.restarts == 0);
  BOOST_TEST(test::mentions(result.warnings, "may be too low"));
}

BOOST_AUTO_TEST_CASE(the_ess_of_the_draws_is_what_their_means_show) {
  const auto crawl = [](Chain& chain) { chain.random_walk({0}, 1e-3); };
  SampleOptions options = {.particles = 1024, .islands = 16, .moves = 1, .draws = 0, .run = on_cpu()};
  BOOST_TEST(sample(Location(), waves(20), options).posterior[0].ess_bulk > 500);

  options.move = MoveKind::None, options.custom_moves = {crawl};
  const Data data = waves(20);
  const double exact = std::accumulate(data.column("y").begin(), data.column("y").end(), 0.0) / 20.01;
  constexpr int runs = 40;
  double errors = 0, expected = 0;
  for (int seed = 1; seed <= runs; ++seed) {
    options.run.seed = seed;
    const DrawSummary found = sample(Location(), data, options).posterior[0];
    BOOST_TEST(found.r_hat > 1.1);
    errors += std::pow(found.mean - exact, 2), expected += 1 / 20.01 / found.ess_bulk;
  }
  BOOST_TEST_MESSAGE("squared errors over those that the ESS implies: " << errors / expected);
  BOOST_TEST(std::abs(std::log(errors / expected)) < 4 * std::sqrt(2.0 / runs));
}

BOOST_AUTO_TEST_CASE(a_dear_gradient_is_left_alone) {
  const auto normal = [](Parameters& x) { draw(x, Normal(0, 1)); };
  const auto solved = [](const Vector& x) {
    const auto slope = [&](const Vector& y) {
      Vector change = -y;
      for (std::size_t i = 0; i < 6; ++i) change[i] += x[i] * y[(i + 1) % 6];
      return change;
    };
    return -square(rk4(slope, Vector(6, 1), 1, 0.05)[0]);
  };
  const SampleOptions small = {.particles = 64, .draws = 0, .run = on_cpu()};
  BOOST_TEST((sample(Target(6, normal, solved), {}, small).move == MoveKind::RandomWalk));
  BOOST_TEST((sample(Location(), waves(50), small).move == MoveKind::Hmc));
}

BOOST_AUTO_TEST_CASE(a_funnel) {
  // Rubin's eight schools, with the effects about their mean and not in units of their spread.
  struct Schools : Model {
    Parameter mean = parameter("mean"), spread = parameter("spread", 1);
    Parameters effect = parameters("effect", 8);
    Input school = input("school"), error = input("error");
    Observed y = observed("y");
    void prior() override {
      draw(mean, Normal(0, 5));
      draw(spread, Exponential(0.2));
      draw(effect, Normal(mean, spread));
    }
    void observe() override { draw(y, Normal(effect[school], error)); }
  };
  const std::vector<double> y = {28, 8, -3, 7, -1, 1, 18, 12}, error = {15, 10, 16, 11, 9, 11, 10, 18};
  double evidence = 0, first = 0, second = 0;
  for (int i = 0; i < 1600; ++i) {
    for (int j = -50; j <= 50; ++j) {
      const double spread = 0.05 * (i + 0.5), mean = 0.5 * j;
      double mass = 0.025 * 0.2 * std::exp(-0.2 * spread - mean * mean / 50) / std::sqrt(50 * M_PI);
      for (std::size_t k = 0; k < y.size(); ++k) {
        const double variance = spread * spread + error[k] * error[k];
        mass *= std::exp(-std::pow(y[k] - mean, 2) / (2 * variance)) / std::sqrt(2 * M_PI * variance);
      }
      evidence += mass, first += mass * spread, second += mass * spread * spread;
    }
  }
  const SampleResult result =
      sample(Schools(), {{"school", {0, 1, 2, 3, 4, 5, 6, 7}}, {"error", error}, {"y", y}}, {.run = on_cpu()});
  check_evidence(result, std::log(evidence));
  check_mean(result, "spread", first / evidence, std::sqrt(second / evidence - std::pow(first / evidence, 2)));
}

BOOST_AUTO_TEST_CASE(moves_that_do_not_mix_are_reported) {
  const auto crawl = [](Chain& chain) { chain.random_walk({0}, 1e-4); };
  const SampleResult result =
      sample(Location(), waves(20),
             {.particles = 256, .move = MoveKind::None, .custom_moves = {crawl}, .draws = 0, .run = on_cpu()});
  BOOST_TEST(test::mentions(result.warnings, "failed to mix"));
}

BOOST_AUTO_TEST_CASE(whole_numbers_need_a_custom_move) {
  // Poisson(3) times 2^n is e^3 Poisson(6), and Exponential(1) times exp(-x) is Exponential(2) / 2.
  const Target counts(
      2, [](Parameters& x) { draw(x[0], Poisson(3)), draw(x[1], Exponential(1)); },
      [](const Vector& x) { return x[0] * std::log(2) - x[1]; });
  test::check_error<ModelError>([&] { sample(counts, {}, {.run = on_cpu()}); }, {"x[0]", "whole number"});

  const auto hop = [](Chain& chain) {
    Vector parameters = chain.current().parameters;
    parameters += Vector{round(draw(Normal(0, 2))), draw(Normal(0, 0.3))};
    chain.metropolis(chain.at_parameters(parameters));
  };
  const auto gibbs_by_hand = [](Chain& chain) {
    chain.particle()["x[0]"] = draw(Poisson(3 * exp2(chain.temperature())));
  };
  const auto gibbs = [](Chain& chain) {
    const Real x = draw(Exponential(1 + chain.temperature()));
    chain.move_to(chain.at_parameters({chain.current().parameters[0], x}));
  };
  for (const SampleOptions& options :
       {SampleOptions{.custom_moves = {hop}, .run = on_cpu()},
        SampleOptions{.move = MoveKind::None, .custom_moves = {hop}, .run = on_cpu()},
        SampleOptions{.move = MoveKind::None, .custom_moves = {gibbs, gibbs_by_hand}, .run = on_cpu()}}) {
    const SampleResult result = sample(counts, {}, options);
    check_evidence(result, 3 - std::log(2));
    check_mean(result, "x[0]", 6, std::sqrt(6));
    check_mean(result, "x[1]", 0.5, 0.5);
  }
}

BOOST_AUTO_TEST_CASE(many_rows_compile_as_few_and_sum_accurately) {
  const Location model;
  std::vector<std::size_t> sizes;
  for (const std::size_t rows : {100, 100'000}) {
    const Data data = waves(rows);
    const StaticTarget target(model, data);
    Sampler sampler =
        target.sampler({.particles = 2, .run = {.device = "cpu", .precision = Precision::Single, .seed = 1}});
    const Sampler::Step move = sampler.add_step([&](Particle& p) {
      Chain(target, p, 1).hamiltonian({{0}, {0}, {1}}, 0.1, 20);
    });
    sizes.push_back(compile(*sampler.plan().stages[move].tape).operations);
    sampler.write("mean", std::array{0.25, 0.5});
    double exact = 0;
    for (const double y : data.column("y")) exact -= ((y - 0.25) * (y - 0.25) + std::log(2 * M_PI)) / 2;
    BOOST_TEST(sampler.read("log_likelihood")[0] == exact, boost::test_tools::tolerance(rows == 100 ? 1e-6 : 2e-7));
  }
  BOOST_TEST(sizes[0] < 150);
  BOOST_TEST(sizes[1] < 150);

  const SampleOptions small = {.particles = 256,
                               .islands = 4,
                               .method = SampleMethod::Tempering,
                               .draws = 0,
                               .run = {.device = "cpu", .precision = Precision::Single, .seed = 1}};
  const SampleResult result = sample(model, waves(20'000), small);
  BOOST_TEST(std::abs(result.log_evidence - location_evidence(waves(20'000).column("y"))) < 0.7);  // 5 sds
  const Target huge(
      1, [](Parameters& x) { draw(x, Normal(0, 1)); }, [](const Vector& x) { return -1e7 - square(x[0]); });
  BOOST_TEST(test::mentions(sample(huge, {}, small).warnings, "use double precision"));
}

BOOST_AUTO_TEST_CASE(a_model_may_hand_its_likelihood_or_its_move_to_plain_cpp) {
  struct Outsourced : Location {
    void observe() override {
      const auto log_normal = [](std::span<const double> in, std::span<double> out) {
        if (in[0] > 1e3) throw std::runtime_error("out of range");
        out[0] = -((in[0] - in[1]) * (in[0] - in[1]) + std::log(2 * M_PI)) / 2;
      };
      factor(call_host(log_normal, {y, mean}, 1)[0]);
    }
  };
  const SampleResult result = sample(Outsourced(), Data{{"y", {1, NAN, 2}}}, {.run = {.seed = 1}});
  check_evidence(result, location_evidence({1, 2}));
  BOOST_TEST((result.move == MoveKind::RandomWalk));
  test::check_error<ParticleError>(
      [] {
        sample(Outsourced(), Data{{"y", {1e4}}}, {.run = on_cpu()});
      },
      {"at a draw from the prior", "threw an exception: out of range", "sample_test.cpp"});
  test::check_error<ModelError>([] { sample(Outsourced(), waves(3), {.move = MoveKind::Hmc, .run = on_cpu()}); },
                                {"plain C++ cannot be differentiated"});
#if SHOAL_WITH_OPENCL
  test::check_error<Error>([] { sample(Outsourced(), waves(3), {.run = {.device = "opencl"}}); }, {"only on the CPU"});
#endif

  struct Simulated : examples::LocalLevel {
    void move() override {
      const auto step = [](std::span<const double> in, std::span<double> out, RandomStream& random) {
        out[0] = in[0] + in[1] * random.normal();
      };
      const auto go = [&] { level = call_host(step, {level, exp(log_q / 2)}, 1)[0]; };
      branch(level > 900, go, go);
    }
  };
  const auto filtered = [](Precision precision, std::size_t threads) {
    return filter(Simulated(), test::nile(),
                  {.particles = 5000, .run = {.precision = precision, .seed = 1, .threads = threads}})
        .log_likelihood;
  };
  for (const Precision precision : {Precision::Double, Precision::Single}) {
    BOOST_TEST(std::abs(filtered(precision, 1) + 639.711715) < 0.6);  // 5 sds
  }
  BOOST_TEST(filtered(Precision::Double, 1) == filtered(Precision::Double, 3));
  BOOST_TEST(!BoundModel(Simulated(), test::nile()).can(Capability::TransitionDensity));
}

BOOST_AUTO_TEST_CASE(a_run_resumes_to_the_same_bits) {
  for (const SampleMethod method : {SampleMethod::WasteFree, SampleMethod::Ibis}) {
    const test::Scratch folder;
    SampleOptions options = {.particles = 1000, .method = method, .run = on_cpu()};
    const SampleResult whole = sample(Location(), waves(50), options);
    options.checkpoint = Checkpoint(folder.path("saved"));
    options.run.should_stop = [calls = 0]() mutable { return ++calls >= 2; };
    BOOST_CHECK_THROW(sample(Location(), waves(50), options), Interrupted);

    options.run = {.device = "cpu", .threads = 3};
    options.checkpoint = Checkpoint(folder.path("saved"), 60, true);
    test::check_error<InputError>([&] { sample(Location(), waves(51), options); }, {"saved"});
    const SampleResult resumed = sample(Location(), waves(50), options);
    BOOST_TEST(resumed.log_evidence == whole.log_evidence);
    BOOST_TEST(resumed.path_log_evidence == whole.path_log_evidence);
    BOOST_TEST((resumed.draws == whole.draws));
  }
}

BOOST_AUTO_TEST_CASE(bad_options_are_named) {
  const auto refuses = [](const SampleOptions& options, const std::string& cause) {
    test::check_error<InputError>([&] { sample(Coin(), tosses(), options); }, {cause});
  };
  refuses({.particles = 1}, "at least 2 particles");
  refuses({.particles = 10, .islands = 6}, "too few for 6 islands");
  refuses({.temperatures = {0.5, 0.2, 1}}, "number 2 is 0.2");
  refuses({.temperatures = {0.5}}, "last temperature must be 1");
  refuses({.target = 1}, "strictly between 0 and 1");
  refuses({.blocks = {{"q"}}}, "no parameter named 'q'");
  refuses({.draws = SIZE_MAX}, "draws");
  BOOST_TEST(test::mentions(sample(Coin(), tosses(), {.parameters = {.set = {{"p", 0.2}}}, .run = on_cpu()}).warnings,
                            "no effect on p"));
  test::check_error<ModelError>([] { sample(examples::LocalLevel(), test::nile()); }, {"not a static model"});
}

BOOST_AUTO_TEST_CASE(standard_errors_cover_the_truth) {
  check_coverage(Location(), waves(10), {.particles = 1024, .islands = 16, .draws = 0, .run = on_cpu()},
                 location_evidence(waves(10).column("y")), 100);
}

BOOST_AUTO_TEST_CASE(real_data, *utf::precondition(test::has_references)) { check_references(false, false); }

// Slow tests of their own: see CMakeLists.txt.
BOOST_AUTO_TEST_CASE(real_data_on_opencl, *utf::disabled() * utf::precondition(test::has_references)) {
  check_references(true, true);
}

BOOST_AUTO_TEST_CASE(sonar_errors_are_covered, *utf::disabled() * utf::precondition(test::has_references)) {
  const Data data = test::reference_data("sonar");
  check_regression("sonar", -125.449, test::backends()[0]);
  check_coverage(make_model<examples::LogisticRegression>({}, data), data,
                 {.run = {.device = "cpu", .precision = Precision::Single}}, -125.449, 40);
}

BOOST_AUTO_TEST_SUITE_END()
