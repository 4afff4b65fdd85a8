// Whatever a model calls its variables, every result holds the same numbers.

#include <set>

#include "common/backends.hpp"
#include "models.hpp"
#include "same_results.hpp"
#include "shell.hpp"

using namespace shoal;
using test::Named;

namespace {

using Names = std::array<std::string, 4>;  // of the parameter, the state, the Derived and the observation

const std::vector<double> lengths = {0.3, -0.2, 0.9, 0.6, 1.1};
const RunOptions on_one_thread = {.device = "cpu", .seed = 1, .threads = 1};

ModelOptions naming(const Names& names) {
  return {{"parameter", names[0]}, {"state", names[1]}, {"derived", names[2]}, {"observed", names[3]}};
}

std::vector<Dataset> every_result(const Names& names) {
  const Named model = make_model<Named>(naming(names));
  const Data data = {{names[3], lengths}};
  const DataOptions untimed = {.time = "none"};
  const PathOptions few = {.count = 20, .keep = 2};
  std::vector<Dataset> results = {
      pmmh(model, data,
           {.chains = 2,
            .draws = 8,
            .warmup = 4,
            .particles = 20,
            .keep_paths = true,
            .data = untimed,
            .run = on_one_thread})
          .dataset(),
      smc2(model, data, {.draws = 20, .particles = 20, .data = untimed, .run = on_one_thread}).dataset(),
      if2(model, data,
          {.starts = 2, .iterations = 2, .particles = 20, .replicates = 2, .data = untimed, .run = on_one_thread})
          .dataset(),
      filter(model, data,
             {.particles = 20, .predicted = true, .quantiles = {0.5}, .data = untimed, .run = on_one_thread})
          .dataset(),
      smooth(model, data, {.particles = 20, .keep = 2, .data = untimed, .run = on_one_thread}).dataset(),
      simulate(model, data, {.paths = few, .prior = true, .data = untimed, .run = on_one_thread}).dataset()};
  for (std::size_t fit = 0; fit < 3; ++fit) {
    const ForecastOptions options = {
        .horizon = 1, .draws = draws_of(results[fit]), .paths = few, .particles = 20, .run = on_one_thread};
    results.push_back(forecast(model, data, options).dataset());
  }
  return results;
}

void check_same_numbers(const Dataset& renamed, const Dataset& plain) {
  for (const Dataset::Group& group : plain.groups()) {
    const auto& variables = renamed.group(group.name()).variables();
    BOOST_REQUIRE_EQUAL(variables.size(), group.variables().size());
    for (std::size_t k = 0; k < variables.size() && group.name() != "fitted_rows"; ++k) {
      BOOST_CHECK_MESSAGE(test::same_numbers(variables[k].values, group.variables()[k].values), variables[k].name);
    }
  }
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(names, test::ModelShell)

BOOST_AUTO_TEST_CASE(a_model_may_use_every_name_that_results_do) {
  const std::vector<Dataset> plain = every_result({"a", "b", "c", "d"});
  std::set<std::string> used = {"weight", "log_weight", "group", "variable", "value", "text", "(time)", "(data)"};
  for (const Dataset& result : plain) {
    for (const Dataset::Group& group : result.groups()) {
      for (const Dataset::Dimension& dimension : group.dimensions()) used.insert(dimension.name);
      for (const Dataset::Variable& variable : group.variables()) {
        if (variable.name.size() > 1 && variable.name[1] != '_') used.insert(variable.name);
      }
    }
  }
  const std::vector<std::string> all(used.begin(), used.end());
  std::vector<Names> choices = {
      {"x_sd", "x", "x_predicted", "x_mean"}, {"draw_", "draw", "chain", "chain_"}, {"a_dim_0", "a[0]", "b[1]c", "A"}};
  for (std::size_t k = 0; k < all.size(); ++k) {
    choices.push_back({all[k], all[(k + 1) % all.size()], all[(k + 2) % all.size()], all[(k + 3) % all.size()]});
  }
  for (const Names& choice : choices) {
    BOOST_TEST_INFO_SCOPE(choice[0] << ", " << choice[1] << ", " << choice[2] << ", " << choice[3]);
    const std::vector<Dataset> renamed = every_result(choice);
    Dataset together;
    for (std::size_t k = 0; k < plain.size(); ++k) {
      check_same_numbers(renamed[k], plain[k]);
      for (const Dataset::Group& group : renamed[k].groups()) {
        if (k != 0 && k != 2 && k != 3 && k != 5) continue;
        Dataset::Group& copy = together.group(group.name() + std::to_string(k));
        for (const Dataset::Dimension& axis : group.dimensions()) copy.counter(axis.name, axis.size());
        for (const Dataset::Variable& own : group.variables()) copy.add(own.name, own.dimensions, own.values);
      }
    }
    for (const std::string& format : test::result_formats()) {
      write_dataset(together, path("result" + format));
      test::check_same_groups(read_dataset(path("result" + format)), together);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_derived_named_weight_weighs_no_draw) {
  const Named model = make_model<Named>(naming({"growth", "log_weight", "weight", "y"}));
  const Data data = {{"y", lengths}};
  const PmmhResult fit =
      pmmh(model, data, {.draws = 100, .warmup = 100, .particles = 50, .keep_paths = true, .run = on_one_thread});
  double wanted = 0;
  for (std::size_t draw = 0; draw < 400; ++draw)
    wanted += (fit["log_weight"][5 * draw + 4] + fit["growth"][draw]) / 400;
  for (const auto& backend : test::backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const Forecast ahead =
        forecast(model, data, {.horizon = 1, .draws = draws_of(fit.dataset()), .run = {.seed = 1, .backend = backend}});
    BOOST_TEST(std::abs(ahead.estimates["log_weight"].mean[0] - wanted) < 0.025);  // 5 x 0.5 / sqrt(10,000)
  }
}

BOOST_AUTO_TEST_CASE(written_data_keeps_its_times_and_every_variable) {
  run("Named simulate --rows 3 --step 2 --option state=time --write-data a.csv").json();
  const Data a = read_csv(path("a.csv"));
  BOOST_TEST(a.column("time") == std::vector<double>({2, 4, 6}));
  run("Named simulate --rows 3 --step 2 --option observed=time --write-data b.csv").json();
  const Data b = read_csv(path("b.csv"));
  BOOST_TEST(b.column("time_") == a.column("time"));
  BOOST_TEST(b.column("size") == a.column("time_"));
  BOOST_TEST(b.column("time") == a.column("y"));
}

BOOST_AUTO_TEST_CASE(draws_of_variables_named_group_and_variable_are_a_plain_table) {
  write_csv({{"y", lengths}}, path("rows.csv"));
  write("draws.csv", "group,variable\n100,50\n");
  const Outcome ahead = run(
      "Named forecast --data rows.csv --option parameter=group --option state=variable --horizon 1 --from draws.csv");
  BOOST_TEST(std::abs(ahead.last_mean("variable") - 150) < 0.025);
}

BOOST_AUTO_TEST_SUITE_END()
