// The marginal filter and its smoothers, against the exact method and against the bootstrap filter.

#include "common/reference.hpp"
#include "filter/kalman.hpp"
#include "integrated/exact_answers.hpp"
#include "models/trend_inflation.hpp"

using namespace shoal;
using namespace shoal::test;

namespace {

// A linear model. If `disguised`, a term that is always 0 makes u look nonlinear, so that it is sampled and its draws
// are measurements of z.
struct Coupled : Model {
  enum class Moves { NamedDraws, SharedNoise };
  Coupled(Moves moves, bool disguised) : moves(moves), disguised(disguised) {}

  Moves moves;
  bool disguised;
  Parameter zero = parameter("zero", 0);
  State u = state("u");
  States z = states("z", 2);
  Observations y = observations({"a", "b"});
  Derived change = derived("change");

  Real bent() const { return disguised ? u + zero * sin(u) : Real(u); }
  void initial() override {
    draw(u, Normal(0, 1));
    draw(z, Normal(u, 1));
  }
  void move() override {
    draw(u, Normal(0.6 * bent() + z[0], 0.5));
    if (moves == Moves::NamedDraws) {
      draw(z[0], Normal(0.5 * z[0] + 0.3 * z[1] - 0.2 * bent(), 0.4));
      return draw(z[1], Normal(0.9 * z[1], 0.3));
    }
    substeps(dt(), 0.25, [&](const Real& h) {
      z[0] += h * (z[1] - z[0] - 0.2 * bent());
      z[1] += draw(Normal(0, 0.5 * sqrt(h)));
    });
  }
  void observe() override {
    draw(y[0], Normal(u, 1));
    draw(y[1], Normal(z[1] - 0.5 * previous(z[0], 0), 0.7));
  }
  void derive() override { change = z[0] - previous(z[0], 0) + u - previous(u, 0); }
};

const Data coupled_data = {{"a", {0.3, 1.2, NAN, 0.1, -1.5, -0.7, 0.4, 1}},
                           {"b", {0.5, 0.1, -0.4, NAN, -0.9, 0, 0.8, 0.2}}};
constexpr std::size_t marginal_particles = 20'000;

// Four standard errors, if a twentieth of the particles are effective.
void check_close_estimates(const EstimateList& found, const EstimateList& wanted, std::size_t first_row = 0) {
  BOOST_REQUIRE_EQUAL(found.size(), wanted.size());
  for (std::size_t k = 0; k < wanted.size(); ++k) {
    for (std::size_t row = first_row; row < wanted[k].mean.size(); ++row) {
      BOOST_TEST_INFO_SCOPE(wanted[k].name << " at row " << row);
      const double tolerance = 4 * wanted[k].sd[row] / std::sqrt(marginal_particles / 20.0);
      BOOST_CHECK_SMALL(found[k].mean[row] - wanted[k].mean[row], tolerance);
      BOOST_CHECK_SMALL(found[k].sd[row] - wanted[k].sd[row], tolerance);
      if (!wanted[k].quantiles.empty())
        BOOST_CHECK_SMALL(found[k].quantiles[0][row] - wanted[k].quantiles[0][row], 1.5 * tolerance);
    }
  }
}

FilterResult replicated(const Model& model, const Data& data, FilterMethod method, std::size_t particles,
                        std::size_t count) {
  return filter(model, data,
                {.particles = particles, .method = method, .replicates = count, .moments = false, .run = on_cpu()});
}

double variance_of(const FilterResult& result) {
  Sample sample;
  for (const double log_likelihood : result.replicates) sample.add(log_likelihood);
  return sample.variance();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(marginal_method)

BOOST_AUTO_TEST_CASE(filters_as_the_exact_method_does) {
  for (const Coupled::Moves moves : {Coupled::Moves::NamedDraws, Coupled::Moves::SharedNoise}) {
    FilterOptions options = {.method = FilterMethod::Exact, .predicted = true, .quantiles = {0.25}, .run = on_cpu()};
    const FilterResult wanted = filter(Coupled(moves, false), coupled_data, options);
    for (const TestBackend& backend : backends()) {
      if (moves == Coupled::Moves::SharedNoise && &backend != backends().data()) continue;
      BOOST_TEST_INFO_SCOPE(backend);
      options.method = FilterMethod::Marginal, options.run = on(backend);
      options.particles = marginal_particles / 100, options.replicates = 100;
      const FilterResult found = filter(Coupled(moves, true), coupled_data, options);
      BOOST_CHECK_GT(found.standard_error.value(), 1e-4);
      BOOST_CHECK_SMALL(found.log_likelihood - wanted.log_likelihood, 4 * found.standard_error.value());
      check_close_estimates(found.filtered, wanted.filtered);
      check_close_estimates(found.predicted, wanted.predicted);
    }
  }
}

BOOST_AUTO_TEST_CASE(smooths_as_the_exact_method_does) {
  for (const Coupled::Moves moves : {Coupled::Moves::NamedDraws, Coupled::Moves::SharedNoise}) {
    SmoothOptions options = {
        .particles = marginal_particles, .quantiles = {0.25}, .method = FilterMethod::Exact, .run = on_cpu()};
    const Smoothing wanted = smooth(Coupled(moves, false), coupled_data, options);
    options.method = FilterMethod::Marginal;
    const Smoothing found = smooth(Coupled(moves, true), coupled_data, options);
    BOOST_CHECK(found.smoother == (moves == Coupled::Moves::NamedDraws ? Smoother::Backward : Smoother::Genealogy));
    check_close_estimates(found.smoothed, wanted.smoothed);
    // The last rows have seen all of the data, and the ring of the history has come round.
    options.lag = 4;
    check_close_estimates(smooth(Coupled(moves, true), coupled_data, options).smoothed, wanted.smoothed, 3);
  }
}

BOOST_AUTO_TEST_CASE(agrees_with_the_bootstrap_filter_on_a_nonlinear_model) {
  const Data data = {{"inflation", {2.3, 2.7, 0.3, 2.3, 0.1, 2.7, NAN, 1.2, 5.4, 4.8, 9.1, 3.3}}};
  const FilterResult wanted = replicated(examples::TrendInflation(), data, FilterMethod::Bootstrap, 5000, 40);
  const FilterResult found = replicated(examples::TrendInflation(), data, FilterMethod::Marginal, 500, 40);
  BOOST_CHECK_SMALL(found.log_likelihood - wanted.log_likelihood,
                    4 * std::hypot(found.standard_error.value(), wanted.standard_error.value()));
}

// The ratio of the variances is near 5 for any number of particles, and these replicates measure it to about 15%.
// What is left comes from the 1980s and 1990s, when the log variances fall further than the rows before foretell.
BOOST_AUTO_TEST_CASE(has_less_variance_on_us_inflation, *boost::unit_test::precondition(has_references)) {
  const Data data = reference_data("us_inflation").rename("y", "inflation");
  const FilterResult plain = replicated(examples::TrendInflation(), data, FilterMethod::Bootstrap, 1000, 200);
  const FilterResult found = replicated(examples::TrendInflation(), data, FilterMethod::Marginal, 1000, 200);
  BOOST_CHECK_GT(variance_of(plain), 3 * variance_of(found));
  const FilterResult wanted = replicated(examples::TrendInflation(), data, FilterMethod::Bootstrap, 20'000, 20);
  BOOST_CHECK_SMALL(found.log_likelihood - wanted.log_likelihood,
                    4 * std::hypot(found.standard_error.value(), wanted.standard_error.value()));
}

BOOST_AUTO_TEST_SUITE_END()
