// Substeps and solvers at switches on time, and the tolerances of dormand_prince.

#include <boost/test/unit_test.hpp>
#include <shoal/compiler/derivative.hpp>
#include <shoal/trace/control.hpp>
#include <shoal/trace/integrate.hpp>
#include <shoal/trace/math.hpp>

#include "common/compiled.hpp"
#include "common/messages.hpp"

using namespace shoal;
using namespace shoal::test;

namespace {

using Signal = std::function<Real(const Real& t)>;

// The sum over the substeps of 0.1 from 0.7 that cover `gap`.
Real summed_over_substeps(const Signal& signal, const Real& gap) {
  Real total = 0;
  substeps(0.7, gap, 0.1, [&](const Real& t, const Real&) { total += signal(t); });
  return total;
}

TimedVectorField forced_by(const Signal& signal) {
  return [=](const Real& t, const Vector&) { return Vector{signal(t)}; };
}

}  // namespace

BOOST_AUTO_TEST_SUITE(switches_on_time)

BOOST_AUTO_TEST_CASE(a_substep_at_a_switch_is_exactly_at_it) {
  const Table tenths(Values(40, 1));
  // Each with its sum over 0.7, 0.8, ... 3.4 in exact arithmetic.
  const std::vector<std::pair<Signal, double>> signals = {
      {[](const Real& t) { return t >= 0.8; }, 27},          {[](const Real& t) { return t > 1.4; }, 20},
      {[](const Real& t) { return t <= 2.9; }, 23},          {[](const Real& t) { return 1.1 - t > 0; }, 4},
      {[](const Real& t) { return t == 0.9 || t == 3; }, 2}, {[](const Real& t) { return fmod(t, 1) >= 0.3; }, 19},
      {[](const Real& t) { return fmod(t, 0.2) == 0; }, 14}, {[](const Real& t) { return floor(t / 0.1); }, 574},
      {[](const Real& t) { return ceil(10 * t); }, 574},     {[](const Real& t) { return abs(t - 2) < 0.3; }, 5},
      {[&](const Real& t) { return tenths[10 * t]; }, 28}};
  const auto code = [&](const Reals& in) {
    Reals sums;
    for (const auto& [signal, wanted] : signals) sums.push_back(summed_over_substeps(signal, in.back()));
    sums.push_back(summed_over_substeps([&](const Real& t) { return t >= in[0]; }, in.back()));
    return sums;
  };
  for (const auto& backend : backends()) {
    Compiled program(backend, {code}, 1, signals.size() + 1);
    program.row_input = 3.5 - 0.7;
    const Values found = program(0, {{0.9}})[0];
    for (std::size_t k = 0; k < signals.size(); ++k) {
      BOOST_TEST(found[k] == signals[k].second, backend << ", signal " << k << ": " << found[k]);
    }
    BOOST_TEST(found.back() == 26);
  }
}

BOOST_AUTO_TEST_CASE(a_solver_never_steps_over_a_switch) {
  const Table doses = {3, 17.25};
  const auto dosing = [&](const Real& t) {
    Real rate = 0;
    repeat(doses.rows(), [&](const Real& k) { branch(t > doses[k] && t < doses[k] + 0.125, [&] { rate += 8; }); });
    return rate;
  };
  // Each with its integral from 0 to 30.
  const std::vector<std::pair<Signal, double>> signals = {
      {[](const Real& t) { return t > 10 && t < 10.25; }, 0.25},
      {[](const Real& t) { return fmod(t + 3, 7) < 0.5; }, 2},
      {[](const Real& t) { return floor(t) == 12; }, 1},
      {[](const Real& t) { return max(0, 1 - 4 * abs(t - 20)); }, 0.25},
      {[](const Real& t) { return square(t - 11) < 0.0625; }, 0.5},
      {[](const Real& t) { return 1 + 2 * sin(2 * M_PI * t / 10) > 1 + 2 * std::cos(0.1); }, 3 / M_PI},
      {[](const Real& t) { return exp(-t) < 1e-5 && log(t) < 2.5; }, std::exp(2.5) - std::log(1e5)},
      {[](const Real& t) { return (t - 10) * (2 * t - 21) < 0; }, 0.5},
      {dosing, 2}};
  for (std::size_t k = 0; k < signals.size(); ++k) {
    const auto code = [&](const Reals& in) {
      const TimedVectorField slope = forced_by(signals[k].first);
      return Reals{dormand_prince(slope, {0}, 0, in[0])[0], rk4(slope, {0}, 0, in[0], 4)[0]};
    };
    for (const double found : interpreted(code, {30})) {
      BOOST_TEST(std::abs(found - signals[k].second) < 1e-6, "signal " << k << ": " << found);
    }
  }
  const auto unsolved = [](const Reals& in) {
    return Reals{dormand_prince(forced_by([](const Real& t) { return cosh(t - 10) < 1.1; }), {0}, 0, in[0])[0]};
  };
  BOOST_CHECK_CLOSE(interpreted(unsolved, {30})[0], 2 * std::acosh(1.1), 0.1);  // a jump costs a solver three digits
  const auto by_clock = [](const Reals& in) {
    const auto slope = [](const Vector& v) { return Vector{v[1] > 10 && v[1] < 11, 1}; };
    return Reals{dormand_prince(slope, {0, 0}, in[0])[0]};
  };
  BOOST_CHECK_CLOSE(interpreted(by_clock, {30})[0], 1, 0.1);
  const auto bell = [](const Reals& in) {
    return Reals{
        dormand_prince(forced_by([](const Real& t) { return exp(-square((t - 10) / 0.05)); }), {1}, 0, in[0])[0]};
  };
  BOOST_CHECK_CLOSE(interpreted(bell, {30})[0], 1 + 0.05 * std::sqrt(M_PI), 1e-3);
}

