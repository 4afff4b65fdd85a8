#include <boost/test/unit_test.hpp>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>
#include <shoal/trace/vector.hpp>

#include "common/compiled.hpp"
#include "common/messages.hpp"
#include "compiler/passes.hpp"

using namespace shoal;
using test::check_error;
using test::interpreted;
using Reals = std::vector<Real>;
using Values = std::vector<double>;

namespace {

int count_of(Op op, const test::Code& code, std::size_t columns, Precision precision = Precision::Single) {
  const Graph graph = compile(*test::trace_code(code, columns, precision));
  int count = 0;
  for_nodes(graph, 0, [&](Id id) { count += graph[id].op == op; });
  return count;
}

Real root_of(const Real& x) { return checked(sqrt(x), x >= 0, "x must be at least 0", x); }

}  // namespace

BOOST_AUTO_TEST_SUITE(language)

BOOST_AUTO_TEST_CASE(plain_numbers_keep_their_meaning) {
  BOOST_TEST(abs(-0.5) == 0.5);
  BOOST_TEST(abs(-2) == 2);
  // NOLINTNEXTLINE(misc-redundant-expression): the two sides test different calls
  static_assert(std::is_same_v<decltype(exp(1)), double> && std::is_same_v<decltype(pow(2, 0.5F)), double>);
  BOOST_TEST((exp(Real(0)) + 2).constant() == 3);
}

BOOST_AUTO_TEST_CASE(derived_functions_match_the_standard_library) {
  for (const double x : {-2.5, -0.3, 1e-9, 0.7, 4.0}) {
    BOOST_CHECK_CLOSE(asinh(Real(x)).constant(), std::asinh(x), 1e-12);
    BOOST_CHECK_CLOSE(tgamma(Real(x)).constant(), std::tgamma(x), 1e-12);
    BOOST_CHECK_CLOSE(atanh(Real(x / 5)).constant(), std::atanh(x / 5), 1e-12);
    BOOST_CHECK_CLOSE(acosh(Real(x + 4)).constant(), std::acosh(x + 4), 1e-12);
    BOOST_CHECK_CLOSE(log_sum_exp(x, 1).constant(), std::log(std::exp(x) + std::exp(1)), 1e-12);
  }
  BOOST_TEST(log_sum_exp(-INFINITY, -INFINITY).constant() == -INFINITY);
  BOOST_TEST(std::isnan(max(Real(NAN), 0).constant()));
  BOOST_TEST(fmax(Real(NAN), 0).constant() == 0);
}

BOOST_AUTO_TEST_CASE(variables_are_carried_through_loops_and_branches) {
  const auto code = [](const Reals& in) {
    Real sum = 0, a = 1, b = 2, steps = 0, n = in[0] + 25, sign = 0;
    repeat(3, [&] { sum += in[0]; });
    repeat(in[1], [&] { std::swap(a, b); });
    repeat_while([&] { return n != 1; },
                 [&] {
                   branch(
                       n % 2 == 0, [&] { n /= 2; }, [&] { n = 3 * n + 1; });
                   steps += 1;
                 });
    branch(in[0] < 0, [&] { sign = -1; });
    return Reals{sum, a, b, steps, sign};
  };
  BOOST_TEST(interpreted(code, {2, 3}) == (Values{6, 2, 1, 111, 0}));
  BOOST_TEST(interpreted(code, {-24, 0}) == (Values{-72, 1, 2, 0, -1}));
}

BOOST_AUTO_TEST_CASE(arrays_work_at_every_size) {
  for (const int size : {3, 40, 5000}) {
    const auto code = [&](const Reals& in) {
      Vector x(size);
      repeat(size, [&](const Real& i) { x[i] = i * in[0]; });
      const auto old = x[in[1]];
      x[in[1]] += 100;
      return Reals{sum(x), old, x[(in[1] + 1) % size]};
    };
    BOOST_TEST(interpreted(code, {2, 1}) == (Values{size * (size - 1.0) + 100, 2, 4}));
    check_error<Error>([&] { interpreted(code, {2, 1.5}); }, {"an index must be a whole number"});
    check_error<Error>([&] { interpreted(code, {2, -1}); }, {"an index must be a whole number"});
  }
}

