#include <boost/test/unit_test.hpp>
#include <map>
#include <numbers>
#include <shoal/compiler/derivative.hpp>
#include <shoal/distribution/distributions.hpp>
#include <shoal/trace/math.hpp>

#include "common/messages.hpp"
#include "references.hpp"

using namespace shoal;
using namespace shoal::test;

namespace {

constexpr double inf = INFINITY, missing = NAN;

// Each law has three elements and two arguments, which the value follows.
enum Law : std::size_t { normal, factored, dirichlet, multinomial, euler, mixed, law_count };

std::unique_ptr<Multivariate> make(std::size_t law, const Real& a, const Real& b) {
  const Vector mean = {a, 0, -1};
  switch (law) {
    case normal:
      return std::make_unique<MultivariateNormal>(mean, Matrix{{4, 2, -2}, {2, 10, 5}, {-2, 5, 5 + b * abs(b)}});
    case factored:
      return std::make_unique<MultivariateNormal>(
          MultivariateNormal::from_cholesky(mean, {{2, 0, 0}, {1, 3, 0}, {-1, 2, b}}));
    case dirichlet: return std::make_unique<Dirichlet>(Vector{a, b, 2 * a});
    case multinomial: return std::make_unique<Multinomial>(a, Vector{1, b, 3});
    case euler: return std::make_unique<EulerMultinomial>(a, Vector{b, 2 * b, b / 2}, 0.25);
    default:
      return std::make_unique<MultivariateMixture>(
          MultivariateMixture({1, b}, {Multinomial(a, {1, 0, 3}), EulerMultinomial(a, {1, 2, 0.5}, 0.25)}));
  }
}

Reals listed(const Vector& v) { return {v.begin(), v.end()}; }

// The pieces draw from each law, give each one's density, and last draw long vectors.
const Compiled& program(const TestBackend& backend) {
  static std::map<const Backend*, std::optional<Compiled>> known;
  auto& compiled = known[backend.get()];
  if (compiled) return *compiled;
  std::vector<Code> pieces;
  for (std::size_t law = 0; law < law_count; ++law) {
    pieces.emplace_back([=](const Reals& in) { return listed(draw(*make(law, in[0], in[1]))); });
  }
  for (std::size_t law = 0; law < law_count; ++law) {
    pieces.emplace_back([=](const Reals& in) {
      return Reals{log_marginal_density(*make(law, in[0], in[1]), {in[2], in[3], in[4]})};
    });
  }
  pieces.emplace_back([](const Reals& in) {
    const Vector shares = draw(Dirichlet(Vector(12, in[0]))), counts = draw(Multinomial(in[1], shares));
    return Reals{counts[0], counts[11], sum(counts)};
  });
  return compiled.emplace(backend, pieces, 5, 3);
}

double log_multinomial(const Values& counts, const Values& probabilities) {
  double n = 0, total = 0;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    n += counts[i];
    total += (counts[i] == 0 ? 0 : counts[i] * std::log(probabilities[i])) - std::lgamma(counts[i] + 1);
  }
  return total + std::lgamma(n + 1);
}

double exact_mass(std::size_t law, double n, double b, const Values& x) {
  if (law == mixed) return (exact_mass(multinomial, n, 0, x) + b * exact_mass(euler, n, 1, x)) / (1 + b);
  const double rest = n - x[0] - x[1] - x[2], stay = std::exp(-3.5 * b / 4), each = (1 - stay) / 3.5;
  if (rest < 0) return 0;
  const Values shares =
      law == euler ? Values{each, 2 * each, each / 2, stay} : Values{1 / (4 + b), b / (4 + b), 3 / (4 + b), 0};
  return std::exp(log_multinomial({x[0], x[1], x[2], rest}, shares));
}

// Checks draws against the law of one number, in ten cells.
void check_against(const std::string& name, const Arguments& arguments, const Values& draws) {
  const Reference& law = *std::ranges::find(references(), name, &Reference::name);
  Values edges, counts(10), probabilities;
  double below = 0;
  for (int k = 1; k < 10; ++k) {
    edges.push_back(std::max(law.quantile(arguments, k / 10.0, false), name == "Beta" ? 1e-30 : -inf));
    const auto through = static_cast<double>(law.exact(cdf, arguments, edges.back()));
    probabilities.push_back(through - std::exchange(below, through));
  }
  probabilities.push_back(1 - below);
  for (const double x : draws) ++counts[std::ranges::lower_bound(edges, x) - edges.begin()];
  check_fit(counts, probabilities);
}

