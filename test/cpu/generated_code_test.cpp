// Generated machine code against the interpreter of links, on random arithmetic.

#include <cstdlib>
#include <random>
#include <shoal/backend/cpu/backend.hpp>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>

#include "backend/cpu/stepper.hpp"
#include "backend/harness.hpp"

using namespace shoal;
using namespace shoal::test;

namespace {

constexpr std::size_t columns = 4;

// `width` values stay live, so that a wide program runs out of registers.
class RandomArithmetic {
 public:
  RandomArithmetic(Trace& trace, unsigned seed, std::size_t width) : random_(seed), values_(width) {
    shared_ = trace.filter_input(0);
    for (std::size_t k = 0; k < width; ++k) values_[k] = trace.column(k % columns) * (1 + 0.1 * static_cast<double>(k));
    statements(120, 0);
    for (std::size_t k = 0; k < width; ++k) trace.output(k, values_[k]);
  }

 private:
  Real& any_value() { return values_[random_() % values_.size()]; }
  Real operand() {
    const unsigned kind = random_() % 8;
    return kind == 0 ? shared_ : kind == 1 ? Real(static_cast<double>(random_() % 5) - 1.5) : any_value();
  }

  Bool condition(int depth) {
    const unsigned kind = random_() % (depth < 3 ? 9 : 5);
    if (kind >= 5) {
      const Bool a = condition(depth + 1), b = condition(depth + 1);
      return kind == 5 ? !a : kind == 6 ? a || b : kind == 7 ? a && b : !(a && b) && (a || b);
    }
    const Real a = operand(), b = operand();
    return kind == 0 ? a < b : kind == 1 ? a <= b : kind == 2 ? floor(a) == floor(b) : kind == 3 ? a != b : isfinite(a);
  }

  Real expression() {
    const Real a = operand(), b = operand(), c = operand();
    switch (random_() % 16) {
      case 0: return a + b;
      case 1: return a - b;
      case 2: return a * b;
      case 3: return a / (1 + b * b);
      case 4: return a * b + c;
      case 5: return a * b - c;
      case 6: return c - a * b;
      case 7: return min(a, b);
      case 8: return max(a, b);
      case 9: return sqrt(abs(a)) - floor(b);
      case 10: return 1 / sqrt(1 + a * a);
      case 11: return Real(condition(0)) - a;
      case 12: return sin(a);
      case 13: return a;
      default: return select(condition(0), a, b);
    }
  }

  void statements(int count, int depth) {
    for (int k = 0; k < count; ++k) {
      const unsigned kind = depth < 2 ? random_() % 40 : 2;
      if (kind == 0) branch(condition(0), [&] { statements(8, depth + 1); });
      if (kind == 1) {
        const std::mt19937 start = random_;  // a loop's body is traced twice
        repeat(shared_ + 1, [&] { random_ = start, statements(8, depth + 1); });
      }
      const Real value = expression();
      any_value() = value;
    }
  }

  std::mt19937 random_;
  std::vector<Real> values_;
  Real shared_;
};

Values results_of(const Backend& backend, const Plan& plan, bool interpreted) {
  setenv("SHOAL_INTERPRET", interpreted ? "1" : "0", 1);
  const auto program = backend.compile(plan);
  unsetenv("SHOAL_INTERPRET");
  BOOST_REQUIRE(bool(dynamic_cast<const cpu::CpuPlan&>(*program).codes[0].generated) != interpreted);
  constexpr std::size_t particles = 203;
  const auto population = backend.population({.particles = particles, .columns = std::max(columns, program->columns)});
  for (std::size_t column = 0; column < columns; ++column) {
    population->write(
        column, tabulate(particles, [&](std::size_t i) {
          return i % 50 == column ? NAN : i % 51 == column ? INFINITY : 2 * std::sin(1.0 + i * (column + 1));
        }));
  }
  Script script = script_of({{}});
  script.filter_inputs = 1, script.filters = {2};
  population->advance(*program, script);
  return population->head(particles);
}

}  // namespace

BOOST_AUTO_TEST_CASE(generated_code_gives_the_interpreters_numbers) {
  for (const InstructionSet instructions : instruction_sets()) {
    if (instructions == InstructionSet::Baseline) continue;
    for (const Precision precision : {Precision::Single, Precision::Double}) {
      const auto backend = cpu_backend(precision, 1, instructions);
      for (unsigned seed = 0; seed < 60; ++seed) {
        const Plan plan = {
            {traced_stage(precision, [&](Trace& trace) { RandomArithmetic(trace, seed, 3 + seed % 5 * 9); })}};
        const auto same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
        BOOST_TEST(std::ranges::equal(results_of(*backend, plan, false), results_of(*backend, plan, true), same),
                   backend->name() << ", " << name_of(precision) << ", seed " << seed);
      }
    }
  }
}
