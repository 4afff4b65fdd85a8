// Work that particles share is done on the host or once for a filter. The answers must be those of a plain loop.

#include <shoal/engine/sampler.hpp>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>
#include <shoal/trace/vector.hpp>

#include "backend/common/compiled_plan.hpp"
#include "backend/harness.hpp"
#include "common/messages.hpp"

using namespace shoal;
using namespace shoal::test;

namespace {

enum RowInput { start_time, pass_count, first_slot, row_size = first_slot + 12 };
constexpr std::size_t filter_size = 10;

// A seasonal rate in substeps, a list with a varying number of entries, and a parameter that each particle picks.
void seasonal(Trace& trace) {
  const Real start = trace.row_input(start_time), count = trace.row_input(pass_count), size = trace.filter_input(0);
  Vector slots(row_size - first_slot), parameters(filter_size);
  for (std::size_t k = 0; k < slots.size(); ++k) slots[k] = 2 * trace.row_input(first_slot + k);
  for (std::size_t k = 0; k < parameters.size(); ++k) parameters[k] = trace.filter_input(k);
  const Table weights = {0.5, 0.25, 0.125};
  Real x = trace.column(0);
  repeat(count, [&](const Real& pass) {
    const Real t = start + pass / count, season = cos(2 * M_PI * t);
    require(t < 1e6 + 0.7, "the time must be early");
    x += exp(size * season) * weights[floor(3 * pass / count)] + slots[pass % 12];
    branch(x > 10 && size * season > 0, [&] { x -= log1p(size * count); });
  });
  trace.output(0, x + parameters[trace.particle() % filter_size]);
}

double plainly(double x, const double* row, const double* filter, std::size_t particle) {
  const double count = row[pass_count], size = filter[0];
  for (int pass = 0; pass < count; ++pass) {
    const double season = std::cos(2 * M_PI * (row[start_time] + pass / count));
    x += std::exp(size * season) * std::pow(0.5, 1 + std::floor(3 * pass / count)) + 2 * row[first_slot + pass % 12];
    if (x > 10 && size * season > 0) x -= std::log1p(size * count);
  }
  return x + filter[particle % filter_size];
}

Plan seasonal_plan(Precision precision) { return {{traced_stage(precision, seasonal)}}; }

// The times are so late that single precision could not tell the substeps apart.
Script seasonal_script(const Values& counts) {
  Script script = script_of(std::vector<Tick>(counts.size() / 3), 3);
  script.data_sets = {2, 0, 2};
  script.row_inputs = row_size, script.filter_inputs = filter_size;
  for (std::size_t row = 0; row < counts.size(); ++row) {
    script.rows.insert(script.rows.end(), {900'000.03 + 1.1 * static_cast<double>(row), counts[row]});
    for (std::size_t k = first_slot; k < row_size; ++k) script.rows.push_back(static_cast<double>((row + k) % 5) / 8);
  }
  script.filters = tabulate(3 * filter_size, [](auto k) { return 0.25 + static_cast<double>(k) / 32; });
  return script;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(shared_work)

BOOST_AUTO_TEST_CASE(each_filter_gets_its_own_rows_passes_and_parameters) {
  constexpr std::size_t particles = 300;
  for (const auto& backend : backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const CompiledPlan& program = program_for<seasonal_plan>(backend);
    BOOST_REQUIRE(program.graphs[0].pass_tables.size() == 1U);
    BOOST_TEST(program.graphs[0].shared_arrays.size() == 2U);
    const auto population = backend->population({.filters = 3, .particles = particles, .columns = 1});
    // The second script must not be answered from the first one's tables.
    for (const Values& counts : {Values{3, 0, 17, 1, 1, 1, 20, 5, 1}, Values{3, 0, 17, 1, 1, 1, 2, 29, 0}}) {
      const Script script = seasonal_script(counts);
      Values expected = tabulate(3 * particles, [](auto i) { return i % 2 == 0 ? 100 : -200; });
      population->write(0, expected);
      population->advance(program, script);
      const Values found = population->read(0);
      double worst = 0;
      for (std::size_t i = 0; i < expected.size(); ++i) {
        const std::size_t filter = i / particles;
        for (std::size_t tick = 0; tick < 3; ++tick) {
          expected[i] = plainly(expected[i], &script.rows[(script.data_sets[filter] * 3 + tick) * row_size],
                                &script.filters[filter * filter_size], i % particles);
        }
        worst = std::max(worst, std::fabs(found[i] - expected[i]));
      }
      BOOST_TEST(worst < 200 * 100 * backend.epsilon());  // 100 roundings of numbers up to 200
    }
  }
}

BOOST_AUTO_TEST_CASE(a_check_that_the_host_makes_for_a_pass_is_still_an_error) {
  for (const auto& backend : backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    Script script = seasonal_script({10, 10, 10});
    script.rows[start_time] = 1e6;
    const auto population = backend->population({.filters = 3, .particles = 5, .columns = 1});
    check_error<ParticleError>([&] { population->advance(program_for<seasonal_plan>(backend), script); },
                               {"filter 1", "the time must be early"});
  }
}

BOOST_AUTO_TEST_CASE(a_row_that_skips_a_loop_gets_no_table) {
  const auto stage = [](Trace& trace) {
    const Real count = trace.row_input(0), size = trace.filter_input(0);
    Real x = trace.column(0);
    branch(count < 10, [&] { repeat(count, [&](const Real& pass) { x += exp(size * cos(pass / count)); }); });
    trace.output(0, x);
  };
  Script script = script_of(std::vector<Tick>(3), 1);
  script.row_inputs = script.filter_inputs = 1;
  script.rows = {2, 1e5, 1}, script.filters = {0.5};
  for (const auto& backend : backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const auto program = backend->compile({{traced_stage(backend->precision(), stage)}});
    BOOST_TEST(RowValues(program->graphs).of(script)->most_passes == 2U);
    const auto population = backend->population({.filters = 1, .particles = 1, .columns = 1});
    population->write(0, Values{0});
    population->advance(*program, script);
    const double expected = 2 * std::exp(0.5) + std::exp(0.5 * std::cos(0.5));
    BOOST_TEST(std::fabs(population->read(0)[0] - expected) < 10 * expected * backend.epsilon());
  }
}

BOOST_AUTO_TEST_CASE(tables_too_large_for_one_call_are_made_in_parts) {
  constexpr double passes = 1 << 21;
  Sampler sampler({.particles = 1, .columns = {"x"}, .run = {.device = "cpu", .seed = 1}});
  const auto step = sampler.add_step([&](Particle& particle) {
    const Real row = particle.trace().row_input(0);
    Real total = particle[0];
    repeat(passes + 0 * row, [&](const Real& pass) { total += (row + 1) * pass; });
    particle.set(0, Vector{total});
  });
  const Script five = {.ticks = std::vector<Tick>(5), .row_inputs = 1, .rows = {0, 1, 2, 3, 4}};
  BOOST_TEST(sampler.backend()->compile(sampler.plan())->row_values.ticks_at_once(five) == 2U);
  BOOST_TEST(sampler.iterate(step, 5).entries.size() == 5U);
  BOOST_TEST(sampler.population().read(0)[0] == 15 * passes * (passes - 1) / 2);
}

BOOST_AUTO_TEST_SUITE_END()