BOOST_AUTO_TEST_CASE(a_loop_over_a_table_stays_rolled_and_needs_no_checks) {
  const Table table(Values(200'000, 0.5), 2);
  const auto code = [&](const Reals& in) {
    Real total = 0;
    repeat(100'000, [&](const Real& row) { total += table(row, 1) * in[0]; });
    return Reals{total};
  };
  BOOST_TEST(interpreted(code, {4}) == Values{200'000});
  BOOST_TEST(count_of(Op::Lookup, code, 1) == 1);
  BOOST_TEST(count_of(Op::Check, code, 1) == 0);
}

BOOST_AUTO_TEST_CASE(what_depends_on_a_row_alone_is_computed_on_the_host) {
  Values counts(3000);
  for (std::size_t row = 0; row < counts.size(); ++row) counts[row] = row == 2500 ? 9 : static_cast<double>(row % 5);
  const Table table(counts);
  const auto code = [&](const Reals& in) {
    Real sum = 0, nines = 0;
    repeat(in[0], [&](const Real& row) {
      const Real y = table[row];
      sum += select(y >= 0, round(exp(lgamma(y + 1))), root_of(-in[1])) * in[1];
      branch(y < 0, [&] { sum = root_of(-sum); });
      branch(y < 10, [&] { nines += select(y == 9 && y > -1, root_of(in[1]), 0); });
    });
    return Reals{sum, nines};
  };
  BOOST_TEST(count_of(Op::Lgamma, code, 2) == 0);
  for (const test::TestBackend& backend : test::backends()) {
    const test::Rows results = test::Compiled(backend, {code}, 2, 2)(0, {{5, 4}, {3000, 4}});
    BOOST_TEST(results[0] == (Values{4 * 34, 0}));
    BOOST_TEST(results[1] == (Values{4 * (600 * 34 - 1 + 362'880), 2}));
  }

  const auto checked_rows = [&](double least) {
    return [&table, least](const Reals& in) {
      Real sum = 0;
      repeat(3000, [&](const Real& row) { sum += in[0] * root_of(least - table[row]); });
      return Reals{sum};
    };
  };
  BOOST_TEST(count_of(Op::Check, checked_rows(9), 1) == 0);
  const test::Compiled failing(test::backends().front(), {checked_rows(8)}, 1, 1);
  check_error<Error>([&] { failing(0, {{1}}); }, {"x must be at least 0, but it is -1"});
}

BOOST_AUTO_TEST_CASE(a_position_made_from_a_row_is_exact_in_single_precision) {
  const Table days{20'200'101, 20'200'104, 20'200'102, 20'200'103}, effects{1, 10, 100, 1000};
  const auto code = [&](const Reals& in) {
    Real sum = 0;
    repeat(in[0], [&](const Real& row) { sum += (row + 1) * effects[days[row] - 20'200'101]; });
    return Reals{sum};
  };
  for (const test::TestBackend& backend : test::backends()) {
    BOOST_TEST(test::Compiled(backend, {code}, 1, 1)(0, {{4}})[0][0] == 1 + 2000 + 30 + 400);
  }
}

BOOST_AUTO_TEST_CASE(only_a_value_that_is_used_raises_its_error) {
  const auto guarded = [](const Reals& in) {
    Real root = root_of(in[0]);
    repeat(in[1], [&] { root += 1; });
    return Reals{select(in[0] > 0, root, 0) + select(in[1] > 5, root, 0), in[0] >= 0 && root_of(in[0]) > 1};
  };
  BOOST_TEST(interpreted(guarded, {4, 1}) == (Values{3, 1}));
  BOOST_TEST(interpreted(guarded, {-4, 1}) == (Values{0, 0}));
  check_error<Error>([&] { interpreted(guarded, {-4, 6}); }, {"x must be at least 0"});
  const auto compared = [](const Reals& in) { return Reals{root_of(in[0]) > 1}; };
  check_error<Error>([&] { interpreted(compared, {-4}); }, {"x must be at least 0"});
}

BOOST_AUTO_TEST_CASE(a_loop_that_never_ends_is_an_error) {
  const auto code = [](const Reals& in) {
    repeat_until([&] { return in[0] > 0; });
    return in;
  };
  check_error<Error>([&] { interpreted(code, {0}); }, {"had not ended after 1048576 passes"});
}

BOOST_AUTO_TEST_CASE(what_would_be_silently_wrong_is_refused) {
  const auto refused = [](const std::function<void(const Real&)>& body, const std::string& part) {
    const auto code = [&](const Reals& in) {
      body(in[0]);
      return in;
    };
    check_error<ModelError>([&] { interpreted(code, {1}); }, {part});
  };
  std::optional<Real> stale;
  interpreted([&](const Reals& in) { return Reals{stale.emplace(in[0])}; }, {1});
  refused([&](const Real& x) { Real sum = x + *stale; }, "another trace");
  Real member = 1;
  refused([&](const Real& x) { member += x; }, "make it a State");
  refused(
      [](Real x) {
        double t = 0;
        repeat(4, [&] { x += t += 0.25; });
      },
      "changes a C++ variable");
  refused(
      [](const Real& x) {
        Reals v = {x};
        repeat(4, [&] { v = Reals{v[0] + 1}; });
      },
      "container of Reals");
  refused(
      [](const Real& x) {
        std::optional<Real> inner;
        branch(x > 0, [&] { inner.emplace(x); });
        Real after = *inner;
      },
      "used after it");
  refused(
      [](Real x) {
        for (;;) x = sin(x);
      },
      "past the limit");
}

BOOST_AUTO_TEST_CASE(every_draw_is_fresh) {
  const auto code = [](const Reals& in) {
    Vector draws(12);
    repeat(in[0], [&](const Real& i) {
      Real j = 0;
      repeat_until([&] {
        draws[4 * i + j] = standard_uniform();
        draws[4 * i + j + 2] = standard_uniform();
        j += 1;
        return j == 2;
      });
    });
    return Reals(draws.begin(), draws.end());
  };
  Values draws = interpreted(code, {3});
  std::ranges::sort(draws);
  BOOST_TEST((draws[0] > 0 && std::ranges::adjacent_find(draws) == draws.end()));
}

BOOST_AUTO_TEST_CASE(draws_share_blocks) {
  const auto normals = [](int count) {
    return [=](const Reals&) {
      Reals out;
      for (int i = 0; i < count; ++i) out.push_back(standard_normal());
      return out;
    };
  };
  BOOST_TEST(count_of(Op::Random, normals(8), 0) == 2);
  BOOST_TEST(count_of(Op::Random, normals(8), 0, Precision::Double) == 4);
  BOOST_TEST(compile(*test::trace_code(normals(1), 0, Precision::Single)).blocks.at(0).shared);
}

BOOST_AUTO_TEST_CASE(what_particles_share_is_computed_on_the_host_in_double) {
  Trace trace(Precision::Single);
  trace.output(0, trace.column(0) + (trace.row_input(1) - trace.row_input(0)) * exp(trace.filter_input(0)));
  const Graph graph = compile(*trace.finish());
  for_nodes(graph, 0, [&](Id id) { BOOST_TEST((graph[id].op != Op::Exp && graph[id].op != Op::Sub)); });
  const ParticleOutputs out = interpret(graph, {.columns = {1}, .filter_inputs = {0}, .row_inputs = {1e9, 1e9 + 1}});
  BOOST_TEST(out.columns.at(0) == 2);
}

BOOST_AUTO_TEST_SUITE_END()
