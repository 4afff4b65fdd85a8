#include <boost/test/unit_test.hpp>
#include <shoal/compiler/derivative.hpp>
#include <shoal/compiler/rosenbrock.hpp>
#include <shoal/trace/math.hpp>

#include "common/compiled.hpp"
#include "common/messages.hpp"

using namespace shoal;
using namespace shoal::test;

namespace {

// The problem of Prothero and Robinson, whose solution from x = a at time 0 is a cos(t), however fast the rate is.
Real forced(const Real& rate, const Real& a, const Real& gap) {
  const auto slope = [&](const Real& t, const Vector& x) { return Vector{-rate * (x[0] - a * cos(t)) - a * sin(t)}; };
  return rosenbrock(slope, {a}, 0, gap)[0];
}

// The second of two compartments in a chain.
Real second_compartment(const Vector& a) {
  const auto slope = [&](const Vector& x) { return Vector{-a[0] * x[0], a[0] * x[0] - a[1] * x[1]}; };
  return rosenbrock(slope, {1, 0}, a[2], {.absolute = 1e-12})[1];
}

Reals value_then_gradient(const std::function<Real(const Vector&)>& f, const Reals& in) {
  const ValueAndGradient found = value_and_gradient(f, {in[0], in[1], in[2]});
  return {found.value, found.gradient[0], found.gradient[1], found.gradient[2]};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(stiff_solver)

BOOST_AUTO_TEST_CASE(solutions_and_derivatives_are_right) {
  const std::vector<Code> pieces = {
      [](const Reals& in) {
        const auto robertson = [](const Vector& y) {
          const Real slow = 0.04 * y[0] - 1e4 * y[1] * y[2], fast = 3e7 * square(y[1]);
          return Vector{-slow, slow - fast, fast};
        };
        const Vector y = rosenbrock(robertson, {1, 0, 0}, in[0]);
        return Reals(y.begin(), y.end());
      },
      [](const Reals& in) { return value_then_gradient([](const Vector& a) { return forced(a[0], a[1], a[2]); }, in); },
      [](const Reals& in) { return value_then_gradient(second_compartment, in); },
      [](const Reals& in) {
        const auto dosed = [](const Real& t, const Vector& x) {
          return Vector{select(t > 10 && t < 10.5, 4, 0) + 0 * x[0]};
        };
        const auto growing = [](const Vector& x) { return Vector{square(x[0])}; };
        return Reals{rosenbrock(dosed, {0}, 0, 100)[0], rosenbrock(growing, {1}, in[0])[0]};
      }};
  for (const auto& backend : backends_for_large_programs()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const Compiled program(backend, pieces, 3, 4);
    // The reference values are those of Hairer and Wanner's test problem at time 40.
    const Values kinetics = program(0, {{40}})[0];
    BOOST_CHECK_CLOSE(kinetics[0], 0.7158270687, 2e-3);
    BOOST_CHECK_CLOSE(kinetics[1], 9.185534765e-6, 2e-3);
    BOOST_CHECK_CLOSE(kinetics[2], 0.2841637457, 2e-3);
    BOOST_TEST(program(0, {{0}})[0][0] == 1);

    for (const double rate : {1.0, 1e3, 1e6}) {
      const Values found = program(1, {{rate, 2, 1}})[0];
      BOOST_CHECK_SMALL(found[0] - 2 * std::cos(1), 2e-5);
      BOOST_CHECK_SMALL(found[1], 1e-4);
      BOOST_CHECK_SMALL(found[2] - std::cos(1), 1e-4);
      BOOST_CHECK_SMALL(found[3] + 2 * std::sin(1), 1e-3);

      const double k = 0.5, ratio = rate / (rate - k), difference = std::exp(-2 * k) - std::exp(-2 * rate);
      const Values chain = program(2, {{rate, k, 2}})[0];
      BOOST_CHECK_SMALL(chain[0] - ratio * difference, 1e-5);
      BOOST_CHECK_SMALL(chain[2] - ratio * (difference / (rate - k) - 2 * std::exp(-2 * k)), 1e-4);
      BOOST_CHECK_SMALL(chain[3] - ratio * (rate * std::exp(-2 * rate) - k * std::exp(-2 * k)), 1e-4);
    }
    const Values others = program(3, {{0.5}})[0];
    BOOST_CHECK_SMALL(others[0] - 2, 1e-4);
    BOOST_CHECK_SMALL(others[1] - 2, 1e-4);
    check_error<ParticleError>([&] { program(3, {{2}}); }, {"rosenbrock", "blow up", "stiff_solver_test.cpp"});
  }
}

BOOST_AUTO_TEST_SUITE_END()
