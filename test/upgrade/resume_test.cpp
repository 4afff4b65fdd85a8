// What a resumed run accepts and refuses, in today's format.

#include <shoal/shoal.hpp>
#include <shoal/support/version.hpp>

#include "common/messages.hpp"
#include "upgrade/runs.hpp"

using namespace shoal;
using test::check_error;
using test::replaced;

namespace {

struct Fresh : test::StoredRuns {
  Fresh() { shell("rm *.saved"); }

  // Rewrites one text of a checkpoint's first section, and mends that section's checksum.
  void forge(const std::string& file, const std::string& before, const std::string& after) const {
    std::string bytes = read(file);
    const std::size_t head = bytes.find('\n') + 1, start = bytes.find('\n', head) + 1;
    const std::size_t size = std::stoul(bytes.substr(head, 16), nullptr, 16);
    BOOST_REQUIRE(bytes.find(before) < start + size);
    while (bytes.find(before) < start + size) bytes = replaced(bytes, before, after);
    write(file, bytes.replace(head + 17, 16, checksum_of(bytes.substr(start, size))));
  }
  void as_from_another_build(const std::string& file) const { forge(file, " in build ", " in other "); }

  // Starts a long fit in the background as $run, and waits for its first save.
  std::string long_fit(const std::string& prefix = "") const {
    return prefix + "upgrade_models Level pmmh --data series.csv --threads 1 --draws 5e6 --chains 1 --checkpoint fit " +
           "--checkpoint-every 0 >/dev/null 2>fit.err & run=$!; " +
           "for i in $(seq 600); do [ -e fit ] && break; sleep 0.1; done; ";
  }
};

const std::string stream = " | upgrade_models Level filter --data - --particles 50 --resume --checkpoint stream";

}  // namespace

BOOST_FIXTURE_TEST_SUITE(resuming_runs, Fresh)

BOOST_AUTO_TEST_CASE(records_are_read_by_name) {
  int step = 7, spare = 1, added = 5;
  std::string name = "walk";
  Archive out;
  out.record("walk").field("step", step).field("spare", spare).field("name", name);
  out(spare);
  step = spare = 0, name = "";
  Archive in(out.bytes());
  in.record("walk").field("name", name).optional_field("added", added).field("step", step);
  in(spare);
  BOOST_TEST((step == 7 && name == "walk" && added == 5 && spare == 1 && in.remaining() == 0));
  check_error<Error>([&] { Archive(out.bytes()).record("walk").field("added", added); }, {"lacks", "added", "walk"});
  check_error<Error>([&] { Archive(out.bytes()).record("walk").field("step", name); }, {"holds less"});
  check_error<Error>([&] { Archive(out.bytes()).record("walk").field("name", step); }, {"holds more"});
}

BOOST_AUTO_TEST_CASE(another_build_knows_a_model_by_what_it_computes) {
  for (const auto& [name, run] : runs) {
    if ((run.stops == 0 && name != "sample") || run.line.starts_with(" Heading")) continue;
    const std::string file = name + ".saved";
    shell("STOP=1 " + resuming(name) + " --seed 1");
    as_from_another_build(file);
    const bool is_level = run.line.starts_with(" Level"), is_static = run.line.starts_with(" Mean");
    if (is_level) check_refused("EDIT='move slightly' " + resuming(name), file, "move() has changed");
    if (is_level) check_refused(resuming(name) + " --option persistence=0.71", file, "persistence=0.71 now");
    if (is_level || is_static) check_refused("EDIT=prior " + resuming(name), file, "prior() has changed");
    check_refused((is_static ? "EDIT=observe " : "EDIT=move ") + resuming(name), file, "has changed");
    check_runs(resuming(name));
  }
}

BOOST_AUTO_TEST_CASE(a_later_versions_file_is_refused) {
  check_runs(resuming("filter"));
  forge("filter.saved", version(), "9" + std::string(version() + 1));
  check_refused(resuming("filter"), "filter.saved", "is from shoal 9.");
}

BOOST_AUTO_TEST_CASE(a_changed_host_function_is_refused) {
  const std::string options = " --threads 1 --particles 20 --resume --checkpoint hosted";
  for (const std::string& line : {"upgrade_models Hosted pmmh --data series.csv --warmup 5 --draws 5" + options,
                                  "upgrade_models Hosted filter --data series.csv" + options,
                                  "upgrade_models Hosted filter --data - <later.csv" + options}) {
    shell("rm -f hosted; printf 'y\\n1.5\\n' >later.csv");
    check_runs(line);
    write("later.csv", "y\n0.25\n");
    check_refused("EDIT=move " + line, "hosted", "move() has changed");
    check_refused("EDIT=observe " + line, "hosted", "observe() has changed");
    check_runs(line);
  }
}

