#include <boost/test/unit_test.hpp>
#include <map>
#include <shoal/compiler/derivative.hpp>
#include <shoal/distribution/distributions.hpp>
#include <shoal/trace/control.hpp>
#include <shoal/trace/integrate.hpp>
#include <shoal/trace/math.hpp>

#include "common/compiled.hpp"
#include "common/messages.hpp"
#include "compiler/passes.hpp"

using namespace shoal;
using namespace shoal::test;

namespace {

using Function = std::function<Real(const Vector&)>;

Reals listed(const Vector& v) { return {v.begin(), v.end()}; }

// Code for a function of two numbers and its gradient.
Code with_gradient(const Function& function) {
  return [=](const Reals& in) {
    const auto [value, gradient] = value_and_gradient(function, {in[0], in[1]});
    return Reals{value, gradient[0], gradient[1]};
  };
}

// The differences are those of the function itself, run by the interpreter in double precision.
void check_gradients(const std::vector<Function>& functions, const Rows& points, const std::vector<TestBackend>& on) {
  std::vector<Code> pieces;
  std::vector<Rows> expected;
  for (const Function& function : functions) {
    pieces.push_back(with_gradient(function));
    const Graph graph =
        compile(*trace_code([&](const Reals& in) { return Reals{function(in)}; }, 2, Precision::Double));
    Rows& rows = expected.emplace_back();
    for (const Values& point : points) {
      const auto at = [&](double da, double db) {
        return interpret(graph, {.columns = {point[0] + da, point[1] + db}}).columns.at(0);
      };
      rows.push_back({at(0, 0), (at(1e-6, 0) - at(-1e-6, 0)) / 2e-6, (at(0, 1e-6) - at(0, -1e-6)) / 2e-6});
    }
  }
  for (const auto& backend : on) {
    const Compiled program(backend, pieces, 2, 3);
    for (std::size_t f = 0; f < functions.size(); ++f) {
      const Rows found = program(f, points);
      for (std::size_t i = 0; i < points.size() * 3; ++i) {
        const double got = found[i / 3][i % 3], wanted = expected[f][i / 3][i % 3];
        BOOST_TEST(std::fabs(got - wanted) <= (backend.single() ? 5e-5 : 1e-7) * (1 + std::fabs(wanted)),
                   backend << ", function " << f << ", point " << i / 3 << ", result " << i % 3 << ": " << got
                           << " for " << wanted);
      }
    }
  }
}

Vector oscillator(const Vector& x) { return {x[1], -x[0]}; }

}  // namespace

BOOST_AUTO_TEST_SUITE(derivatives)

BOOST_AUTO_TEST_CASE(every_operation_matches_finite_differences) {
  std::vector<Function> functions;
  using Unary = Real (*)(const Real&);
  for (const Unary f : std::initializer_list<Unary>{
           abs,  cbrt, exp,  expm1,  log1p, log1p_exp, sin,   cos,   tan,  asin,   acos,  atan,  sinh,     cosh,
           tanh, erf,  erfc, lgamma, floor, ceil,      trunc, round, exp2, tgamma, asinh, atanh, inv_logit}) {
    functions.emplace_back([=](const Vector& x) { return -f(x[0]) * x[1]; });
  }
  for (const Unary f : std::initializer_list<Unary>{sqrt, log, log2, lgamma, acosh}) {
    functions.emplace_back([=](const Vector& x) { return f(x[1] * 7) / x[0]; });
  }
  using Binary = Real (*)(const Real&, const Real&);
  for (const Binary f : std::initializer_list<Binary>{pow, atan2, fmod, hypot, min, max, fmin, copysign, log_sum_exp}) {
    functions.emplace_back([=](const Vector& x) { return f(x[1], x[0]); });
  }
  functions.emplace_back([](const Vector& x) { return fma(x[0], x[1], x[0]) - pow(x[0], 3) + log_sum_exp(x); });
  check_gradients(functions, {{0.3, 1.7}, {-0.6, 0.25}, {0.9, 0.4}}, backends());
}

