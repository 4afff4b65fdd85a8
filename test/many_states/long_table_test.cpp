// A table with a line for each unit and time gives what the table with a column for each unit does.

#include <shoal/io/csv.hpp>

#include "command/command.hpp"
#include "io/scratch.hpp"
#include "many_states/ring.hpp"

using namespace shoal;

namespace {

struct Ponds : Model {
  Labels ponds = {"east", "west"};
  Parameter growth = parameter("growth", 0.5);
  States x = states("x", ponds);
  Inputs feed = inputs("feed", ponds);
  Observations y = observations("y", ponds);

  void initial() override { draw(x, Normal(0, 1)); }
  void move() override {
    const Real total = sum(x);
    repeat(2, [&](const Real& u) { draw(x[u], Normal(0.2 * total + growth * feed[u], 1)); });
  }
  void observe() override {
    repeat(2, [&](const Real& u) { draw(y[u], Normal(x[u], 1)); });
  }
};

// The lines are out of order, and the east has none for day 2.
Data long_rows() {
  return Data{{"day", {3, 1, 2, 1, 3}}, {"y", {5, 1, 3, 2, 4}}}.add_text("pond",
                                                                         {"west", "west", "west", "east", "east"});
}
Data long_inputs() {
  return Data{{"day", {0, 20, 0, 20}}, {"feed", {1, 3, 2, 8}}}.add_text("pond", {"east", "east", "west", "west"});
}

Dataset run_on_ponds(const std::string& name, const Data& rows, const ModelOptions& settings) {
  for (const auto& command : command::commands()) {
    if (command->name != name) continue;
    command->set_table("data", rows);
    command->set_table("inputs", long_inputs());
    command->set("time", {"day"}), command->set("seed", {"5"}), command->set("device", {"cpu"});
    for (const auto& [option, value] : settings) command->set(option, {value});
    command->read_options();
    command->run({.construct = [] { return std::make_unique<Ponds>(); }});
    return command->dataset();
  }
  throw InputError("there is no such command");
}

}  // namespace

BOOST_AUTO_TEST_SUITE(long_table)

BOOST_AUTO_TEST_CASE(its_units_are_the_elements_of_arrays) {
  const Data wide = {{"day", {1, 2, 3}}, {"y[east]", {2, NAN, 4}}, {"y[west]", {1, 3, 5}}};
  const Data inputs = {{"day", {0, 20}}, {"feed[east]", {1, 3}}, {"feed[west]", {2, 8}}};
  const FilterResult wanted =
      filter(Ponds(), wide,
             {.method = FilterMethod::Block, .data = {.time = "day", .inputs = inputs}, .run = test::on_cpu(5)});
  const Dataset found = run_on_ponds("filter", long_rows(), {{"unit", "pond"}, {"method", "block"}});
  const auto total =
      std::ranges::find(found.attributes(), "log_likelihood", [](const auto& pair) { return pair.first; });
  BOOST_REQUIRE(total != found.attributes().end());
  BOOST_TEST(std::get<double>(total->second) == wanted.log_likelihood);
}

BOOST_AUTO_TEST_CASE(simulated_data_is_long_too) {
  const test::Scratch folder;
  run_on_ponds("simulate", long_rows(), {{"unit", "pond"}, {"paths", "1"}, {"write_data", folder.path("ponds.csv")}});
  const Data written = read_csv(folder.path("ponds.csv"));
  BOOST_TEST(written.labels("pond") == (std::vector<std::string>{"east", "west", "east", "west", "east", "west"}));
  BOOST_TEST(written.column("day") == (std::vector<double>{1, 1, 2, 2, 3, 3}));
  BOOST_TEST(written.column("feed") == (std::vector{1.1, 2.3, 1.2, 2.6, 1.3, 2.9}),
             boost::test_tools::tolerance(1e-12) << boost::test_tools::per_element());
  BOOST_TEST(std::ranges::count(written.missing("y"), true) == 0);
}

BOOST_AUTO_TEST_CASE(mistakes_are_refused) {
  test::check_error<InputError>([] { run_on_ponds("filter", long_rows(), {}); }, {"one column", "unit", "y[east]"});
  const Data stranger = long_rows().add_text("pond", {"west", "west", "west", "east", "north"});
  test::check_error<InputError>([&] { run_on_ponds("filter", stranger, {{"unit", "pond"}}); }, {"north"});
  const Data twice = long_rows().add("day", {3, 1, 1, 1, 3});
  test::check_error<InputError>([&] { run_on_ponds("filter", twice, {{"unit", "pond"}}); }, {"day"});
}

BOOST_AUTO_TEST_SUITE_END()
