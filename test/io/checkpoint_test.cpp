#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <shoal/support/checkpoint.hpp>
#include <shoal/support/precision.hpp>

#include "common/messages.hpp"
#include "scratch.hpp"

using namespace shoal;
using test::check_error;

namespace {

struct Walk {
  int step = 0;
  std::vector<double> position = std::vector<double>(2000, 0.3);

  void serialize(Archive& archive) { archive(step, position); }
  Checkpoint::Transfer state() {
    return [this](Archive& archive) { archive(*this); };
  }
  Walk& run(int steps, Checkpoint checkpoint = {}) {
    checkpoint.identify("model", "walk").restore(state());
    while (step < steps) {
      for (double& x : position) x = 3.9 * x * (1 - x);
      ++step;
      checkpoint.poll(state());
    }
    checkpoint.save(state());
    return *this;
  }
  bool operator==(const Walk&) const = default;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(checkpoints, test::Scratch)

BOOST_AUTO_TEST_CASE(an_archive_restores_every_kind_of_value) {
  std::tuple<double, Precision, std::string, std::vector<bool>, std::vector<Walk>, std::optional<int>,
             std::optional<int>, std::array<float, 2>>
      saved{-0.0, Precision::Single, {"a\0b", 3}, {true, false}, {{7, {5e-324}}, {8, {}}}, 4, {}, {1, 2}}, restored;
  std::get<6>(restored) = 1;
  Archive out;
  out(saved);
  Archive in(out.bytes());
  in(restored);
  BOOST_CHECK(saved == restored && std::signbit(std::get<0>(restored)) && in.remaining() == 0);

  std::vector<double> numbers;
  check_error<Error>([&] { Archive(std::string(16, '\x7f'))(numbers); }, {"holds less"});
  BOOST_CHECK_NE(fingerprint_of(std::string("ab"), std::string()), fingerprint_of(std::string("a"), std::string("b")));
}

BOOST_AUTO_TEST_CASE(a_run_killed_at_any_moment_resumes_to_the_same_bits) {
  const auto saved_step = [&] {
    Walk walk;
    Checkpoint(path("run"), 0, true).identify("model", "walk").restore(walk.state());
    return walk.step;
  };
  for (int kills = 0; kills < 20 || (saved_step() == 0 && kills < 200); ++kills) {
    const pid_t child = ::fork();
    BOOST_REQUIRE(child >= 0);
    if (child == 0) {
      try {
        Walk().run(1 << 30, Checkpoint(path("run"), 0, true));
      } catch (...) {
      }
      ::_exit(1);
    }
    ::usleep(1000 + 731 * kills);
    ::kill(child, SIGKILL);
    int status = 0;
    ::waitpid(child, &status, 0);
    BOOST_REQUIRE(WIFSIGNALED(status));
  }
  BOOST_REQUIRE_GT(saved_step(), 0);
  const int steps = saved_step() + 5;
  BOOST_CHECK(Walk().run(steps, Checkpoint(path("run"), 60, true)) == Walk().run(steps));
  BOOST_CHECK_EQUAL(file_count(), 1);
}

BOOST_AUTO_TEST_CASE(a_stop_request_saves_and_interrupts) {
  BOOST_CHECK(!Checkpoint(path("run"), 1000).due() && Checkpoint(path("run"), 0).due() && !Checkpoint().due());
  request_stop();
  check_error<Interrupted>([&] { Walk().run(9, Checkpoint(path("run"), 1000)); }, {"`resume`", path("run")});
  check_error<Interrupted>([&] { Walk().run(9); }, {"interrupted"});
  clear_stop_request();
  BOOST_CHECK(Walk().run(0, Checkpoint(path("run"), 1000, true)) == Walk().run(1));
}

BOOST_AUTO_TEST_CASE(a_full_disk_leaves_the_last_checkpoint) {
  Walk().run(3, Checkpoint(path("run")));
  const std::string before = read("run");
  check_error<Error>([&] { test::with_room_for(5000, [&] { Walk().run(6, Checkpoint(path("run"), 60, true)); }); },
                     {"cannot write", path("run")});
  BOOST_CHECK(read("run") == before);
  BOOST_CHECK_EQUAL(file_count(), 1);
}

BOOST_AUTO_TEST_CASE(another_runs_file_is_refused_by_name) {
  Walk walk;
  Checkpoint(path("run")).identify("seed", "7").identify("data", "abc").save(walk.state());
  const auto resume = [&] { return Checkpoint(path("run"), 60, true).identify("seed", "7"); };
  BOOST_CHECK(resume().recall("seed") == "7" && !resume().recall("model"));
  check_error<InputError>([&] { resume().identify("data", "xyz").restore(walk.state()); }, {"data", "abc", "xyz"});
  check_error<InputError>([&] { resume().restore(walk.state()); }, {"data", "none now"});
  check_error<InputError>([&] { resume().identify("data", "abc").restore([](Archive&) {}); }, {"does not fit"});
  check_error<InputError>([&] { Checkpoint{path("run")}; }, {"exists", "`resume`"});
  check_error<InputError>([&] { Checkpoint{path("absent/run")}; }, {"folder does not exist"});
}

BOOST_AUTO_TEST_CASE(any_changed_or_lost_byte_is_refused) {
  Walk walk{3, {0.5}};
  Checkpoint(path("run")).save(walk.state());
  const std::string whole = read("run");
  Checkpoint checkpoint(path("run"), 60, true);
  for (std::size_t i = 0; i < whole.size(); ++i) {
    std::string changed = whole;
    changed[i] ^= 1;
    for (const std::string& bytes : {changed, whole.substr(0, i)}) {
      write("run", bytes);
      check_error<InputError>([&] { checkpoint.restore(walk.state()); }, {path("run"), i < 22 ? "" : "damaged"});
    }
  }
  write("run", "year,flow\n1871,1120\n");
  check_error<InputError>([&] { checkpoint.restore(walk.state()); }, {"not a shoal checkpoint"});
}

BOOST_AUTO_TEST_SUITE_END()
