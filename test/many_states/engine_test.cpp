// The steps that take several ticks: spread loops, repeated steps, means kept on the device, and groups of columns.

#include <numeric>

#include "common/backends.hpp"
#include "common/messages.hpp"
#include "many_states/ring.hpp"

using namespace shoal;

namespace {

constexpr std::size_t cells = 12;

std::vector<std::string> names(std::size_t count) {
  std::vector<std::string> all;
  for (std::size_t k = 0; k < count; ++k) all.push_back(test::element("x", k));
  return all;
}

// A pass that is costly enough to be spread. It draws, but its result is exactly `x`.
Real slowly(const Real& x) {
  Real u = 0;
  repeat_until([&] { return (u = standard_uniform()) < 0.5; });
  return x + floor(u);
}

// Whole-number arithmetic in substeps, with serial sections between two parallel loops.
void mix(Particle& particle) {
  Vector x = particle.get(0, cells);
  const Real start = particle.trace().particle(), offset = particle.trace().filter_input(0);
  for (std::size_t k = 0; k < cells; ++k) x[k] += fmod(start, 5) + static_cast<double>(k);
  Real laps = particle[cells];
  repeat(particle.iteration() + 1, [&](const Real& lap) {
    const Real total = sum(x), step = lap + offset;
    Vector before(cells);
    repeat(cells, [&](const Real& u) { before[u] = x[u] + step; });
    repeat(cells, [&](const Real& u) {
      x[u] = fmod(slowly(x[u] + before[fmod(u + 1, cells)] * u + before[3] + total), 101);
      branch(x[u] > 50, [&] { x[u] -= 7; });
    });
    branch(lap == 1, [&] { x[0] += laps; });
    laps += 1;
  });
  particle.set(0, x);
  particle[cells] = laps;
}

Sampler sampler_of(std::size_t particles, std::size_t columns, const RunOptions& run) {
  Sampler sampler({.particles = particles, .columns = names(columns), .filters = 2, .run = run});
  sampler.set_filter_inputs(std::vector<double>{1, 2});
  return sampler;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(compound_steps)

BOOST_AUTO_TEST_CASE(a_spread_step_computes_what_the_plain_step_does) {
  for (const auto& backend : test::backends()) {
    for (const std::size_t particles : {20, 300}) {
      BOOST_TEST_INFO_SCOPE(backend << ", " << particles << " particles");
      Sampler plain = sampler_of(particles, cells + 1, test::on_cpu()),
              spread = sampler_of(particles, cells + 1, test::on(backend));
      plain.iterate(plain.add_step(mix), 3);
      spread.iterate(spread.add_spread_step(cells, mix), 3);
      BOOST_TEST(spread.plan().stages.size() == 2);
      for (std::size_t k = 0; k <= cells; ++k) BOOST_TEST(spread.population().read(k) == plain.population().read(k));
    }
  }
}

BOOST_AUTO_TEST_CASE(passes_that_depend_on_each_other_are_not_spread) {
  using Pass = std::function<void(Vector&, Real&, const Real&)>;
  const std::vector<Pass> passes = {[](Vector& x, Real&, const Real& u) { x[u] = slowly(x[fmod(u + 1, cells)]); },
                                    [](Vector& x, Real&, const Real& u) { x[fmod(2 * u, cells)] = slowly(u); },
                                    [](Vector& x, Real&, const Real& u) { x[u] = slowly(x[0] + 1); },
                                    [](Vector& x, Real& total, const Real& u) { x[u] = total += slowly(u); }};
  for (const Pass& pass : passes) {
    Sampler sampler = sampler_of(10, cells, test::on_cpu());
    sampler.add_spread_step(cells, [&](Particle& particle) {
      Vector x = particle.get(0, cells);
      Real total = 0;
      repeat(cells, [&](const Real& u) { pass(x, total, u); });
      particle.set(0, x);
    });
    BOOST_TEST(sampler.plan().stages.size() == 1);
  }
}

BOOST_AUTO_TEST_CASE(every_pass_lap_filter_and_tick_has_its_own_draws) {
  Sampler sampler = sampler_of(20'000, cells, test::on_cpu());
  const auto walk = sampler.add_spread_step(cells, [](Particle& particle) {
    Vector x = particle.get(0, cells);
    x[0] += standard_normal();
    repeat(4, [&] { repeat(cells, [&](const Real& u) { x[u] += slowly(standard_normal()); }); });
    x[0] += standard_normal();
    particle.set(0, x);
    particle.record(sum(x));
  });
  BOOST_TEST(sampler.plan().stages.size() == 2);
  const Records records = sampler.iterate(walk, 2);
  BOOST_TEST(std::abs(records.moments_at(0, 0, 0).sd / std::sqrt(4 * cells + 2) - 1) < 0.02);
  BOOST_TEST(std::abs(records.moments_at(1, 0, 0).sd / std::sqrt(8 * cells + 4) - 1) < 0.02);
  BOOST_TEST(records.moments_at(1, 0, 0).sd != records.moments_at(1, 1, 0).sd);
}

BOOST_AUTO_TEST_CASE(a_fault_in_a_spread_loop_names_its_step_filter_and_value) {
  for (const auto& backend : {test::backends().front(), test::backends().back()}) {
    BOOST_TEST_INFO_SCOPE(backend);
    Sampler sampler = sampler_of(300, cells, test::on(backend));
    const auto count = sampler.add_spread_step(cells, [](Particle& particle) {
      Vector x = particle.get(0, cells);
      const Real filter = particle.trace().filter_input(0);
      repeat(10, [&] {
        const Vector before = x;
        repeat(cells, [&](const Real& u) {
          const Real next = slowly(before[fmod(u + 1, cells)] + 1);
          x[u] = checked(next, next != 13 || u != 5 || filter != 2, "the count must be lucky", next);
        });
      });
      particle.set(0, x);
    });
    test::check_error<ParticleError>([&] { sampler.iterate(count, 3); },
                                     {"filter 1, step 1, particle 0", "lucky, but it is 13"});
  }
}

BOOST_AUTO_TEST_CASE(each_pass_of_a_repeated_step_reads_the_means_of_the_last) {
  for (const auto& backend : test::backends()) {
    for (const std::size_t particles : {9, 1001}) {
      BOOST_TEST_INFO_SCOPE(backend << ", " << particles << " particles");
      Sampler sampler = sampler_of(particles, 1, test::on(backend));
      const HistoryPlace means = sampler.reserve_scratch(1);
      const auto start =
          sampler.add_step([](Particle& p) { p[0] = p.trace().particle() * p.trace().filter_input(0); }, {0});
      const auto doubling =
          sampler.add_repeated_step(3,
                                    [&](Particle& p) {
                                      p[0] += p.trace().recall(means.column, static_cast<double>(means.slot), 0);
                                      p.weigh(p.trace().row_input(0) * p.trace().row_input(1) / 100);
                                    },
                                    {0});
      for (const auto step : {start, doubling}) sampler.keep_means(step, means);
      sampler.run({.ticks = {{.stage = start}, {.stage = doubling, .step = 1}}, .record = false});
      const auto size = static_cast<double>(particles);
      for (const std::size_t filter : {0, 1}) {
        BOOST_CHECK_CLOSE(sampler.read("x[0]", filter)[0], 7 * (size - 1) / 2 * static_cast<double>(filter + 1), 1e-3);
        BOOST_CHECK_CLOSE(sampler.log_z(filter), 3 * size / 100, 1e-3);
      }
    }
  }
}

// Group 0 keeps the even particles, and group 1 those below a quarter, or none in filter 1.
BOOST_AUTO_TEST_CASE(each_group_of_columns_is_resampled_by_its_own_weights) {
  for (const auto& backend : test::backends()) {
    for (const std::size_t particles : {16, 600}) {
      BOOST_TEST_INFO_SCOPE(backend << ", " << particles << " particles");
      const auto size = static_cast<double>(particles);
      Sampler sampler = sampler_of(particles, 4, test::on(backend));
      sampler.set_filter_inputs(std::vector<double>{size / 4, 0});
      const ColumnGroups groups(sampler, {{0, 2}, {1}});
      const auto weigh = sampler.add_step([&](Particle& p) {
        const Real place = p.trace().particle();
        p.set(0, Vector(4, place));
        groups.weigh(p, {log(Real(fmod(place, 2) == 0)), log(Real(place < p.trace().filter_input(0)))});
      });
      const auto resample = groups.add_resampling_step(sampler, [](Particle&) {});
      const Records records = sampler.run({.ticks = {{.stage = weigh}, {.stage = resample, .substream = 1}}});
      BOOST_CHECK_CLOSE(sampler.log_z(0), std::log(0.125), 1e-4);
      BOOST_CHECK_CLOSE(records.at(1, 0).increment, std::log(0.125), 1e-4);
      BOOST_CHECK_CLOSE(records.at(1, 0).ess, size / 4, 1e-3);
      BOOST_TEST(sampler.log_z(1) == -INFINITY);
      BOOST_TEST(records.at(1, 1).increment == -INFINITY);
      std::vector<double> even(particles), low(particles), own(particles);
      for (std::size_t i = 0; i < particles; ++i)
        even[i] = static_cast<double>(i - i % 2), low[i] = static_cast<double>(i >> 2);
      std::iota(own.begin(), own.end(), 0);
      BOOST_TEST((sampler.read("x[0]") == even && sampler.read("x[2]") == even));
      BOOST_TEST(sampler.read("x[1]") == low);
      BOOST_TEST(sampler.read("x[3]") == own);
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
