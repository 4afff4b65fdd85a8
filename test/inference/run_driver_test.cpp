// What a RunDriver gives every algorithm: stopping, progress and warnings that belong to one run.

#include <future>
#include <latch>

#include "inference/exact.hpp"
#include "io/scratch.hpp"

using namespace shoal;

namespace {

Data flows() { return Data().add("flow", test::first_flows(20)); }

PmmhOptions short_chains() { return {.chains = 2, .draws = 30, .warmup = 20, .particles = 32, .run = test::on_cpu(5)}; }

}  // namespace

BOOST_FIXTURE_TEST_SUITE(run_driver, test::Scratch)

BOOST_AUTO_TEST_CASE(stopping_one_run_leaves_another_running) {
  const Data data = flows();
  int all_polls = 0;
  PmmhOptions counted = short_chains();
  counted.run.should_stop = [&] { return ++all_polls == 0; };
  const std::string expected = test::bits_of(pmmh(examples::LocalLevel(), data, counted).dataset());

  // The other run waits inside its first report of progress until this one has stopped.
  std::latch started(1), stopped(1);
  PmmhOptions other = short_chains();
  other.run.progress = [&](const Progress&) {
    if (!started.try_wait()) started.count_down();
    stopped.wait();
  };
  auto running = std::async(std::launch::async, [&] { return pmmh(examples::LocalLevel(), data, other); });
  started.wait();
  PmmhOptions options = short_chains();
  options.checkpoint = Checkpoint(path("run"));
  options.run.should_stop = [all_polls, polls = 0]() mutable { return ++polls > all_polls / 2; };
  BOOST_CHECK_THROW(pmmh(examples::LocalLevel(), data, options), Interrupted);
  stopped.count_down();
  BOOST_TEST((test::bits_of(running.get().dataset()) == expected));

  options.checkpoint = Checkpoint(path("run"), 60, true);
  BOOST_TEST(options.checkpoint.resuming());
  options.run.should_stop = {};
  options.run.seed.reset();
  BOOST_TEST((test::bits_of(pmmh(examples::LocalLevel(), data, options).dataset()) == expected));
}

BOOST_AUTO_TEST_CASE(a_warning_goes_to_the_callback_or_else_to_the_result) {
  struct {
    RunInfo run;
    std::vector<std::string> warnings;
  } heard, unheard;
  RunDriver alone({});
  for (int time = 0; time < 2; ++time) alone.options().warn("slow");
  alone.finish(unheard, {});
  BOOST_TEST(unheard.warnings == std::vector<std::string>{"slow"});

  std::vector<std::string> told;
  RunDriver driver({.warn = [&](const std::string& warning) { told.push_back(warning); }}, Checkpoint(path("run")));
  driver.resume([](Archive&) { throw Error("the disk is full"); });
  driver.save();
  driver.finish(heard, {});
  BOOST_TEST(told == std::vector<std::string>{"the disk is full; the run goes on without this save"});
  BOOST_TEST(heard.warnings.empty());
}

BOOST_AUTO_TEST_CASE(progress_shows_the_start_and_the_end_of_each_phase) {
  std::vector<std::uint64_t> shown;
  RunDriver driver({.progress = [&](const Progress& progress) { shown.push_back(progress.done); }});
  for (const char* unit : {"rows", "paths"}) {
    for (std::uint64_t done = 1; done <= 1000; ++done) driver.report({unit, done, 1000});
  }
  BOOST_TEST(std::ranges::count(shown, 1) == 2);
  BOOST_TEST(std::ranges::count(shown, 1000) == 2);
  BOOST_TEST(shown.size() < 200);
}

BOOST_AUTO_TEST_SUITE_END()
