// Columns of text, arrays with labels, and lists of observations.

#include "model/scripted.hpp"

using namespace shoal;
using namespace shoal::test;

namespace {

struct Towns : Model {
  Labels towns = levels("town");
  Parameters effect = parameters("effect", towns);
  State x = state("x");
  Input town = input("town", towns);
  Observed y = observed("y"), weather = observed("weather", Labels{"wet", "dry"});

  void initial() override { x = 0; }
  void observe() override {
    draw(y, Normal(effect[town], 1));
    draw(weather, Bernoulli(0.25));
  }
};

struct Sensors : Model {
  State x = state("x");
  Observations y = observation_list("y", 3), sensor = observation_list("sensor", 3);
  Input shift = input("shift");

  void initial() override { x = 0; }
  void move() override { x += 1; }
  void observe() override {
    repeat(count_present(y), [&](const Real& k) { draw(y[k], Normal(x + shift + sensor[k], 1)); });
  }
};

Numbers sensor_increments(const std::string& lines, const RunOptions& run = on_cpu()) {
  const FilterOptions options = {.particles = 1, .data = {.time = "time"}, .run = run};
  return filter(Sensors(), parse_csv("time,y,sensor,shift\n" + lines), options).increments;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(columns)

BOOST_AUTO_TEST_CASE(text_indexes_an_array_with_labels) {
  const Data data = parse_csv("town,y,weather\nYork,1,dry\n\"Bath, Avon\",2,NA\nhull,3, Wet\nYork,4,wet\n");
  const Towns model = make_model<Towns>({}, data);
  const std::vector<std::string> names = {"effect[Bath; Avon]", "effect[hull]", "effect[York]"};
  BOOST_TEST(BoundModel(model, data).outline().parameter_names() == names, boost::test_tools::per_element());
  BOOST_TEST(model.towns.index("York") == 2U);

  const FilterOptions options = {.particles = 1, .set = {{"effect[York]", 4}, {"effect[hull]", 1}}, .run = on_cpu()};
  const Numbers wanted = {log_unit_normal(1, 4) + std::log(0.25), log_unit_normal(2, 0),
                          log_unit_normal(3, 1) + std::log(0.75), log_unit_normal(4, 4) + std::log(0.75)};
  check_near(filter(model, data, options).increments, wanted);
  check_near(OnlineFilter(model, options).update(data).increments, wanted);

  const Data simulated = simulate(model, data, {.paths = {.count = 1}, .run = on_cpu()}).table();
  BOOST_TEST(simulated.labels("town") == data.labels("town"), boost::test_tools::per_element());
  BOOST_TEST(std::isfinite(filter(model, simulated, options).log_likelihood));
}

BOOST_AUTO_TEST_CASE(levels_are_sorted_and_doubtful_text_is_refused) {
  const auto run = [](const std::string& lines) {
    const Data data = parse_csv("town,y,weather\n" + lines);
    const Towns model = make_model<Towns>({}, data);
    filter(model, data, {.particles = 1, .run = on_cpu()});
    return model.towns.names();
  };
  BOOST_TEST(run("10,0,wet\n9,0,wet\n") == (std::vector<std::string>{"9", "10"}), boost::test_tools::per_element());
  check_error<InputError>([&] { run("Hull,0,wet\nhull,0,wet\n"); }, {"line 3", "one level or two"});
  check_error<InputError>([&] { run("Hull,0,wet\nHull,0,1\n"); }, {"line 3", "wet and dry"});
  check_error<InputError>([&] { run("Hull,0,wet\nNA,0,wet\n"); }, {"line 3", "missing"});
  check_error<ModelError>([] { Labels{"a", "a"}; }, {"twice"});
}

BOOST_AUTO_TEST_CASE(lines_of_one_time_become_one_row) {
  const Numbers wanted = {log_unit_normal(5, 1) + log_unit_normal(6, 2) + log_unit_normal(7, 4), 0,
                          log_unit_normal(8, 3)};
  for (const auto& backend : backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    check_near(sensor_increments("1,5,0,1\n3,8,1,0\n1,6,1,1\n2,NA,NA,0\n1,7,3,\n", on(backend)), wanted, 1e-6);
  }
  check_error<InputError>([] { sensor_increments("1,5,0,1\n1,5,0,1\n1,5,0,1\n1,5,0,1\n"); },
                          {"line 5", "more than the 3"});
  check_error<InputError>([] { sensor_increments("1,5,0,1\n1,5,0,2\n"); }, {"line 3", "shift", "same time"});
  check_error<Error>([] { sensor_increments("1,5,0,1\n1,5,NA,1\n"); }, {"sensor[1]", "missing"});
}

BOOST_AUTO_TEST_CASE(a_fit_to_text_and_lists_can_be_forecast_from) {
  struct Seasons : Model {
    Parameter shift = parameter("shift");
    State x = state("x");
    Input season = input("season", Labels{"wet", "dry"}), zone = input("zone", Labels{"10", "0"});
    Observations y = observation_list("y", 2);
    Observed rain = observed("rain", Labels{"no", "yes"});

    void prior() override { draw(shift, Normal(0, 1)); }
    void initial() override { x = 0; }
    void move() override { x = season + 2 * zone; }
    void observe() override {
      draw(y, Normal(shift, 1));
      draw(rain, Bernoulli(0.5));
    }
  } model;
  const Data data = parse_csv("time,y,rain\n1,0,no\n1,1,no\n2,0,yes\n3,1,NA\n3,2,no\n");
  const DataOptions options = {.time = "time", .inputs = parse_csv("time,season,zone\n1,wet,0\n4,dry,0\n5,dry,10\n")};
  const Data draws = draws_of(pmmh(model, data, {.data = options, .run = on_cpu()}).dataset());
  for (const DataOptions& again : {options, DataOptions()}) {
    const Forecast ahead =
        forecast(model, data, {.horizon = 2, .draws = draws, .paths = {.count = 10}, .data = again, .run = on_cpu()});
    check_near(ahead.past_times, {1, 2, 3});
    check_near(ahead.estimates["x"].mean, {3, 1});
  }
}

BOOST_AUTO_TEST_SUITE_END()
