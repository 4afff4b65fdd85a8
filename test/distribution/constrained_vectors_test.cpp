// Ordered vectors and correlation matrices.

#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <shoal/compiler/derivative.hpp>
#include <shoal/distribution/distributions.hpp>
#include <shoal/trace/math.hpp>

#include "common/messages.hpp"
#include "references.hpp"

using namespace shoal;
using namespace shoal::test;

namespace {

Reals elements_of(const Vector& v) { return {v.begin(), v.end()}; }

// Checks the mean of `f` over draws, within five of its standard errors.
void check_mean(const Values& draws, const std::function<double(double)>& f, double expected) {
  double total = 0, squares = 0;
  for (const double x : draws) total += f(x), squares += f(x) * f(x);
  const auto count = static_cast<double>(draws.size());
  BOOST_CHECK_SMALL(total / count - expected, 5 * std::sqrt((squares - total * total / count)) / count);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(constrained_vectors)

BOOST_AUTO_TEST_CASE(ordered_draws_are_order_statistics) {
  constexpr std::size_t size = 7;
  const std::vector<Code> pieces = {[](const Reals&) { return elements_of(draw(Ordered(Uniform(0, 1), size))); },
                                    [](const Reals& in) {
                                      return Reals{log_density(Ordered(Exponential(2), 3), {in[0], in[1], in[2]})};
                                    }};
  for (const auto& backend : backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const Compiled program(backend, pieces, 3, size);
    const Rows draws = program.draws(0, {}, 10'000);
    for (std::size_t k = 0; k < size; ++k) {
      check_mean(draws[k], std::identity(), (k + 1.0) / (size + 1));
      if (k > 0) BOOST_TEST(std::ranges::equal(draws[k - 1], draws[k], std::less_equal()));
    }
    const Rows found = program(1, {{0.5, 1, 2}, {1, 0.5, 2}, {-1, 1, 2}});
    BOOST_CHECK_SMALL(found[0][0] - (std::log(6 * 8) - 7), 1e-5);
    BOOST_TEST(found[1][0] == -INFINITY);
    BOOST_TEST(found[2][0] == -INFINITY);
  }
  check_error<ModelError>([] { Ordered(Poisson(1), 2); }, {"continuous", "Poisson"});
}

// Each correlation of K rows has the variance 1 / (2 shape + K - 1).
BOOST_AUTO_TEST_CASE(lkj_draws_have_the_right_marginals) {
  const auto from_factor = [](const Reals& in) {
    const Matrix lower = correlation_cholesky(draw(LKJCholesky(4, in[0]))), r = lower * transpose(lower);
    return Reals{r(1, 0), r(2, 0), r(2, 1), r(3, 0), r(3, 1), r(3, 2)};
  };
  const std::vector<Code> pieces = {[](const Reals& in) { return elements_of(draw(LKJ(4, in[0]))); }, from_factor};
  for (const auto& backend : backends_for_large_programs()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const Compiled program(backend, pieces, 1, 6);
    for (const std::size_t piece : {0, 1}) {
      for (const double shape : {0.3, 1.0, 20.0}) {
        for (const Values& draws : program.draws(piece, {shape}, 20'000)) {
          check_mean(draws, std::identity(), 0);
          check_mean(
              draws, [](double r) { return r * r; }, 1 / (2 * shape + 3));
        }
      }
    }
    check_error<ParticleError>([&] { program.draws(0, {-1}, 1); }, {"LKJ", "shape"});
  }
}

// For 3 rows the constant is 1 / (B(1/2, shape + 1/2)^2 B(1/2, shape)), which is 2 / pi^2 for the uniform distribution.
BOOST_AUTO_TEST_CASE(lkj_densities_and_gradients_are_exact) {
  const auto exact = [](bool factored, const Values& a) {
    const auto log_beta = [](double b) { return std::lgamma(0.5) + std::lgamma(b) - std::lgamma(b + 0.5); };
    const double determinant = factored ? (1 - a[1] * a[1]) * (1 - a[2] * a[2] - a[3] * a[3])
                                        : 1 + 2 * a[1] * a[2] * a[3] - a[1] * a[1] - a[2] * a[2] - a[3] * a[3];
    return (a[0] - 1) * std::log(determinant) - 2 * log_beta(a[0] + 0.5) - log_beta(a[0]) +
           (factored ? std::log(1 - a[1] * a[1]) / 2 : 0);
  };
  BOOST_CHECK_SMALL(exact(false, {1, 0, 0, 0}) - std::log(2 / (M_PI * M_PI)), 1e-12);
  std::vector<Code> pieces;
  for (const bool factored : {false, true}) {
    pieces.emplace_back([=](const Reals& in) {
      const auto density = [&](const Vector& a) {
        const Vector x = {a[1], a[2], a[3]};
        return factored ? log_density(LKJCholesky(3, a[0]), x) : log_density(LKJ(3, a[0]), x);
      };
      const ValueAndGradient found = value_and_gradient(density, Reals(in.begin(), in.begin() + 4));
      return Reals{found.value, found.gradient[0], found.gradient[1], found.gradient[2], found.gradient[3]};
    });
  }
  for (const auto& backend : backends_for_large_programs()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const Compiled program(backend, pieces, 4, 5);
    for (const bool factored : {false, true}) {
      for (const Values& point : Rows{{1, 0, 0, 0}, {2.5, 0.5, -0.25, 0.375}, {40, 0.125, 0, -0.25}}) {
        const Values found = program(factored, {point})[0];
        BOOST_CHECK_SMALL(found[0] - exact(factored, point), 256 * backend.epsilon());
        for (std::size_t k = 0; k < 4; ++k) {
          Values above = point, below = point;
          above[k] += 1e-5, below[k] -= 1e-5;
          const double slope = (exact(factored, above) - exact(factored, below)) / 2e-5;
          BOOST_CHECK_SMALL(found[k + 1] - slope, backend.single() ? 1e-4 : 1e-7);
        }
      }
      BOOST_TEST(program(factored, {{2, 0.9, 0.9, -0.9}})[0][0] == -INFINITY);
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
