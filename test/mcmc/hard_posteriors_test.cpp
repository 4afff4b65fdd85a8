// Posteriors on which chains can settle in the wrong place, against closed forms and quadrature.

#include <shoal/shoal.hpp>

#include "common/backends.hpp"

using namespace shoal;
using test::on_cpu;
namespace utf = boost::unit_test;

namespace {

// The state plays no part, so the posterior is that of a static model.
struct Idle : Model {
  State x = state("x");
  Observed y = observed("y");
  void initial() override { draw(x, Normal(0, 1)); }
  void move() override { draw(x, Normal(0, 1)); }
};

// The spike has by far the highest density, and an eighth of the mass.
struct Spike : Idle {
  explicit Spike(double sd = 0.001) : sd(sd) {}
  double sd;
  Parameter p = parameter("p");
  void prior() override { draw(p, Mixture({0.5, 0.5}, {Normal(0, sd), Normal(0, 10)})); }
  void observe() override { draw(y, Normal(p, 1)); }
};

// Two thirds of the posterior are nearer to 1 than any double.
struct Edge : Idle {
  Parameter p = parameter("p", 0.5);
  void prior() override { draw(p, Beta(0.01, 0.01)); }
  void observe() override { draw(y, Bernoulli(p)); }
};

// After counts of 0, half of the posterior is below the smallest double.
struct Underflow : Idle {
  Parameter rate = parameter("rate", 1);
  void prior() override { draw(rate, Gamma(0.001, 1000)); }
  void observe() override { draw(y, Poisson(rate)); }
};

struct Vague : Idle {
  Parameter variance = parameter("variance", 1), mu = parameter("mu");
  void prior() override {
    draw(variance, InverseGamma(0.001, 0.001));
    draw(mu, Normal(0, 10 * sqrt(variance)));
  }
  void observe() override { draw(y, Normal(mu, sqrt(variance))); }
};

struct Funnel : Idle {
  Parameter centre = parameter("centre"), spread = parameter("spread", 1), mu = parameter("mu");
  void prior() override {
    draw(centre, Normal(0, 5));
    draw(spread, Exponential(0.5));
    draw(mu, Normal(centre, spread));
  }
  void observe() override { draw(y, Normal(mu, 1)); }
};

// Two narrow modes, at 2 and -2, that no random walk can cross between. The prior sets their masses.
struct Mirrored : Idle {
  Parameter p = parameter("p");
  void prior() override { draw(p, Normal(1, 2)); }
  void observe() override { draw(y, Normal(abs(p), 0.001)); }
};

const std::vector<double> eight = {-3.1, 0.4, 4.2, 1.5, -1.8, 6.0, 2.7, -0.6};

// The reported error must be small, and must cover the truth.
void check_mean(const ChainResult& result, const std::string& name, double exact, double largest_error) {
  const DrawSummary& found = result.summary[name];
  BOOST_TEST_CONTEXT(name << " is " << found.mean << " with an error of " << found.standard_error) {
    BOOST_TEST(found.standard_error < largest_error);
    BOOST_TEST(std::abs(found.mean - exact) < 4.5 * found.standard_error);
  }
}

PmmhResult fit_funnel(const std::vector<double>& values, const RunOptions& run) {
  Data panel = {{"y", values}};
  panel.add_text("unit", {"A", "B", "C", "D", "E", "F", "G", "H"});
  return pmmh(Funnel(), panel, {.per_unit = {"mu"}, .data = {.unit = "unit"}, .run = run});
}

void check_hard_posteriors(std::uint64_t seed) {
  BOOST_TEST_INFO_SCOPE("seed " << seed);
  const RunOptions run = on_cpu(seed);
  check_mean(pmmh(Spike(), {{"y", {1.9, 2.4}}}, {.run = run}), "p", 1.872, 0.03);
  check_mean(pmmh(Vague(), {{"y", eight}}, {.run = run}), "mu", 1.161, 0.03);
  const Data ones = {{"y", std::vector<double>(5, 1)}};
  check_mean(pmmh(Edge(), ones, {.run = run}), "p", 5.01 / 5.02, 0.0005);
  check_mean(pgibbs(Edge(), ones, {.run = run}), "p", 5.01 / 5.02, 0.0005);
  check_mean(fit_funnel(eight, run), "spread", 2.997, 0.03);
}

double share_below(const std::vector<double>& draws, double limit) {
  return static_cast<double>(std::ranges::count_if(draws, [&](double x) { return x < limit; })) /
         static_cast<double>(draws.size());
}

}  // namespace

BOOST_AUTO_TEST_SUITE(hard_posteriors)

BOOST_AUTO_TEST_CASE(spike_vague_edge_and_funnel) { check_hard_posteriors(21); }

BOOST_AUTO_TEST_CASE(a_spike_of_any_width_has_its_mass) {
  const Data data = {{"y", {1.9, 2.4}}};
  check_mean(pmmh(Spike(1e-9), data, {.run = on_cpu(1)}), "p", 1.872, 0.03);
  check_mean(pgibbs(Spike(1e-9), data, {.thin = 1, .run = on_cpu(2)}), "p", 1.872, 0.03);
}

