// Every backend against the interpreter, which is the meaning of a graph.

#include <cfloat>
#include <random>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>
#include <shoal/trace/vector.hpp>

#include "backend/common/compiled_plan.hpp"
#include "backend/harness.hpp"
#include "common/messages.hpp"
#include "compiler/interpreter.hpp"

using namespace shoal;
using namespace shoal::test;

namespace {

using Reals = std::vector<Real>;

struct Operation {
  const char* name;
  Op op;
  double ulps;  // the most that OpenCL allows, and 1 for the reference's own rounding
  Real (*apply)(const Real&, const Real&, const Real&);
};

#define OPERATION(op, ulps, expression)                                   \
  {                                                                       \
#op, Op::op, ulps,                                                    \
        [](const Real& a, [[maybe_unused]] const Real& b,                 \
           [[maybe_unused]] const Real& c) -> Real { return expression; } \
  }

// clang-format off
const std::vector<Operation> operations = {
    OPERATION(Neg, 0, -a), OPERATION(Abs, 0, abs(a)), OPERATION(Sqrt, 3, sqrt(a)), OPERATION(Cbrt, 4, cbrt(a)),
    OPERATION(Exp, 4, exp(a)), OPERATION(Expm1, 4, expm1(a)), OPERATION(Log, 4, log(a)), OPERATION(Log1p, 3, log1p(a)),
    OPERATION(Log1pExp, 6, log1p_exp(a)), OPERATION(Sin, 5, sin(a)), OPERATION(Cos, 5, cos(a)),
    OPERATION(Tan, 6, tan(a)), OPERATION(Asin, 5, asin(a)), OPERATION(Acos, 5, acos(a)), OPERATION(Atan, 6, atan(a)),
    OPERATION(Sinh, 5, sinh(a)), OPERATION(Cosh, 5, cosh(a)), OPERATION(Tanh, 6, tanh(a)), OPERATION(Erf, 17, erf(a)),
    OPERATION(Erfc, 17, erfc(a)), OPERATION(Lgamma, 17, lgamma(a)), OPERATION(Floor, 0, floor(a)),
    OPERATION(Ceil, 0, ceil(a)), OPERATION(Trunc, 0, trunc(a)), OPERATION(Round, 0, round(a)),
    OPERATION(IsFinite, 0, isfinite(a)), OPERATION(Add, 0, a + b), OPERATION(Sub, 0, a - b), OPERATION(Mul, 0, a * b),
    OPERATION(Div, 3, a / b), OPERATION(Min, 0, min(a, b)), OPERATION(Max, 0, max(a, b)), OPERATION(Pow, 17, pow(a, b)),
    OPERATION(Atan2, 7, atan2(a, b)), OPERATION(Fmod, 0, fmod(a, b)), OPERATION(Hypot, 5, hypot(a, b)),
    OPERATION(Less, 0, a < b), OPERATION(LessEqual, 0, a <= b), OPERATION(Equal, 0, a == b),
    OPERATION(NotEqual, 0, a != b), OPERATION(Not, 0, !(a != 0)), OPERATION(And, 0, a != 0 && b != 0),
    OPERATION(Or, 0, a != 0 || b != 0), OPERATION(Select, 0, select(a != 0, b, c))};
// clang-format on

void output_all(Trace& trace, const Reals& values) {
  for (std::size_t k = 0; k < values.size(); ++k) trace.output(k, values[k]);
}

Plan operations_plan(Precision precision) {
  return {{traced_stage(precision, [](Trace& trace) {
    for (std::size_t k = 0; k < operations.size(); ++k) {
      trace.output(k, operations[k].apply(trace.column(0), trace.column(1), trace.column(2)));
    }
  })}};
}

// Each operand in turn is fresh from the last operation, an older value, or shared by all particles.
void operand_forms(Trace& trace) {
  const Real x = trace.column(0), y = trace.column(1), shared = trace.filter_input(0) + trace.row_input(0);
  std::size_t column = 0;
  double shift = 0;
  const auto forms = [&](int form) {
    shift += 1;  // so that no two are the same node
    return form == 0 ? floor(x / 2 + shift) - shift : form == 1 ? y : shared;
  };
  for (int form = 0; form < 27; ++form) {
    const auto a = [&] { return forms(form % 3); };
    const auto b = [&] { return forms(form / 3 % 3); };
    const auto c = [&] { return forms(form / 9); };
    for (const Real& value : {a() * b() + c(), a() * b() - c(), c() - a() * b(), select(a() > 1, b(), c())}) {
      trace.output(column++, value);
    }
    if (form >= 9) continue;
    const Real same = a();
    for (const Real& value : Reals{a() + b(), a() - b(), a() * b(), a() / b(), min(a(), b()), max(a(), b()), a() < b(),
                                   a() <= b(), a() == b(), a() != b(), fmod(a(), b()), same * same + b()}) {
      trace.output(column++, value);
    }
  }
}

// Whole numbers only, so that every particle takes the interpreter's path.
void control_flow(Trace& trace) {
  const Real x = trace.column(0), y = trace.column(1), few = trace.row_input(0);
  Real n = abs(x) * 3 + 1, steps = 0;
  repeat_while([&] { return n != 1; },
               [&] {
                 branch(
                     n % 2 == 0, [&] { n /= 2; }, [&] { n = 3 * n + 1; });
                 steps += 1;
               });
  Real a = 1, b = x, c = y, passes = 0;
  repeat(abs(y), [&](const Real& i) {
    const Real old = a;
    a = b + i, b = c, c = old;
    repeat(i % 3, [&] { passes += 1; });
  });
  Real p = x, q = y, total = 0;
  repeat(few, [&](const Real& i) {
    std::swap(p, q);
    total += p * i;
    branch(i == 1, [&] { total -= y; });
    branch(p > q, [&] { branch(p % 5 == 0, [&] { total += q % 7; }); });
  });
  Real never = 7, rare = x, always = 0, shared = 3;
  repeat(few - few * 1.0 * trace.filter_input(1), [&] { never += x; });
  branch(x > 1000, [&] { never = y % 2; });
  branch(x == 3 && y > 5, [&] { rare = y % 4; });
  branch(x < 1000, [&] { always = x % 3; });
  branch(few > 2, [&] { shared = few * trace.filter_input(1); });
  Real count = 0, late = 0;
  Bool done = false;
  repeat_until([&] {
    Bool was_done = done;
    count += 1;
    done = count >= y;
    late = count * x;
    return was_done;
  });
  Real doubled = x, rounds = 0;
  repeat_until([&] {
    doubled *= 2, rounds += 1;
    return rounds >= few;
  });
  output_all(trace, {steps, a, b, c, passes, p, q, total, never, rare, always, shared, count, late, doubled});
}

void arrays_and_tables(Trace& trace) {
  const Real x = abs(trace.column(0)), y = abs(trace.column(1)), few = trace.row_input(0);
  const Table table(tabulate(150, [](std::size_t i) { return static_cast<double>(i * i % 31); }), 3);
  Vector large(50), small(4, 2);
  repeat(few * 10, [&](const Real& i) { large[i] = table(i, y % 3) + x; });
  large[x] += 100;
  small[y % 4] = x;
  Real walked = 0, at = y;
  branch(x % 3 != 0, [&] {
    repeat(x % 5, [&] {
      at = (large[at] + 1) % 50;
      large[few] += at;
      walked += table(at, 1);
    });
  });
  output_all(trace, {large[y], large[few], sum(large), sum(small), walked, table(few, 2), table(x, few % 3),
                     trace.particle(), trace.parent()});
}

void draws(Trace& trace) {
  const Real x = abs(trace.column(0));
  Reals out;
  for (int k = 0; k < 5; ++k) out.push_back(standard_normal());
  for (int k = 0; k < 7; ++k) out.push_back(standard_uniform());
  Real walk = 0, mixed = 0, nested = 0, tries = 0, accepted = 0;
  repeat(trace.row_input(0), [&] { walk += standard_normal(); });
  branch(x % 3 == 0, [&] {
    mixed = standard_normal();
    mixed += standard_uniform();
  });
  repeat(x % 4, [&] { repeat(x % 3, [&] { nested += standard_uniform(); }); });
  repeat_until([&] {
    const Real u = standard_uniform();
    tries += 1;
    branch(u < 0.5, [&] { accepted = standard_normal(); });
    return u < 0.25;
  });
  out.insert(out.end(), {walk, mixed, nested, tries, accepted});
  output_all(trace, out);
}

enum : std::uint32_t { Forms, ControlFlow, Arrays, Draws };

Plan language_plan(Precision precision) {
  return {{traced_stage(precision, operand_forms), traced_stage(precision, control_flow),
           traced_stage(precision, arrays_and_tables), traced_stage(precision, draws)}};
}

// Runs a stage on whole numbers from -20 to 20, and counts the outputs that are further than `tolerance` from the
// interpreter's.
int disagreements(const TestBackend& backend, std::uint32_t stage, std::size_t particles, double tolerance) {
  const CompiledPlan& program = program_for<language_plan>(backend);
  const auto population = backend->population({.particles = particles, .columns = program.columns});
  std::mt19937 random(particles);
  const auto whole = [&](std::size_t) { return static_cast<double>(random() % 41) - 20; };
  const Values x = tabulate(particles, whole), y = tabulate(particles, whole);
  population->write(0, x);
  population->write(1, y);
  Script script = script_of({{.stage = stage, .step = 77, .substream = 3}});
  script.row_inputs = 1, script.rows = {5};
  script.filter_inputs = 2, script.filters = {-3, 1};
  population->advance(program, script);

  std::map<std::size_t, Values> columns;
  int wrong = 0;
  for (std::uint32_t i = 0; i < particles; ++i) {
    const ParticleOutputs expected = interpret(
        program.graphs[stage], {i, i, 77, 3, stream_key(script.seed, 0), 0, {x[i], y[i]}, script.filters, script.rows});
    BOOST_REQUIRE(!expected.fault);
    for (const auto& [column, value] : expected.columns) {
      if (i == 0) columns[column] = population->read(column);
      const double found = columns[column][i];
      if (found == value || std::fabs(found - value) <= tolerance || (std::isnan(found) && std::isnan(value))) continue;
      if (++wrong < 4) BOOST_ERROR("column " << column << ", particle " << i << ": " << found << ", not " << value);
    }
  }
  return wrong;
}

enum : std::uint32_t { Checked, Endless };

Plan checks_plan(Precision precision) {
  const auto checks = [](Trace& trace) {
    const Real x = trace.column(0);
    Real y = select(x == -1, 0, checked(sqrt(x), x >= 0, "x must be at least 0", x));
    branch(x > 10, [&] {
      repeat(x % 4, [&](const Real& i) { require(x + i != 52, "the walk must miss 52"); });
      y += 1;
    });
    require(trace.row_input(0) < 5, "the row must be below 5");
    trace.output(0, x);
    trace.weigh(trace.column(1) + y * 0);
    trace.output(1, trace.column(1));
  };
  const auto endless = [](Trace& trace) {
    Real x = trace.column(0);
    repeat_while([&] { return x > 0; }, [&] { x -= 1; });
    trace.output(0, x);
  };
  return {{traced_stage(precision, checks), traced_stage(precision, endless)}};
}

enum : std::uint32_t { Kept, Recalled };

Plan history_plan(Precision precision) {
  const auto kept = [](Trace& trace) {
    trace.keep(0, trace.row_input(0), trace.column(0));
    trace.keep(1, trace.row_input(0), trace.parent());
    trace.output(0, trace.column(0) + 1000);
    trace.weigh(select(trace.particle() % 3 == 0, 0, -INFINITY));
  };
  const auto recalled = [](Trace& trace) {
    trace.output(0, trace.recall(0, trace.row_input(0), trace.recall(1, 2, trace.particle())));
    trace.output(1, trace.recall(0, trace.particle() % 2, 5));
  };
  return {{traced_stage(precision, kept), traced_stage(precision, recalled)}};
}

Script with_rows(Script script, Values rows) {
  script.row_inputs = 1;
  script.rows = std::move(rows);
  return script;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(graphs)

BOOST_AUTO_TEST_CASE(every_operation_is_right_for_special_and_ordinary_values) {
  for (const auto& backend : backend_variants()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const double largest = backend.single() ? FLT_MAX : DBL_MAX, least = backend.single() ? FLT_MIN : DBL_MIN;
    Values special = {NAN};
    for (const double x :
         {0.0,   least / 64, least, 1e-20,     0.3,  0.5,     1 - backend.epsilon() / 2, 1.0, 1.5, 2.0, 2.5, 7.0, 88.5,
          100.0, 709.5,      740.0, 8388609.0, 1e18, largest, double{INFINITY}}) {
      special.insert(special.end(), {x, -x});
    }
    const std::size_t n = special.size(), particles = n * n + 1000;
    std::mt19937 random(1);
    const auto ordinary = [&] { return std::ldexp(random() * 0x1p-31 - 1, static_cast<int>(random() % 12) - 5); };
    const Values a =
        tabulate(particles, [&](auto i) { return backend.rounded(i < n * n ? special[i % n] : ordinary()); });
    const Values b =
        tabulate(particles, [&](auto i) { return backend.rounded(i < n * n ? special[i / n] : ordinary()); });
    const auto population = backend->population({.particles = particles, .columns = operations.size()});
    population->write(0, a);
    population->write(1, b);
    population->advance(program_for<operations_plan>(backend), script_of({{}}));

    for (std::size_t k = 0; k < operations.size(); ++k) {
      const Operation& operation = operations[k];
      const Values found = population->read(k);
      int wrong = 0;
      for (std::size_t i = 0; i < particles; ++i) {
        const double exact = backend.rounded(evaluate(operation.op, a[i], b[i], 0));
        // Near its zeros, lgamma is held to an absolute error.
        const double scale = std::max(std::fabs(exact), operation.op == Op::Lgamma ? 1 : least);
        // A GPU's own single-precision exponential is held to the bound that docs/opencl.md gives.
        const bool native = backend.single() && backend->name().ends_with("GPU)") &&
                            (operation.op == Op::Exp || operation.op == Op::Log1pExp);
        const double bound = native ? (operation.ulps + std::fabs(a[i])) * backend.epsilon() * scale + least
                                    : operation.ulps * backend.epsilon() * scale;
        const bool close = std::isfinite(exact) && std::fabs(found[i] - exact) <= bound;
        if (close || found[i] == exact || (std::isnan(found[i]) && std::isnan(exact)) || ++wrong > 3) continue;
        BOOST_ERROR(operation.name << "(" << a[i] << ", " << b[i] << ") is " << found[i] << ", not " << exact);
      }
      BOOST_TEST(wrong == 0);
    }
  }
}

BOOST_AUTO_TEST_CASE(operands_may_be_shared_or_vary) {
  for (const auto& backend : backend_variants()) {
    BOOST_TEST_INFO_SCOPE(backend);
    BOOST_TEST(disagreements(backend, Forms, 333, 60 * backend.epsilon()) == 0);
  }
}

BOOST_AUTO_TEST_CASE(branches_and_loops_follow_each_particle) {
  for (const auto& backend : backend_variants()) {
    BOOST_TEST_INFO_SCOPE(backend);
    for (const std::size_t particles : {1, 70, 1300})
      BOOST_TEST(disagreements(backend, ControlFlow, particles, 0) == 0);
  }
}

BOOST_AUTO_TEST_CASE(arrays_and_tables_are_indexed_by_each_particle) {
  for (const auto& backend : backend_variants()) {
    BOOST_TEST_INFO_SCOPE(backend);
    for (const std::size_t particles : {3, 1100}) BOOST_TEST(disagreements(backend, Arrays, particles, 0) == 0);
  }
}

BOOST_AUTO_TEST_CASE(draws_have_their_addresses) {
  for (const auto& backend : backend_variants()) {
    BOOST_TEST_INFO_SCOPE(backend);
    // A sum of five normals, each up to about 5 and within 4 roundings.
    for (const std::size_t particles : {1, 2101}) {
      BOOST_TEST(disagreements(backend, Draws, particles, 100 * backend.epsilon()) == 0);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_fault_names_the_first_particle_and_its_cause) {
  for (const auto& backend : backend_variants()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const auto run = [&](const std::map<std::size_t, double>& states, double factor, double row) {
      const auto population = backend->population({.particles = 5000, .columns = 2});
      population->write(0, tabulate(5000, [&](auto i) { return states.contains(i) ? states.at(i) : i % 40; }));
      population->write(1, tabulate(5000, [&](auto i) { return i == 1 ? factor : 0; }));
      population->advance(program_for<checks_plan>(backend),
                          with_rows(script_of({{.step = 4}, {.step = 5}}), {0, row}));
    };
    BOOST_CHECK_NO_THROW(run({{7, -1}}, -INFINITY, 0));
    check_error<ParticleError>(
        [&] {
          run({{4999, -2.5}}, 0, 0);
        },
        {"step 4, particle 4999: x must be at least 0, but it is -2.5", "graph_test.cpp"});
    check_error<ParticleError>(
        [&] {
          run({{2600, 51}, {2610, -3}, {4000, -3}}, 0, 0);
        },
        {"particle 2600: the walk must miss 52"});
    check_error<ParticleError>([&] { run({{2600, -3}, {2610, 51}}, 0, 0); }, {"particle 2600: x must be"});
    check_error<ParticleError>([&] { run({}, 0, 5); }, {"step 5, particle 0: the row must be below 5"});
    check_error<ParticleError>([&] { run({}, NAN, 0); }, {"step 4, particle 1: a log weight must be", "NaN"});
    check_error<ParticleError>([&] { run({}, INFINITY, 0); }, {"step 4, particle 1: a log weight must be", "inf"});
  }
}

BOOST_AUTO_TEST_CASE(a_fault_in_a_batch_is_the_earliest_and_follows_the_parent) {
  for (const auto& backend : backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const auto population = backend->population({.filters = 3, .particles = 4, .columns = 2});
    population->write(0, Values{1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -7});
    population->write(Population::log_weights, Values{0, -INFINITY, -INFINITY, 0}, 2);
    Script script = with_rows(script_of({{.step = 1, .threshold = 1}, {.step = 2}}, 3), {0, 9, 0, 0});
    script.data_sets = {0, 1, 1};
    check_error<ParticleError>([&] { population->advance(program_for<checks_plan>(backend), script); },
                               {"filter 2, step 1, particle 2: x must be at least 0, but it is -7"});
    population->reset();
    population->write(0, Values(12, 1));
    population->write(1, Values(12, 0));
    script.rows[1] = 0;
    BOOST_TEST(population->advance(program_for<checks_plan>(backend), script).at(1, 2).ess == 4);
  }
}

BOOST_AUTO_TEST_CASE(a_loop_that_never_ends_is_a_fault) {
  for (const auto& backend : backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const auto population = backend->population({.particles = 600, .columns = 2});
    population->write(0, tabulate(600, [](auto i) { return i % 200 == 150 ? INFINITY : 3; }));
    const Script script = with_rows(script_of({{.stage = Endless}}), {0});
    check_error<ParticleError>([&] { population->advance(program_for<checks_plan>(backend), script); },
                               {"particle 150: a loop had not ended after 1048576 passes"});
  }
}

BOOST_AUTO_TEST_CASE(a_history_keeps_values_for_later_ticks_and_other_populations) {
  for (const auto& backend : backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const std::size_t n = 900;
    const Shape shape = {.filters = 2, .particles = n, .columns = 2};
    const auto population = backend->population(shape);
    const auto history = backend->history(shape, 3);
    const Values start = tabulate(2 * n, [](auto i) { return i; });
    population->write(0, start);
    history->write(0, 0, tabulate(2 * n, [](auto i) { return -1.0 * i; }));
    Script script = with_rows(script_of({{.stage = Kept}, {.stage = Kept, .step = 1, .threshold = 1}}, 2), {1, 2});
    script.history = history.get();
    population->advance(program_for<history_plan>(backend), script);
    BOOST_TEST(history->read(0, 1) == start);
    BOOST_TEST(history->read(1, 1) == tabulate(2 * n, [](auto i) { return i % n; }));
    BOOST_TEST(history->read(1, 2) == tabulate(2 * n, [](auto i) { return i % n / 3 * 3; }));
    BOOST_TEST(history->read(0, 2) == tabulate(2 * n, [](auto i) { return i / 3 * 3 + 1000; }));

    const auto paths = backend->population({.filters = 2, .particles = 4, .columns = 2});
    script.ticks = {{.stage = Recalled}};
    paths->advance(program_for<history_plan>(backend), script);
    BOOST_TEST(paths->read(0) == (Values{0, 0, 0, 3, 900, 900, 900, 903}));
    BOOST_TEST(paths->read(1) == (Values{-5, 5, -5, 5, -905, 905, -905, 905}));
  }
}

BOOST_AUTO_TEST_SUITE_END()
