// The fits' choice of filter, their independence of the number of threads, and SMC^2 over a stream.

#include <shoal/shoal.hpp>

#include "algorithm/diagnostics/pareto.hpp"
#include "inference/exact.hpp"
#include "twisted/models.hpp"

using namespace shoal;
using examples::LocalLevel;
using test::bits_of;
using test::first_flows;
using test::on_cpu;

namespace {

struct FittedCounts : test::PoissonCounts {
  void prior() override { draw(mu, Normal(3, 1)), draw(sigma, Gamma(3, 0.1)); }
};

struct FittedSquares : test::Squared {
  void prior() override { draw(sigma, Gamma(20, 0.025)); }
};

// A third of the prior fails a check, and whole numbers leave only the random walk.
struct Tosses : Model {
  Parameter trials = parameter("trials", 10), share = parameter("share", 0.5);
  State noise = state("noise");
  Observed y = observed("y");

  void prior() override { draw(trials, Poisson(9)), draw(share, Normal(0.5, 0.5)); }
  void initial() override { draw(noise, Normal(0, 0.1)); }
  void move() override { draw(noise, Normal(0, 0.1)); }
  void observe() override { draw(y, Binomial(trials, share * inv_logit(3 + noise))); }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(methods_of_fits)

BOOST_AUTO_TEST_CASE(pmmh_takes_the_best_filter_and_names_it) {
  const PmmhOptions options = {.draws = 50, .warmup = 100, .run = on_cpu(1)};
  const PmmhResult linear = pmmh(LocalLevel(), {{"flow", first_flows(20)}}, options);
  BOOST_TEST((linear.method == FilterMethod::Exact && linear.log_likelihood_sd == 0));
  const PmmhResult counts = pmmh(FittedCounts(), test::simulated(FittedCounts(), 150), options);
  BOOST_TEST((counts.method == FilterMethod::Twisted && counts.particles < 64), counts.method_reason);
  const PmmhResult squares = pmmh(FittedSquares(), test::simulated(FittedSquares(), 100), options);
  BOOST_TEST((squares.method == FilterMethod::Bootstrap), squares.method_reason);
  BOOST_TEST(
      (smc2(LocalLevel(), {{"flow", first_flows(5)}}, {.draws = 50, .run = on_cpu(2)}).method == FilterMethod::Exact));
}

// With more threads the chains look further ahead, and filter many proposals that they never make.
BOOST_AUTO_TEST_CASE(looking_ahead_changes_no_draw_and_no_count) {
  const auto check = [](const Model& model, const Data& data, PmmhOptions options) {
    options.draws = 150, options.warmup = 100;
    options.run = on_cpu(3, Precision::Double, 1);
    PmmhResult alone = pmmh(model, data, options);
    options.run = on_cpu(3, Precision::Double, 24);
    const PmmhResult shared = pmmh(model, data, options);
    BOOST_TEST(bits_of(alone.dataset()) == bits_of(shared.dataset()));
    BOOST_TEST(alone.warnings == shared.warnings);
    BOOST_TEST((alone.failed == shared.failed && alone.collapsed == shared.collapsed));
    return alone;
  };
  BOOST_TEST(check(Tosses(), {{"y", {7, 8}}}, {.particles = 100}).failed > 0);
  Data data = test::simulated(FittedCounts(), 12);
  check(FittedCounts(), data, {.keep_paths = true, .method = FilterMethod::Twisted});
  check(FittedCounts(), data, {.chains = 3, .method = FilterMethod::Bootstrap});
  Data panel = {{"y", data.column("y")}};
  panel.add_text("town", {"a", "a", "a", "a", "a", "b", "b", "b", "b", "b", "b", "b"});
  check(FittedCounts(), panel, {.per_unit = {"mu"}, .data = {.unit = "town"}});
}

// U^-k has a Pareto tail of shape k, where U is uniform.
BOOST_AUTO_TEST_CASE(the_pareto_shape_is_that_of_the_tail) {
  for (const double shape : {0.2, 1.0}) {
    std::vector<double> log_weights(4000);
    for (int i = 0; i < 4000; ++i) log_weights[i] = -shape * std::log((i + 0.5) / 4000);
    BOOST_TEST(std::abs(pareto_shape(log_weights) - shape) < 0.05);
  }
  BOOST_TEST(std::isnan(pareto_shape({0, 1, 2})));
}

// The rows are independent draws from Normal(mean, 1), whose sum is 9.
BOOST_AUTO_TEST_CASE(fits_take_flat_priors_and_factors) {
  struct FlatMean : Model {
    Parameter mean = parameter("mean");
    State x = state("x");
    Observed y = observed("y");
    void prior() override { draw(mean, Flat()); }
    void initial() override { move(); }
    void move() override { draw(x, Normal(mean, 0.6)); }
    void observe() override { draw(y, Normal(x, 0.8)); }
  };
  // Its prior is Normal(2, sqrt(1 / 2)), times exp(-4) / sqrt(4 pi).
  struct Tilted : FlatMean {
    void prior() override { draw(mean, Normal(0, 1)), factor(log_density(Normal(mean, 1), 4)); }
  };
  const Data data = {{"y", {2, 3, 4}}};
  const auto check = [](const DrawSummary& found, double mean, double variance) {
    BOOST_TEST(std::abs(found.mean - mean) < 4 * std::sqrt(variance / 666));
    BOOST_TEST(std::abs(found.sd - std::sqrt(variance)) < 4 * std::sqrt(variance / 666));
  };
  const Smc2Result flat = smc2(FlatMean(), data, {.run = on_cpu(5)}), tilted = smc2(Tilted(), data, {.run = on_cpu(6)});
  check(flat.summary[0], 3, 1.0 / 3);
  BOOST_TEST(std::isnan(flat.log_evidence));
  check(tilted.summary[0], 2.6, 0.2);
  // The prior's mean and the factor act as two more rows, at 0 and 4. The five have a sum of squares of 11.2.
  const double exact = -2 * std::log(2 * M_PI) - std::log(5.0) / 2 - 11.2 / 2;
  BOOST_TEST(std::abs(tilted.log_evidence - exact) < 4 * 3 / std::sqrt(2000));
  check(pmmh(FlatMean(), data, {.draws = 500, .run = on_cpu(7)}).summary[0], 3, 1.0 / 3);
  check(pmmh(Tilted(), data, {.draws = 500, .run = on_cpu(8)}).summary[0], 2.6, 0.2);
}

BOOST_AUTO_TEST_CASE(smc2_of_a_stream_gives_the_bits_of_a_table) {
  const std::vector<double> flows = first_flows(25);
  for (const FilterMethod method : {FilterMethod::Auto, FilterMethod::Bootstrap}) {
    const Smc2Options options = {.draws = 200, .particles = 2, .method = method, .run = on_cpu(4)};
    const LocalLevel model;
    const Smc2Result whole = smc2(model, {{"flow", flows}}, options);
    OnlineSmc2 online(model, options);
    Smc2Result last;
    for (std::size_t row = 0; row < flows.size(); ++row) {
      if (row == 10) {
        BOOST_CHECK_THROW(online.update({{"other", {1}}}), InputError);
        Archive saved;
        saved(online);
        online = OnlineSmc2(model, options);
        Archive(saved.bytes())(online);
      }
      last = online.update({{"flow", {flows[row]}}});
      BOOST_TEST(last.times == std::vector{row + 1.0});
    }
    BOOST_TEST(last.log_evidence == whole.log_evidence);
    BOOST_TEST(last.particles == whole.particles);
    BOOST_TEST(last.sequence["log_q"].mean == std::vector{whole.sequence["log_q"].mean.back()});
    const double mean = summarise_weighted("", online.draws("log_q"), online.weights()).mean;
    BOOST_TEST(mean == whole.sequence["log_q"].mean.back());
  }
}

BOOST_AUTO_TEST_SUITE_END()
