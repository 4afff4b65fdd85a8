// Single precision gives the right answer, or is refused.

#include <functional>

#include "common/backends.hpp"
#include "common/messages.hpp"
#include "common/reference.hpp"
#include "filter/kalman.hpp"

using namespace shoal;
using Values = std::vector<double>;

namespace {

// Its state starts near `origin`, and the data climbs from there by `slope` a row.
struct Line : Model {
  using Move = std::function<void(Line&)>;

  Line(double origin, double slope, double spread, Move step)
      : origin(origin), slope(slope), spread(spread), step(std::move(step)) {}

  double origin, slope, spread;
  Move step;
  Parameter scale = parameter("scale", 1);
  State x = state("x");
  Observed y = observed("y");

  void prior() override { draw(scale, Uniform(0.9, 1.1)); }
  void initial() override { draw(x, Normal(origin, spread)); }
  void move() override { step(*this); }
  void observe() override { draw(y, Normal(x, scale * std::max(spread, 1.0))); }

  Data data(std::size_t rows = 200) const {
    Values values(rows);
    for (std::size_t r = 0; r < rows; ++r) values[r] = origin + slope * static_cast<double>(r);
    return {{"y", values}};
  }
};

void by_substeps(Line& m) {
  substeps(m.dt(), 0.01, [&](const Real& h) { m.x += m.slope * h; });
}

void check_refused(const std::function<void()>& run) {
  test::check_error<InputError>(run, {"single precision loses", "to x,", "`precision = double`"});
}

const RunOptions single = {.device = "cpu", .precision = Precision::Single, .seed = 1, .threads = 1};

}  // namespace

BOOST_AUTO_TEST_SUITE(rounding)

BOOST_AUTO_TEST_CASE(lost_increments_are_refused_on_every_backend) {
  const Line far(5e6, 20, 1000, by_substeps), near(0, 20, 1000, by_substeps);
  const double exact = -100 * std::log(2 * M_PI * 1e6) - std::log(201) / 2;
  for (const test::TestBackend& backend : test::backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const auto run = [&](const Line& model) {
      return filter(model, model.data(), {.particles = 2000, .run = {.seed = 1, .backend = backend}}).log_likelihood;
    };
    BOOST_TEST(std::abs(run(near) - exact) < 0.35);  // the sd is 0.07
    if (backend.single()) check_refused([&] { run(far); });
    if (!backend.single()) BOOST_TEST(std::abs(run(far) - exact) < 0.35);
  }
}

BOOST_AUTO_TEST_CASE(every_way_of_losing_them_is_refused) {
  const auto check = [](const Line& model) {
    check_refused([&] { filter(model, model.data(), {.particles = 500, .run = single}); });
  };
  check({5e6, 0.2, 10, [](Line& m) { m.x += 0.2; }});
  check({5e6, 0.3, 0, [](Line& m) { m.x += 0.3; }});
  check({5e6, 0, 1, [](Line& m) { draw(m.x, Normal(m.x, 0.1)); }});
  check({5e6, 0.1, 10, [](Line& m) { m.x *= 1 + 2e-8; }});
  check({5e6, 20, 100, [](Line& m) { m.x = rk4([](const Vector&) { return Vector{20}; }, {m.x}, m.dt(), 0.01)[0]; }});
  const Line late(0, 0, 1, [](Line& m) { m.x += select(m.time() == 5, 1e4, select(m.time() > 5, 4e-4, 0)); });
  check_refused([&] { simulate(late, {.paths = {.count = 100}, .rows = 5000, .run = single}); });
}

BOOST_AUTO_TEST_CASE(every_algorithm_refuses) {
  const Line model(5e6, 20, 100, by_substeps);
  Data data = model.data(30);
  check_refused([&] { simulate(model, {.paths = {.count = 100}, .rows = 30, .run = single}); });
  check_refused([&] { smooth(model, data, {.particles = 100, .run = single}); });
  check_refused([&] { forecast(model, data, {.particles = 100, .run = single}); });
  check_refused([&] { pmmh(model, data, {.draws = 10, .warmup = 100, .particles = 16, .run = single}); });
  const Line noisy(5e6, 0, 1, [](Line& m) { draw(m.x, Normal(m.x, 0.1)); });
  check_refused([&] { pgibbs(noisy, noisy.data(30), {.draws = 10, .warmup = 10, .run = single}); });
  check_refused([&] { smc2(model, data, {.draws = 32, .particles = 16, .max_particles = 16, .run = single}); });
  check_refused([&] { if2(model, data, {.starts = 2, .iterations = 2, .particles = 16, .run = single}); });
  check_refused([&] {
    OnlineFilter online(model, {.particles = 100, .run = single});
    for (std::size_t r = 0; r < data.rows(); ++r) online.update(data.select({r}));
  });
  data.add_text("unit", std::vector<std::string>(30, "a"));
  check_refused([&] { filter_panel(model, data, {.particles = 100, .data = {.unit = "unit"}, .run = single}); });
}

BOOST_AUTO_TEST_CASE(harmless_rounding_is_allowed) {
  const auto check = [](const Line& model) {
    BOOST_CHECK_NO_THROW(filter(model, model.data(), {.particles = 500, .run = single}));
  };
  check({5e6, 0, 100, [](Line& m) { draw(m.x, Normal(m.x + 0.2, 100)); }});
  check({1000, 0.1, 0, [](Line& m) { m.x += 0.1; }});
  check({1000, 0, 1, [](Line& m) { m.x += 0.5 * (1000.1 - m.x); }});

  // The first and last infections are lost beside the susceptibles, which changes nothing that matters.
  struct Epidemic : Model {
    State s = state("S"), i = state("I");
    Observed y = observed("y");
    void initial() override { s = 1e7, i = 1; }
    void move() override {
      substeps(dt(), 0.1, [&](const Real& h) {
        const Real infected = 0.5 * s * i / 1e7 * h;
        s -= infected, i += infected - 0.25 * i * h;
      });
    }
    void observe() override { draw(y, Normal(i, 1)); }
  };
  BOOST_CHECK_NO_THROW(simulate(Epidemic(), {.paths = {.count = 10}, .rows = 300, .run = single}));
}

BOOST_AUTO_TEST_SUITE_END()
