// Every observed value counts exactly once, or the run is refused.

#include <random>

#include "model/scripted.hpp"

using namespace shoal;
using namespace shoal::test;

namespace {

// The state is 1 in every particle, so each increment is the row's log weight.
struct Sensors : Model {
  using Method = std::function<void(Sensors&)>;
  State x = state("x");
  Observed a = observed("a"), b = observed("b");
  Method scores;

  explicit Sensors(Method scores) : scores(std::move(scores)) {}
  void initial() override { x = 1; }
  void observe() override { scores(*this), require(a != 99 && b != 99, "both are read"); }
  Real fit(const Real& y) const { return log_density(Normal(x, 1), y); }
  Real kernel(const Real& y) const { return -0.5 * square(y - x); }
};

// Both, only a, only b, neither.
const Data sensor_rows = {{"a", {2, 3, NAN, NAN}}, {"b", {4, NAN, 6, NAN}}};
const double fit_2 = log_unit_normal(2, 1), fit_3 = log_unit_normal(3, 1), fit_4 = log_unit_normal(4, 1),
             fit_6 = log_unit_normal(6, 1);
const Numbers each_alone = {fit_2 + fit_4, fit_3, fit_6, 0};

Numbers increments(const Sensors::Method& scores, const Data& data = sensor_rows, const RunOptions& run = on_cpu()) {
  return filter(Sensors(scores), data, {.particles = 1, .run = run}).increments;
}

void check_loss_refused(const Sensors::Method& scores, const std::string& row = "row 2") {
  check_error<ModelError>([&] { increments(scores); }, {row, "missing()", "missing_test.cpp:"});
}

// A sum of densities and penalties, and its value at a row of `sensor_rows`.
struct RandomSum {
  std::function<Real(Sensors&)> traced;
  std::function<double(std::size_t row)> exact;
};

RandomSum random_sum(std::mt19937& random, int depth, bool has_penalties) {
  const unsigned kind = depth == 0 ? random() % (has_penalties ? 3 : 2) : 3 + random() % 8;
  if (kind == 2) return {[](Sensors& m) { return -square(m.x); }, [](std::size_t) { return -1; }};
  if (kind < 2) {
    const auto exact = [=](std::size_t row) {
      const double y = sensor_rows.column(kind == 0 ? "a" : "b")[row];
      return std::isnan(y) ? 0 : log_unit_normal(y, 1);
    };
    return {[=](Sensors& m) { return m.fit(kind == 0 ? m.a : m.b); }, exact};
  }
  // What a particle chooses goes as a whole when all of its observations are missing, penalties included.
  has_penalties &= kind < 9;
  const RandomSum first = random_sum(random, depth - 1, has_penalties);
  const RandomSum second = random_sum(random, static_cast<int>(random() % depth), has_penalties);
  const std::size_t last = 1 + random() % 3;
  const auto traced = [=](Sensors& m) -> Real {
    if (kind == 3) return first.traced(m) + second.traced(m);
    if (kind == 4) return first.traced(m) * m.x - second.traced(m) / 2;
    if (kind == 5) return select(m.time() <= last, first.traced(m), second.traced(m));
    if (kind == 9) return select(m.x > 0, first.traced(m), 2 * first.traced(m));
    Real total = kind == 6 ? first.traced(m) : 0;
    if (kind == 6) branch(m.time() <= last, [&] { total += second.traced(m); });
    if (kind == 7) repeat(m.time(), [&] { total += first.traced(m), total -= second.traced(m); });
    if (kind == 8) total += first.traced(m), total += second.traced(m);
    if (kind == 10) repeat(2 * m.x, [&] { total += first.traced(m); });
    return total;
  };
  const auto exact = [=](std::size_t row) {
    const double a = first.exact(row), b = second.exact(row), time = static_cast<double>(row) + 1;
    return std::array{a + b, a - b / 2, row < last ? a : b, row < last ? a + b : a, time * (a - b), a + b, a, 2 * a}.at(
        kind - 3);
  };
  return {traced, exact};
}

// A list of detections, of which a row fills the first n slots.
struct Detections : Model {
  using Method = std::function<void(Detections&)>;
  State x = state("x");
  Observations z = observations("z", 30);
  Input n = input("n");
  Method scores;

