#include <shoal/algorithm/diagnostics/tune.hpp>
#include <shoal/io/dataset_file.hpp>

#include "cli/progress_line.hpp"
#include "common/reference.hpp"
#include "io/outcome.hpp"
#include "models/local_level.hpp"
#include "models/logistic_regression.hpp"

using namespace shoal;
using test::holds;
using test::Outcome;
namespace tt = boost::test_tools;

namespace {

// A folder with the Nile data in it, and a shell that finds the examples.
struct Shell : test::Scratch {
  Shell() { write_csv(test::nile(), path("nile.csv")); }

  Outcome run(const std::string& line) const { return run_in(*this, "PATH='" SHOAL_BINARY_DIR "/bin':$PATH; " + line); }

  void check_fails(const std::string& line, int status, const std::string& cause) const {
    const Outcome outcome = run(line);
    BOOST_TEST_CONTEXT(line << " gave: " << outcome.err) {
      BOOST_TEST(outcome.status == status);
      BOOST_TEST(outcome.out.empty());
      BOOST_TEST(outcome.err.find(cause) != std::string::npos);
    }
  }
};

const std::string nile = "local_level filter --data nile.csv ";

}  // namespace

BOOST_FIXTURE_TEST_SUITE(commands, Shell)

BOOST_AUTO_TEST_CASE(filter_is_the_library_call) {
  const Outcome outcome = run(nile +
                              "--time year --particles 2e3 --seed 18446744073709551615 --set log_q=7 --json "
                              "--quantiles 0.1,0.9 --predicted --output result.csv --report result.html");
  const FilterResult wanted = filter(examples::LocalLevel(), test::nile(),
                                     {.particles = 2000,
                                      .set = {{"log_q", 7}},
                                      .predicted = true,
                                      .quantiles = {0.1, 0.9},
                                      .run = {.seed = UINT64_MAX}});
  BOOST_TEST(outcome.number("log_likelihood") == wanted.log_likelihood, tt::tolerance(1e-15));
  BOOST_TEST(outcome.json().at("seed").as_uint64() == UINT64_MAX);
  BOOST_TEST(outcome.json().at("device").as_string().starts_with("cpu"));
  BOOST_TEST((holds(outcome.out, R"("log_likelihood":-6)") && holds(outcome.out, R"("log_q":7.0})")));
  BOOST_TEST(outcome.number("seconds") > 0);
  BOOST_TEST(outcome.err.empty());

  const Dataset written = read_dataset(path("result.csv"));
  BOOST_TEST(written.group("filter").dimension("time").values.front() == 1871);
  BOOST_TEST(written.group("filter").variable("level_q90").values == wanted.filtered[0].quantiles[1],
             tt::per_element());
  BOOST_TEST(written.group("filter").variable("level_predicted_sd").values == wanted.predicted[0].sd,
             tt::per_element());
  BOOST_TEST(written.group("parameters").variable("log_q").values.at(0) == 7);
  BOOST_TEST(holds(read("result.html"), "LocalLevel: filter"));
}

BOOST_AUTO_TEST_CASE(a_fresh_seed_is_reported_and_repeats_the_run) {
  const Outcome first = run(nile + "--json");
  const std::string seed = std::to_string(first.json().at("seed").as_int64());
  BOOST_TEST(run(nile + "--json --threads 1 --seed " + seed).number("log_likelihood") ==
             first.number("log_likelihood"));
  BOOST_TEST(run(nile + "--json").number("seed") != first.number("seed"));
  const std::string table = run(nile + "--seed 5").out;
  BOOST_TEST((holds(table, "log likelihood  -639.") && holds(table, "device") && holds(table, "level")));
}

BOOST_AUTO_TEST_CASE(a_config_file_and_column_names_change_nothing_else) {
  const double wanted = run(nile + "--seed 1 --set log_r=9 --set log_q=6 --start -1 --json").number("log_likelihood");
  write_csv(test::nile().rename("flow", "Q (m3)"), path("other name.csv"));
  write("run.ini",
        "\xEF\xBB\xBF# a comment\r\ndata = \"other name.csv\"\r\ncolumn = flow=Q (m3)\r\nseed = 2\r\njson = true\r\n"
        "set = log_r=9\r\nset = log_q=1\r\n--start = -1\r\nhorizon = 3\r\n");
  BOOST_TEST(run("local_level filter --config run.ini --seed 1 --set log_q=6").number("log_likelihood") == wanted);
  write("bad.ini", "particels = 10\n");
  check_fails(nile + "--config bad.ini", 2, "'particels' is not an option");
  check_fails(nile + "--config absent.ini", 2, "absent.ini");
}

