// What each of the compiler's passes does to a small stage, as text.

#include <boost/test/unit_test.hpp>
#include <shoal/support/error.hpp>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>
#include <shoal/trace/trace.hpp>
#include <shoal/trace/vector.hpp>

#include "common/messages.hpp"
#include "compiler/passes.hpp"

using namespace shoal;

namespace {

std::shared_ptr<const Tape> traced(const std::function<Real(Trace&)>& code) {
  Trace trace(Precision::Single);
  trace.output(0, code(trace));
  return trace.finish();
}

void expect_after(const std::string& pass, const std::function<Real(Trace&)>& code, const std::string& expected) {
  const std::string text = print_compilation(*traced(code), pass);
  BOOST_TEST(text.substr(text.find('\n')) == expected);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(passes)

BOOST_AUTO_TEST_CASE(the_tape_is_as_recorded) {
  const auto code = [](Trace& trace) {
    Real x = trace.column(0);
    branch(x < 1, [&] { x *= 2; });
    return x;
  };
  expect_after("tape", code, R"(
s0 = column[0]
s1 = 1
s2 = less s0 s1
s3 = copy s2
s4 = copy s3
s5 = begin_branch s4
  s6 = 2
  s7 = mul s0 s6
  s0 = copy s7
end
output[0] s0
)");
}

BOOST_AUTO_TEST_CASE(lower_folds_shares_unrolls_and_checks_only_what_is_used) {
  const auto code = [](Trace& trace) {
    const Real x = trace.column(0);
    Real total = 0;
    repeat(2, [&](const Real& i) { total += exp(x * 1) * (i + 2); });
    const Bool valid = x <= 9;
    const Real root = checked(sqrt(x), valid, "x must be at most 9", x);
    return select(x < 0, total, root);
  };
  expect_after("lower", code, R"(
u0 = column[0]
u1 = exp u0
u2 = mul u1 2
u3 = mul u1 3
u4 = add u2 u3
u5 = less_equal u0 9
u6 = sqrt u0
u7 = less u0 0
u8 = select u7 u4 u6
output[0] u8
u9 = not u7
check u5 u9
)");
}

BOOST_AUTO_TEST_CASE(hoist_takes_work_out_of_a_loop_past_its_check) {
  const auto code = [](Trace& trace) {
    const Real rate = trace.filter_input(0);
    Real x = trace.column(0);
    repeat(1000, [&] { x *= exp(checked(rate, rate > 0, "the rate must be positive", rate)); });
    return x;
  };
  expect_after("hoist", code, R"(
check u0 1
u1 = filter_value[0]
u2 = column[0]
u0 = less 0 u1
u3 = exp u1
for u4 below 1000, u5 from u2 {
  u6 = mul u5 u3
  next u5 = u6
}
u7 = last u5
output[0] u7
)");
}

BOOST_AUTO_TEST_CASE(hoist_drops_the_check_of_a_loop_that_never_runs) {
  const auto code = [](Trace& trace) {
    const Real x = trace.column(0), count = checked(0, trace.filter_input(0) > 0, "first", x);
    repeat(count, [&] { require(checked(x, x < 100, "second", x) > 0, "third"); });
    return x;
  };
  const Graph graph = compile(*traced(code));
  for (const Node& node : graph.nodes) {
    const bool never_needed =
        node.op == Op::Check && graph[node.in[1]].op == Op::Constant && graph[node.in[1]].value == 0;
    BOOST_TEST(!never_needed);
  }
}

BOOST_AUTO_TEST_CASE(a_loop_that_only_checks_moves_no_draw) {
  const auto tape = traced([](Trace& trace) {
    const Real x = trace.column(0);
    repeat(floor(abs(x)), [&] { require(x < 100, "big"); });
    const Real first = standard_uniform();
    return first + standard_uniform();
  });
  const auto shared = [&](Purpose purpose) {
    return std::ranges::count(compile(*tape, purpose).blocks, true, &RandomBlock::shared);
  };
  BOOST_TEST(shared(Purpose::Run) == shared(Purpose::Explain));
}

BOOST_AUTO_TEST_CASE(tabulate_does_a_rows_arithmetic_once_and_drops_its_checks) {
  const auto code = [](Trace& trace) {
    const Table counts(std::vector<double>(500, 3));
    Real total = trace.column(0);
    repeat(500, [&](const Real& row) {
      require(counts[row] >= 0, "a count must be at least 0");
      total *= lgamma(counts[row] + 1);
    });
    return total;
  };
  expect_after("tabulate", code, R"(
u0 = column[0]
for u1 below 500, u2 from u0 {
  u3 = lookup[1] u1 0
  u4 = mul u2 u3
  next u2 = u4
}
u5 = last u2
output[0] u5
)");
}

BOOST_AUTO_TEST_CASE(move_to_host_takes_the_work_of_filters_rows_and_passes) {
  const auto code = [](Trace& trace) {
    const Real size = exp(trace.filter_input(0)), start = trace.row_input(0), step = trace.row_input(1) / 1000;
    Real x = trace.column(0);
    repeat(1000, [&](const Real& pass) { x += size * cos(start + pass * step) * step; });
    return x;
  };
  expect_after("move_to_host", code, R"(
for each filter {
  h0 = exp input[0]
  give h0
}
for each row {
  h0 = div input[1] 1000
  give h0
}
table 0, for each row {
  h0 = div input[1] 1000
  give 1000 input[0] h0
}
table 0, for each pass {
  h0 = mul input[0] input[2]
  h1 = add h0 input[1]
  h2 = cos h1
  give h2
}
u0 = filter_value[0]
u1 = row_value[0]
u2 = column[0]
for u3 below 1000, u4 from u2 {
  u5 = pass_value[0] u3
  u6 = mul u5 u0
  u7 = mul u6 u1
  u8 = add u4 u7
  next u4 = u8
}
u9 = last u4
output[0] u9
)");
}

BOOST_AUTO_TEST_CASE(an_array_of_row_values_is_read_in_place) {
  const auto code = [](Trace& trace) {
    Vector slots(9);
    for (std::size_t k = 0; k < slots.size(); ++k) slots[k] = trace.row_input(k);
    Real x = trace.column(0);
    repeat(1000, [&](const Real& pass) { x *= slots[pass % 9]; });
    return x;
  };
  expect_after("move_to_host", code, R"(
for each row {
  give input[0] input[1] input[2] input[3] input[4] input[5] input[6] input[7] input[8]
}
u0 = column[0]
for u1 below 1000, u2 from u0 {
  u3 = fmod u1 9
  u4 = shared_load[0] u3 0
  u5 = mul u2 u4
  next u2 = u5
}
u6 = last u2
output[0] u6
)");
}

BOOST_AUTO_TEST_CASE(fuse_joins_a_product_only_to_its_only_use) {
  const auto code = [](Trace& trace) {
    const Real x = trace.column(0), y = trace.column(1), twice_used = x * y;
    const Real scaled = twice_used * (1 / sqrt(y));
    return (x * x + twice_used) + scaled;
  };
  expect_after("fuse", code, R"(
v0 = column[0]
v1 = column[1]
v2 = mul v0 v1
v3 = rsqrt v1
v4 = fma v0 v0 v2
v5 = fma v2 v3 v4
output[0] v5
)");
}

BOOST_AUTO_TEST_CASE(schedule_gives_draws_their_blocks_and_computes_values_when_needed) {
  const auto code = [](Trace& trace) {
    const Real late = log(trace.column(1)), z = standard_normal();
    Real total = trace.column(0);
    for (int k = 0; k < 4; ++k) total += standard_uniform();
    return total * late / z;
  };
  expect_after("schedule", code, R"(
v0 = column[1]
v1 = log v0
v2 = column[0]
uniform v3, uniform v4, uniform v5, uniform v6 = random[1] 0
v7 = add v2 v3
v8 = add v7 v4
v9 = add v8 v5
v10 = add v9 v6
v11 = mul v1 v10
shared normal v12 = random[0] 0
v13 = div v11 v12
output[0] v13
)");
}

BOOST_AUTO_TEST_CASE(the_verifier_finds_a_value_read_before_it_is_made) {
  const auto tape = traced([](Trace& trace) { return exp(trace.column(0)); });
  Graph graph = compile(*tape);
  BOOST_CHECK_NO_THROW(verify(graph));
  std::swap(graph.regions[0].body[0], graph.regions[0].body[1]);
  test::check_error<std::logic_error>([&] { verify(graph); }, {"(exp) reads a value that is not defined there"});
  test::check_error<InputError>([&] { print_compilation(*tape, "fold"); }, {"no pass named 'fold'", "hoist"});
}

BOOST_AUTO_TEST_SUITE_END()
