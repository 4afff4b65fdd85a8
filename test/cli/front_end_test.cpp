// The command layer as a front end other than the command line uses it: options by name, and tables in memory.

#include <boost/test/unit_test.hpp>
#include <set>
#include <shoal/shoal.hpp>

#include "command/command.hpp"
#include "common/messages.hpp"

namespace {

using namespace shoal;

struct Drift : Model {
  Parameter slope = parameter("slope", 0.1);
  State x = state("x");
  Observed y = observed("y");

  void prior() override { draw(slope, Normal(0, 1)); }
  void initial() override { draw(x, Normal(0, 1)); }
  void move() override { draw(x, Normal(x + slope, 0.5)); }
  void observe() override { draw(y, Normal(x, 1)); }
};

Data drift_rows() { return {{"y", {0.3, -0.4, 0.9, 1.4, 0.8, 1.9, 1.2, 2.7}}}; }

using Settings = std::vector<std::pair<std::string, std::string>>;

void run_on_drift(command::Command& command, const Settings& settings) {
  command.set_table("data", drift_rows());
  command.set("seed", {"5"});
  for (const auto& [name, value] : settings) command.set(name, {value});
  command.read_options();
  command.run({.construct = [] { return std::make_unique<Drift>(); }});
}

}  // namespace

BOOST_AUTO_TEST_SUITE(front_end)

BOOST_AUTO_TEST_CASE(each_option_has_its_own_name_word_and_member) {
  for (const auto& command : command::commands()) {
    std::set<std::string> names, words;
    std::set<const void*> members;
    for (const Option& option : command->table) {
      BOOST_TEST_CONTEXT(command->name << ' ' << option.name) {
        BOOST_TEST(names.insert(option.name).second);
        BOOST_TEST(words.insert(option.word).second);
        BOOST_TEST(members.insert(option.address()).second);
        BOOST_TEST(option.placeholder.empty() == std::holds_alternative<bool*>(option.member));
        BOOST_TEST((option.rival == nullptr || command->table.of(option.rival) != nullptr));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(help_takes_its_defaults_from_the_structs) {
  const auto command = command::smc2_command();
  BOOST_TEST(command->table.find("max-particles")->text() == std::to_string(Smc2Options().max_particles));
  BOOST_TEST(command->table.find("threshold")->full_help().ends_with("(default 0.5)"));
  BOOST_TEST(command->table.find("method")->full_help().ends_with("twisted, block or ensemble (default auto)"));
}

BOOST_AUTO_TEST_CASE(a_command_on_a_table_in_memory_is_the_library_call) {
  const auto command = command::filter_command();
  run_on_drift(*command, {{"particles", "300"}, {"set", "slope=0.3"}, {"moments", "false"}, {"genealogy", "true"}});
  const FilterResult expected =
      filter(Drift(), drift_rows(), {.particles = 300, .set = {{"slope", 0.3}}, .moments = false, .run = {.seed = 5}});
  BOOST_TEST(command->summary.entries.front().key == "log_likelihood");
  BOOST_TEST(std::get<double>(command->summary.entries.front().value) == expected.log_likelihood);
  const Dataset dataset = expected.dataset();
  const Dataset::Group &found = command->dataset().group("filter"), &wanted = dataset.group("filter");
  BOOST_TEST(found.variables().size() == wanted.variables().size());
  BOOST_TEST(found.variable("ess").values == wanted.variable("ess").values);
}

BOOST_AUTO_TEST_CASE(a_fit_in_memory_feeds_a_forecast) {
  const auto fit = command::pmmh_command(), ahead = command::forecast_command();
  run_on_drift(*fit, {{"draws", "20"}, {"warmup", "20"}, {"particles", "30"}});
  BOOST_TEST(!fit->warnings.empty());  // So short a run cannot have converged.
  ahead->set_fit(fit->dataset());
  run_on_drift(*ahead, {{"paths", "200"}, {"particles", "30"}});
  const Dataset expected =
      forecast(Drift(), drift_rows(),
               {.draws = draws_of(fit->dataset()), .paths = {.count = 200}, .particles = 30, .run = {.seed = 5}})
          .dataset();
  BOOST_TEST(ahead->dataset().group("forecast").variable("x_mean").values ==
             expected.group("forecast").variable("x_mean").values);
}

BOOST_AUTO_TEST_CASE(messages_spell_an_option_as_the_front_end_does) {
  const auto bad_count = [] { run_on_drift(*command::smc2_command(), {{"max_particles", "many"}}); };
  test::check_error<InputError>(bad_count, {"`max_particles` takes a whole number"});
  test::check_error<InputError>([] { command::smc2_command()->set("max_particle", {"1"}); },
                                {"no option `max_particle`"});
  const CommandLineSpelling spelling;
  test::check_error<InputError>(bad_count, {"--max-particles takes a whole number"});
}

BOOST_AUTO_TEST_SUITE_END()