BOOST_AUTO_TEST_CASE(branches_loops_and_arrays_match_finite_differences) {
  Values values;
  for (int row = 0; row < 300; ++row)
    values.insert(values.end(), {row * 7 % 20 + 0.0, row % 9 == 0 ? NAN : std::sin(row)});
  const Table data(values, 2);
  const auto effects_of = [](const Vector& x) {
    Vector effects(20);
    repeat(20, [&](const Real& k) { effects[k] = x[0] * cos(k * x[1]); });
    return effects;
  };
  const std::vector<Function> functions = {
      // Arms that are not chosen, and would be NaN or an error.
      [](const Vector& x) { return select(x[0] > 0, sqrt(x[0]) * log_density(Normal(0, x[0]), x[1]), x[0] * x[1]); },
      [](const Vector& x) {
        Real y = x[1];
        repeat(300, [&](const Real& i) { branch(x[0] > 0, [&] { y += sqrt(x[0]) / (i + 300); }); });
        return y;
      },
      // Smooth functions, at points where their parts are not or overflow.
      [](const Vector& x) { return asinh(x[0] - 0.5) + log_sum_exp(x[0], x[1]) + inv_logit(-2000 * x[1]); },
      // Group effects with missing rows, summed in blocks.
      [&](const Vector& x) {
        const Vector effects = effects_of(x);
        Real total = 0;
        repeat(10, [&](const Real& block) {
          Real part = 0;
          repeat(30, [&](const Real& i) {
            const Real row = 30 * block + i, y = data(row, 1);
            part += select(isnan(y), 0, log_density(Normal(effects[data(row, 0)], x[1]), y));
          });
          total += part;
        });
        return total / 300;
      },
      // A recursion that reads them.
      [&](const Vector& x) {
        const Vector effects = effects_of(x);
        Real level = x[0], total = 0;
        repeat(40, [&](const Real& row) {
          level = level * x[1] / 2 + effects[data(row, 0)];
          total += square(level);
        });
        return total / 40;
      },
      // An array that a loop changes, and a loop whose length depends on the point.
      [&](const Vector& x) {
        Vector cells(20, 1);
        repeat(100, [&](const Real& row) { cells[data(row, 0)] *= 1 + x[0] * sin(row * x[1]) / 20; });
        Real root = 1;
        repeat_while([&] { return abs(square(root) - x[1]) > 1e-5; }, [&] { root = (root + x[1] / root) / 2; });
        return sum(cells) / 20 * root;
      },
      [](const Vector& x) {
        const auto slope = [&](const Vector& y) { return Vector{y[1], -x[1] * sin(y[0])}; };
        return rk4(slope, {x[0], 0}, 3, 0.1)[0];
      },
      [](const Vector& x) {
        const Matrix a = {{x[0], 1, 2}, {3, x[1], 0}, {1, 0, 4}};
        return solve(a, Vector{1, x[0], 0})[1] + determinant(a) + cholesky(a * transpose(a))(2, 1);
      }};
  check_gradients(functions, {{0.5, 0.5}, {-0.6, 1.25}}, backends_for_large_programs());
}

BOOST_AUTO_TEST_CASE(a_long_sum_stays_one_loop) {
  constexpr int rows = 100'000;
  Values values;
  double value = 0, by_intercept = 0, by_slope = 0;
  for (int row = 0; row < rows; ++row) {
    const double x = std::sin(row), y = row % 3 == 0, p = 1 / (1 + std::exp(-0.25 - 0.5 * x));
    values.insert(values.end(), {x, y});
    value += std::log(y == 1 ? p : 1 - p);
    by_intercept += y - p;
    by_slope += (y - p) * x;
  }
  const Table data(values, 2);
  const Code code = with_gradient([&](const Vector& b) {
    Real total = 0, lost = 0;
    repeat(rows, [&](const Real& row) {
      const Real term = log_density(BernoulliLogit(b[0] + b[1] * data(row, 0)), data(row, 1)) - lost,
                 sum = total + term;
      lost = detached(sum - total - term);
      total = sum;
    });
    return total;
  });
  const Graph graph = compile(*trace_code(code, 2, Precision::Single));
  BOOST_TEST(graph.operations < 50U);
  BOOST_TEST(graph.array_sizes.empty());
  for (const auto& backend : backends()) {
    const Values found = Compiled(backend, {code}, 2, 3)(0, {{0.25, 0.5}})[0];
    const double plain_sum = std::sqrt(rows) * backend.epsilon() * 100;  // in per cent, as are the next
    BOOST_CHECK_CLOSE(found[0], value, backend.single() ? 1e-4 : plain_sum);
    BOOST_CHECK_CLOSE(found[1], by_intercept, plain_sum);
    BOOST_CHECK_CLOSE(found[2], by_slope, plain_sum);
  }
}

BOOST_AUTO_TEST_CASE(the_function_runs_once_and_keeps_its_checks) {
  const auto code = [](const Reals& in) {
    Real calls = 0, kept = 0;
    Vector x = {in[0]};
    const auto function = [&](const Vector& at) {
      calls += 1;
      kept = log_density(Exponential(at[0]), 0);
      return square(at[0]) + detached(at[0]) + 0 * x[0] * kept;
    };
    repeat(in[1], [&] { x -= value_and_gradient(function, x).gradient / 4; });
    return Reals{x[0], calls, kept};
  };
  BOOST_TEST(interpreted(code, {4, 3}) == (Values{0.5, 3, 0}));
  check_error<Error>([&] { interpreted(code, {-4, 1}); }, {"Exponential: the rate must be positive"});
}

