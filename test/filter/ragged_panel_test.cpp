// Units of different lengths: nothing runs, fails or counts past a unit's end.

#include <numeric>
#include <shoal/backend/cpu/backend.hpp>

#include "backend/common/forwarding.hpp"
#include "common/backends.hpp"
#include "common/messages.hpp"
#include "common/reference.hpp"
#include "filter/kalman.hpp"

using namespace shoal;
using Values = std::vector<double>;

namespace {

struct Lagged : Model {
  State x = state("x");
  Observed y = observed("y"), z = observed("z");
  Derived step = derived("step");

  void initial() override { draw(x, Normal(0, 1)); }
  void move() override { draw(x, Normal(x, 1)); }
  void observe() override {
    draw({y, z}, MultivariateNormal(Vector{x + 0.5 * previous(x, 0), x}, Matrix::identity(2)));
  }
  void derive() override {
    step = x - previous(x, 0);
    require(isfinite(step), "the step must be known");
  }
};

struct Walk : Model {
  Parameter sd = parameter("sd", 1);
  State x = state("x");
  Observed y = observed("y");

  void prior() override { draw(sd, Uniform(0.5, 2)); }
  void initial() override { draw(x, Normal(0, 1)); }
  void move() override {
    require(sd < 5 || time() < 4, "too wide");
    draw(x, Normal(x, sd));
  }
  void observe() override { draw(y, Normal(x, 1)); }
};

Data panel_of(const std::vector<std::size_t>& lengths) {
  std::vector<std::string> units;
  Values y;
  for (std::size_t u = 0; u < lengths.size(); ++u) {
    units.insert(units.end(), lengths[u], "u" + std::to_string(u));
    for (std::size_t r = 0; r < lengths[u]; ++r) y.push_back(std::sin(static_cast<double>(u + r)));
  }
  return Data{{"y", y}}.add_text("unit", units);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(ragged_panels)

BOOST_AUTO_TEST_CASE(no_method_runs_past_the_end_of_a_unit) {
  Data data = {{"y", {0.1, 0.5, 0.2, -0.3, 0.4}}, {"z", {1, 0, 1, 0, 2}}};
  data.add_text("unit", {"A", "A", "A", "B", "B"});
  // With more long units, the short one is carried along in their batch.
  Data carried = data.select({0, 1, 2, 3, 4, 0, 1, 2, 0, 1, 2});
  carried.add_text("unit", {"A", "A", "A", "B", "B", "C", "C", "C", "D", "D", "D"});
  for (const test::TestBackend& backend : test::backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    for (const Data& panel : {data, carried}) {
      const PanelResult result = filter_panel(
          Lagged(), panel, {.particles = 20'000, .data = {.unit = "unit"}, .run = {.seed = 1, .backend = backend}});
      // By the Kalman filter. The Monte Carlo sd is 0.02.
      BOOST_TEST(std::abs(result.log_likelihoods[0] + result.log_likelihoods[1] + 14.169) < 0.1);
      BOOST_TEST((result.rows == 3 && result.starts[1] == 3 && std::isnan(result.increments[5])));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_unit_gives_the_same_in_a_panel_as_alone) {
  const std::vector<std::size_t> lengths = {3, 12, 1, 7, 12, 2, 5};
  const Walk model;
  const BoundModel bound(model, panel_of(lengths), {.unit = "unit"});
  for (const test::TestBackend& backend : test::backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    BatchFilter batch(bound, {.particles = 300, .filters = 14, .moments = true}, {.seed = 1, .backend = backend});
    batch.advance(2);
    const Records records = batch.advance();
    BatchFilter alone = batch.resized(1, 300);
    alone.set_units({});
    for (std::size_t f = 0; f < 14; ++f) {
      const std::size_t length = lengths[f % 7];
      alone.restart(f);
      const Records own = alone.feed({bound.rows().row(0, f % 7).data(), length * bound.rows().layout.width});
      BOOST_TEST(std::abs(batch.log_likelihoods()[f] - alone.log_likelihoods()[0]) < 1e-5);
      for (std::size_t r = 2; r < length; ++r) {
        BOOST_TEST(records.at(r - 2, f).increment == own.at(r).increment);
        BOOST_TEST(records.moments_at(r - 2, f, 0).mean == own.moments_at(r, 0, 0).mean);
      }
    }
    Values sds(14, 1);
    sds[10] = 9;
    test::check_error<ParticleError>([&] { batch.run(sds, 0); }, {"filter 10, step 4", "too wide"});
  }
}

BOOST_AUTO_TEST_CASE(work_and_results_are_in_proportion_to_the_rows) {
  std::vector<std::size_t> lengths(1000, 2);
  lengths[500] = 1500;
  const Data data = panel_of(lengths);
  std::size_t ticks = 0;
  const auto count = [&](Population& population, const CompiledPlan& program, const Script& script) {
    ticks += population.shape.filters * script.ticks.size();
    return population.advance(program, script);
  };
  const RunOptions run = {.seed = 1,
                          .backend = std::make_shared<ForwardingBackend>(cpu_backend(Precision::Double, 1), count)};
  const PanelResult result = filter_panel(Walk(), data, {.particles = 64, .data = {.unit = "unit"}, .run = run});
  BOOST_TEST(ticks == data.rows());
  BOOST_TEST((result.rows == 0 && result.increments.size() == data.rows()));
  const auto first = result.increments.begin() + static_cast<std::ptrdiff_t>(result.starts[500]);
  BOOST_TEST(std::abs(std::accumulate(first, first + 1500, 0.0) - result.log_likelihoods[500]) < 1e-6);
  BOOST_TEST(result.dataset().group("filter").dimension("row").size() == data.rows());

  ticks = 0;
  BatchFilter(BoundModel(Walk(), data, {.unit = "unit"}), {.particles = 64, .filters = 1000}, run).run(Values{1}, 0);
  BOOST_TEST(ticks == data.rows());
}

BOOST_AUTO_TEST_SUITE_END()
