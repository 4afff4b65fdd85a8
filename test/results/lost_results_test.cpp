#include <fmt/core.h>
#include <unistd.h>

#include "common/messages.hpp"
#include "models.hpp"
#include "same_results.hpp"
#include "shell.hpp"
#include "support/whole_file.hpp"

using namespace shoal;
using test::check_error;
using test::holds;

namespace {

struct FitShell : test::ModelShell {
  FitShell() { write("rows.csv", "y\n0.3\n-0.2\n0.9\n"); }

  // So few draws bring a warning too.
  const std::string fit = "\"$models\" Walk pmmh --seed 1 --threads 1 --draws 20 --warmup 20 --particles 20 ";
  std::size_t draws_in(const std::string& file) const { return draws_of(read_dataset(file)).rows(); }

  // The fit waits for its data, after it has checked its files, while `meanwhile` runs.
  Outcome fit_around(const std::string& files, const std::string& meanwhile) const {
    return shell("mkfifo pipe; " + fit + "--data pipe " + files + " & exec 3>pipe; " + meanwhile +
                 "; cat rows.csv >&3; exec 3>&-; wait $!");
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(lost_results, FitShell)

BOOST_AUTO_TEST_CASE(files_are_written_whatever_becomes_of_the_streams) {
  const std::string name = "fit" + test::result_formats().back();
  // Descriptor 4 is a pipe that nobody reads.
  const std::string unread = "rm -f pipe; mkfifo pipe; exec 3<>pipe 4>pipe 3>&-; ";
  for (const auto& [streams, status] : std::vector<std::pair<std::string, int>>{{">/dev/full", 1},
                                                                                {">&-", 1},
                                                                                {">&4", 1},
                                                                                {"2>&-", 0},
                                                                                {"2>/dev/full", 0},
                                                                                {"2>&4", 0},
                                                                                {"<&- >&- 2>&-", 1}}) {
    BOOST_TEST_INFO_SCOPE(streams);
    BOOST_TEST(
        shell(fmt::format("{}{}--data rows.csv --report fit.html --output {} {}", unread, fit, name, streams)).status ==
        status);
    BOOST_TEST(draws_in(path(name)) == 80u);
    BOOST_TEST(holds(read("fit.html"), "Walk: pmmh"));
    std::filesystem::remove(path(name));
    std::filesystem::remove(path("fit.html"));
  }
  BOOST_TEST(shell("\"$models\" Walk simulate --rows 3 --write-data made.csv >/dev/full").status == 1);
  BOOST_TEST(read_csv(path("made.csv")).rows() == 3u);
  BOOST_TEST(shell("\"$models\" Walk filter --data absent.csv 2>/dev/full").status == 2);
  BOOST_TEST(holds(shell("\"$models\" Walk filter --data rows.csv >/dev/full").err, "log likelihood"));
}

BOOST_AUTO_TEST_CASE(a_run_with_an_output_outlives_its_terminal) {
  BOOST_TEST(fit_around("--output fit.csv", "kill -HUP $!").status == 0);
  BOOST_TEST(draws_in(path("fit.csv")) == 80u);
}

BOOST_AUTO_TEST_CASE(results_whose_folder_has_gone_are_saved_elsewhere) {
  std::filesystem::create_directory(path("gone"));
  const Outcome outcome = fit_around("--output gone/fit.csv --report gone/fit.html", "rmdir gone");
  BOOST_TEST(outcome.status == 1);
  BOOST_TEST(holds(outcome.out, "posterior"));
  const auto saved_as = [&](const std::string& name) {
    const std::size_t first = outcome.err.find("saved as ", outcome.err.find("gone/" + name)) + 9;
    return outcome.err.substr(first, outcome.err.find('\n', first) - first);
  };
  BOOST_TEST(draws_in(saved_as("fit.csv")) == 80u);
  BOOST_TEST(std::filesystem::file_size(saved_as("fit.html")) > 1000u);
}

BOOST_AUTO_TEST_CASE(a_shared_config_file_does_not_overwrite_another_commands_result) {
  for (const std::string& format : test::result_formats()) {
    write("run.ini", "data = rows.csv\noutput = fit" + format + '\n');
    for (int again = 0; again < 2; ++again) BOOST_TEST(shell(fit + "--config run.ini").status == 0);
    check_refused("Walk filter --config run.ini", "holds the result of pmmh");
    BOOST_TEST(draws_in(path("fit" + format)) == 80u);
    BOOST_TEST(run("Walk filter --config run.ini --output fit" + format).status == 0);
  }
}

BOOST_AUTO_TEST_CASE(a_killed_writers_draft_is_cleared_and_a_live_ones_is_not) {
  const pid_t child = ::fork();
  if (child == 0) {
    WholeFile doomed(path("other.csv"));
    doomed.write("half");
    ::raise(SIGKILL);
  }
  ::waitpid(child, nullptr, 0);
  write(".shoal-notes.lock", "");
  const long before = file_count();
  WholeFile live(path("fit.csv"));
  live.write("whole");
  check_output(path("fit.csv"));
  live.commit();
  BOOST_TEST(read("fit.csv") == "whole");
  BOOST_TEST(before == 4);
  BOOST_TEST(file_count() == 4);  // the data, the notes, the result, and the lock of `live`
}

BOOST_AUTO_TEST_CASE(no_damage_is_believed) {
  for (const std::string& format : test::result_formats()) {
    const std::string name = "fit" + format;
    BOOST_REQUIRE(shell(fit + "--data rows.csv --output " + name).status == 0);
    const std::string whole = read(name);
    const Dataset sound = read_dataset(path(name));
    const auto check = [&](const std::string& bytes) {
      if (bytes != whole) check_error<InputError>([&] { read_dataset(write(name, bytes)); }, {name});
    };
    for (std::size_t at = 0; at < whole.size(); at += whole.size() / 211) {
      BOOST_TEST_INFO_SCOPE(name << " at " << at);
      const std::size_t count = std::min<std::size_t>(512, whole.size() - at);
      check(std::string(whole).replace(at, count, count, '\0'));
      check(std::string(whole).replace(at, 1, 1, static_cast<char>(whole[at] ^ 1)));
      if (at + 1 < whole.size()) check(whole.substr(0, at));
      if (format == ".csv") check(whole.substr(0, whole.rfind('\n', at) + 1));
    }
    check_refused("Walk forecast --data rows.csv --from " + name, "damaged");
    test::check_same_groups(read_dataset(write(name, whole)), sound);
  }
}

BOOST_AUTO_TEST_CASE(a_csv_result_may_change_its_line_endings_or_be_edited_on_purpose) {
  Dataset result;
  result.set("warnings", "steps 1, 2, 3, 4, 5, 6, 7\nsteps 8, 9, 10, 11, 12, 13, 14\r");
  result.group("g").labels("unit", {"2020Q1", "2020Q2"}).add("x", {"unit"}, {1, 2});
  write_dataset(result, path("a.csv"));
  shell(
      R"(sed 's/$/\r/' a.csv >b.csv; sed 's/Q2,2/Q2,3/' a.csv >c.csv; sed 's/XXH64.*/none/' c.csv >d.csv; sed 2d a.csv >e.csv)");
  BOOST_TEST(read_dataset(path("b.csv")).group("g").dimension("unit").labels.at(1) == "2020Q2");
  check_error<InputError>([&] { read_dataset(path("c.csv")); }, {"checksum", "write none"});
  BOOST_TEST(read_dataset(path("d.csv")).group("g").variable("x").values.at(1) == 3);
  check_error<InputError>([&] { read_dataset(path("e.csv")); }, {"no checksum"});
}

BOOST_AUTO_TEST_CASE(times_of_day_come_back_with_every_bit) {
  for (const std::vector<std::string>& cells : std::vector<std::vector<std::string>>{
           {"2024-03-01T00:05:00", "2024-03-01T00:10:00+01:00", "1871-01-01T23:59:59"},
           {"2024-03-01T00:05:00.001", "2024-03-01T00:05:00.002", "2024-03-01T00:05:00.250"},
           {"2024-03-01T00:05:00.0001", "2024-03-01T00:05:00.0002", "2024-03-01T00:05:00.0003"}}) {
    const std::vector<double> times = Data().add_text("t", cells).times("t");
    Dataset result;
    result.group("g").coordinates("time", times, true).add("at", {"time"}, {times[0], NAN, times[2]}, true);
    for (const std::string& format : test::result_formats()) {
      write_dataset(result, path("a" + format));
      const Dataset back = read_dataset(path("a" + format));
      test::check_same_groups(back, result);
      BOOST_TEST((back.group("g").dimension("time") == result.group("g").dimension("time")));
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