BOOST_AUTO_TEST_CASE(what_cannot_be_differentiated_says_why) {
  const auto refused = [](const Function& function, const std::string& reason) {
    check_error<ModelError>([&] { interpreted(with_gradient(function), {1, 2}); }, {"numerics_test.cpp:", reason});
  };
  refused([](const Vector& x) { return draw(Gamma(x[0], 1)); }, "draws random numbers");
  refused([](const Vector& x) { return value_and_gradient(sum, x).value; }, "inside a function that is being");
  refused(
      [](const Vector& x) {
        Vector cells(300);
        for (int i = 0; i < 300; ++i) cells[i] = x[0] * i;
        repeat(x[1], [&] { cells = cells * x[1]; });
        return sum(cells);
      },
      "too many to differentiate");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(numerics)

BOOST_AUTO_TEST_CASE(matrices) {
  const auto code = [](const Reals& in) {
    const Matrix a = {{in[0], 2, 1}, {1, 1, 0}, {3, 0, in[1]}}, lower = {{2, 0}, {in[1], 3}};
    const Matrix gap = inverse(a) * a - Matrix::identity(3), other = cholesky(lower * transpose(lower)) - lower;
    const Vector x = solve(a, a * Vector{1, 2, 3});
    return Reals{dot(gap.elements(), gap.elements()) + dot(other.elements(), other.elements()),
                 x[0],
                 x[1],
                 x[2],
                 determinant(a),
                 a.row(in[0])[1],
                 solve_upper(transpose(lower), {2, 3})[0]};
  };
  for (const auto& backend : backends()) {
    const Compiled program(backend, {code}, 2, 7);
    const Values found = program(0, {{0, 4}})[0], expected = {0, 1, 2, 3, -11, 2, -1};
    for (std::size_t k = 0; k < found.size(); ++k) BOOST_CHECK_SMALL(found[k] - expected[k], 50 * backend.epsilon());
    check_error<ParticleError>([&] { program(0, {{0, NAN}}); }, {"but it is NaN", "numerics_test.cpp"});
  }
  check_error<InputError>([] { inverse({{1, 2}, {2, 4}}); }, {"singular"});
  check_error<InputError>([] { cholesky({{1, 2}, {2, 1}}); }, {"positive semi-definite", "it is -3"});
  check_error<InputError>([] { cholesky({{0, 1}, {1, 1}}); }, {"positive semi-definite"});
  check_error<ModelError>([] { Matrix(2, 3) * Matrix(2, 3); }, {"a 2 by 3 matrix cannot be multiplied by a 2 by 3"});
  check_error<ModelError>([] { Matrix(2, 3)(2, 0); }, {"element (2, 0) is outside"});
}

BOOST_AUTO_TEST_CASE(substeps_are_counted_on_the_host) {
  const auto code = [](const Reals& in) {
    Real count = 0, elapsed = 0, last = 0;
    substeps(5, in.back(), 1.0 / 240, [&](const Real& t, const Real& h) {
      count += 1;
      elapsed += h;
      last = t + h;
    });
    return Reals{count, elapsed, last};
  };
  for (const auto& backend : backends()) {
    Compiled program(backend, {code}, 0, 3);
    const auto across = [&](double gap) {
      program.row_input = gap;
      return program(0, {{}})[0];
    };
    for (int month = 0; month < 60; ++month) {
      const double from = 1891 + month / 12.0, to = 1891 + (month + 1) / 12.0;
      BOOST_TEST(across(to - from)[0] == 20);
      BOOST_TEST(across((std::round(to * 1e6) - std::round(from * 1e6)) / 1e6)[0] == 20);
    }
    double week = 0;
    for (int day = 0; day < 7; ++day) week += across((1950 + (day + 1) / 365.25) - (1950 + day / 365.25))[1];
    BOOST_CHECK_CLOSE(week, 7 / 365.25, 1e-5);
    BOOST_TEST(across(0) == (Values{0, 0, 0}));
    BOOST_TEST(across(1e-9)[0] == 1);
    BOOST_TEST(across(20.1 / 240)[0] == 21);
    BOOST_CHECK_CLOSE(across(0.5)[2], 5.5, 1e-4);
    check_error<ParticleError>([&] { across(-1); }, {"a gap in time must be", "it is -1", "numerics_test.cpp"});
    check_error<ParticleError>([&] { across(1e9); }, {"the number of substeps"});
  }
  check_error<ModelError>([] { substep_count(1, 0); }, {"longest substep must be positive"});
}

BOOST_AUTO_TEST_CASE(differential_equations) {
  const auto forced = [](const Real& t, const Vector& x) { return Vector{cos(t) * x[0]}; };
  const auto decay = [](const Vector& x) { return -x; };
  const std::vector<Code> pieces = {
      [&](const Reals& in) {
        return Reals{rk4(oscillator, {0, 1}, in[0], 0.2)[0], rk4(oscillator, {0, 1}, in[0], 0.1)[0],
                     rk4(forced, {1}, 1, in[0], 0.05)[0]};
      },
      [&](const Reals& in) {
        return Reals{dormand_prince(oscillator, {0, 1}, in[0])[0], dormand_prince(forced, {1}, 1, in[0])[0]};
      },
      // Square roots make a step that is too long NaN; a rate of 1e6 is stiff, and one of -1 blows up at time 1.
      [](const Reals& in) {
        const auto slope = [&](const Vector& x) { return Vector{-in[1] * square(x[0]), -in[1] * (x[1] - sqrt(x[0]))}; };
        return listed(dormand_prince(slope, {1, 0}, in[0], {.most_steps = 500}));
      },
      with_gradient(
          [](const Vector& x) { return dormand_prince([&](const Vector& y) { return -x[1] * y; }, {2}, x[0])[0]; }),
      [&](const Reals& in) {
        const Vector own = euler_maruyama(
            decay, [](const Vector&) { return Vector{2}; }, {3}, in[0], 0.25);
        const Vector tied = euler_maruyama(
            decay,
            [](const Vector&) {
              return Matrix{{1, 1}, {-1, -1}};
            },
            {0, 0}, in[0], 0.25);
        return Reals{own[0], tied[0], tied[1]};
      }};
  for (const auto& backend : backends_for_large_programs()) {
    BOOST_TEST_CONTEXT(backend) {
      const Compiled program(backend, pieces, 2, 3);
      const auto exact_forced = [](double gap) { return std::exp(std::sin(1 + gap) - std::sin(1)); };
      const Values fixed = program(0, {{6}})[0];
      BOOST_CHECK_CLOSE((fixed[0] - std::sin(6)) / (fixed[1] - std::sin(6)), 16, 10);
      BOOST_CHECK_SMALL(fixed[2] - exact_forced(6), 2e-6);

      const Rows gaps = {{0}, {1e-3}, {1}, {10}}, adapted = program(1, gaps);
      for (std::size_t i = 0; i < gaps.size(); ++i) {
        BOOST_CHECK_SMALL(adapted[i][0] - std::sin(gaps[i][0]), 1e-5);
        BOOST_CHECK_SMALL(adapted[i][1] - exact_forced(gaps[i][0]), 1e-5);
      }
      BOOST_CHECK_CLOSE(program(2, {{2, 50}})[0][0], 1 / 101.0, 1e-3);
      check_error<ParticleError>(
          [&] {
            program(2, {{2, 1e6}});
          },
          {"more than 500 steps", "stiff", "numerics_test.cpp"});
      check_error<ParticleError>([&] { program(2, {{2, -1}}); }, {"blow up"});
      check_error<ParticleError>([&] { program(2, {{2, NAN}}); }, {"must be finite at the start"});
      check_error<ParticleError>([&] { program(2, {{-2, 1}}); }, {"a gap in time"});
      const Values slopes = program(3, {{1.5, 0.5}})[0];
      BOOST_CHECK_CLOSE(slopes[1], -0.5 * 2 * std::exp(-0.75), 1e-3);
      BOOST_CHECK_CLOSE(slopes[2], -1.5 * 2 * std::exp(-0.75), 1e-3);

      // Four steps, each of which keeps 3/4 of the state and adds a variance of 1/4 for each unit of noise.
      constexpr int count = 20'000;
      const double kept = std::pow(0.75, 4), variance = (1 - kept * kept) / (1 - 0.75 * 0.75) / 4;
      const Rows x = program.draws(4, {1}, count);
      double mean = 0, own = 0, tied = 0;
      for (int i = 0; i < count; ++i) {
        mean += x[0][i] / count;
        own += std::pow(x[0][i] - 3 * kept, 2) / count;
        tied += x[1][i] * x[2][i] / count;
      }
      BOOST_CHECK_SMALL(mean - 3 * kept, 5 * std::sqrt(4 * variance / count));
      BOOST_CHECK_SMALL(own / (4 * variance) - 1, 5 * std::sqrt(2.0 / count));
      BOOST_CHECK_SMALL(tied / (-2 * variance) - 1, 5 * std::sqrt(2.0 / count));
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
