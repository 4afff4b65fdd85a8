// Batches of tiny filters share a tile or a work-group. Each filter must behave as it does alone.

#include <cmath>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>
#include <shoal/trace/vector.hpp>

#include "backend/harness.hpp"

using namespace shoal;
using namespace shoal::test;

namespace {

constexpr std::size_t filters = 70, ticks = 9, weights_of_each = 3;
enum Input { Scale, Passes, FatalRow, FaultyRow, Coefficients, InputCount = Coefficients + weights_of_each };

// A step with all that differs among filters: parameters in arithmetic, in a loop's count, in a branch that draws, in
// an indexed array, and the history.
Plan varied_plan(Precision precision) {
  const auto step = [](Trace& trace) {
    const Real row = trace.row_input(0), observed = trace.row_input(1), scale = trace.filter_input(Scale);
    Real x = 0.5 * trace.column(0) + scale * standard_normal();
    repeat(trace.filter_input(Passes), [&](const Real&) { x += 0.1 * standard_normal(); });
    branch(scale > observed, [&] { x += 0.2 * standard_uniform(); });
    Vector coefficients(weights_of_each);
    for (std::size_t k = 0; k < weights_of_each; ++k) coefficients[k] = trace.filter_input(Coefficients + k);
    x += std::as_const(coefficients)[floor(2.9 * standard_uniform())];
    x = checked(x, row != trace.filter_input(FaultyRow) || trace.particle() < 1, "the faulty row", x);
    const Real kept = select(row > 0, trace.recall(0, max(row - 1, 0), trace.parent()), 0);
    trace.output(0, x);
    trace.output(1, kept - trace.column(0));
    trace.output(2, trace.log_weight());
    trace.keep(0, row, x);
    trace.weigh(select(row == trace.filter_input(FatalRow), -INFINITY, -square(x - observed)));
  };
  return {.stages = {traced_stage(precision, step, {0})}};
}

Values inputs_of(std::size_t filter) {
  const auto f = static_cast<double>(filter);
  return {0.5 + 0.01 * f,
          static_cast<double>(filter % 3),
          filter % 10 == 4 ? std::floor(f / 10) : -1,
          -1,
          0.01 * f,
          -0.1,
          0.2};
}

Script script_for(std::size_t first, std::size_t count) {
  Script script = {.row_inputs = 2, .filter_inputs = InputCount, .seed = 7, .keep_parents = true};
  for (std::uint32_t t = 0; t < ticks; ++t) script.ticks.push_back({.step = t, .threshold = 0.8});
  for (const double level : {0.0, 0.7}) {
    for (std::size_t t = 0; t < ticks; ++t) script.rows.insert(script.rows.end(), {1.0 * t, level + std::sin(1.0 * t)});
  }
  for (std::size_t filter = first; filter < first + count; ++filter) {
    const Values own = inputs_of(filter);
    script.filters.insert(script.filters.end(), own.begin(), own.end());
    script.streams.push_back(filter);
    script.data_sets.push_back(filter % 4 == 1);
  }
  return script;
}

struct Outcome {
  Outcome(const TestBackend& backend, std::size_t particles, Script script) {
    const Shape shape = {script.streams.size(), particles, 3};
    population = backend->population(shape);
    const auto history = backend->history({shape.filters, particles, 1}, ticks);
    script.history = history.get();
    records = population->advance(program_for<varied_plan>(backend), script);
  }

  std::unique_ptr<Population> population;
  Records records;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(tiny_filters)

BOOST_AUTO_TEST_CASE(a_filter_gives_the_same_bits_alone_and_in_a_batch) {
  for (const TestBackend& backend : backends()) {
    for (const std::size_t particles : {1, 3, 13}) {
      const Outcome batch(backend, particles, script_for(0, filters));
      for (const std::size_t filter : {0, 5, 24, 25, 69}) {
        BOOST_TEST_CONTEXT(backend << ", " << particles << " particles, filter " << filter) {
          const Outcome alone(backend, particles, script_for(filter, 1));
          const Tally tally = batch.population->tallies()[filter];
          BOOST_TEST(tally.log_z() == alone.population->tallies()[0].log_z());
          BOOST_TEST(tally.collapsed_at.value_or(99) == (filter == 24 ? 2 : 99));
          for (std::size_t t = 0; t < tally.collapsed_at.value_or(ticks); ++t) {
            BOOST_TEST(batch.records.at(t, filter).ess == alone.records.at(t).ess);
            BOOST_TEST(batch.records.moments_at(t, filter, 0).sd == alone.records.moments_at(t, 0, 0).sd);
          }
          if (tally.collapsed_at) continue;
          for (const std::size_t column : {std::size_t{0}, std::size_t{2}, Population::log_weights}) {
            BOOST_TEST(batch.population->read(column, filter) == alone.population->read(column, 0));
          }
          // What a particle recalls from its parent's place is the state that it inherited.
          BOOST_TEST(batch.population->read(1, filter) == Values(particles, 0));
        }
      }
    }
  }
}

// Multinomial filters are never packed. With no resampling, they must agree with packed ones to rounding.
BOOST_AUTO_TEST_CASE(packs_make_the_draws_and_weights_of_ordinary_filters) {
  for (const TestBackend& backend : backends()) {
    if (!backend->on_host()) continue;  // on a device the bits are equal, as the test above shows
    Plan plan = varied_plan(backend->precision());
    plan.resampler = Resampler::Multinomial;
    const auto ordinary = backend->compile(plan);
    const double tolerance = backend->precision() == Precision::Single ? 1e-4 : 1e-12;
    for (const std::size_t particles : {2, 16, 64}) {
      Script script = script_for(0, filters);
      for (Tick& tick : script.ticks) tick.threshold = resample_never;
      const Outcome packed(backend, particles, script);
      const auto population = backend->population({filters, particles, 3});
      const auto history = backend->history({filters, particles, 1}, ticks);
      script.history = history.get();
      const Records records = population->advance(*ordinary, script);
      double worst = 0;
      for (std::size_t filter = 0; filter < filters; ++filter) {
        if (population->tallies()[filter].collapsed_at) continue;
        const auto [mean, sd] = records.moments_at(ticks - 1, filter, 0);
        const Records::Moments own = packed.records.moments_at(ticks - 1, filter, 0);
        worst =
            std::max({worst, std::abs(own.mean - mean), std::abs(own.sd * own.sd - sd * sd),
                      std::abs(packed.records.at(ticks - 1, filter).ess - records.at(ticks - 1, filter).ess),
                      std::abs(packed.population->tallies()[filter].log_z() - population->tallies()[filter].log_z())});
      }
      BOOST_TEST(worst < tolerance, backend << ", " << particles << " particles: " << worst);
    }
  }
}

BOOST_AUTO_TEST_CASE(the_earliest_fault_of_the_lowest_filter_is_reported) {
  for (const TestBackend& backend : backends()) {
    Script script = script_for(0, filters);
    for (const auto& [filter, row] : {std::pair(2, 6), {7, 3}, {11, 3}})
      script.filters[filter * InputCount + FaultyRow] = row;
    BOOST_CHECK_EXCEPTION(Outcome(backend, 13, script), ParticleError, [](const ParticleError& error) {
      return error.step == 3 && error.filter == 7 && error.particle == 1;
    });
  }
}

BOOST_AUTO_TEST_SUITE_END()