BOOST_AUTO_TEST_CASE(a_pulse_with_smooth_edges_is_not_stepped_over) {
  const std::vector<std::function<Real(const Real&)>> edges = {
      [](const Real& x) { return inv_logit(x); }, [](const Real& x) { return tanh(x) / 2; },
      [](const Real& x) { return erf(x) / 2; }, [](const Real& x) { return -1 / (exp(x) + 1); }};
  for (const auto& edge : edges) {
    const auto code = [&](const Reals& in) {
      const auto pulse = [&](const Real& t) { return edge(50 * (t - 10)) - edge(50 * (t - 10.5)); };
      return Reals{dormand_prince(forced_by(pulse), {1}, 0, in[0])[0]};
    };
    BOOST_CHECK_CLOSE(interpreted(code, {14})[0], 1.5, 1e-2);
  }
}

BOOST_AUTO_TEST_CASE(each_particle_may_have_its_own_switch_and_its_own_scale) {
  const auto code = [](const Reals& in) {
    const auto dose = [&](const Real& t, const Vector& v) {
      return Vector{select(t > in[0] && t < in[0] + 1, 100, 0) - 0.01 * v[0]};
    };
    const auto logistic = [](const Vector& v) { return Vector{v[0] * (1 - v[0])}; };
    return Reals{dormand_prince(dose, {0}, 0, 30)[0], dormand_prince(logistic, {in[1]}, 30)[0]};
  };
  const Rows particles = {{10, 1e-12}, {0.5, 1e-14}, {28.75, 1e-3}};
  for (const auto& backend : backends()) BOOST_TEST_CONTEXT(backend) {
      const Rows found = Compiled(backend, {code}, 2, 2)(0, particles);
      for (std::size_t i = 0; i < particles.size(); ++i) {
        BOOST_CHECK_CLOSE(found[i][0], 1e4 * -std::expm1(-0.01) * std::exp(-0.01 * (29 - particles[i][0])), 2e-3);
        BOOST_CHECK_CLOSE(found[i][1], 1 / (1 + (1 / particles[i][1] - 1) * std::exp(-30)), 2e-3);
      }
    }
}

BOOST_AUTO_TEST_CASE(a_derivative_follows_the_time_of_a_switch) {
  const auto code = [](const Reals& in) {
    const auto amount = [](const Vector& p) {
      const auto slope = [&](const Real& t, const Vector& v) { return Vector{(t > p[0]) - p[1] * v[0]}; };
      return dormand_prince(slope, {0}, 0, 5)[0];
    };
    const auto [value, gradient] = value_and_gradient(amount, {in[0], in[1]});
    return Reals{value, gradient[0]};
  };
  const Values found = interpreted(code, {2, 0.5});
  BOOST_CHECK_CLOSE(found[0], -std::expm1(-1.5) / 0.5, 1e-3);
  BOOST_CHECK_CLOSE(found[1], -std::exp(-1.5), 1e-3);
}

BOOST_AUTO_TEST_CASE(a_start_that_single_precision_cannot_resolve_is_refused) {
  const auto code = [](const Reals& in) {
    return Reals{dormand_prince(forced_by([](const Real& t) { return t > 1.6e9 + 45; }), {0}, in[0], 60)[0]};
  };
  BOOST_CHECK_CLOSE(interpreted(code, {1.6e9})[0], 15, 1e-4);
  check_error<Error>([&] { interpreted(code, {1.6e9}, Precision::Single); }, {"single precision", "nearer origin"});
}

BOOST_AUTO_TEST_CASE(tolerances_follow_each_elements_size) {
  for (const Precision precision : {Precision::Double, Precision::Single}) {
    const auto solved = [&](const VectorField& slope, const Values& start, double gap) {
      const auto code = [&](const Reals& in) {
        const Vector end = dormand_prince(slope, in, gap);
        return Reals(end.begin(), end.end());
      };
      return interpreted(code, start, precision);
    };
    const auto decay = [](const Vector& v) { return Vector{-v[0], 0}; };
    BOOST_CHECK_CLOSE(solved(decay, {1, 1e6}, 40)[0], std::exp(-40), 1e-2);

    // The later compartments leave 0 as high powers of the time.
    const auto chain = [](const Vector& v) {
      Vector change = -v;
      for (int k = 1; k < 9; ++k) change[k] += v[k - 1];
      return change;
    };
    BOOST_CHECK_CLOSE(solved(chain, {1, 0, 0, 0, 0, 0, 0, 0, 0}, 2)[8], 256 * std::exp(-2) / 40320, 1e-2);

    // The second element is nothing but rounding.
    const auto noisy = [](const Vector& v) { return Vector{-v[0], (v[0] * 1e-3 + 1e-3) - 1e-3 - v[0] * 1e-3}; };
    BOOST_CHECK_CLOSE(solved(noisy, {1, 0}, 1)[0], std::exp(-1), 1e-2);
  }
}

BOOST_AUTO_TEST_SUITE_END()
