// What only the CPU backend promises, for each instruction set that this processor has.

#include <bit>
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <limits>
#include <random>
#include <shoal/backend/cpu/backend.hpp>

#include "backend/cpu/instruction_set.hpp"
#include "common/messages.hpp"
#include "compiler/philox.hpp"

using namespace shoal;
using namespace shoal::cpu;
using test::check_error;

namespace {

template <class Check>
void for_kernels(Check check) {
  for (const InstructionSet instructions : instruction_sets()) {
    BOOST_TEST_INFO_SCOPE("instruction set " << static_cast<int>(instructions));
    check(kernels_of(instructions).single);
    check(kernels_of(instructions).wide);
  }
}

long double exactly(Op op, long double x) {
  switch (op) {
    case Op::Exp: return std::exp(x);
    case Op::Expm1: return std::expm1(x);
    case Op::Log: return std::log(x);
    case Op::Log1p: return std::log1p(x);
    case Op::Erf: return std::erf(x);
    case Op::Erfc: return std::erfc(x);
    case Op::Lgamma: return std::lgamma(x);
    default: return (x > 0 ? x : 0) + std::log1p(std::exp(-std::fabs(x)));
  }
}

// Any bits at all, numbers of ordinary size, and the neighbours of every edge.
template <class real>
std::vector<real> arguments() {
  using Limits = std::numeric_limits<real>;
  std::vector<real> all = {Limits::quiet_NaN()};
  for (const real edge : {real(0), real(1), real(0.75), real(1.5), Limits::min(), Limits::max(), Limits::infinity(),
                          std::log(Limits::max()), std::log(Limits::min()), std::log(Limits::denorm_min())}) {
    for (const real toward : {-Limits::infinity(), Limits::infinity()}) {
      real x = edge;
      for (int k = 0; k < 4; ++k, x = std::nextafter(x, toward)) all.insert(all.end(), {x, -x});
    }
  }
  std::mt19937_64 random(1);
  while (all.size() < 1 << 15) {
    const real scale = all.size() % 3 == 0 ? 2 : all.size() % 3 == 1 ? 20 : 1.1 * std::log(Limits::max());
    all.push_back(all.size() % 4 == 0 ? std::bit_cast<real>(static_cast<Word<real>>(random()))
                                      : static_cast<real>(scale * (random() * 0x1p-63 - 1)));
  }
  return all;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(kernels)

BOOST_AUTO_TEST_CASE(functions_are_within_their_bounds) {
  for_kernels([]<class real>(const Kernels<real>& kernels) {
    using Limits = std::numeric_limits<real>;
    static const std::vector<real> x = arguments<real>();
    std::vector<real> found(x.size());
    for (const auto& [op, bound] : std::initializer_list<std::pair<Op, double>>{{Op::Exp, 1.5},
                                                                                {Op::Expm1, 2},
                                                                                {Op::Log, 2},
                                                                                {Op::Log1p, 2},
                                                                                {Op::Log1pExp, 2.5},
                                                                                {Op::Erf, 3},
                                                                                {Op::Erfc, 6},
                                                                                {Op::Lgamma, 6}}) {
      kernels.sweep(op, found.data(), x.data(), x.data(), x.size());
      double worst = 0, at = 0;
      for (std::size_t i = 0; i < x.size(); ++i) {
        if (op == Op::Lgamma && x[i] < 0) continue;  // the libraries', which test_backend checks
        const long double exact = exactly(op, x[i]);
        const auto rounded = static_cast<real>(exact);
        if (found[i] == rounded || (std::isnan(found[i]) && std::isnan(rounded))) continue;
        const real ulp = std::ldexp(Limits::epsilon(), std::ilogb(std::max(std::fabs(rounded), Limits::min())));
        const double error =
            std::isfinite(found[i]) && std::isfinite(rounded) ? std::fabs(found[i] - exact) / ulp : 1e9;
        if (error > worst) worst = error, at = x[i];
      }
      BOOST_TEST(worst <= bound, "op " << int(op) << " of " << sizeof(real) << " bytes: " << worst << " ULP at " << at);
    }
  });
}

BOOST_AUTO_TEST_CASE(uniforms_are_those_of_random123_bit_for_bit) {
  for_kernels([]<class real>(const Kernels<real>& kernels) {
    constexpr std::size_t count = 2 * granule, outputs = 16 / sizeof(real);
    constexpr Precision precision = sizeof(real) == 4 ? Precision::Single : Precision::Double;
    std::vector<real> iterations(count), out(outputs * count);
    for (std::size_t i = 0; i < count; ++i) iterations[i] = static_cast<real>((1 << 24) - 5 * i);
    Draws<real> draws = {.key = {0xDEADBEEF, 0xFFFFFFFF},
                         .step = 0xFFFFFFFE,
                         .site = 0x80000007,
                         .first = 0xFFEFFF00,
                         .iterations = iterations.data()};
    for (std::size_t k = 0; k < outputs; ++k) draws.out[k] = &out[k * count];
    kernels.draw(draws, count);
    int wrong = 0;
    for (std::uint32_t i = 0; i < count; ++i) {
      const PhiloxWords words =
          philox({draws.first + i, draws.step, draws.site, (1 << 24) - 5 * i}, {draws.key[0], draws.key[1]});
      for (std::size_t k = 0; k < outputs; ++k)
        wrong += draws.out[k][i] != uniform_pair(words, k / 2, precision)[k % 2];
    }
    BOOST_TEST(wrong == 0);
  });
}

BOOST_AUTO_TEST_CASE(parents_are_those_of_the_shared_arithmetic) {
  for_kernels([]<class real>(const Kernels<real>& kernels) {
    using W = Weights<real>;
    std::mt19937_64 random(2);
    int wrong = 0;
    for (const std::uint32_t particles : {256U, 100'000U, 4'000'000'000U}) {
      std::vector<Word<real>> sums(block_size);
      Word<real> sum = 0;
      for (auto& through : sums) through = sum += random() % 3 == 0 ? 0 : random() >> (64 - W::weight_bits(particles));
      const std::uint64_t total = W::aligned(sum, particles), mass = W::block_mass(total, 0, particles);
      const std::uint64_t all = mass * (particles / block_size);
      const typename W::Grid grid = W::make_grid(all, particles);
      const BlockOffspring offspring = {
          .start = W::grid_position(grid, all - mass) + W::systematic_offset(grid, random()),
          .slope = W::block_slope(grid, total, 0, particles),
          .end = particles,
          .fraction_bits = grid.fraction_bits,
          .first_parent = 0,
          .parents = block_size,
          .alignment = static_cast<std::uint32_t>(std::countr_zero(W::aligned(1, particles)))};
      constexpr std::uint32_t count = 200;
      std::vector<std::uint32_t> parents(count + granule);
      kernels.mark_first_children(parents.data(), particles - count, count, sums.data(), offspring);
      kernels.spread_marks(parents.data(), count);
      for (std::uint32_t k = 0, parent = 0; k < count; ++k) {
        while (W::children_through(W::aligned(sums[parent], particles), offspring.start, offspring.slope, particles,
                                   grid.fraction_bits) <= particles - count + k) {
          ++parent;
        }
        wrong += parents[k] != parent;
      }
    }
    BOOST_TEST(wrong == 0);
  });
}

BOOST_AUTO_TEST_CASE(the_environment_can_choose_the_instruction_set) {
  setenv("SHOAL_INSTRUCTION_SET", "baseline", 1);
  BOOST_TEST(cpu_backend(Precision::Double, 3)->name() == "cpu (baseline, 3 threads)");
  setenv("SHOAL_INSTRUCTION_SET", "mmx", 1);
  check_error<InputError>([] { cpu_backend(Precision::Double); },
                          {"SHOAL_INSTRUCTION_SET", "there are baseline, avx2 and avx512", "mmx"});
  unsetenv("SHOAL_INSTRUCTION_SET");
}

BOOST_AUTO_TEST_SUITE_END()
