// A run that is abandoned between its polls stops at once, and resumes to the same bits.

#include "support/prompt_stop.hpp"

#include <shoal/shoal.hpp>
#include <thread>

#include "common/backends.hpp"
#include "common/messages.hpp"
#include "io/scratch.hpp"

using namespace shoal;
using namespace std::chrono_literals;

namespace {

struct Drift : Model {
  State x = state("x");
  Observed y = observed("y");

  void initial() override { draw(x, Normal(0, 1)); }
  void move() override { draw(x, Normal(x, 1)); }
  void observe() override { draw(y, Normal(x, 1)); }
};

const Data level_rows = {{"y", std::vector<double>(40, 0.5)}};

}  // namespace

BOOST_AUTO_TEST_SUITE(prompt_stop)

BOOST_AUTO_TEST_CASE(a_run_may_be_abandoned_at_any_look_and_is_otherwise_the_same) {
  for (const std::size_t threads : {1, 3}) {
    for (const std::size_t particles : {32, 20'000}) {
      const FilterOptions options = {.particles = particles,
                                     .method = FilterMethod::Bootstrap,
                                     .replicates = particles == 32 ? 500U : 2U,
                                     .run = test::on_cpu(1, Precision::Double, threads)};
      const std::vector<double> expected = filter(Drift(), level_rows, options).replicates;
      std::size_t stops = 0;
      for (bool finished = false; !finished;) {
        try {
          const auto run = [&] { BOOST_TEST(filter(Drift(), level_rows, options).replicates == expected); };
          PromptStop::run([looks = std::size_t{0}, stops]() mutable { return ++looks > stops; }, run);
          finished = true;
        } catch (const Interrupted&) {
          ++stops;
        }
      }
      BOOST_TEST(stops > 0U);
    }
  }
}

BOOST_AUTO_TEST_CASE(an_abandoned_run_saves_the_state_at_its_last_poll) {
  const test::Scratch folder;
  FilterOptions options = {.particles = 20'000, .method = FilterMethod::Bootstrap, .run = test::on_cpu()};
  const double expected = filter(Drift(), level_rows, options).log_likelihood;

  // The polls never see the request, as if the work between them were long.
  bool asked = false;
  options.run.progress = [&](const Progress&) {
    asked = true;
    PromptStop::is_due();
    std::this_thread::sleep_for(350ms);
  };
  const auto run = [&] {
    FilterOptions own = options;
    own.checkpoint = Checkpoint(folder.path("saved"), 3600);
    filter(Drift(), level_rows, own);
  };
  test::check_error<Interrupted>([&] { PromptStop::run([&] { return asked; }, run); }, {"goes on from the checkpoint"});

  options.run.progress = {};
  options.checkpoint = Checkpoint(folder.path("saved"), 3600, true);
  BOOST_TEST(options.checkpoint.resuming());
  BOOST_TEST(filter(Drift(), level_rows, options).log_likelihood == expected);
}

BOOST_AUTO_TEST_SUITE_END()
