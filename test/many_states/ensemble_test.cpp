// The ensemble Kalman filter, against the Kalman filter and on Lorenz-96.

#include "algorithm/approximate/localisation.hpp"
#include "common/backends.hpp"
#include "common/messages.hpp"
#include "filter/kalman.hpp"
#include "many_states/ring.hpp"
#include "models/coupled_measles.hpp"
#include "models/lorenz96.hpp"

using namespace shoal;
using test::element;

namespace {

FilterOptions by_ensemble(std::size_t particles, const RunOptions& run = test::on_cpu()) {
  return {.particles = particles, .method = FilterMethod::Ensemble, .run = run};
}

struct CorrelatedRing : examples::Ring {
  void observe() override {
    Matrix covariance(sites, sites, 0.5);
    draw(y, MultivariateNormal(x, covariance + Matrix::identity(sites)));
  }
};

// A distribution with no formula for its moments.
struct UnitNormal : Distribution {
  explicit UnitNormal(const Real& mean) : mean(mean) {}
  std::string name() const override { return "UnitNormal"; }
  Real sample() const override { return mean + standard_normal(); }
  Real log_density(const Real& x) const override { return Normal(mean, 1).log_density(x); }
  Real mean;
};

struct SampledRing : examples::Ring {
  void observe() override {
    for (int u = 0; u < sites; ++u) draw(y[u], UnitNormal(x[u]));
  }
};

struct Scalar : Model {
  State x = state("x");
  Observed y = observed("y");
  std::function<void(Scalar&)> how;