BOOST_AUTO_TEST_CASE(one_config_file_serves_every_command) {
  write_csv(test::nile(), path("nile#2.csv"));
  write("run.ini",
        "data = nile#2.csv # a comment\nseed = 1\njson = true\nparticles = 50\nfix = log_r=9\nset = log_q=1\n"
        "estimate = log_q\nstarts = 1\niterations = 2\nreplicates = 2\nhorizon = 3\npaths = 20\n"
        "slice-over = log_q=1:2:5\n");
  const auto with = [&](const std::string& words) { return run("local_level " + words + " --config run.ini").json(); };
  BOOST_TEST(with("filter").at("parameters").at("log_r").as_double() == 9);
  BOOST_TEST(with("if2 --estimate log_r").at("estimated") == boost::json::array{"log_r"});
  const boost::json::object fit = with("if2 --set log_r=8 --slice-over log_q=6:8:5 --output fit.csv");
  BOOST_TEST(fit.at("held").at("log_r").as_double() == 8);
  BOOST_TEST(fit.at("slices").at("log_q").at("best").as_double() >= 6);

  const Outcome plain =
      run("local_level forecast --data nile.csv --seed 1 --json --particles 50 --horizon 3 "
          "--paths 20 --from fit.csv");
  BOOST_TEST(with("forecast --from fit.csv").at("last_row") == plain.json().at("last_row"));
  BOOST_TEST(with("forecast --from fit.csv --set log_q=1").at("last_row") != plain.json().at("last_row"));
  write("future.csv", "year\n1980\n");
  BOOST_TEST(with("forecast --time year --future future.csv").at("last_time").as_string() == "1980");
  BOOST_TEST(with("simulate --rows 4").at("paths").as_int64() == 20);
  BOOST_TEST(with("simulate --particles 7").at("paths").as_int64() == 7);

  write("panel.csv", "river,flow\nA,1000\nB,900\n");
  write("panel.ini", "data = panel.csv\nunit = river\n");
  check_fails("local_level smc2 --config panel.ini", 2, "takes one series");
  check_fails("local_level smooth --config panel.ini", 2, "--only one of A and B");
  write("bad.ini", "seed = 1\n[filter]\n");
  check_fails(nile + "--config bad.ini", 2, "bad.ini, line 2");
}

BOOST_AUTO_TEST_CASE(a_forecast_checks_what_it_starts_from) {
  const std::string forecast = "local_level forecast --data nile.csv --particles 500 --paths 9 --json --from ";
  run("local_level if2 --data nile.csv --time year --iterations 0 --particles 20 --starts 1 --output fit.csv");
  BOOST_TEST(run(forecast + "fit.csv").json().at("last_time").as_string() == "1980");
  run(nile + "--particles 50 --output states.csv");
  check_fails(forecast + "states.csv", 2, "states.csv holds no fit");
}

BOOST_AUTO_TEST_CASE(a_column_with_no_values_is_named_in_every_output) {
  write("empty.csv", "year,flow\n1,\n2,NA\n");
  const Outcome outcome = run("local_level filter --data empty.csv --output result.csv --report result.html");
  for (const std::string& text : {outcome.err, read("result.csv"), read("result.html")}) {
    BOOST_TEST(holds(text, "every value of flow is missing"));
  }
  BOOST_TEST(run("local_level simulate --data empty.csv --paths 5").err.empty());
}

