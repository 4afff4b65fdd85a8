// Simulation-based calibration of pmmh() under each filter (Talts, Betancourt, Simpson, Vehtari and Gelman 2018). If
// the parameters and the data are drawn from the model, the rank of the truth among posterior draws is uniform.

#include <shoal/shoal.hpp>

#include "common/backends.hpp"

using namespace shoal;
using test::on_cpu;
namespace utf = boost::unit_test;

namespace {

struct Linear : Model {
  Parameter mu = parameter("mu"), sigma = parameter("sigma", 0.5);
  State x = state("x");
  Observed y = observed("y");

  void prior() override {
    draw(mu, Normal(1, 0.7));
    draw(sigma, Gamma(4, 0.15));
  }
  void initial() override { draw(x, Normal(mu, sigma)); }
  void move() override { draw(x, Normal(expected(), sigma)); }
  void observe() override { draw(y, Normal(x, 0.5)); }
  Real expected() const { return mu + 0.6 * (x - mu); }
};

struct Counted : Linear {
  void observe() override { draw(y, Poisson(exp(x))); }
};

struct Proposing : Linear {
  void propose() override { draw(x, Normal((expected() + y) / 2, 0.6)); }
};

struct LookingAhead : Linear {
  void look_ahead() override { draw(y, Normal(expected(), 1.2)); }
};

// Given the variance of its noise, x is linear and Gaussian.
struct Heteroscedastic : Linear {
  State h = state("h");
  void initial() override { draw(h, Normal(-1, 0.5)), Linear::initial(); }
  void move() override { draw(h, Normal(0.5 * h - 0.5, 0.5)), Linear::move(); }
  void observe() override { draw(y, Normal(x, exp(h))); }
};

// It ranks each parameter, and the first state. 27.9 is the 99.9% point of a chi-squared of 9.
void calibrate(const Model& model, FilterMethod method, std::uint64_t seed) {
  constexpr std::size_t sets = 200, rows = 8, chains = 3, draws = 13;
  const Simulation truth =
      simulate(model, {.paths = {.count = sets, .keep = sets}, .prior = true, .rows = rows, .run = on_cpu(seed)});
  std::array<std::array<double, 10>, 3> bins = {};
  for (std::size_t set = 0; set < sets; ++set) {
    const PmmhResult fit = pmmh(model, truth.table(set),
                                {.chains = chains,
                                 .draws = draws,
                                 .warmup = 120,
                                 .thin = 15,
                                 .particles = 24,
                                 .keep_paths = true,
                                 .method = method,
                                 .run = on_cpu(1000 * seed + set)});
    BOOST_REQUIRE(fit.method == method);
    for (std::size_t k = 0; k < bins.size(); ++k) {
      const double value = k < 2 ? truth.parameters[k].second[set] : truth.paths[0].second[set * rows];
      std::size_t rank = 0;
      for (std::size_t i = 0; i < chains * draws; ++i) {
        rank += (k < 2 ? fit.parameters[k].second[i] : fit["x"][i * rows]) < value;
      }
      ++bins[k][rank / 4];
    }
  }
  for (const std::array<double, 10>& counts : bins) {
    double statistic = 0;
    for (const double count : counts) statistic += std::pow(count - sets / 10.0, 2) / (sets / 10.0);
    BOOST_TEST_MESSAGE(name_of(method) << ": chi-squared " << statistic);
    BOOST_TEST(statistic < 27.9);
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(slow)

BOOST_AUTO_TEST_CASE(calibration_bootstrap, *utf::disabled()) { calibrate(Counted(), FilterMethod::Bootstrap, 1); }
BOOST_AUTO_TEST_CASE(calibration_guided, *utf::disabled()) { calibrate(Proposing(), FilterMethod::Guided, 2); }
BOOST_AUTO_TEST_CASE(calibration_auxiliary, *utf::disabled()) { calibrate(LookingAhead(), FilterMethod::Auxiliary, 3); }
BOOST_AUTO_TEST_CASE(calibration_exact, *utf::disabled()) { calibrate(Linear(), FilterMethod::Exact, 4); }
BOOST_AUTO_TEST_CASE(calibration_marginal, *utf::disabled()) {
  calibrate(Heteroscedastic(), FilterMethod::Marginal, 5);
}
BOOST_AUTO_TEST_CASE(calibration_twisted, *utf::disabled()) { calibrate(Counted(), FilterMethod::Twisted, 6); }

BOOST_AUTO_TEST_SUITE_END()
