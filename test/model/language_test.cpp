#include <boost/test/unit_test.hpp>
#include <shoal/model/transform.hpp>
#include <shoal/shoal.hpp>

#include "common/backends.hpp"
#include "common/checks.hpp"
#include "common/messages.hpp"
#include "compiler/interpreter.hpp"
#include "compiler/passes.hpp"

using namespace shoal;
using test::check_error;
using Values = std::vector<double>;
namespace tt = boost::test_tools;

// What would be silently wrong does not compile.
static_assert(!std::is_copy_constructible_v<State> && !std::is_move_constructible_v<State>);
static_assert(!std::is_copy_constructible_v<States> && !std::is_swappable_v<State>);
static_assert(std::is_same_v<decltype(std::declval<States&>()[0]), State&>);
static_assert(std::is_assignable_v<State&, Real> && std::is_assignable_v<State&, State&>);
static_assert(!std::is_assignable_v<Parameter&, Real> && !std::is_assignable_v<Parameter&, Parameter&>);
static_assert(!std::is_assignable_v<Observed&, Real> && !std::is_assignable_v<Input&, Real>);
template <class T>
concept Drawable = requires(T& variable) {
  draw(variable, Normal(0, 1));
};
static_assert(Drawable<State> && Drawable<Parameters> && !Drawable<Input> && !Drawable<Real> && !Drawable<Derived>);

namespace {

// A model whose methods each test writes.
struct Sketch : Model {
  using Method = std::function<void(Sketch&)>;
  struct Methods {
    Method prior;
    Method initial = [](Sketch& m) { m.a = 1, m.b = 2; };
    Method move;
    Method observe = [](Sketch& m) { draw({m.y, m.z}, Normal(m.a, 1)); };
    Method propose, look_ahead;
  } methods;

  Parameter p = parameter("p", 0.5), q = parameter("q", 2, Support::positive());
  State a = state("a"), b = state("b");
  Observed y = observed("y"), z = observed("z");

  explicit Sketch(Methods given) : methods(std::move(given)) {}
  void call(const Method& method) {
    if (method) method(*this);
  }
  void prior() override { call(methods.prior); }
  void initial() override { call(methods.initial); }
  void move() override { call(methods.move); }
  void observe() override { call(methods.observe); }
  void propose() override { call(methods.propose); }
  void look_ahead() override { call(methods.look_ahead); }
};

const Data three_rows = {{"y", {1, NAN, 3}}, {"z", {2, 5, NAN}}};

double log_normal(double x, double mean, double sd = 1) {
  return -0.5 * std::log(2 * M_PI) - std::log(sd) - 0.5 * (x - mean) * (x - mean) / (sd * sd);
}

// What traced code gives one particle at a row.
Values traced(const BoundModel& bound, std::size_t row, const std::function<Vector(ModelTrace&)>& code) {
  Trace trace(Precision::Double);
  ModelTrace model(bound, bound.outline().values());
  model.read_row(trace);
  const Vector results = code(model);
  for (std::size_t k = 0; k < results.size(); ++k) trace.output(k, results[k]);
  const auto tape = trace.finish();
  const auto numbers = bound.rows().row(row);
  const ParticleOutputs out = interpret(compile(*tape), {.row_inputs = {numbers.begin(), numbers.end()}});
  if (out.fault) throw Error(tape->messages[out.fault->message].text);
  Values values;
  for (const auto& [column, value] : out.columns) values.push_back(value);
  return values;
}

FilterResult filtered(const Model& model, const Data& data = three_rows, const DataOptions& times = {}) {
  return filter(model, data, {.particles = 1, .data = times, .run = {.seed = 1}});
}

void check_refused(Sketch::Methods methods, std::initializer_list<std::string> parts) {
  check_error<ModelError>([&] { filtered(Sketch(methods)); }, parts);
}

void check_lacks(Sketch::Methods methods, Capability capability, std::initializer_list<std::string> parts) {
  const Sketch model(std::move(methods));
  check_error<ModelError>([&] { BoundModel(model, three_rows.select({0})).require("it", {capability}); }, parts);
}

struct Outbreak : Model {
  Parameter beta = parameter("beta", 2), gamma = parameter("gamma", 0.5);
  State s = state("S"), i = state("I");
  Input closed = input("school_closed");
  Observed in_bed = observed("B");