struct Rayleigh : Distribution {
  explicit Rayleigh(const Real& scale) : scale(scale) {}
  std::string name() const override { return "Rayleigh"; }
  Support support() const override { return Support::positive(); }
  void check(Checks& checks) const override { checks.positive("scale", scale); }
  Real log_density(const Real& x) const override { return log(x / square(scale)) - square(x / scale) / 2; }
  Real scale;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(multivariate)

BOOST_AUTO_TEST_CASE(normal_vectors) {
  const auto log_phi = [](double x, double sd) {
    return -x * x / (2 * sd * sd) - std::log(sd * std::sqrt(2 * std::numbers::pi));
  };
  for (const auto& backend : backends_for_large_programs()) {
    for (const Law law : {normal, factored}) {
      BOOST_TEST_CONTEXT(backend << ", law " << law) {
        // The value is the mean plus the factor times (1, -1, 2).
        const Rows found = program(backend)(law_count + law, {{1, 0.5, 3, -2, -3},
                                                              {1, 0.5, 3, -2, missing},
                                                              {1, 0.5, missing, -2, missing},
                                                              {1, 0.5, 3, missing, -3},
                                                              {1, 0.5, missing, missing, missing}});
        const Values expected = {log_phi(2, 2) + log_phi(-3, 3) + log_phi(1, 0.5), log_phi(2, 2) + log_phi(-3, 3),
                                 log_phi(-2, std::sqrt(10)), log_phi(2, 2) + log_phi(-1, std::sqrt(4.25)), 0};
        for (std::size_t i = 0; i < found.size(); ++i)
          BOOST_CHECK_SMALL(found[i][0] - expected[i], 100 * backend.epsilon());

        for (const double last : {0.5, 0.0}) {
          const Rows x = program(backend).draws(law, {1, last}, 10'000);
          Rows z(4);
          for (std::size_t i = 0; i < x[0].size(); ++i) {
            z[0].push_back((x[0][i] - 1) / 2);
            z[1].push_back((x[1][i] - z[0][i]) / 3);
            z[2].push_back(x[2][i] + 1 + z[0][i] - 2 * z[1][i]);
            z[3].push_back(z[0][i] + z[1][i] + z[2][i]);
          }
          check_against("Normal", {0, 1}, z[0]);
          check_against("Normal", {0, 1}, z[1]);
          check_against("Normal", {0, std::sqrt(2 + last * last)}, z[3]);
          if (last > 0) check_against("Normal", {0, last}, z[2]);
          if (last == 0) BOOST_TEST(std::ranges::max(z[2]) < 100 * backend.epsilon());
        }
      }
    }
    check_error<ParticleError>(
        [&] {
          program(backend).draws(normal, {1, -1}, 1);
        },
        {"MultivariateNormal", "semi-definite", "it is -1"});
    check_error<ParticleError>(
        [&] {
          program(backend)(law_count + normal, {{1, 0}});
        },
        {"positive definite", "it is 0"});
    check_error<ParticleError>([&] { program(backend).draws(normal, {NAN, 1}, 1); }, {"the mean must be finite"});
  }
}

BOOST_AUTO_TEST_CASE(proportions) {
  const auto log_dirichlet = [](const Values& x, const Values& shapes) {
    double total = 0, rate = 0;
    for (std::size_t i = 0; i < x.size(); ++i) {
      total += (shapes[i] - 1) * std::log(x[i]) - std::lgamma(shapes[i]);
      rate += shapes[i];
    }
    return total + std::lgamma(rate);
  };
  for (const auto& backend : backends_for_large_programs()) {
    BOOST_TEST_CONTEXT(backend) {
      const Rows found = program(backend)(law_count + dirichlet, {{0.5, 20, 0.125, 0.625, 0.25},
                                                                  {0.5, 20, missing, 0.625, missing},
                                                                  {0.5, 20, 0.5, 0.625, 0.25},
                                                                  {0.5, 20, 0.5, 0.625, missing}});
      BOOST_CHECK_SMALL(found[0][0] - log_dirichlet({0.125, 0.625, 0.25}, {0.5, 20, 1}), 200 * backend.epsilon());
      BOOST_CHECK_SMALL(found[1][0] - log_dirichlet({0.375, 0.625}, {1.5, 20}), 200 * backend.epsilon());
      BOOST_TEST((found[2][0] == -inf && found[3][0] == -inf));
      for (const double a : {0.3, 4.0}) {
        const Rows x = program(backend).draws(dirichlet, {a, 2}, 10'000);
        check_against("Beta", {a, 2 + 2 * a}, x[0]);
        check_against("Beta", {2, 3 * a}, x[1]);
        check_against("Beta", {2 * a, 2 + a}, x[2]);
      }
      const Rows tiny = program(backend).draws(dirichlet, {1e-4, 1e-4}, 10'000);
      Values winners(3);
      for (std::size_t k = 0; k < 3; ++k) winners[k] = std::ranges::count_if(tiny[k], [](double x) { return x > 0.5; });
      check_fit(winners, {0.25, 0.25, 0.5});

      const Rows long_draws = program(backend).draws(2 * law_count, {0.5, 40}, 10'000);
      check_against("BetaBinomial", {40, 0.5, 5.5}, long_draws[0]);
      check_against("BetaBinomial", {40, 0.5, 5.5}, long_draws[1]);
      BOOST_TEST(long_draws[2] == Values(10'000, 40));
    }
  }
}

BOOST_AUTO_TEST_CASE(counts_in_categories) {
  constexpr int n = 5, side = n + 1;
  for (const auto& backend : backends_for_large_programs()) {
    for (const Law law : {multinomial, euler, mixed}) {
      for (const double b : {2.0, 0.0}) {
        BOOST_TEST_CONTEXT(backend << ", law " << law << ", " << b) {
          Rows rows;
          Values masses, counts(side * side * side), second(side);
          for (int cell = 0; cell < side * side * side; ++cell) {
            const int first = cell / (side * side), middle = cell / side % side;
            const Values x = {1.0 * first, 1.0 * middle, 1.0 * (cell % side)};
            rows.push_back({n, b, x[0], x[1], x[2]});
            masses.push_back(exact_mass(law, n, b, x));
            second[middle] += masses.back();
          }
          const Rows x = program(backend).draws(law, {n, b}, 20'000);
          for (std::size_t i = 0; i < x[0].size(); ++i)
            ++counts.at(static_cast<int>((x[0][i] * side + x[1][i]) * side + x[2][i]));
          check_fit(counts, masses);

          for (int k = 0; k < side; ++k) rows.push_back({n, b, missing, 1.0 * k, missing});
          masses.insert(masses.end(), second.begin(), second.end());
          const Rows found = program(backend)(law_count + law, rows);
          for (std::size_t i = 0; i < rows.size(); ++i) {
            BOOST_TEST(std::fabs(std::exp(found[i][0]) - masses[i]) <= 200 * backend.epsilon() * masses[i]);
          }
        }
      }
    }
    const double large = program(backend)(law_count + multinomial, {{8e5, 4, 1e5, 4e5, 3e5}})[0][0];
    BOOST_CHECK_SMALL(large - log_multinomial({1e5, 4e5, 3e5}, {0.125, 0.5, 0.375}), backend.single() ? 1e-5 : 1e-8);
    check_error<ParticleError>(
        [&] {
          program(backend).draws(euler, {5, -1}, 1);
        },
        {"EulerMultinomial: the rate", "-1"});
    check_error<ParticleError>([&] { program(backend).draws(multinomial, {2.5, 1}, 1); }, {"whole number", "2.5"});
    check_error<ParticleError>([&] { program(backend).draws(dirichlet, {NAN, 1}, 1); }, {"Dirichlet", "NaN"});
  }
}

BOOST_AUTO_TEST_CASE(gradients_match_finite_differences) {
  const Rows points = {{1, 0.5, 3, -2, -3}, {1, 0.5, 3, -2, -3}, {0.5, 20, 0.125, 0.625, 0.25},
                       {5, 2, 1, 0, 4},     {5, 2, 1, 0, 2},     {5, 2, 1, 2, 2}};
  for (std::size_t law = 0; law < law_count; ++law) {
    const auto code = [&](const Reals& in) {
      const auto density = [&](const Vector& at) {
        return log_marginal_density(*make(law, at[0], at[1]), {in[2], in[3], in[4]});
      };
      const auto [value, gradient] = value_and_gradient(density, {in[0], in[1]});
      return Reals{gradient[0], gradient[1], value};
    };
    for (const bool partly_missing : {false, true}) {
      for (std::size_t k = law < multinomial ? 0 : 1; k < 2; ++k) {
        Values point = points[law];
        if (partly_missing) point[3] = missing;
        Values above = point, below = point;
        above[k] += 1e-5;
        below[k] -= 1e-5;
        const double slope = (interpreted(code, above)[2] - interpreted(code, below)[2]) / 2e-5;
        BOOST_CHECK_SMALL(interpreted(code, point)[k] - slope, 1e-7);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(what_cannot_work_is_refused) {
  check_error<ModelError>([] { MultivariateNormal({0, 0}, Matrix::identity(3)); }, {"multivariate_test.cpp", "3 by 3"});
  check_error<ModelError>([] { Dirichlet(Vector{}); }, {"at least one"});
  check_error<ModelError>([] { Mixture({1, 1}, {Normal(0, 1), Poisson(2)}); }, {"Normal and Poisson"});
  check_error<ModelError>(
      [] {
        Mixture({1, 1, 1}, std::vector{Normal(0, 1), Normal(1, 1)});
      },
      {"2 laws and 3 weights"});
  check_error<ModelError>(
      [] {
        return log_density(Dirichlet({1, 2}), Vector{1});
      },
      {"2 elements, but the value has 1"});
  check_error<InputError>(
      [] {
        return log_density(MultivariateNormal({0, 0}, {{1, 0.5}, {0, 1}}), {0, 0});
      },
      {"mirrored"});
}

BOOST_AUTO_TEST_CASE(a_law_of_ones_own_gets_the_checks) {
  BOOST_CHECK_CLOSE(log_density(Mixture({1, 1}, {Rayleigh(1), Uniform(-2, -1)}), 1).constant(), -0.5 - std::log(2),
                    1e-12);
  check_error<InputError>([] { return log_density(Rayleigh(-1), 1); }, {"Rayleigh: the scale must be positive", "-1"});
  check_error<ModelError>([] { return log_cdf(Rayleigh(1), 1); },
                          {"Rayleigh has no distribution function", "log_cdf()"});
}

BOOST_AUTO_TEST_SUITE_END()
