// Parameters that change on the way, panels, and many data sets.

#include "common/checks.hpp"
#include "common/messages.hpp"
#include "study/models.hpp"

namespace shoal::test {
namespace {

// With no noise, x adds up the drifts.
struct Steady : Drifting {
  void move() override { x += drift; }
};

struct Backlog : Model {
  State pending = counter("pending", Reset::after("y"));
  Observed y = observed("y");

  Backlog() { start_at(0); }
  void initial() override {}
  void move() override { pending += 1; }
  void observe() override { draw(y, Normal(pending, 1)); }
};

Data towns() {
  Data panel = {{"time", {1, 2, 3, 1, 2}}, {"y", {0, NAN, 0, NAN, 0}}};
  return panel.add_text("town", {"Hull", "Hull", "Hull", "York", "York"});
}

}  // namespace

BOOST_AUTO_TEST_SUITE(scenarios)

BOOST_AUTO_TEST_CASE(a_parameter_changes_after_its_time) {
  const std::vector<ParameterChange> changes = {{"drift", 1, 4, true}, {"drift", 0.5, 2, true}, {"drift", 10, 5}};
  const Simulation result =
      simulate(Steady(), {.draws = {{"drift", {1, 3}}}, .changes = changes, .rows = 6, .run = seeded()});
  check_near(result.estimates["x"].mean, {2, 4, 5, 6, 8, 18}, 1e-9);
  const Forecast ahead = forecast(
      Steady(), {{"y", {1, 2}}}, {.horizon = 3, .set = {{"drift", 1}}, .changes = {{"drift", -1, 3}}, .run = seeded()});
  check_near(ahead.estimates["x"].mean, {3, 2, 1}, 1e-9);
}

BOOST_AUTO_TEST_CASE(a_change_that_cannot_take_place_is_refused) {
  const auto change = [](ParameterChange one) { simulate(Steady(), {.changes = {one}, .rows = 3, .run = seeded()}); };
  check_error<InputError>([&] { change({"drift", 1, 3}); }, {"changes at time 3", "from 0 to 3"});
  check_error<InputError>([&] { change({"drfit", 1, 1}); }, {"drfit"});
  check_error<InputError>([] { forecast(Steady(), {{"y", {1, 2}}}, {.changes = {{"drift", 1, 1}}}); }, {"from 2"});
}

BOOST_AUTO_TEST_CASE(units_share_a_paths_parameters_but_not_its_noise) {
  const PanelSimulation result =
      simulate_panel(Steady(), towns(), {.prior = true, .data = {.time = "time", .unit = "town"}, .run = seeded()});
  const Data table = result.table(3);
  BOOST_TEST(table.labels("town") == towns().labels("town"));
  BOOST_TEST(table.column("x")[0] == table.column("x")[3]);
  BOOST_TEST(table.column("y")[0] != table.column("y")[3]);
  check_within(result.series[1].estimates["x"].sd, {1, 2}, 0, 0.04);
  BOOST_TEST(result.dataset().group("simulation").variable("x_mean").values.size() == 5);
}

BOOST_AUTO_TEST_CASE(data_sets_have_the_real_gaps) {
  const SimulateOptions options = {
      .set = {{"drift[York]", 2}}, .gaps = true, .data = {.time = "time", .unit = "town"}, .run = seeded()};
  const Data sets = simulate_panel(Steady(), towns(), options).tables(3), real = towns();
  BOOST_REQUIRE(sets.rows() == 15);
  for (std::size_t r = 0; r < sets.rows(); ++r) {
    BOOST_TEST(sets.labels("data_set")[r] == std::to_string(r / 5 + 1));
    BOOST_TEST(std::isnan(sets.column("y")[r]) == std::isnan(real.column("y")[r % 5]));
    BOOST_TEST(sets.column("x")[r] == (r % 5 < 3 ? 0 : 2 * sets.column("time")[r]));
  }
}

BOOST_AUTO_TEST_CASE(a_counter_runs_on_through_a_gap) {
  const Simulation result = simulate(Backlog(), {{"y", {0, NAN, NAN, 0, 0}}}, {.gaps = true, .run = seeded()});
  check_near(result.table().column("pending"), {1, 1, 2, 3, 1});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace shoal::test
