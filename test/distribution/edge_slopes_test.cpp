// Derivatives where an argument or a value is at the edge of its range, against one-sided differences.

#include <boost/test/unit_test.hpp>
#include <shoal/compiler/derivative.hpp>
#include <shoal/distribution/distributions.hpp>
#include <shoal/trace/math.hpp>

#include "common/compiled.hpp"

using namespace shoal;

namespace {

using R = const Real&;

struct Edge {
  const char* name;
  double at, inward;
  std::function<Real(R)> function;
};

std::vector<Edge> edges() {
  return {
      {"no successes", 0, 1, [](R p) { return log_density(Binomial(7, p), 0); }},
      {"all successes", 1, -1, [](R p) { return log_density(Binomial(7, p), 7); }},
      {"an empty component", 0, 1,
       [](R w) {
         return log_density(Mixture({w, 1 - w}, {Normal(0, 1), Normal(2, 1)}), 0);
       }},
      {"no trials", 0, 1, [](R p) { return log_density(Binomial(0, p), 0); }},
      {"binomial cdf of 0", 0, 1, [](R p) { return log_cdf(Binomial(7, p), 0); }},
      {"binomial cdf of 1", 0, 1, [](R p) { return log_cdf(Binomial(7, p), 1); }},
      {"binomial survival", 1, -1, [](R p) { return log_survival(Binomial(7, p), 6); }},
      {"Bernoulli", 0, 1, [](R p) { return log_density(Bernoulli(p), 0) + 2 * log_cdf(Bernoulli(p), 0); }},
      {"Poisson", 0, 1, [](R m) { return log_density(Poisson(m), 0); }},
      {"Poisson cdf of 0", 0, 1, [](R m) { return log_cdf(Poisson(m), 0); }},
      {"Poisson cdf of 2", 0, 1, [](R m) { return log_cdf(Poisson(m), 2); }},
      {"negative binomial", 0, 1, [](R m) { return log_density(NegativeBinomial(m, 3), 0); }},
      {"negative binomial cdf", 0, 1, [](R m) { return log_cdf(NegativeBinomial(m, 3), 0); }},
      {"geometric", 1, -1, [](R p) { return log_density(Geometric(p), 0); }},
      {"geometric cdf of 0", 1, -1, [](R p) { return log_cdf(Geometric(p), 0); }},
      {"geometric cdf of 2", 1, -1, [](R p) { return log_cdf(Geometric(p), 2); }},
      {"categorical", 0, 1,
       [](R w) {
         return log_density(Categorical({w, 1, 2}), 1) + log_cdf(Categorical({w, 1, 2}), 1);
       }},
      {"multinomial", 0, 1,
       [](R w) {
         return log_density(Multinomial(5, {w, 1, 2}), {0, 2, 3});
       }},
      {"one exit shut", 0, 1,
       [](R r) {
         return log_density(EulerMultinomial(5, {r, 1}, 0.5), {0, 2});
       }},
      {"every exit shut", 0, 1,
       [](R r) {
         return log_density(EulerMultinomial(5, {r, 0}, 0.5), {0, 0});
       }},
      {"no duration", 0, 1,
       [](R h) {
         return log_density(EulerMultinomial(5, {1, 2}, h), {0, 0});
       }},
      {"no excess zeros", 0, 1,
       [](R w) {
         return log_density(Mixture({w, 1 - w}, {Poisson(0), Poisson(2)}), 0);
       }},
      {"no excess zeros, at 3", 0, 1,
       [](R w) {
         return log_density(Mixture({w, 1 - w}, {Poisson(0), Poisson(2)}), 3);
       }},
      {"only excess zeros", 1, -1,
       [](R w) {
         return log_density(Mixture({w, 1 - w}, {Poisson(0), Poisson(2)}), 0);
       }},
      {"mixture cdf", 0, 1,
       [](R w) {
         return log_cdf(Mixture({w, 1}, {Normal(0, 1), Normal(2, 1)}), 1);
       }},
      {"a likely empty component", 0, 1,
       [](R m) {
         return log_density(Mixture({1, 0}, {Normal(m, 1), Normal(50, 1)}), 50);
       }},
      {"mixture of vectors", 0, 1,
       [](R w) {
         return log_density(MultivariateMixture({w, 1}, {Dirichlet({1, 2}), Dirichlet({3, 1})}), {0.4, 0.6});
       }},
      {"exponential", 0, 1, [](R x) { return log_density(Exponential(2), x) + log_survival(Exponential(3), x); }},
      {"gamma", 0, 1, [](R x) { return log_density(Gamma(1, 2), x) + log_survival(Gamma(1, 3), x); }},
      {"gamma's scale", 2, 1, [](R s) { return log_density(Gamma(1, s), 0) + log_survival(Gamma(2, s), 0); }},
      {"Weibull", 0, 1, [](R x) { return log_density(Weibull(1, 2), x) + log_survival(Weibull(1, 3), x); }},
      {"Weibull's scale", 2, 1, [](R s) { return log_density(Weibull(1, s), 0) + log_survival(Weibull(2, s), 0); }},
      {"log-normal", 0, 1, [](R x) { return log_survival(LogNormal(0, 1), x) + log_survival(InverseGamma(2, 1), x); }},
      {"beta at 0", 0, 1, [](R x) { return log_density(Beta(1, 3), x) + log_survival(Beta(1, 2), x); }},
      {"beta at 1", 1, -1, [](R x) { return log_density(Beta(3, 1), x) + log_cdf(Beta(2, 1), x); }},
      {"beta's other shape", 3, 1, [](R b) { return log_density(Beta(1, b), 0); }},
      {"Dirichlet", 0, 1,
       [](R x) {
         return log_density(Dirichlet({1, 2, 3}), {x, 0.5 - x, 0.5});
       }},
      {"uniform", 2, -1, [](R x) { return log_cdf(Uniform(0, 2), x) + log_survival(Uniform(x - 1, 4), 1); }},
      {"truncated value", 0, 1,
       [](R x) { return log_density(TruncatedNormal(1, 1, 0, 3), x) + log_survival(TruncatedNormal(1, 2, 0, 3), x); }},
      {"truncated mean", 0, 1, [](R m) { return log_density(TruncatedNormal(m, 1, 0, INFINITY), 1); }},
      {"no concentration", 0, 1, [](R k) { return log_density(VonMises(1, k), 2); }},
  };
}

test::Code slope_of(const Edge& edge) {
  return [function = edge.function](const test::Reals& in) {
    const ValueAndGradient found = value_and_gradient([&](const Vector& v) { return function(v[0]); }, {in[0]});
    return test::Reals{found.value, found.gradient[0]};
  };
}

void check(const Edge& edge, const test::Values& found, double tolerance) {
  BOOST_TEST_INFO_SCOPE(edge.name);
  const double step = 1e-5 * edge.inward;
  const auto value = [&](int steps) {
    return test::interpreted([&](const test::Reals& in) { return test::Reals{edge.function(in[0])}; },
                             {edge.at + steps * step})[0];
  };
  const double slope = (4 * value(1) - 3 * value(0) - value(2)) / (2 * step);
  BOOST_TEST(std::abs(found[0] - value(0)) <= tolerance * (1 + std::abs(value(0))));
  BOOST_TEST(std::abs(found[1] - slope) <= tolerance * (1 + std::abs(slope)));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(edge_slopes)

BOOST_AUTO_TEST_CASE(every_law_has_its_slope_from_inside) {
  for (const Edge& edge : edges()) {
    check(edge, test::interpreted(slope_of(edge), {edge.at}), 1e-6);
    check(edge, test::interpreted(slope_of(edge), {edge.at}, Precision::Single), 1e-4);
  }
}

BOOST_AUTO_TEST_CASE(backends_agree) {
  const std::vector<Edge> all = edges();
  const std::vector<test::Code> pieces = {slope_of(all[0]), slope_of(all[1]), slope_of(all[2])};
  for (const test::TestBackend& backend : test::backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const test::Compiled compiled(backend, pieces, 1, 2);
    for (std::size_t k = 0; k < pieces.size(); ++k) check(all[k], compiled(k, {{all[k].at}})[0], 1e-4);
  }
}

BOOST_AUTO_TEST_SUITE_END()