// The units hardly differ, so most of the posterior is in the funnel's neck. With the centre and the units integrated
// out, the data is normal, and the spread's posterior is found on a grid.
BOOST_AUTO_TEST_CASE(the_neck_of_a_funnel_is_explored) {
  const std::vector<double> values = {1.8, 0.8, -0.2, 0.6, -0.1, 0.1, 1.6, 0.7};
  const DrawSummary sample = summarise_weighted("", values, {});
  double mass = 0, moment = 0;
  for (int i = 0; i < 2000; ++i) {
    const double spread = 0.005 * (i + 0.5), within = 1 + spread * spread, of_mean = 25 + within / 8;
    const double exponent =
        -0.5 * spread - 4 * sample.sd * sample.sd / within - sample.mean * sample.mean / of_mean / 2;
    const double density = std::exp(exponent) * std::pow(within, -3.5) / std::sqrt(of_mean);
    mass += density, moment += density * spread;
  }
  const PmmhResult result = fit_funnel(values, on_cpu(7));
  check_mean(result, "spread", moment / mass, 0.01);
  BOOST_TEST(result.warnings.empty());
}

BOOST_AUTO_TEST_CASE(chains_cross_between_modes_in_proportion_to_their_masses) {
  const PmmhResult result = pmmh(Mirrored(), {{"y", {2}}}, {.run = on_cpu(3)});
  check_mean(result, "p", 2 * std::tanh(0.5), 0.05);
  BOOST_TEST(result.warnings.empty());
}

// The posterior is Gamma(0.001, 1 / 3.001), whose CDF near 0 is (3.001 x)^0.001 / Gamma(1.001).
BOOST_AUTO_TEST_CASE(mass_below_the_smallest_double_is_counted) {
  const PmmhResult result = pmmh(Underflow(), {{"y", {0, 0, 0}}}, {.run = on_cpu(4)});
  const double exact = std::pow(3.001e-300, 0.001) / std::tgamma(1.001);
  BOOST_TEST(std::abs(share_below(result["rate"], 1e-300) - exact) < 4 * 0.5 / std::sqrt(2000));
}

// The model fails from some distance on. Only the rare long steps of the random walk reach the further one.
BOOST_AUTO_TEST_CASE(only_failures_near_the_posterior_give_a_warning) {
  struct Fenced : Idle {
    explicit Fenced(double fence) : fence(fence) {}
    double fence;
    Parameter p = parameter("p");
    void prior() override { draw(p, Normal(0, 1)); }
    void observe() override { draw(y, Normal(p, select(p < fence, 1, -1))); }
  };
  const PmmhResult far = pmmh(Fenced(20), {{"y", {0}}}, {.run = on_cpu(8)});
  BOOST_TEST((far.failed > 0 && far.warnings.empty()));
  const PmmhResult near = pmmh(Fenced(4), {{"y", {0}}}, {.run = on_cpu(8)});
  BOOST_TEST_REQUIRE(near.warnings.size() == 1U);
  BOOST_TEST(near.warnings[0].find("failed a check") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(a_chain_that_never_moved_has_no_effective_sample_size) {
  std::vector<double> draws(400, 1);
  const DrawSummary frozen = summarise_chains("x", draws, 4);
  BOOST_TEST((frozen.ess_bulk == 0 && frozen.ess_tail == 0 && std::isnan(frozen.standard_error)));
  // One chain takes independent draws around the value at which the others are stuck.
  for (std::uint64_t i = 0, state = 1; i < 100; ++i) {
    state = state * 48271 % 2147483647;
    draws[i] = 0.5 + static_cast<double>(state) / 2147483647;
  }
  BOOST_TEST(summarise_chains("x", draws, 4).ess_bulk < 150);
}

BOOST_AUTO_TEST_CASE(chains_start_where_they_are_told_to) {
  const PmmhOptions options = {
      .draws = 4, .warmup = 0, .parameters = {.starts = {{{"p", 2}}, {{"p", -2}}}}, .run = on_cpu(5)};
  const std::vector<double> draws = pmmh(Mirrored(), {{"y", {2}}}, options)["p"];
  for (std::size_t at = 0; at < draws.size(); ++at) BOOST_TEST(std::abs(draws[at] - (at / 4 % 2 == 0 ? 2 : -2)) < 0.01);
  const auto from = [](double p) {
    struct Even : Edge {
      void prior() override { draw(p, Uniform(0, 1)); }
    };
    return pmmh(Even(), {{"y", {1}}},
                {.draws = 4, .warmup = 0, .parameters = {.starts = {{{"p", p}}}}, .run = on_cpu(6)});
  };
  BOOST_TEST(from(1)["p"][0] > 0.999);
  BOOST_CHECK_THROW(from(1.5), InputError);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(slow)

BOOST_AUTO_TEST_CASE(twenty_seeds, *utf::disabled()) {
  for (std::uint64_t seed = 1; seed <= 20; ++seed) check_hard_posteriors(seed);
}

BOOST_AUTO_TEST_SUITE_END()
