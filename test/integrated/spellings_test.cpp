// Less usual models that the exact and marginal methods accept, against the bootstrap filter.

#include "integrated/exact_answers.hpp"

using namespace shoal;
using namespace shoal::test;

namespace {

struct OneSeries : Model {
  State x = state("x");
  Observed y = observed("y");
  void initial() override { draw(x, Normal(0, 1)); }
  void move() override { draw(x, Normal(0.8 * x, 0.5)); }
  void observe() override { draw(y, Normal(x, 1)); }
};

struct LogNormalSeries : OneSeries {
  void observe() override { draw(y, LogNormal(fma(x, 2, 0.1), 1)); }
};

struct TiltedSeries : OneSeries {
  void observe() override { factor(log_density(Normal(x, 0.8), y) - log_density(Normal(0, 4), x) + 0.3 * x); }
};

struct SumOfSquares : OneSeries {
  void observe() override {
    Real squares = 0;
    repeat(y, [&](const Real& k) { squares += pow(x - k, 2); });
    factor(-squares / 8);
  }
};

struct Accumulated : OneSeries {
  State total = counter("total");
  Accumulated() { start_at(0); }
  void move() override {
    substeps(time(), dt(), 0.2, [&](const Real& t, const Real& h) {
      total += h * x;
      x += h * (sin(t) - x) + draw(Normal(0, sqrt(h)));
    });
  }
  void observe() override { draw(y, Normal(total + 0.3 * select(missing(previous(y, 0)), 0, previous(y, 0)), 1)); }
};

struct Noiseless : OneSeries {
  void initial() override { x = 1; }
  void move() override { x = 1 + sin(x); }
};

struct Urns : OneSeries {
  States balls = states("balls", 2);
  void initial() override { x = 0, balls = Vector{2, 1}; }
  void move() override {
    draw(balls, Multinomial(3, {1 + balls[0], 1 + balls[1]}));
    x = 0.1 * balls[0] + select(time() > 3, 1, draw(Bernoulli(0.5)));
  }
};

// The rest need particles.
struct Switching : OneSeries {
  State regime = state("regime");
  Parameters slope = parameters("slope", {0.9, -0.5});
  void initial() override { OneSeries::initial(), regime = 0; }
  void move() override {
    draw(regime, Bernoulli(0.2 + 0.6 * regime));
    branch(regime == 1, [&] { x += draw(Normal(1, 1)); });
    draw(x, Normal(slope[regime] * x, 0.5));
  }
};

struct ScaleMixture : OneSeries {
  void observe() override { draw(y, Normal(x, 1 / sqrt(draw(Gamma(2, 0.5))))); }
};

struct DriftingSlope : OneSeries {
  State slope = state("slope");
  void initial() override { OneSeries::initial(), draw(slope, Normal(0.5, 0.3)); }
  void move() override {
    draw(slope, Normal(slope, 0.1));
    draw(x, Normal(slope * x, 0.5));
  }
};

// The position has no noise of its own, so its draw fixes the last velocity.
struct BentPosition : OneSeries {
  State velocity = state("velocity");
  void initial() override { OneSeries::initial(), draw(velocity, Normal(0, 0.5)); }
  void move() override { x += velocity, velocity += draw(Normal(-0.2 * tanh(x), 0.3)); }
};

template <class M>
void check_against_bootstrap(FilterMethod method) {
  BOOST_TEST_INFO_SCOPE(class_name(M()));
  const Data data = {{"y", {1, 2, NAN, 1, 3, 2}}};
  constexpr double particles = 2000, replicates = 50;
  FilterOptions options = {.particles = 2000, .method = FilterMethod::Bootstrap, .replicates = 50, .run = on_cpu()};
  const FilterResult wanted = filter(M(), data, options);
  options.method = method;
  const FilterResult found = filter(M(), data, options);
  BOOST_CHECK_SMALL(found.log_likelihood - wanted.log_likelihood,
                    4 * std::hypot(found.standard_error.value(), wanted.standard_error.value()) + 1e-12);
  const Smoothing smoothed = smooth(M(), data, {.particles = 20'000, .method = method, .run = on_cpu()});
  const Smoothing plain = smooth(M(), data, {.particles = 20'000, .method = FilterMethod::Bootstrap, .run = on_cpu()});
  for (std::size_t k = 0; k < wanted.filtered.size(); ++k) {
    const Estimates& last = wanted.filtered[k];
    const double error = last.sd.back() / std::sqrt(particles * replicates / 20);
    BOOST_CHECK_SMALL(found.filtered[k].mean.back() - last.mean.back(), 4 * error + 1e-12);
    BOOST_CHECK_SMALL(found.filtered[k].sd.back() - last.sd.back(), 4 * error + 1e-12);
    BOOST_CHECK_SMALL(
        smoothed.smoothed[k].mean[2] - plain.smoothed[k].mean[2],
        4 * plain.smoothed[k].sd[2] * std::sqrt(1 / plain.ancestors[2] + 1 / smoothed.ancestors[2]) + 1e-12);
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(spellings)

BOOST_AUTO_TEST_CASE(of_exact_models) {
  check_against_bootstrap<LogNormalSeries>(FilterMethod::Exact);
  check_against_bootstrap<TiltedSeries>(FilterMethod::Exact);
  check_against_bootstrap<SumOfSquares>(FilterMethod::Exact);
  check_against_bootstrap<Accumulated>(FilterMethod::Exact);
  check_against_bootstrap<Noiseless>(FilterMethod::Exact);
  check_against_bootstrap<Urns>(FilterMethod::Exact);
}

BOOST_AUTO_TEST_CASE(of_conditionally_linear_models) {
  check_against_bootstrap<Switching>(FilterMethod::Marginal);
  check_against_bootstrap<ScaleMixture>(FilterMethod::Marginal);
  check_against_bootstrap<DriftingSlope>(FilterMethod::Marginal);
  check_against_bootstrap<BentPosition>(FilterMethod::Marginal);
}

BOOST_AUTO_TEST_SUITE_END()
