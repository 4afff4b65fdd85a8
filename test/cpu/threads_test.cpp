// How the CPU backend shares a dear stage among threads, and what its profiler sees.

#include <boost/test/unit_test.hpp>
#include <shoal/backend/cpu/profile.hpp>
#include <shoal/shoal.hpp>

using namespace shoal;

namespace {

struct Dear : Model {
  State x = state("x");
  Observed y = observed("y");

  void initial() override { draw(x, Normal(0, 1)); }
  static constexpr int dear_line = __LINE__ + 1;
  void substep() { x = 0.5 * x + draw(Normal(0.01 * lgamma(2 + abs(x)), 0.1)); }
  void move() override {
    repeat(300, [&] { substep(); });
  }
  void observe() override { draw(y, Normal(x, 0.05)); }
};

FilterResult filtered(std::size_t particles, std::size_t threads) {
  return filter(Dear(), Data{{"y", {0.1, -0.1, 0.2, 0, 0.1, 0.3}}},
                {.particles = particles, .run = {.device = "cpu", .seed = 1, .threads = threads}});
}

}  // namespace

BOOST_AUTO_TEST_CASE(even_shares_of_a_few_blocks_give_the_same_bits) {
  for (const std::size_t particles : {200, 600, 1300}) {
    const FilterResult alone = filtered(particles, 1);
    for (const std::size_t threads : {2, 5}) {
      const FilterResult shared = filtered(particles, threads);
      BOOST_TEST(shared.increments == alone.increments);
      BOOST_TEST(shared.filtered["x"].mean == alone.filtered["x"].mean);
    }
  }
}

BOOST_AUTO_TEST_CASE(the_profile_names_the_dear_line_and_changes_no_result) {
  const double plain = filtered(10'000, 1).log_likelihood;
  start_line_profile();
  for (int run = 0; run < 3; ++run) BOOST_TEST(filtered(10'000, 1).log_likelihood == plain);
  const std::vector<LineTime> times = finish_line_profile();
  BOOST_REQUIRE(!times.empty());
  BOOST_TEST(times[0].place == "threads_test.cpp:" + std::to_string(Dear::dear_line));
  BOOST_TEST(table_of(times).find(times[0].place) != std::string::npos);
}