  explicit Scalar(std::function<void(Scalar&)> how) : how(std::move(how)) {}
  void initial() override { draw(x, Normal(0, 1)); }
  void move() override { x = 0; }
  void observe() override { how(*this); }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(ensemble_filter)

// A plain NumPy ensemble filter is 23 too low on such data, with an sd of about 5.
BOOST_AUTO_TEST_CASE(a_ring_of_100_sites_is_near_the_kalman_filter) {
  const examples::Ring ring = test::ring_of(100);
  const Data data = test::simulated(ring, 50);
  const double exact = test::RingKalman(data, 100).log_likelihood;
  FilterOptions options = by_ensemble(2000);
  const FilterResult result = filter(ring, data, options);
  options.localisation = 6;
  const double local = filter(ring, data, options).log_likelihood;
  BOOST_TEST_MESSAGE("errors " << result.log_likelihood - exact << " and, localised, " << local - exact);
  BOOST_TEST(std::abs(result.log_likelihood - exact) < 23 + 3 * 5);
  BOOST_TEST(std::abs(local - exact) < 8);
  BOOST_TEST(test::mentions(result.warnings, "approximate"));
}

BOOST_AUTO_TEST_CASE(a_large_ensemble_is_the_kalman_filter_on_every_backend) {
  const examples::Ring ring = test::ring_of(5);
  const Data data = test::with_gaps(test::simulated(ring, 10), 5);
  const test::RingKalman exact(data, 5);
  const auto check = [&](const FilterResult& result) {
    BOOST_TEST(std::abs(result.log_likelihood - exact.log_likelihood) < 0.25);
    BOOST_TEST(result.increments[2] == 0);
    for (std::size_t u = 0; u < 5; ++u) {
      BOOST_TEST(std::abs(result.filtered[element("x", u)].mean.back() - exact.mean[u]) < 0.05);
      BOOST_TEST(std::abs(result.filtered[element("x", u)].sd.back() - exact.sd(u)) < 0.02);
    }
  };
  for (const auto& backend : test::backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    check(filter(ring, data, by_ensemble(20'000, test::on(backend))));
  }
  check(filter(make_model<SampledRing>({{"sites", "5"}}), data, by_ensemble(50'000)));
}

// The first row is normal with the covariance 2 I + 1 1' / 2, whose inverse and determinant are simple.
BOOST_AUTO_TEST_CASE(correlated_observations_are_taken_one_given_another) {
  for (const int sites : {4, 40}) {
    const CorrelatedRing ring = make_model<CorrelatedRing>({{"sites", std::to_string(sites)}});
    Data data = test::simulated(ring, 1);
    data.add("y[1]", {NAN});
    double total = 0, squares = 0;
    for (int u = 0; u < sites; ++u) {
      const double y = u == 1 ? 0 : data.column(element("y", u))[0];
      total += y, squares += y * y;
    }
    const double n = sites - 1;
    const double exact = -(n * std::log(4 * M_PI) + std::log1p(n / 4) + (squares - total * total / (4 + n)) / 2) / 2;
    BOOST_TEST(std::abs(filter(ring, data, by_ensemble(20'000)).log_likelihood - exact) < 0.0125 * sites);
  }
}

BOOST_AUTO_TEST_CASE(lorenz_96_is_tracked_by_40_members) {
  const examples::Lorenz96 model = make_model<examples::Lorenz96>({{"size", "40"}});
  const Data data = test::simulated(model, 1200, {{"move_sd", 0}});
  FilterOptions options = by_ensemble(40);
  options.set = {{"move_sd", 0}}, options.inflation = 1.04;
  const FilterResult result = filter(model, data, options);
  test::Sample error;
  for (std::size_t r = 200; r < 1200; ++r) {
    double squares = 0;
    for (const Estimates& x : result.filtered) squares += std::pow(x.mean[r] - data.column(x.name)[r], 2);
    error.add(std::sqrt(squares / 40));
  }
  BOOST_TEST_MESSAGE("RMSE " << error.mean());
  BOOST_TEST(error.mean() <= 0.23);
}

BOOST_AUTO_TEST_CASE(counts_stay_counts) {
  const examples::CoupledMeasles model = make_model<examples::CoupledMeasles>({{"towns", "4"}});
  const Data data = test::simulated(model, 30);
  const FilterResult result = filter(model, data, by_ensemble(300));
  const Estimates& infectious = result.filtered["I[0]"];
  BOOST_TEST(std::abs(infectious.mean.back() - data.column("I[0]").back()) < 4 * infectious.sd.back());
}

BOOST_AUTO_TEST_CASE(each_distribution_has_the_moments_of_its_draws) {
  const auto check = [](const auto& make) {
    Sampler sampler({.particles = 200'000, .columns = {"x"}, .run = test::on_cpu()});
    const auto step = sampler.add_step([&](Particle& particle) {
      const MeanVariance moments = *make().moments();
      particle.record((draw(make()) - moments.mean) / sqrt(moments.variance));
    });
    const Records::Moments standard = sampler.iterate(step).moments_at(0, 0, 0);
    BOOST_TEST_INFO_SCOPE(make().name());
    BOOST_TEST(std::abs(standard.mean) < 0.01);
    BOOST_TEST(std::abs(standard.sd - 1) < 0.015);
  };
  check([] { return Normal(1, 2); }), check([] { return StudentT(9, 1, 2); }), check([] { return Laplace(1, 2); });
  check([] { return Logistic(1, 2); }), check([] { return Uniform(1, 4); }), check([] { return Beta(2, 5); });
  check([] { return Exponential(3); }), check([] { return Gamma(3, 2); }), check([] { return InverseGamma(12, 2); });
  check([] { return LogNormal(1, 0.4); }), check([] { return Weibull(1.5, 3); }), check([] { return Bernoulli(0.3); });
  check([] { return BernoulliLogit(1); }), check([] { return Binomial(9, 0.3); }), check([] { return Poisson(3); });
  check([] { return BetaBinomial(9, 2, 3); }), check([] { return NegativeBinomial(6, 2); });
  check([] { return Geometric(0.3); }), check([] { return Mixture({1, 3}, {Normal(0, 1), Laplace(4, 2)}); });
}

BOOST_AUTO_TEST_CASE(the_rounds_do_not_grow_with_the_units) {
  for (const int sites : {100, 1000}) {
    const examples::Ring ring = test::ring_of(sites);
    BOOST_TEST(ObservationRounds(BoundModel(ring, {}, {}, DataUse::Describe).outline(), 3).count() == 5);
  }
  BOOST_TEST(gaspari_cohn(0, 4) == 1);
  BOOST_CHECK_CLOSE(gaspari_cohn(2, 4), 5.0 / 24, 1e-9);
  BOOST_CHECK_CLOSE(gaspari_cohn(2.000001, 4), 5.0 / 24, 1e-3);
  BOOST_CHECK_SMALL(gaspari_cohn(3.999, 4), 1e-9);
}

BOOST_AUTO_TEST_CASE(what_it_cannot_take_is_refused) {
  const Data data = {{"y", {1}}};
  const Scalar normal([](Scalar& m) { draw(m.y, Normal(m.x, 1)); });
  const auto run = [&](const Scalar& model, const FilterOptions& options) { filter(model, data, options); };
  test::check_error<ModelError>([&] { run(Scalar([](Scalar& m) { factor(-square(m.y - m.x)); }), by_ensemble(10)); },
                                {"factor()", "ensemble_test.cpp:"});
  test::check_error<ParticleError>([&] { run(Scalar([](Scalar& m) { draw(m.y, Cauchy(m.x, 1)); }), by_ensemble(10)); },
                                   {"Cauchy", "variance"});
  test::check_error<InputError>([&] { run(normal, by_ensemble(1)); }, {"at least 2"});
  test::check_error<InputError>([&] { run(normal, {.method = FilterMethod::Ensemble, .inflation = 0.5}); },
                                {"inflation"});
  test::check_error<ModelError>([&] { run(normal, {.method = FilterMethod::Ensemble, .localisation = 2}); },
                                {"no units"});
}

BOOST_AUTO_TEST_SUITE_END()