BOOST_AUTO_TEST_CASE(bad_usage_is_status_2_and_a_failed_run_1) {
  check_fails("local_level", 2, "filter");
  check_fails("local_level fliter", 2, "unknown command 'fliter'");
  check_fails("local_level filter", 2, "--data");
  check_fails("sir filter --data nile.csv", 2, "--column");
  for (const auto& [words, cause] :
       std::vector<std::pair<std::string, std::string>>{{"--partic 5", "--partic"},
                                                        {"extra", "'extra'"},
                                                        {"--particles 1.5", "whole number"},
                                                        {"--particles 0", "at least 1"},
                                                        {"--particles 1e12", "limit"},
                                                        {"--seed 1 --seed 2", "twice"},
                                                        {"--set log_r", "NAME=VALUE"},
                                                        {"--set r=1", "log_r and log_q"},
                                                        {"--set log_r=1,5", "a number"},
                                                        {"--option a=1", "no option named 'a'"},
                                                        {"--precision half", "single"},
                                                        {"--resampler best", "systematic"},
                                                        {"--method guided", "propose()"},
                                                        {"--quantiles 95", "from 0 to 1"},
                                                        {"--threshold 2", "threshold"},
                                                        {"--time flow", "744 follows 744"},
                                                        {"--output nile.csv", "overwrite"},
                                                        {"--output none/a.csv", "none/a.csv"},
                                                        {"--resume", "--checkpoint"},
                                                        {"--checkpoint-every 5", "needs --checkpoint"},
                                                        {"--checkpoint --resume", "needs a value"},
                                                        {"--column flw=year", "no column named 'flw'"},
                                                        {"--checkpoint nile.csv", "exists"},
                                                        {"--checkpoint nile.csv --resume", "nile.csv"}}) {
    check_fails(nile + words, 2, cause);
  }
  BOOST_TEST(read_csv(path("nile.csv")).rows() == 100u);
  check_fails(nile + "--time year --set log_q=inf", 1, "at time 1872, step 1, particle 0: Normal");
  check_fails(nile + ">/dev/full", 1, "standard output");
  BOOST_TEST(holds(run("local_level forecast -h").out, "--horizon"));

  write("half.csv", "B\n1\n2.5\n");
  const Outcome collapsed = run("sir filter --data half.csv --json");
  BOOST_TEST(collapsed.json().at("log_likelihood").as_string() == "-Infinity");
  BOOST_TEST(collapsed.number("collapsed_at") == 1);
  BOOST_TEST(holds(collapsed.err, "all weights vanished at step 1"));
}

BOOST_AUTO_TEST_CASE(a_stream_is_answered_row_by_row) {
  const std::string stream = "local_level filter --data - --time year --seed 1 ";
  const double wanted = run(nile + "--seed 1 --json").number("log_likelihood");
  // The rest is sent only once the first row has its answer.
  const Outcome answers = run(
      "(head -2 nile.csv; timeout 20 sh -c 'until grep -q 1871 out; do sleep 0.01; done' && tail -n +3 nile.csv) | " +
      stream);
  BOOST_TEST(parse_csv(answers.out).column("log_likelihood").at(99) == wanted, tt::tolerance(1e-15));
  BOOST_TEST(holds(answers.err, "seed 1"));

  const std::string saving = stream + "--json --checkpoint saved --resume";
  run("head -4 nile.csv | " + saving);
  const Outcome rest = run("(head -1 nile.csv; tail -n +5 nile.csv) | " + saving + " --checkpoint-every 60 | tail -1");
  BOOST_TEST(rest.number("log_likelihood") == wanted, tt::tolerance(1e-15));
}

BOOST_AUTO_TEST_CASE(a_signal_saves_the_run) {
  const std::string job = nile + "--particles 1e6 --threads 1 --json ";
  const Outcome stopped = run(job +
                              "--seed 1 --checkpoint saved --checkpoint-every 0 & "
                              "timeout 20 sh -c 'until [ -e saved ]; do sleep 0.01; done'; kill $!; wait $!");
  BOOST_TEST(stopped.status == 1);
  BOOST_TEST(holds(stopped.err, "--resume"));
  BOOST_TEST(run(job + "--checkpoint saved --resume").number("log_likelihood") ==
             run(job + "--seed 1").number("log_likelihood"));
}

BOOST_AUTO_TEST_CASE(a_signal_saves_a_stream_that_is_waiting) {
  const std::string stream = "local_level filter --data - --time year --seed 1 --json --checkpoint saved ";
  const Outcome stopped =
      run("mkfifo rows; exec 3<>rows; head -4 nile.csv >&3; timeout --foreground -s KILL 20 " + stream +
          "--checkpoint-every 60 <rows & "
          "timeout 20 sh -c 'until grep -q 1873 out; do sleep 0.01; done'; "
          "sleep 0.1; kill $!; wait $!");
  BOOST_TEST(stopped.status == 1);
  BOOST_TEST(holds(stopped.err, "--resume"));
  const Outcome rest = run("(head -1 nile.csv; tail -n +5 nile.csv) | " + stream + "--resume | tail -1");
  BOOST_TEST(rest.number("log_likelihood") == run(nile + "--seed 1 --json").number("log_likelihood"),
             tt::tolerance(1e-15));
}