  Outbreak() { start_at(0); }
  void initial() override {
    s = 762;
    i = 1;
  }
  void move() override {
    const Real h = dt() / 4, contact = select(closed > 0, beta / 2, beta);
    repeat(4, [&] {
      const Real infected = draw(Binomial(s, -expm1(-contact * i / 763 * h)));
      const Real recovered = draw(Binomial(i, -expm1(-gamma * h)));
      s -= infected;
      i += infected - recovered;
    });
  }
  void observe() override { draw(in_bed, Poisson(i + 1e-6)); }
};

// Records what it is told of time and covariates.
struct Clock : Model {
  State elapsed = state("elapsed"), began = state("began"), seen = state("seen"), area = state("area");
  State steps = counter("steps");
  Input rain = input("rain");
  Observed y = observed("y");
  Derived now = derived("now");
  bool interpolates = option<bool>("interpolates", false);

  void initial() override { elapsed = 0, began = time(), seen = rain, area = 0; }
  void move() override {
    began = time();
    seen = rain;
    substeps(0, dt(), 1.0 / 240, [&](const Real& t, const Real& h) {
      elapsed += h;
      steps += 1;
      if (interpolates) area += h * rain.after(t + h / 2);
    });
  }
  void observe() override { draw(y, Normal(0, 1)); }
  void derive() override { now = time(); }
};

struct Regression : Model {
  int size = option<int>("size", 2);
  Parameters slope = parameters("slope", size, 0.5);
  Parameter sd = parameter("sd", 2, Support::positive());
  Parameters shares = parameters("shares", {0.25, 0.75}, Support::simplex());
  Input x = input("x");
  Observed y = observed("y");

  void prior() override {
    draw(sd, Uniform(0, column("y").size()));
    draw(slope, Normal(0, sd));
    draw(shares, Dirichlet({2, 2}));
  }
  void observe() override { draw(y, Normal(slope[0] + slope[1] * x, sd)); }
};

struct Wide : Model {
  States x = states("x", 20);
  Observations y = observations("y", 20);
  bool factors = option<bool>("factors", false);