BOOST_AUTO_TEST_CASE(replayed_rows_are_refused) {
  const auto rows = [](const std::string& range, const std::string& columns) {
    return "sed -n '1p;" + range + "p' series.csv | cut -d, -f" + columns + stream;
  };
  // By the values alone, and at once where a column that the model does not read tells the rows apart.
  for (const char* columns : {"2", "1,2"}) {
    shell("rm -f stream; sed -i 1s/t/id/ series.csv");
    check_runs(rows("2,15", columns));
    check_refused(rows("2,21", columns), "stream", "from row 1 on");
    check_refused(rows("9,21", columns), "stream", "from row 8 on");
    check_runs(rows("16,18", columns));
  }
  check_refused(rows("18,21", "1,2"), "stream", "from row 17 on");
  shell("rm stream");
  check_runs(rows("2,15", "1,2") + " --time id");
  check_refused(rows("15,21", "1,2") + " --time id", "stream", "14");
}

BOOST_AUTO_TEST_CASE(rows_that_repeat_by_chance_are_taken) {
  check_runs("(echo y; yes 0 | head -n 40; echo 1; echo 2; yes 0 | head -n 9)" + stream);
  check_runs("(echo y; yes 0 | head -n 40; echo 1; echo 3)" + stream);
  shell("rm stream");
  check_runs("cut -d, -f2 series.csv" + stream);
  check_runs("(sed -n 1,2p series.csv | cut -d, -f2; echo 0.123)" + stream);
}

BOOST_AUTO_TEST_CASE(a_hang_up_saves_unless_it_is_ignored) {
  BOOST_TEST(shell(long_fit() + "kill -HUP $run; wait $run").status == 1);
  BOOST_TEST(read("fit.err").find("--resume goes on from the checkpoint fit") != std::string::npos);
  shell("rm fit");
  BOOST_TEST(shell(long_fit("nohup ") + "kill -HUP $run; sleep 0.3; kill -KILL $run; wait $run").status ==
             128 + SIGKILL);
}

BOOST_AUTO_TEST_CASE(a_save_that_fails_loses_no_result) {
  // No file may pass 10 blocks, which the checkpoint would.
  const std::string filter = "upgrade_models Level filter --data series.csv --seed 1 --json --particles 1e4";
  const Outcome full = shell("trap '' XFSZ; ulimit -f 10; " + filter + " --checkpoint big");
  BOOST_TEST(full.status == 0);
  BOOST_TEST(full.err.find("the run goes on without this save") != std::string::npos);
  BOOST_TEST(boost::json::parse(full.out).at("log_likelihood") ==
             boost::json::parse(shell(filter).out).at("log_likelihood"));

  const std::string fit = "upgrade_models Level pmmh --data series.csv --draws 5e6 --chains 1 --resume --checkpoint ";
  shell("mkdir gone; " + fit + "gone/fit --checkpoint-every 0 & run=$!; " +
        "for i in $(seq 600); do [ -e gone/fit ] && break; sleep 0.1; done; mv gone away; kill $run; wait $run");
  BOOST_TEST(read("err").find("--resume goes on from the checkpoint " + path("shoal-rescued-")) != std::string::npos);
  const Outcome resumed = shell("STOP=1 " + fit + "shoal-rescued-*/fit");
  BOOST_TEST(resumed.err.find("interrupted") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(a_second_run_is_refused_until_the_first_is_killed) {
  const std::string second =
      "STOP=1 upgrade_models Level pmmh --data series.csv --draws 5e6 --chains 1 --resume --checkpoint ";
  const long files = file_count();
  const Outcome outcome =
      shell(long_fit() + "ln -s fit link; for name in fit ./fit link; do " + second +
            "$name; echo $?; done; kill -KILL $run; wait $run; rm link fit.err; " + second + "fit; echo $?");
  BOOST_TEST(outcome.out == "2\n2\n2\n1\n");
  BOOST_TEST(outcome.err.find("the checkpoint link is in use by another run") != std::string::npos);
  BOOST_TEST(file_count() == files + 1);  // with no lock or draft left
}

BOOST_AUTO_TEST_SUITE_END()
