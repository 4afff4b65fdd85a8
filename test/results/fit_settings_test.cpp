#include <fmt/core.h>

#include <numeric>

#include "common/backends.hpp"
#include "common/messages.hpp"
#include "models.hpp"
#include "shell.hpp"

using namespace shoal;
using test::check_error;
using test::Growth;
using test::holds;
namespace tt = boost::test_tools;

namespace {

const Data doses = {{"t", {11, 12, 13, 14}}, {"dose", {0, 0, 0, 0}}, {"y", {11.3, 11.6, 13.4, 13.9}}};
const Data day_15 = {{"t", {15}}, {"dose", {0}}};
const DataOptions from_0 = {.time = "t", .start = 0};
const RunOptions one_thread = {.device = "cpu", .seed = 1, .threads = 1};

// A regression through the origin, with a standard normal prior.
constexpr double exact_growth = (11 * 11.3 + 12 * 11.6 + 13 * 13.4 + 14 * 13.9) / 631;

Dataset short_fit(const Model& model, const Data& data, const DataOptions& options, bool keep_paths = true) {
  return pmmh(
             model, data,
             {.draws = 50, .warmup = 200, .particles = 2, .keep_paths = keep_paths, .data = options, .run = one_thread})
      .dataset();
}

double mean_growth(const Dataset& fit) {
  const std::vector<double> draws = draws_of(fit).column("growth");
  return std::reduce(draws.begin(), draws.end()) / static_cast<double>(draws.size());
}

// A whole number of paths from each draw leaves no Monte Carlo error.
Forecast ahead(const Model& model, const Data& data, const Dataset& fit, ForecastOptions options = {.future = day_15}) {
  options.draws = draws_of(fit);
  options.paths = {.count = 2 * options.draws.rows(), .keep = 0, .quantiles = {}};
  options.particles = 2;
  if (!options.run.backend) options.run = one_thread;
  return forecast(model, data, options);
}

double last_x(const Forecast& result) { return result.estimates["x"].mean.back(); }

// The draws' mean is matched but for the picking of paths among them.
const auto picking = tt::tolerance(1e-3);

}  // namespace

// Growth, as its author went on to edit it.
namespace doubled {
struct Growth : test::Growth {
  void move() override { x += 2 * growth * dt(); }
};
}  // namespace doubled

namespace halted {
struct Growth : test::Growth {
  Derived twice = derived("twice");
  void move() override { x += select(time() < 14, growth * dt(), 0); }
  void derive() override { twice = 2 * x; }
};
}  // namespace halted

BOOST_AUTO_TEST_SUITE(fit_settings)

BOOST_AUTO_TEST_CASE(an_edit_to_the_model_may_change_only_the_future) {
  const Dataset fit = short_fit(Growth(), doses, from_0);
  check_error<InputError>([&] { ahead(doubled::Growth(), doses, fit); }, {"another model named Growth", "move()"});
  BOOST_TEST(last_x(ahead(halted::Growth(), doses, fit)) == 14 * mean_growth(fit), picking);

  const Data panel = Data(doses).add_text("town", {"Hull", "Hull", "York", "York"});
  const Dataset towns = short_fit(Growth(), panel, {.time = "t", .start = 0, .unit = "town"}, false);
  const ForecastOptions york = {.future = day_15, .only = "York"};
  BOOST_TEST(last_x(ahead(Growth(), panel, towns, york)) == 15 * mean_growth(towns), picking);
  check_error<InputError>([&] { ahead(doubled::Growth(), panel, towns, york); }, {"another model named Growth"});
}