  void initial() override {
    repeat(20, [&](const Real& k) { x[k] = k; });
  }
  void move() override {
    repeat(20, [&](const Real& k) { draw(x[k], Normal(x[k], 2)); });
  }
  void observe() override {
    const Vector copy = y;
    repeat(20, [&](const Real& k) {
      if (factors) factor(log_density(Normal(x[k], 1), y[k]) / 2), factor(log_density(Normal(x[k], 1), copy[k]) / 2);
      if (!factors) draw(y[k], Normal(x[k], 1));
    });
  }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(models)

BOOST_AUTO_TEST_CASE(statements_run_in_order) {
  const FilterResult swapped = filtered(Sketch({.move = [](Sketch& m) {
    Real old = m.a;
    m.a = m.b;
    m.b = old;
  }}));
  test::check_near(swapped.filtered["a"].mean, {1, 2, 1});
  test::check_near(swapped.filtered["b"].mean, {2, 1, 2});

  const FilterResult summed = filtered(Sketch({.move = [](Sketch& m) {
    Real total = 0;
    repeat(3, [&] { total += m.b; });
    branch(
        m.a < 5, [&] { m.a = total; }, [&] { m.a += 1; });
  }}));
  test::check_near(summed.filtered["a"].mean, {1, 6, 7});
  test::check_near(summed.filtered["b"].mean, {2, 2, 2});
  BOOST_TEST(abs(-0.5) == 0.5);
}

BOOST_AUTO_TEST_CASE(a_density_reads_the_latest_draw) {
  const Sketch model({.initial = [](Sketch& m) { draw(m.a, Normal(m.p, 1)), m.b = m.q * m.a; },
                      .move =
                          [](Sketch& m) {
                            m.a += 1;
                            draw(m.a, Normal(m.a, 1));
                            branch(
                                m.a > 0, [&] { draw(m.b, Normal(m.a + m.b, 2)); }, [&] { draw(m.b, Normal(0, 3)); });
                          }});
  const BoundModel bound(model, three_rows);
  BOOST_TEST(bound.can(Capability::TransitionDensity));
  BOOST_TEST(!bound.outline().parameters[0].sets_initial_state);
  BOOST_TEST(bound.outline().parameters[1].sets_initial_state);
  const auto densities = [](ModelTrace& m) {
    const Real initial = m.initial_density({1, 99});
    const Real up = m.move_density({3, 4}), down = m.move_density({-1, 6});
    return Vector{initial, up, down};
  };
  test::check_near(traced(bound, 1, densities), {log_normal(1, 0.5), log_normal(3, 2) + log_normal(4, 5, 2),
                                                 log_normal(-1, 4) + log_normal(6, 0, 3)});
}

BOOST_AUTO_TEST_CASE(missing_values_are_skipped) {
  test::check_near(filtered(Sketch({})).increments,
                   {log_normal(1, 1) + log_normal(2, 1), log_normal(5, 1), log_normal(3, 1)});

  const Sketch joint({.observe = [](Sketch& m) {
    draw({m.y, m.z}, MultivariateNormal({m.a, m.b}, {{4, 1}, {1, 9}}));
  }});
  const Values increments = filtered(joint).increments;
  test::check_near({increments[1], increments[2]}, {log_normal(5, 2, 3), log_normal(3, 1, 2)});

  const Sketch factors({.observe = [](Sketch& m) {
    Real value = m.y;
    factor(select(value > 0, -1, -INFINITY));
    value = m.z;
    factor(-10 * value);
    branch(
        m.y > 2, [] { factor(-100); }, [] { factor(-200); });
    factor(select(missing(m.y), -1000, -m.y));
    factor(-0.5 * m.a);
  }});
  test::check_near(filtered(factors).increments, {-1 - 20 - 200 - 1 - 0.5, -50 - 1000 - 0.5, -1 - 100 - 3 - 0.5});
}

BOOST_AUTO_TEST_CASE(a_nan_of_the_models_own_is_not_taken_for_a_missing_value) {
  const Sketch model({.observe = [](Sketch& m) { factor(log(m.a - m.y) + 0 * m.z); }});
  check_error<ParticleError>(
      [&] {
        filtered(model, {{"y", {0, 3}}, {"z", {1, 1}}});
      },
      {"at time 2", "step 1, particle 0", "factor", "NaN", "language_test.cpp:"});
  const Sketch unread({.move = [](Sketch& m) { m.b = log(m.b - 1.5); }});
  BOOST_TEST(filtered(unread).warnings.at(0) == "b is NaN or infinite in some particles, first at step 2 (time 3)");
}

BOOST_AUTO_TEST_CASE(a_state_that_single_precision_cannot_resolve_is_named) {
  const auto warnings = [](double origin, Precision precision) {
    const Sketch model({.initial = [&](Sketch& m) { m.a = 1234567.8, draw(m.b, Normal(origin, 1)); }});
    const Data blank = {{"y", {NAN, NAN}}, {"z", {NAN, NAN}}};
    return filter(model, blank, {.particles = 1000, .run = {.device = "cpu", .precision = precision, .seed = 1}})
        .warnings;
  };
  BOOST_TEST(warnings(5.4e6, Precision::Single).at(0).starts_with("b varies too little for its size"));
  BOOST_TEST(warnings(5.4e6, Precision::Double).empty());
  BOOST_TEST(warnings(5.4e3, Precision::Single).empty());
}

BOOST_AUTO_TEST_CASE(previous_is_the_last_rows_value) {
  const Sketch model({.move = [](Sketch& m) { m.a += 1, m.b = previous(m.z, -1) + previous(m.a, 0); },
                      .observe = [](Sketch& m) { factor(previous(m.a, 7)), factor(0 * m.y + 0 * m.z); }});
  const FilterResult result = filtered(model);
  test::check_near(result.filtered["b"].mean, {2, 2 + 1, 5 + 2});
  test::check_near(result.increments, {7, 1, 2});
  test::check_near(filtered(model, three_rows, {.start = 0}).filtered["b"].mean, {-1, 2 + 2, 5 + 3});

  const Sketch doubling(
      {.observe = [](Sketch& m) { draw(m.y, Normal(2 * previous(m.y, 1), 0)), draw(m.z, Normal(m.y + 1, 0)); }});
  const Simulation simulated = simulate(doubling, three_rows, {.paths = {.count = 1}});
  test::check_near(simulated.estimates["y"].mean, {2, 4, 8});
  test::check_near(simulated.estimates["z"].mean, {3, 5, 9});
}

BOOST_AUTO_TEST_CASE(rows_lie_in_time) {
  const Data data = {{"t", {10, 10.5, 12}}, {"rain", {7, 8, 9}}, {"y", {0, NAN, 0}}};
  const FilterResult numbered = filtered(Clock(), data, {.time = "none"});
  test::check_near(numbered.filtered["now"].mean, {1, 2, 3});
  test::check_near(numbered.filtered["seen"].mean, {7, 8, 9});

  const FilterResult timed = filtered(Clock(), data, {.time = "t", .start = 9});
  test::check_near(timed.filtered["began"].mean, {9, 10, 10.5});
  test::check_near(timed.filtered["elapsed"].mean, {1, 1.5, 3});
  test::check_near(timed.filtered["steps"].mean, {240, 120, 360});  // the counter resets at the missing row too
  test::check_near(filtered(Clock(), data, {.time = "t", .start = 10}).filtered["steps"].mean, {0, 120, 360});

  check_error<InputError>([&] { filtered(Clock(), data, {.time = "t", .start = 11}); }, {"11", "first row", "10"});
  check_error<InputError>(
      [&] {
        filtered(Clock(), Data(data).add("t", {1, 3, 3}), {.time = "t"});
      },
      {"row 3", "times must increase"});
  check_error<InputError>(
      [&] {
        filtered(Clock(), Data(data).add("rain", {1, NAN, 3}), {.time = "t"});
      },
      {"row 2", "rain", "missing"});
  const Data dated = parse_csv("day,school_closed,B\n1978-01-22,0,1\n1978-01-23,1,6\n");
  check_error<InputError>([&] { filtered(Outbreak(), dated, {.time = "day"}); }, {"dates", "`start"});
  BOOST_TEST(filtered(Outbreak(), dated, {.time = "day", .start = parse_time("1978-01-21", true)}).log_likelihood ==
             filtered(Outbreak(), dated).log_likelihood);

  const auto at = [&](const Values& times) { return filtered(Clock(), Data(data).add("t", times), {.time = "t"}); };
  check_error<InputError>([&] { at({20200130, 20200131, 20200201}); }, {"row 3", "look like dates", "70 apart"});
  check_error<InputError>([&] { at({201912, 202001, 202002}); }, {"row 2", "89 apart"});
  test::check_near(at({20200099, 20200100, 20200101}).filtered["elapsed"].mean, {0, 1, 2});

  const Data uneven = Data(three_rows).add("t", {1, 2, 9});
  BOOST_TEST(filtered(Sketch({}), uneven, {.time = "t"}).warnings.at(0).find("never reads dt()") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(late_times_keep_their_digits_on_every_backend) {
  Values months, knots, rain, days;
  for (int m = 0; m < 25; ++m) months.push_back(1891 + m / 12.0);
  for (int d = 0; d < 8; ++d) days.push_back(1950 + d / 365.25);
  // Knots at the ends of substeps, so that the midpoint rule is exact.
  for (int k = 0; k <= 480; k += 1 + k % 7) knots.push_back(1891 + k / 240.0), rain.push_back(std::sin(k));
  knots.push_back(1951), rain.push_back(rain.back());
  double area = (1893 - knots[knots.size() - 2]) * rain.back();
  for (std::size_t k = 1; k + 1 < knots.size(); ++k) area += (knots[k] - knots[k - 1]) * (rain[k] + rain[k - 1]) / 2;

  const Clock clock = make_model<Clock>({{"interpolates", "true"}});
  for (const auto& backend : test::backends()) BOOST_TEST_CONTEXT(backend) {
      const auto run = [&](const Values& times) {
        return filter(clock, {{"t", times}, {"y", Values(times.size())}},
                      {.particles = 1,
                       .data = {.time = "t", .inputs = {{"t", knots}, {"rain", rain}}},
                       .run = {.backend = backend}});
      };
      const FilterResult monthly = run(months);
      const Values& steps = monthly.filtered["steps"].mean;
      BOOST_TEST(Values(steps.begin() + 1, steps.end()) == Values(24, 20), tt::per_element());
      BOOST_TEST(std::abs(monthly.filtered["area"].mean.back() - area) < 1e-9 + 20 * backend.epsilon());
      if (backend.single()) BOOST_TEST(run(days).filtered["elapsed"].mean.back() == 7 / 365.25, tt::tolerance(3e-7));
    }
}

BOOST_AUTO_TEST_CASE(inputs_must_cover_the_run) {
  const Data data = {{"t", {1, 2, 4}}, {"y", {0, 0, 0}}};
  const auto with_inputs = [&](const Values& times) {
    return DataOptions{.time = "t", .inputs = {{"time", times}, {"rain", {0, 10}}}};
  };
  test::check_near(filtered(Clock(), data, with_inputs({0, 5})).filtered["seen"].mean, {2, 4, 8});
  check_error<InputError>([&] { filtered(Clock(), data, with_inputs({0, 3})); }, {"rain", "from 0 to 3", "at 4"});
  check_error<InputError>([&] { filtered(Clock(), data, {.inputs = {{"time", {0}}, {"snow", {0}}}}); }, {"rain"});

  const Clock clock = make_model<Clock>({{"interpolates", "1"}});
  const Data own = Data(data).add("rain", {1, 3, 0});
  test::check_near(filtered(clock, own, {.time = "t"}).filtered["area"].mean, {0, 2, 5}, 1e-10);
  check_error<InputError>([&] { filtered(clock, own, {.time = "t", .start = 0}); }, {"rain", "at 0"});
}

BOOST_AUTO_TEST_CASE(positions_index_arrays_of_variables) {
  Data data;
  Values next;
  double wanted = 0;
  for (int k = 0; k < 20; ++k) {
    data.add("y[" + std::to_string(k) + "]", {k % 3 == 0 ? NAN : k + 1.0});
    wanted += k % 3 == 0 ? 0 : log_normal(1, 0);
    next.push_back(k + 3);
  }
  for (const char* factors : {"true", "false"}) {
    test::check_near({filtered(make_model<Wide>({{"factors", factors}}), data).log_likelihood}, {wanted});
  }
  const Wide wide;
  const auto density = [&](ModelTrace& m) { return m.initial(), Vector{m.move_density(next)}; };
  test::check_near(traced(BoundModel(wide, data), 0, density), {20 * log_normal(3, 0, 2)});
}

BOOST_AUTO_TEST_CASE(a_static_model_loops_over_its_rows) {
  std::vector<std::size_t> sizes;
  for (const std::size_t rows : {1000, 100'000}) {
    Values x(rows), y(rows);
    double wanted = 0;
    for (std::size_t r = 0; r < rows; ++r) {
      x[r] = std::sin(r), y[r] = r % 10 == 3 ? NAN : std::cos(r);
      wanted += r % 10 == 3 ? 0 : log_normal(y[r], 0.5 + 0.5 * x[r], 2);
    }
    const Regression model;
    const BoundModel bound(model, {{"x", x}, {"y", y}});
    test::check_near(traced(bound, 0, [](ModelTrace& m) { return Vector{m.log_likelihood()}; }), {wanted}, 1e-11);
    test::check_near(traced(bound, 0, [](ModelTrace& m) { return Vector{m.log_likelihood(2, 2)}; }),
                     {log_normal(y[2], 0.5 + 0.5 * x[2], 2)});
    Trace trace(Precision::Double);
    trace.output(0, ModelTrace(bound, bound.outline().values()).log_likelihood());
    sizes.push_back(compile(*trace.finish()).operations);
  }
  BOOST_TEST(sizes[0] == sizes[1]);
}

BOOST_AUTO_TEST_CASE(a_prior_gives_draws_densities_and_supports) {
  const Regression model;
  const BoundModel bound(model, {{"x", Values(5)}, {"y", Values(5)}});
  const double slopes = 2 * log_normal(0.5, 0, 2), shares = std::log(6 * 0.25 * 0.75);
  const auto densities = [](ModelTrace& m) {
    Vector found = {m.prior_density(), m.prior_density({true, true, false, false, false})};
    const auto middle = [](std::size_t, std::size_t size, const Support& support) {
      return Vector(size, support.upper ? *support.upper / 2 : Real(0));
    };
    m.prior_density({false, false, true, false, false}, middle);
    const Real chosen = m.parameters()[2];
    m.draw_prior({false, false, false, true, true});
    const Vector drawn = m.parameters();
    return Vector{found[0], found[1], chosen, drawn[0], drawn[3] + drawn[4], drawn[3] == 0.25};
  };
  test::check_near(traced(bound, 0, densities), {slopes + shares - std::log(5), slopes, 2.5, 0.5, 1, 0});

  const Outline& outline = bound.outline();
  test::check_near(outline.values({{"slope", 1}, {"slope[1]", 3}}), {1, 3, 2, 0.25, 0.75});
  check_error<InputError>([&] { outline.values({{"sd", -1}}); }, {"sd", "at least 0", "-1"});
  check_error<InputError>([&] { outline.values({{"shares[0]", 0.5}}); }, {"shares[0]", "sum of 1"});
  check_error<InputError>([&] { outline.values({{"slop", 1}}); }, {"slop", "slope[0], slope[1], sd"});
  check_error<ModelError>([&] { filter(model, bound.data()); }, {"Regression", "no State"});
}

BOOST_AUTO_TEST_CASE(options_are_checked) {
  const Data data = {{"x", {1}}, {"y", {1}}};
  BOOST_TEST(make_model<Regression>({{"size", "1e1"}}).slope.size() == 10u);
  BOOST_TEST(Model().parameters("one", {3}).size() == 1u);
  check_error<InputError>([] { make_model<Regression>({{"size", "2.5"}}); }, {"size", "whole number", "2.5"});
  check_error<InputError>([] { make_model<Regression>({{"size", "-1"}}); }, {"slope", "-1"});
  check_error<InputError>([&] { BoundModel(make_model<Regression>({{"sise", "3"}}), data); }, {"sise", "size"});
  check_error<ModelError>([&] { BoundModel(make_model<Regression>({{"size", "1"}}), data); }, {"index 1", "slope"});
  check_error<InputError>([] { BoundModel(Regression(), {}, {}, DataUse::Describe); }, {"column(\"y\")", "`data"});
}

BOOST_AUTO_TEST_CASE(what_would_be_silently_wrong_is_refused) {
  check_refused({.initial = [](Sketch& m) { m.a = 1; }}, {"initial() never sets b"});
  check_refused({.initial = [](Sketch& m) { m.a = m.b, m.b = 1; }}, {"initial() reads b before"});
  check_refused({.move = [](Sketch& m) { m.a = m.y; }}, {"move() reads the observation y", "previous()"});
  check_refused({.move = [](Sketch& m) { draw(m.p, Normal(0, 1)); }}, {"only prior()", "language_test.cpp:"});
  check_refused({.move = [](Sketch& m) { draw(m.y, Normal(0, 1)); }}, {"only observe()"});
  check_refused({.move = [](Sketch& m) { factor(m.a); }}, {"move() calls factor()"});
  check_refused({.move = [](Sketch& m) { m.state("c"); }}, {"c is declared inside a method"});
  check_refused({.observe = [](Sketch& m) { draw({m.y, m.z, m.y}, Normal(0, 1)); }}, {"draws y more than once"});
  check_refused({.observe = [](Sketch& m) { repeat(2, [&] { draw({m.y, m.z}, Normal(0, 1)); }); }}, {"more than once"});
  check_refused({.observe = [](Sketch& m) { draw(m.y, Normal(0, 1)); }}, {"observation z", "ignored"});
  check_refused({.observe = [](Sketch& m) { m.a = m.y + m.z; }}, {"observe() assigns to a"});
  check_refused({.prior = [](Sketch& m) { draw(m.p, Normal(0, m.q)), draw(m.q, Gamma(1, 1)); }},
                {"draws q after reading"});
  check_refused({.prior = [](Sketch& m) { draw(m.q, Normal(0, 1)); }}, {"q", "Normal", "outside the support"});
  check_refused({.prior = [](Sketch& m) { draw(m.p, Normal(m.a, 1)); }}, {"prior() reads a"});

  std::optional<Real> kept;
  check_refused(
      {.initial = [&](Sketch& m) { m.a = 1, m.b = 1, kept.emplace(m.a); }, .move = [&](Sketch& m) { m.a = *kept; }},
      {"another trace"});
  const Sketch other({});
  check_refused({.move = [&](Sketch& m) { m.a = other.a; }}, {"a can be used only in its own model"});
  check_error<ModelError>([] { Sketch({}).observed("a"); }, {"two variables are named a"});

  const auto fails = [](Sketch::Methods methods, std::initializer_list<std::string> parts) {
    check_error<ParticleError>([&] { filtered(Sketch(methods)); }, parts);
  };
  fails({.initial = [](Sketch& m) { m.a = 1, branch(m.p > 1, [&] { m.b = 1; }); }}, {"left b unset"});
  fails({.observe =
             [](Sketch& m) {
               branch(m.a > 0, [&] { draw({m.y, m.z}, Normal(0, 1)); });
               branch(m.b > 0, [&] { draw(m.y, Normal(0, 1)); });
             }},
        {"draw y at most once"});
  fails({.move = [](Sketch& m) { draw(m.a, Normal(0, -m.b)); }},
        {"step 1, particle 0", "Normal", "-2", "language_test.cpp:"});
}

BOOST_AUTO_TEST_CASE(an_angles_prior_covers_one_turn) {
  const Sketch model({.prior = [](Sketch& m) { draw(m.p, VonMises(0, 0)); }});
  const BoundModel bound(model, three_rows);
  const Transform map(bound, bound.outline().values());
  test::check_near({map.constrain_on_host(Values{std::log(3)}).parameters[0]}, {M_PI / 2});
  const auto density = [&](double angle) {
    return traced(bound, 0, [&](ModelTrace&) { return Vector{ModelTrace(bound, Values{angle, 2}).prior_density()}; });
  };
  test::check_near(density(3), {-std::log(2 * M_PI)});
  BOOST_TEST(density(4)[0] == -INFINITY);
  test::check_near({log_density(Mixture({1, 1}, {VonMises(0, 0), Uniform(0, 1)}), 7).constant()},
                   {-std::log(4 * M_PI)});
}

BOOST_AUTO_TEST_CASE(plain_variables_cannot_stand_in_for_reals) {
  int calls = 0;
  check_refused({.move = [&](Sketch& m) { m.a += ++calls; }}, {"move() does something else each time", "draw()"});
  const auto switched = [](Sketch& m) {
    double rate = 1;
    branch(m.a > 100, [&] { rate = 2; });
    m.a += rate;
  };
  check_refused({.move = switched}, {"move() changes a C++ variable inside a branch"});
  check_refused({.move = [&](Sketch& m) { repeat(2, [&] { switched(m); }); }}, {"inside a branch"});
  const auto counted = [](Sketch& m) {
    int passes = 0;
    repeat(5, [&] { ++passes; });
    m.a += passes;
  };
  check_refused({.move = counted}, {"make the variable a Real"});

  // The library's own branches and loops pass.
  const auto everything = [](Sketch& m) {
    const auto slope = [](const Vector& x) { return -x; };
    const auto sum_of_squares = [](const Vector& x) {
      Real total = 0;
      repeat(20, [&] { total += square(x[0]); });
      return total;
    };
    Vector x = dormand_prince(slope, rk4(slope, {m.a, m.b}, 1, 0.1), 1);
    x += euler_maruyama(slope, slope, x, 1, 0.1) + draw(MultivariateNormal(x, Matrix::identity(2)));
    x += draw(Dirichlet({1, 1})) + draw(EulerMultinomial(9, {1, 1}, 1)) + solve(Matrix{{2, m.p}, {0, 1}}, x);
    x[0] += draw(Mixture({1, 1, 1}, {StudentT(3), TruncatedNormal(0, 1, 2, 3), VonMises(0, 1)}));
    x[0] += draw(NegativeBinomial(3, 2)) + draw(BetaBinomial(9, 1, 1)) + log_cdf(Gamma(2, 1), m.q);
    m.a = sum(x), m.b = value_and_gradient(sum_of_squares, {m.b}).gradient[0];
  };
  test::check_near(filtered(Sketch({.move = everything})).filtered["b"].mean, {2, 80, 3200});
}

BOOST_AUTO_TEST_CASE(a_comparison_does_not_hide_a_missing_value) {
  check_refused({.move = [](Sketch& m) { m.a = select(previous(m.y, 0) > 0, 2, 3); }},
                {"row 3, column \"y\"", "previous()", "missing()"});
  check_refused({.observe = [](Sketch& m) { draw(m.y, Normal(0, 1)), draw(m.z, Normal(m.y > 2, 1)); }},
                {"row 2", "the law of z", "missing()", "language_test.cpp:"});

  const Sketch asks({.move = [](Sketch& m) { m.a = select(missing(previous(m.y, 0)), 7, previous(m.y, 0) > 0); },
                     .observe =
                         [](Sketch& m) {
                           branch(m.y > 2, [&] { draw(m.y, Normal(m.a, 1)); });
                           draw(m.z, Normal(select(missing(m.y), 9, m.y > 2), 1));
                         }});
  test::check_near(filtered(asks).increments, {log_normal(2, 0), log_normal(5, 9), log_normal(3, 7)});
  const Sketch joint({.observe = [](Sketch& m) {
    draw({m.y, m.z}, MultivariateNormal({previous(m.z, 0), 0}, Matrix::identity(2)));
  }});
  test::check_near(filtered(joint).increments,
                   {log_normal(1, 0) + log_normal(2, 0), log_normal(5, 0), log_normal(3, 5)});
}

BOOST_AUTO_TEST_CASE(a_count_never_stalls_in_single_precision) {
  const auto run = [](const Sketch::Method& move) {
    const Sketch model({.initial = [](Sketch& m) { m.a = 6e7, m.b = 2; }, .move = move});
    return filter(model, three_rows, {.particles = 1, .run = {.precision = Precision::Single, .seed = 1}});
  };
  const auto by_position = [](Sketch& m) {
    Vector both = {m.a, 0};
    repeat(2, [&](const Real& k) { both[k] -= sum(draw(EulerMultinomial(m.b, {1, 1}, 1))); });
    m.a = both[0];
  };
  for (const Sketch::Method& move : std::vector<Sketch::Method>{
           [](Sketch& m) { m.a += 1; }, [](Sketch& m) { m.a = max(m.a - draw(Poisson(0.5)), 0); }, by_position}) {
    check_error<ParticleError>([&] { run(move); }, {"step 1", "whole numbers to a", "use double precision"});
  }
  test::check_near(run([](Sketch& m) { m.a = 2 * m.a + 1, m.b += 1; }).filtered["a"].mean, {6e7, 12e7, 24e7}, 1e-6);
}

BOOST_AUTO_TEST_CASE(a_missing_capability_has_its_reason) {
  const auto both = [](Sketch& m) { draw({m.a, m.b}, Normal(0, 1)); };
  using enum Capability;
  check_lacks({}, PriorDensity, {"it cannot run Sketch", "override prior()"});
  check_lacks({}, Proposal, {"override propose()"});
  check_lacks({}, LookAhead, {"override look_ahead()"});
  check_lacks({}, TransitionDensity, {"does not set a by draw"});
  check_lacks({.move = [&](Sketch& m) { both(m), m.b += 1; }}, TransitionDensity, {"changes b after its draw"});
  check_lacks({.move = [&](Sketch& m) { repeat(2, [&] { both(m); }); }}, TransitionDensity, {"a more than once"});
  check_lacks({.move = [&](Sketch& m) { branch(m.a > 0, [&] { both(m); }); }}, TransitionDensity, {"one branch only"});
  check_lacks({.move =
                   [](Sketch& m) {
                     draw({m.a, m.b}, Normal(draw(Normal(0, 1)), 1));
                   }},
              TransitionDensity, {"draws a value that is no variable"});
  check_lacks({.move = [](Sketch& m) { m.a += 1; }, .propose = both}, Proposal,
              {"propose() cannot be used", "assigns a"});
  check_lacks({.observe = [](Sketch& m) { factor(m.a), draw({m.y, m.z}, Normal(0, 1)); }}, Simulation, {"factor()"});
  check_lacks({.observe = [](Sketch& m) { draw(m.y, Normal(m.z, 1)), draw(m.z, Normal(0, 1)); }}, Simulation,
              {"reads z before"});
  check_lacks({.observe =
                   [](Sketch& m) {
                     draw({m.y, m.z}, Normal(draw(Normal(0, 1)), 1));
                   }},
              ExactLikelihood, {"observe() draws a value"});
}

BOOST_AUTO_TEST_CASE(a_guide_that_reads_a_missing_value_does_nothing) {
  const Sketch model({.move = [](Sketch& m) { draw(m.a, Normal(m.a, 1)), m.b = 2 * m.a; },
                      .propose = [](Sketch& m) { draw(m.a, Normal(m.y, 0.5)); },
                      .look_ahead = [](Sketch& m) { m.a += 1, draw(m.z, Normal(m.a + m.y, 1)); }});
  const BoundModel bound(model, Data(three_rows).add("z", {2, 5, 7}));
  const auto code = [](ModelTrace& m) {
    m.initial();
    const Real ahead = m.look_ahead(), weight = m.guided_move();
    const Vector states = m.states();
    return Vector{ahead, weight, states[0], states[1]};
  };
  const Values blind = traced(bound, 1, code), guided = traced(bound, 2, code);
  test::check_near(blind, {0, 0, blind[2], 2 * blind[2]});
  test::check_near(
      guided, {log_normal(7, 5), log_normal(guided[2], 1) - log_normal(guided[2], 3, 0.5), guided[2], 2 * guided[2]});
}

BOOST_AUTO_TEST_CASE(parameters_and_data_stay_out_of_the_compiled_plan) {
  const Outbreak model;
  const auto batch_for = [&](const Values& counts) {
    return BatchFilter(BoundModel(model, {{"B", counts}, {"school_closed", Values(counts.size())}}), {.particles = 10});
  };
  BOOST_TEST(batch_for({1, 6}).sampler().fingerprint() == batch_for({2, NAN, 9}).sampler().fingerprint());

  const Sketch scaled({.move = [](Sketch& m) { m.a *= tanh(m.p) + m.b * cos(m.dt()); }});
  const BatchFilter batch(BoundModel(scaled, three_rows), {.particles = 10});
  for (const Stage& stage : batch.sampler().plan().stages) {
    const Graph graph = compile(*stage.tape);
    for_nodes(graph, 0, [&](Id id) { BOOST_TEST((graph[id].op != Op::Tanh && graph[id].op != Op::Cos)); });
  }
}

BOOST_AUTO_TEST_SUITE_END()
