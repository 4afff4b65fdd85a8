#include "backend/common/weights.hpp"

#include <bit>
#include <boost/test/unit_test.hpp>
#include <random>
#include <shoal/backend/common/backend.hpp>

#include "compiler/philox.hpp"

using namespace shoal;

namespace {

using Wide = __uint128_t;

// From 0 to `most`, of any order of size, and often `most` itself.
std::uint64_t up_to(std::mt19937_64& random, std::uint64_t most) {
  if (random() % 8 == 0) return most;
  const std::uint64_t value = random() % (most + 1);
  return value >> random() % std::bit_width(most | 1);
}

std::uint64_t block_total(std::mt19937_64& random) {
  return (std::uint64_t{1} << 54) + up_to(random, std::uint64_t{511} << 54);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(weights)

BOOST_AUTO_TEST_CASE(philox_gives_its_known_answer) {
  BOOST_TEST(philox({}, {}) == (PhiloxWords{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
}

BOOST_AUTO_TEST_CASE(extreme_words_give_finite_draws) {
  for (const Precision precision : {Precision::Single, Precision::Double}) {
    for (const std::uint32_t word : {0U, 0xFFFFFFFFU}) {
      for (const double u : uniform_pair({word, word, word, word}, 0, precision)) BOOST_TEST((u > 0 && u < 1));
      for (const double z : normal_pair({word, word, word, word}, 0, precision)) BOOST_TEST(std::isfinite(z));
    }
  }
}

BOOST_AUTO_TEST_CASE(grid_positions_match_exact_division_and_blocks_reach_the_next) {
  using W = Weights<double>;
  std::mt19937_64 random(1);
  int wrong = 0;
  for (int trial = 0; trial < 200'000; ++trial) {
    const auto n = static_cast<std::uint32_t>(1 + (random() % max_particles >> random() % 32));
    const std::uint64_t one = std::uint64_t{1} << W::mass_bits(n);
    const std::uint64_t mass = trial % 7 == 0 ? one * n : one / 2 + (random() % (one * n - one / 2) >> random() % 32);
    const W::Grid grid = W::make_grid(mass, n);
    const std::uint64_t before = trial % 5 == 0 ? mass : random() % mass;
    const auto exact = static_cast<std::uint64_t>((Wide{before} * n << grid.fraction_bits) / mass);
    wrong += exact - W::grid_position(grid, before) > 1;

    const std::uint64_t total = (std::uint64_t{1} << 54) + (random() >> (2 + random() % 10));
    const auto depth = static_cast<std::uint32_t>(random() % 40);
    if (before + W::block_mass(total, depth, n) > mass) continue;
    const std::uint64_t reached =
        W::grid_position(grid, before) + W::mul_hi(total, W::block_slope(grid, total, depth, n));
    wrong += reached < W::grid_position(grid, before + W::block_mass(total, depth, n));
  }
  BOOST_TEST(wrong == 0);
}

BOOST_AUTO_TEST_CASE(a_reciprocal_is_just_below_the_exact_one) {
  std::mt19937_64 random(2);
  int wrong = 0;
  const auto check = [&](std::uint64_t divisor) {
    const auto exact = static_cast<std::uint64_t>((Wide{1} << 126) / divisor);
    wrong += exact - Weights<double>::reciprocal(divisor) > exact >> 53;
  };
  // The first guess comes from the top 16 bits, so it is worst where they change.
  for (std::uint64_t top = 1 << 15; top < 1 << 16; ++top) {
    for (const std::uint64_t rest : {std::uint64_t{0}, random(), ~std::uint64_t{0}}) check(top << 48 | rest >> 16);
  }
  BOOST_TEST(wrong == 0);
}

BOOST_AUTO_TEST_CASE(a_slope_takes_a_block_to_its_end_and_little_further) {
  using W = Weights<double>;
  std::mt19937_64 random(3);
  int wrong = 0;
  for (int trial = 0; trial < 100'000; ++trial) {
    // A total of weights, or of residuals, of which each 2^22 is about one stratum or point.
    const std::uint64_t residuals = 1 + up_to(random, (1 << 30) - 1);
    const std::uint64_t total = trial % 2 == 0 ? block_total(random) : residuals << 32;
    const std::uint64_t width = 1 + up_to(random, std::min(total >> 2, std::uint64_t{1} << 52) - 1);
    wrong += W::mul_hi(total, W::slope_over(width, total)) - width > 3;
  }
  BOOST_TEST(wrong == 0);
}

BOOST_AUTO_TEST_CASE(a_blocks_gaps_add_up_to_its_expected_children) {
  using W = Weights<double>;
  std::mt19937_64 random(4);
  int wrong = 0;
  for (int trial = 0; trial < 100'000; ++trial) {
    const auto parents = static_cast<std::uint32_t>(1 + up_to(random, max_particles - 1));
    const auto children = static_cast<std::uint32_t>(1 + up_to(random, max_particles - 1));
    const std::uint64_t one = std::uint64_t{1} << W::mass_bits(parents);
    const std::uint64_t own = std::max(one / 2, up_to(random, one * std::min(parents, 256U)));
    const std::uint64_t total = own << (55 - W::mass_bits(parents));
    const std::uint64_t mass = own + (trial % 5 == 0 ? 0 : up_to(random, one * parents - own));
    const W::Grid grid = W::make_grid(mass, children);
    const std::uint64_t slope =
        W::gap_slope(W::block_slope(grid, total, 0, parents), W::grid_position(grid, own), grid.fraction_bits);
    const auto exact = static_cast<std::uint64_t>((Wide{own} * children << W::RESIDUAL_BITS) / mass);
    // block_slope() adds up to 8 units of the grid.
    const std::uint64_t raised = (std::uint64_t{8} << W::RESIDUAL_BITS) >> grid.fraction_bits;
    wrong += W::mul_hi(total, slope) - exact > raised + 1;
  }
  BOOST_TEST(wrong == 0);
}

BOOST_AUTO_TEST_CASE(masses_are_scaled_to_the_spacings) {
  using W = Weights<double>;
  std::mt19937_64 random(5);
  int wrong = 0;
  for (int trial = 0; trial < 100'000; ++trial) {
    // The most points have a total spacing of about 2^50.5.
    const std::uint64_t spacing = 2 + up_to(random, std::uint64_t{1} << 51);
    const std::uint64_t mass = 1 + up_to(random, std::uint64_t{1} << 54);
    const std::uint64_t before = trial % 2 == 0 ? mass : random() % mass;
    const auto exact = static_cast<std::uint64_t>(Wide{before} * spacing / mass);
    wrong += exact - W::grid_position(W::spacing_grid(mass, spacing, 0), before) > 1;
  }
  BOOST_TEST(wrong == 0);
}

BOOST_AUTO_TEST_SUITE_END()