  explicit Detections(Method scores) : scores(std::move(scores)) {}
  void initial() override { x = 1; }
  void observe() override { scores(*this); }
  Real nearness(const Real& y) const { return exp(log_density(Normal(x, 1), y)); }
};

Data detections(const std::vector<Numbers>& lists) {
  Data data;
  Numbers counts;
  for (const Numbers& list : lists) counts.push_back(static_cast<double>(list.size()));
  for (std::size_t k = 0; k < 30; ++k) {
    Numbers slot;
    for (const Numbers& list : lists) slot.push_back(k < list.size() ? list[k] : NAN);
    data.add("z[" + std::to_string(k) + "]", slot);
  }
  return data.add("n", counts);
}

struct WholeSeries : Model {
  Parameter mu = parameter("mu");
  Table y{column("y")};

  void prior() override { draw(mu, Normal(0, 10)); }
  void observe() override {
    repeat(y.rows(), [&](const Real& t) { factor(log_density(Normal(mu, 1), y[t])); });
  }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(missing_values)

BOOST_AUTO_TEST_CASE(each_term_of_a_sum_stands_alone_on_every_backend) {
  for (const auto& backend : backends()) BOOST_TEST_CONTEXT(backend) {
      const auto sum = [](Sensors& m) { factor(m.fit(m.a) + m.fit(m.b)); };
      check_near(increments(sum, sensor_rows, on(backend)), each_alone, 8 * backend.epsilon());
    }
}

BOOST_AUTO_TEST_CASE(a_sum_may_be_written_in_any_way) {
  const std::vector<Sensors::Method> ways = {
      [](Sensors& m) {
        factor(sum(Vector{m.fit(m.a), m.fit(m.b)}));
      },
      [](Sensors& m) {
        factor(dot({m.x, 1}, {m.fit(m.a), m.fit(m.b)}));
      },
      [](Sensors& m) { factor(-(-2 * m.fit(m.a) - m.fit(m.b) * 2) / (2 * m.x)); },
      [](Sensors& m) { factor(select(m.x > 0, m.fit(m.a) + m.fit(m.b), -40)); },
      [](Sensors& m) {
        const auto by_hand = [&](const Real& y) { return m.kernel(y) - log(m.x * std::sqrt(2 * M_PI)); };
        factor(by_hand(m.a) + by_hand(m.b));
      },
      [](Sensors& m) {
        Real total = 0;
        total += m.fit(m.a);
        branch(m.x > 0, [&] { total += m.fit(m.b); });
        factor(total);
      },
      [](Sensors& m) {
        Real total = 0;
        repeat(400, [&] { total += m.fit(m.a) + m.fit(m.b); });
        factor(total / 400);
      },
      [](Sensors& m) {
        Real total = 0;
        repeat(2 * m.x, [&] { total += m.fit(m.a), total += m.fit(m.b); });
        factor(total / 2);
      },
      [](Sensors& m) {
        const Vector both = {m.a, m.b};
        Vector terms(2);
        repeat(2, [&](const Real& k) { terms[k] = m.fit(both[k]); });
        factor(sum(terms));
      },
      [](Sensors& m) {
        factor(log_marginal_density(MultivariateNormal({m.x, m.x}, Matrix::identity(2)), {m.a, m.b}));
      }};
  for (std::size_t way = 0; way < ways.size(); ++way) {
    BOOST_TEST_CONTEXT("way " << way) { check_near(increments(ways[way]), each_alone); }
  }
  check_near(increments([](Sensors& m) { factor((m.kernel(m.a) + m.kernel(m.b)) / m.x); }), {-5, -2, -12.5, 0});
}

BOOST_AUTO_TEST_CASE(random_sums_match_their_terms_taken_one_at_a_time) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const RandomSum whole = random_sum(random, 4, true);
    Numbers wanted;
    for (std::size_t row = 0; row < sensor_rows.rows(); ++row) wanted.push_back(whole.exact(row));
    BOOST_TEST_CONTEXT("sum " << trial) {
      check_near(increments([&](Sensors& m) { factor(whole.traced(m)); }), wanted);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_normalising_constant_goes_with_its_observation) {
  const auto only_a = [](double first, double second) { return Numbers{first, second, 0, 0}; };
  check_near(increments([](Sensors& m) { factor(-3 * m.x + m.kernel(m.a) - 1); }), only_a(-4.5, -6));
  const auto running = [](Sensors& m) {
    Real total = -4;
    total += m.kernel(m.a);
    factor(total);
  };
  check_near(increments(running), only_a(-4.5, -6));
  const double half = std::log(2);
  check_near(increments([](Sensors& m) { factor(m.fit(m.a) - log_survival(Normal(m.x, 1), 1)); }),
             only_a(fit_2 + half, fit_3 + half));
  check_near(increments([](Sensors& m) { factor(m.fit(m.a) - log(m.x / 2)); }), only_a(fit_2 + half, fit_3 + half));

  // A penalty on the state is a term of its own.
  check_near(increments([](Sensors& m) { factor(m.fit(m.a) + m.fit(m.b) - 3 * square(m.x)); }),
             {fit_2 + fit_4 - 3, fit_3 - 3, fit_6 - 3, -3});
}

BOOST_AUTO_TEST_CASE(a_factor_that_would_lose_a_value_is_refused) {
  check_loss_refused([](Sensors& m) { factor(m.fit(m.a + m.b)); });
  check_loss_refused([](Sensors& m) { factor(log_sum_exp(m.fit(m.a), m.fit(m.b))); });
  check_loss_refused([](Sensors& m) { factor(-square(m.kernel(m.a) + m.kernel(m.b))); });
  check_loss_refused([](Sensors& m) { factor(m.x * (m.a - m.b)); });
  check_loss_refused([](Sensors& m) { factor(m.a * m.fit(m.b)); });
  check_loss_refused([](Sensors& m) { factor(select(m.x > 0, m.fit(m.a), m.fit(m.b))); });
  check_loss_refused([](Sensors& m) { factor(select(m.a > 0, m.fit(m.b), -7)); });
  check_loss_refused([](Sensors& m) { factor(m.kernel(m.a) + m.kernel(m.b) - 2 * log(m.x)); });
  check_loss_refused([](Sensors& m) { factor(-2 * log(m.x) + m.kernel(m.a) + m.kernel(m.b)); });
  check_loss_refused([](Sensors& m) { factor(m.fit(m.b - previous(m.b, 0))); }, "row 3");
  check_loss_refused([](Sensors& m) { branch(m.a > 0, [&] { factor(m.fit(m.b)); }); }, "row 3");
  check_loss_refused([](Sensors& m) { branch(m.a > m.x, [&] { draw(m.b, Normal(0, 1)); }); }, "row 3");

  const Sensors product([](Sensors& m) { factor(m.fit(m.a * m.b)); });
  OnlineFilter stream(product, {.particles = 1, .run = on_cpu()});
  stream.update(sensor_rows.select({0}));
  check_error<ModelError>([&] { stream.update(sensor_rows.select({1})); }, {"column \"b\" is missing", "factor"});
  check_near(stream.update(sensor_rows.select({3})).increments, {0});
}

BOOST_AUTO_TEST_CASE(a_model_that_asks_handles_the_gap_itself) {
  check_near(increments([](Sensors& m) { factor(m.fit(select(missing(m.a), 0, m.a) + select(isnan(m.b), 0, m.b))); }),
             {fit_6, fit_3, fit_6, log_unit_normal(0, 1)});
  check_near(increments([](Sensors& m) { factor(select(m.x < 0 || missing(m.a), -7, m.fit(m.a))); }),
             {fit_2, fit_3, -7, -7});
  check_near(increments([](Sensors& m) { factor(select(isfinite(m.a), m.fit(m.a), -7)); }), {fit_2, fit_3, -7, -7});
  check_near(increments([](Sensors& m) { factor(select(isnan(m.fit(m.a)), -7, m.fit(m.a))); }), {fit_2, fit_3, 0, 0});
}

BOOST_AUTO_TEST_CASE(all_particles_agree_on_what_is_missing) {
  const Numbers only_a = {-7, -7, 0, 0};
  check_near(increments([](Sensors& m) { factor(select(m.x == 1, -7, m.fit(m.a))); }), only_a);
  const auto by_branches = [](Sensors& m) {
    Real total = 0;
    branch(
        m.x == 1, [&] { total -= 7; }, [&] { total += m.fit(m.a); });
    factor(total);
  };
  check_near(increments(by_branches), only_a);
}

BOOST_AUTO_TEST_CASE(an_arm_that_the_row_does_not_choose_is_not_read) {
  const Data seen = {{"a", {1, 0, NAN}}, {"b", {2, NAN, NAN}}};
  check_near(increments([](Sensors& m) { factor(select(m.a == 1, m.fit(m.b), -7 * m.x)); }, seen), {fit_2, -7, 0});
  check_near(increments([](Sensors& m) { factor(select(m.a == 1 && m.b > 0, -1, -7)); }, seen), {-1, -7, 0});
  check_near(increments([](Sensors& m) { factor(select(m.time() == 2, -7, m.fit(m.b))); }, seen), {fit_2, -7, 0});
  check_near(increments([](Sensors& m) { draw(m.a, Normal(select(m.time() == 1, m.b, 1), 1)); }, seen),
             {fit_2, log_unit_normal(0, 1), 0});
  const auto by_branches = [](Sensors& m) {
    Real term = 0;
    branch(
        m.a == 1, [&] { term = m.fit(m.b); }, [&] { repeat(300, [&] { term -= m.x; }); });
    factor(term);
  };
  check_near(increments(by_branches, seen), {fit_2, -300, 0});
}

BOOST_AUTO_TEST_CASE(a_slot_that_a_loop_never_reaches_is_not_missing) {
  const auto mixed = [](Detections& m) {
    Real total = 0.001;
    repeat(m.n, [&](const Real& k) { total += m.nearness(m.z[k]); });
    factor(log(total));
  };
  const auto in_a_branch = [](Detections& m) {
    const Vector copy = m.z;
    Real total = 0.001;
    branch(m.x > 0, [&] {
      Real own = 0;
      repeat_while([&] { return own < m.n; }, [&] { total += m.nearness(copy[own]), own += 1; });
    });
    factor(log(total));
  };
  const Data lists = detections({{2, 3, 4}, {}, {6}});
  const Numbers wanted = {std::log(0.001 + std::exp(fit_2) + std::exp(fit_3) + std::exp(fit_4)), std::log(0.001),
                          std::log(0.001 + std::exp(fit_6))};
  for (const auto& backend : backends()) BOOST_TEST_CONTEXT(backend) {
      check_near(filter(Detections(mixed), lists, {.particles = 1, .run = on(backend)}).increments, wanted,
                 8 * backend.epsilon());
    }
  check_near(filter(Detections(in_a_branch), lists, {.particles = 1, .run = on_cpu()}).increments, wanted);

  const Data holed = detections({{2, 3}, {2, NAN, 4}, {NAN}});
  check_error<ModelError>([&] { filter(Detections(mixed), holed); }, {"row 2", "missing_test.cpp:"});
  const auto summed = [](Detections& m) {
    Real total = 0;
    repeat(m.n, [&](const Real& k) { total += -0.5 * square(m.z[k] - m.x) - m.x; });
    factor(total);
  };
  check_near(filter(Detections(summed), holed, {.particles = 1, .run = on_cpu()}).increments, {-4.5, -7, 0});
}

BOOST_AUTO_TEST_CASE(moves_and_derived_values_follow_the_same_rules) {
  struct Echo : Model {
    State x = state("x");
    Observed seen = observed("seen"), size = observed("size");
    Derived large = derived("large");

    void initial() override { x = 0; }
    void move() override { x += select(previous(seen, 0) == 1, previous(size, 0) > 2, 0); }
    void observe() override { draw(seen, Bernoulli(0.5)), draw(size, Normal(0, 10)); }
    void derive() override { large = size > 2; }
  };
  const Echo model;
  const Data rows = {{"seen", {1, 0, 1}}, {"size", {3, NAN, NAN}}};
  const FilterResult result = filter(model, rows, {.particles = 1, .run = on_cpu()});
  check_near(result.filtered["x"].mean, {0, 1, 1});
  BOOST_TEST(result.filtered["large"].mean[0] == 1);
  BOOST_TEST(std::isnan(result.filtered["large"].mean[1]));
  check_error<ModelError>([&] { forecast(model, rows); }, {"the last value of size is missing", "previous()"});
  check_error<ModelError>([&] { filter(model, rows.select({2, 0})); }, {"column \"size\" follows", "previous()"});
}

BOOST_AUTO_TEST_CASE(a_static_model_that_reads_no_row_runs_once) {
  const Data eight = {{"y", {-3.1, 0.4, 4.2, 1.5, -1.8, 6.0, 2.7, -0.6}}};
  const WholeSeries model = make_model<WholeSeries>({}, eight);
  for (const auto& backend : backends()) BOOST_TEST_CONTEXT(backend) {
      const SampleResult fit = sample(model, eight, {.run = on(backend)});
      const double sd = 1 / std::sqrt(8.01);
      BOOST_CHECK_SMALL(fit.posterior["mu"].sd / sd - 1, 5 / std::sqrt(2 * 2000.0));
      BOOST_CHECK_SMALL(fit.posterior["mu"].mean - 9.3 / 8.01, 5 * sd / std::sqrt(2000.0));
    }
}

BOOST_AUTO_TEST_CASE(a_whole_table_is_not_counted_again_at_each_row) {
  struct TwoSources : Model {
    Parameter mu = parameter("mu");
    Observed y = observed("y");
    Table earlier = {1, 2};
    bool once = option<bool>("once", false);

    void observe() override {
      draw(y, Normal(mu, 1));
      branch(once ? time() == 1 : Bool(true),
             [&] { repeat(earlier.rows(), [&](const Real& k) { factor(log_density(Normal(mu, 1), earlier[k])); }); });
    }
  };
  const Data rows = {{"y", {3, 4}}};
  check_error<ModelError>([&] { BoundModel(TwoSources(), rows); }, {"once for each row", "missing_test.cpp:"});
  BOOST_CHECK_NO_THROW(BoundModel(make_model<TwoSources>({{"once", "true"}}), rows));
}

BOOST_AUTO_TEST_CASE(a_loop_over_a_column_is_not_counted_for_each_row_of_a_covariate) {
  struct Looped : Model {
    Parameter mu = parameter("mu");
    Input size = input("size");
    bool reads_row = option<bool>("reads_row", true);
    void observe() override {
      for (const double y : column("y")) factor(log_density(Normal(mu, 1), y));
      if (reads_row) factor(log_density(Normal(mu, 1), size));
    }
  };
  const Data rows = {{"y", {3, 4}}, {"size", {1, 2}}};
  check_error<ModelError>([&] { BoundModel(make_model<Looped>({}, rows), rows); }, {"once for each row"});
  const Looped alone = make_model<Looped>({{"reads_row", "false"}}, rows);
  BOOST_TEST(BoundModel(alone, rows).rows().count == 1u);
}

BOOST_AUTO_TEST_SUITE_END()