BOOST_AUTO_TEST_CASE(simulated_data_can_be_filtered_and_forecast) {
  const Outcome simulated =
      run("seir simulate --option groups=2 --rows 6 --paths 50 --write-data weeks.csv --seed 1 --json");
  BOOST_TEST(simulated.json().at("last_row").at("cases").at("standard_error").as_double() > 0);
  const std::string common = " --option groups=2 --data weeks.csv --time time --particles 200 --seed 1 --json";
  BOOST_TEST(run("seir filter" + common).number("log_likelihood") > -60);

  write("draws.csv", "R0,reported\n12,0\n11,0\n");
  const Outcome ahead = run("seir forecast --horizon 2 --paths 100 --from draws.csv" + common);
  BOOST_TEST(ahead.json().at("last_time").as_string() == "8");
  BOOST_TEST(ahead.json().at("last_row").at("cases").at("mean").as_double() < 0.1);
  check_fails("sir simulate", 2, "--rows");
  check_fails("local_level simulate --data nile.csv --write-data nile.csv", 2, "overwrite");
}

BOOST_AUTO_TEST_CASE(describe_says_why_not) {
  const boost::json::object facts = run("sir describe --option population=100 --json").json();
  BOOST_TEST(facts.at("states").at(1).as_string() == "I");
  BOOST_TEST(facts.at("options").at("population").as_string() == "100");
  BOOST_TEST(facts.at("commands").at("filter").as_string() == "yes");
  BOOST_TEST(holds(run("sir describe").out, "move() assigns S"));
}

BOOST_AUTO_TEST_CASE(describe_prints_the_graph_after_a_pass) {
  const examples::LocalLevel model;
  const std::string last = run("local_level describe --data nile.csv --graph").out;
  BOOST_TEST(last == graph_text(BoundModel(model, test::nile()), "schedule"));
  const std::string lowered = run("local_level describe --data nile.csv --after lower").out;
  BOOST_TEST(lowered != last);
  BOOST_TEST(lowered == graph_text(BoundModel(model, test::nile()), "lower"));
  check_fails("local_level describe --after nothing", 2, "move_to_host");
}

BOOST_AUTO_TEST_CASE(a_profile_names_the_models_lines_and_changes_no_result) {
  const std::string job = nile + "--particles 3e5 --device cpu --seed 1 --json";
  const Outcome profiled = run(job + " --profile");
  BOOST_TEST(holds(profiled.err, "local_level.hpp:"));
  BOOST_TEST(profiled.number("log_likelihood") == run(job).number("log_likelihood"));
}

BOOST_AUTO_TEST_CASE(progress_has_a_rate_and_the_time_left) {
  BOOST_TEST(cli::progress_text({"rows", 120, 945}, 100, 20) == "120 of 945 rows, 5 rows/s, 2 min 45 s left");
  BOOST_TEST(cli::progress_text({"stages", 3, 0}, 0, 0) == "3 stages");
  BOOST_TEST(cli::progress_text({"stages", 4, 9, 0.0123}, 4, 2) ==
             "4 of 9 stages, temperature 0.012, 2 stages/s, 3 s left");
}

BOOST_AUTO_TEST_CASE(sample_is_the_library_call) {
  write("cases.csv", "dose,died\n0,0\n1,0\n2,1\n3,0\n4,1\n5,1\n");
  const std::string fit = "logistic_regression sample --data cases.csv --particles 500 --seed 1 ";
  const Outcome outcome = run(fit + "--stages 10 --block 'beta[1]' --json --output draws.csv --report draws.html");
  std::vector<double> temperatures;
  for (double t = 1; t <= 10; ++t) temperatures.push_back(std::pow(t / 10, 4));
  const Data data = read_csv(path("cases.csv"));
  const SampleResult wanted =
      sample(make_model<examples::LogisticRegression>({}, data), data,
             {.particles = 500, .temperatures = temperatures, .blocks = {{"beta[1]"}}, .run = {.seed = 1}});
  BOOST_TEST(outcome.number("log_evidence") == wanted.log_evidence, tt::tolerance(1e-14));
  BOOST_TEST(outcome.number("particles") == 504);
  const Dataset written = read_dataset(path("draws.csv"));
  BOOST_TEST((written.group("posterior").variable("beta[1]").values == wanted.draws_of("beta[1]")));
  BOOST_TEST(holds(read("draws.html"), "temperature"));
  BOOST_TEST(run(fit + "--fix 'beta[0]=0' --json").json().at("held").as_object().contains("beta[0]"));

  check_fails(fit + "--move nuts", 2, "random-walk");
  check_fails(fit + "--method ibis --stages 5", 2, "no schedule");
  check_fails("local_level sample --data nile.csv", 2, "not a static model");
}

BOOST_AUTO_TEST_SUITE_END()
