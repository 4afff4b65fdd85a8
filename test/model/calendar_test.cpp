// Stepwise covariates, periodic splines, and counters that do not reset at every row.

#include "common/interpreted.hpp"
#include "model/scripted.hpp"

using namespace shoal;
using namespace shoal::test;

namespace {

struct Closures : Model {
  States total = counters("total", 4);
  Input closed = input("closed", Interpolation::Step), rain = input("rain");
  Observed y = observed("y");

  Closures() { start_at(0); }
  void move() override {
    substeps(dt(), 0.5, [&](const Real& h) { total[0] += closed * h; });
    const Vector areas = rosenbrock([&](const Vector&) { return Vector{closed, rain}; }, {0, 0}, dt());
    total[1] = areas[0];
    total[2] = areas[1];
    total[3] = closed;
  }
  void observe() override { draw(y, Normal(0, 1)); }
};

// Its counter counts the time that passes.
struct Clock : Model {
  State count;
  Observed y = observed("y");

  explicit Clock(const Reset& reset) : count(counter("count", reset)) { start_at(0); }
  void move() override { count += dt(); }
  void observe() override { draw(y, Normal(count, 1)); }
};

Numbers counts_of(const Reset& reset, const Numbers& times, const Numbers& y, const RunOptions& run = on_cpu()) {
  const FilterOptions options = {.particles = 1, .data = {.time = "time"}, .run = run};
  return filter(Clock(reset), {{"time", times}, {"y", y}}, options).filtered["count"].mean;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(calendar)

BOOST_AUTO_TEST_CASE(a_stepwise_covariate_holds_its_value) {
  const DataOptions options = {
      .time = "time", .inputs = {{"time", {0, 2.5, 10, 14}}, {"closed", {1, 3, 5, 7}}, {"rain", {0, 2.5, 10, 14}}}};
  for (const auto& backend : backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const FilterResult result =
        filter(Closures(), {{"time", {7, 14}}, {"y", {0, 0}}}, {.particles = 1, .data = options, .run = on(backend)});
    check_near(result.filtered["total[0]"].mean, {16, 29}, 1e-5);
    check_near(result.filtered["total[1]"].mean, {16, 29}, 1e-5);
    check_near(result.filtered["total[2]"].mean, {24.5, 73.5}, 1e-5);
    check_near(result.filtered["total[3]"].mean, {3, 7}, 1e-5);
  }
}

BOOST_AUTO_TEST_CASE(counters_reset_when_they_are_told_to) {
  const Numbers days = {1, 2, 3, 4, 6, 7}, y = {NAN, 0, NAN, NAN, 0, 0};
  for (const auto& backend : backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    check_near(counts_of(Reset::every(3), days, y, on(backend)), {1, 2, 3, 1, 3, 1});
    check_near(counts_of(Reset::after("y"), days, y, on(backend)), {1, 2, 1, 2, 4, 1});
  }
  check_near(counts_of({}, days, y), {1, 1, 1, 1, 2, 1});
  check_near(counts_of(Reset::every(5, 1), days, y), {1, 1, 2, 3, 5, 1});
  check_near(counts_of(Reset::every(1.0 / 6), {0.0833, 0.1667, 0.25, 0.3333, 0.4167}, Numbers(5)),
             {0.0833, 0.1667, 0.0833, 0.1666, 0.0834});
  check_error<Error>([&] { counts_of(Reset::every(5), days, y); }, {"count", "between two rows"});
  check_error<ModelError>([&] { counts_of(Reset::after("z"), days, y); }, {"count", "'z'"});
  check_error<ModelError>([] { Reset::every(0); }, {"period"});
}

BOOST_AUTO_TEST_CASE(periodic_splines_have_their_known_values) {
  const auto basis = [](double t, std::size_t count, int degree) {
    const auto code = [&](const std::vector<Real>& in) {
      const Vector values = periodic_spline_basis(in[0], count, 10, degree);
      return std::vector<Real>(values.begin(), values.end());
    };
    return interpreted(code, {t});
  };
  for (const double turn : {-30.0, 0.0, 1e6}) {
    check_near(basis(turn, 5, 3), {4.0 / 6, 1.0 / 6, 0, 0, 1.0 / 6});
    check_near(basis(turn + 3, 5, 3), {1.0 / 48, 23.0 / 48, 23.0 / 48, 1.0 / 48, 0});
    check_near(basis(turn + 4, 5, 2), {0, 0.125, 0.75, 0.125, 0});
    check_near(basis(turn + 9.5, 5, 1), {0.75, 0, 0, 0, 0.25});
    check_near(basis(turn, 2, 3), {2.0 / 3, 1.0 / 3});
  }
  const auto area = [](const std::vector<Real>&) {
    const auto slope = [](const Real& t, const Vector&) { return Vector{periodic_spline_basis(t, 5, 10)[2]}; };
    return std::vector<Real>{dormand_prince(slope, {0}, 0.7, 20)[0]};
  };
  check_near(interpreted(area, {}), {4}, 1e-6);
}

BOOST_AUTO_TEST_SUITE_END()