BOOST_AUTO_TEST_CASE(a_scenario_changes_the_future_alone_after_any_fit) {
  const Growth model;
  const std::vector<Dataset> fits = {
      short_fit(model, doses, from_0), short_fit(model, doses, from_0, false),
      smc2(model, doses, {.draws = 300, .particles = 2, .data = from_0, .run = one_thread}).dataset(),
      if2(model, doses, {.starts = 2, .iterations = 40, .particles = 300, .data = from_0, .run = one_thread})
          .dataset()};
  for (const Dataset& fit : fits) {
    const double growth = mean_growth(fit);
    BOOST_TEST(std::abs(growth - exact_growth) < 0.03);  // the posterior's sd is 0.04
    for (const auto& backend : test::backends()) {
      BOOST_TEST_INFO_SCOPE(backend);
      const RunOptions run = {.seed = 1, .backend = backend};
      BOOST_TEST(last_x(ahead(model, doses, fit, {.future = day_15, .run = run})) == 15 * growth, picking);
      BOOST_TEST(
          last_x(ahead(model, doses, fit, {.future = day_15, .set = {{"growth", 0}}, .run = run})) == 14 * growth,
          picking);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_scenario_on_a_held_parameter_leaves_the_filter_alone) {
  Data draws = {{"sd", {1}}};
  const Data data = {{"y", {0, 3, 6}}};
  ForecastOptions options = {.horizon = 1, .draws = draws, .run = one_thread};
  const Forecast usual = forecast(test::Walk(), data, options);
  options.set = {{"sd", 1e-9}};
  const Forecast still = forecast(test::Walk(), data, options);
  BOOST_TEST(std::abs(last_x(still) - last_x(usual)) < 0.05);  // 5 standard errors of 10,000 steps of sd 1
  BOOST_TEST(std::pow(still.estimates["x"].sd[0], 2) == std::pow(usual.estimates["x"].sd[0], 2) - 1,
             tt::tolerance(0.3));
}

BOOST_AUTO_TEST_CASE(revised_data_is_filtered_anew) {
  for (const bool keep_paths : {true, false}) {
    const Dataset fit = short_fit(Growth(), doses, from_0, keep_paths);
    const double growth = mean_growth(fit);
    BOOST_TEST(ahead(Growth(), doses, fit).warnings.empty());
    for (const auto& backend : test::backends()) {
      BOOST_TEST_INFO_SCOPE(backend);
      const Forecast revised = ahead(Growth(), Data(doses).add("dose", {0, 0, 0, 5}), fit,
                                     {.future = day_15, .run = {.seed = 1, .backend = backend}});
      BOOST_TEST(last_x(revised) == 15 * growth + 5, picking);
      BOOST_TEST(holds(revised.warnings.at(0), "revised"));
    }
    BOOST_TEST(holds(ahead(Growth(), Data(doses).add("t", {10, 12, 13, 14}), fit).warnings.at(0), "revised"));
  }
}

BOOST_AUTO_TEST_CASE(a_revised_column_that_the_model_reads_whole_is_noticed) {
  struct Offset : Growth {
    void initial() override { x = column("offset").front(); }
  };
  const Dataset fit = short_fit(Offset(), Data(doses).add("offset", {0, 0, 0, 0}), from_0);
  BOOST_TEST(last_x(ahead(Offset(), Data(doses).add("offset", {2, 0, 0, 0}), fit)) == 15 * mean_growth(fit) + 2,
             picking);
}

BOOST_AUTO_TEST_CASE(what_contradicts_the_fit_is_refused) {
  const Dataset fit = short_fit(Growth(), doses, from_0);
  const auto refuses = [&](const Model& model, const Data& data, const DataOptions& options, const char* cause) {
    check_error<InputError>([&] { ahead(model, data, fit, {.future = day_15, .data = options}); }, {cause});
  };
  const Data wider = Data(doses).add("day", {1, 2, 3, 4}).add("z", {0, 0, 0, 0});
  refuses(Growth(), doses, {.start = 10}, "`start = 0`");
  refuses(Growth(), wider, {.time = "day"}, "`time = t`");
  refuses(Growth(), doses, {.time = "none"}, "`time = t`");
  refuses(Growth(), Data(wider).alias("y", "z"), {}, "`column = {y=z}`");
  refuses(Growth(), doses, {.inputs = {{"t", {0, 15}}, {"dose", {1, 1}}}}, "`inputs` contradicts");
  refuses(make_model<Growth>({{"potency", "2"}}), doses, {}, "`option = {potency=1}`");
  struct Shrinking : Growth {};
  refuses(Shrinking(), doses, {}, "not Shrinking");
  BOOST_TEST(last_x(ahead(make_model<Growth>({{"potency", "1.0"}}), doses, fit, {.future = day_15, .data = from_0})) ==
             last_x(ahead(Growth(), doses, fit)));

  const Dataset late = short_fit(Growth(), doses, {.time = "t"});
  check_error<InputError>([&] { ahead(Growth(), doses, late, {.future = day_15, .data = from_0}); }, {"no `start`"});
}

BOOST_AUTO_TEST_CASE(a_model_is_made_with_the_options_of_its_fit) {
  const Dataset fit = short_fit(make_model<Growth>({{"potency", "2"}}), doses, from_0);
  const ForecastOptions dosed = {.future = {{"t", {15}}, {"dose", {1}}}};
  check_error<InputError>([&] { ahead(Growth(), doses, fit, dosed); }, {"potency=2", "model_options_of"});
  BOOST_TEST(last_x(ahead(make_model<Growth>(model_options_of(fit)), doses, fit, dosed)) == 15 * mean_growth(fit) + 2,
             picking);
}

BOOST_AUTO_TEST_CASE(inputs_come_with_the_fit_and_may_change_ahead) {
  const Data rows = {{"t", doses.column("t")}, {"y", doses.column("y")}};
  const auto inputs = [](double early, double late) {
    return Data{{"t", {0, 13, 14, 15}}, {"dose", {0, early, 0, late}}};
  };
  const Dataset fit = short_fit(Growth(), rows, {.time = "t", .start = 0, .inputs = inputs(0.13, 2)});
  const double base = 15 * mean_growth(fit) + 0.11 + 0.12 + 0.13;
  BOOST_TEST(last_x(ahead(Growth(), rows, fit, {.horizon = 1})) == base + 2, picking);
  BOOST_TEST(last_x(ahead(Growth(), rows, fit, {.horizon = 1, .data = {.inputs = inputs(0.13, 7)}})) == base + 7,
             picking);
  BOOST_TEST(last_x(ahead(Growth(), rows, fit, {.future = {{"t", {15}}, {"dose", {4}}}})) == base + 4, picking);
  check_error<InputError>([&] { ahead(Growth(), rows, fit, {.horizon = 1, .data = {.inputs = inputs(1, 2)}}); },
                          {"dose = 0.11 at time 11"});
}

BOOST_AUTO_TEST_CASE(a_plain_table_of_draws_is_not_misread) {
  const auto from = [](const Model& model, const Data& draws, const Data& data = doses) {
    return forecast(model, data, {.future = day_15, .draws = draws, .particles = 2, .data = from_0, .run = one_thread});
  };
  BOOST_TEST(last_x(from(Growth(), {{"Growth", {1, 2}}, {"Weight", {3, 1}}})) == 15 * 1.25, picking);
  check_error<InputError>([&] { from(Growth(), {{"grwth", {2}}, {"noise", {1}}}); }, {"lack growth", "grwth"});
  check_error<InputError>([&] { from(Growth(), {{"growth", {2}}, {"noise", {-1}}}); }, {"noise", "but it is -1"});
  check_error<InputError>(
      [&] {
        from(make_model<test::Named>({{"observed", "weight"}}), {{"growth", {1}}, {"weight", {1}}},
             Data(doses).rename("y", "weight"));
      },
      {"(weight)"});
}

BOOST_FIXTURE_TEST_CASE(the_command_takes_every_setting_from_the_file, test::ModelShell) {
  write("rows.csv",
        "town;day;y;size\nHull;11.01.2024;0;11,3\nHull;12.01.2024;0;11,6\nHull;13.01.2024;0;15,4\n"
        "York;12.01.2024;0;2.400\nYork;13.01.2024;0;2.601\n");
  write("inputs.csv",
        "town;day;mg\nHull;31.12.2023;0\nHull;12.01.2024;0\nHull;13.01.2024;1\nHull;14.01.2024;3\n"
        "York;31.12.2023;0\nYork;14.01.2024;0\n");
  const std::string settings =
      " --time day --start 2023-12-31 --column y=size --column dose=mg --option potency=2"
      " --inputs inputs.csv --unit town --decimal comma";
  for (const std::string& format : test::result_formats()) {
    const std::string fit = "fit" + format;
    BOOST_TEST_INFO_SCOPE(fit);
    run(fmt::format("Growth pmmh --data rows.csv --per-unit growth --draws 50 --warmup 300 --particles 2 --output {}{}",
                    fit, settings))
        .json();
    const std::vector<double> draws = draws_of(read_dataset(path(fit))).column("growth[Hull]");
    const std::string words = "Growth forecast --data rows.csv --only Hull --horizon 1 --particles 2 --from " + fit;
    const Outcome plain = run(words);
    BOOST_TEST(plain.last_mean("x") == 14 * std::reduce(draws.begin(), draws.end()) / 200 + 8, picking);
    BOOST_TEST(plain.err.empty());
    BOOST_TEST(run(words + settings).last_mean("x") == plain.last_mean("x"));
    BOOST_TEST(run(words + " --start 2023-12-31").last_mean("x") == plain.last_mean("x"));
    BOOST_TEST(run("Growth forecast --data rows.csv --only York --horizon 1 --particles 2 --from " + fit).err.empty());
    check_refused(words + " --start 2024-01-01", "--start 2023-12-31");
    check_refused(words + " --option potency=1", "--option potency=2");
    check_refused(words + " --column y=y", "from the column size");
    check_refused("Walk forecast --data rows.csv --from " + fit, "of the model Growth, not Walk");
    write("untimed.csv", "dose,y\n0,11\n0,12\n");
    check_refused("Walk forecast --data untimed.csv --from " + fit, "of the model Growth, not Walk");
    check_refused("Growth forecast --data untimed.csv --from " + fit, "the fit took its times from the column day");
  }
}

BOOST_FIXTURE_TEST_CASE(where_a_fit_started_is_no_scenario, test::ModelShell) {
  write_csv(doses, path("rows.csv"));
  write_csv(day_15, path("future.csv"));
  const std::string shared = "data = rows.csv\ntime = t\nstart = 0\nfuture = future.csv\nparticles = 2\ndraws = 50\n";
  write("run.ini", shared + "set = growth=0\nfrom = fit.csv\n");
  run("Growth pmmh --config run.ini --output fit.csv").json();
  const double growth = mean_growth(read_dataset(path("fit.csv")));
  BOOST_TEST(run("Growth forecast --config run.ini").last_mean("x") == 15 * growth, picking);
  BOOST_TEST(run("Growth forecast --config run.ini --set growth=0").last_mean("x") == 14 * growth, picking);
  write("scenario.ini", shared + "set = growth=3\nfrom = fit.csv\n");
  BOOST_TEST(run("Growth forecast --config scenario.ini").last_mean("x") == 14 * growth + 3, picking);
  run("Growth pmmh --data rows.csv --time t --start 0 --particles 2 --draws 50 --output fit.csv").json();
  write("unclear.ini", shared + "set = growth=3\n");
  check_refused("Growth forecast --config unclear.ini --from fit.csv", "--set growth=3");
}

BOOST_AUTO_TEST_SUITE_END()
