// Weights, resampling, moments and bookkeeping, on every backend.

#include <algorithm>
#include <random>
#include <shoal/backend/cpu/backend.hpp>
#include <shoal/trace/math.hpp>
#include <thread>

#include "backend/harness.hpp"
#include "backend/sorted_quantiles.hpp"
#include "common/checks.hpp"
#include "common/messages.hpp"

using namespace shoal;
using namespace shoal::test;

namespace {

using Parents = std::vector<std::uint32_t>;
constexpr double inf = INFINITY;
constexpr std::size_t log_weights = Population::log_weights;

enum : std::uint32_t { Weigh, Stay, Walk };

// Column 0 is a state. Column 1 is the log factor of Weigh, and Stay sets it to the log weight that it sees.
Plan filter_plan(Precision precision) {
  const auto weigh = [](Trace& trace) {
    trace.output(0, trace.column(0));
    trace.output(1, trace.column(1));
    trace.weigh(trace.column(1));
  };
  const auto stay = [](Trace& trace) {
    trace.output(0, trace.column(0));
    trace.output(1, trace.log_weight());
  };
  const auto walk = [](Trace& trace) {
    const Real x = trace.column(0) + trace.filter_input(0) * standard_normal(), y = trace.row_input(0);
    trace.output(0, x);
    trace.output(1, trace.column(1) + x);
    trace.weigh(select(isnan(y), 0, -0.5 * square(x - y) - 0.9189385332046727));
  };
  return {
      {traced_stage(precision, weigh, {0}), traced_stage(precision, stay, {0}), traced_stage(precision, walk, {0, 1})}};
}

struct Filters {
  Filters(const TestBackend& backend, std::size_t particles, std::size_t filters = 1)
      : program(program_for<filter_plan>(backend)), population(backend->population({filters, particles, 2})) {}

  Population* operator->() const { return population.get(); }

  Records tick(std::vector<Tick> ticks) const {
    Script script = script_of(std::move(ticks), population->shape.filters);
    script.row_inputs = script.filter_inputs = 1;
    script.rows.resize(script.ticks.size());
    script.filters.resize(population->shape.filters);
    script.keep_parents = true;
    return run(script);
  }
  Records run(const Script& script) const { return population->advance(program, script); }

  Values weights() const {
    Values w = population->read(log_weights);
    const double top = std::ranges::max(w);
    double total = 0;
    for (double& x : w) total += x = std::exp(x - top);
    for (double& x : w) x /= total;
    return w;
  }

  // All that the filter is.
  Values state(std::size_t filter = 0) const {
    Values all = {population->tallies()[filter].log_z()};
    for (const std::size_t column : {std::size_t{0}, std::size_t{1}, log_weights}) {
      std::ranges::copy(population->read(column, filter), std::back_inserter(all));
    }
    return all;
  }

  const CompiledPlan& program;
  std::unique_ptr<Population> population;
};

Values logs_of(Values weights) {
  for (double& x : weights) x = std::log(x);
  return weights;
}

Parents systematic(const TestBackend& backend, const Values& logs, double uniform) {
  const Filters filter(backend, logs.size());
  filter->write(log_weights, logs);
  filter.tick({{.stage = Stay, .threshold = resample_always, .uniform = uniform}});
  return filter->parents();
}

// Steps `first` to `last` of a noisy walk. They resample now and then, always at some, and one has no observation.
Script walk(std::uint32_t first, std::uint32_t last, std::size_t filters = 1) {
  Script script = script_of({}, filters);
  script.row_inputs = script.filter_inputs = 1;
  script.filters.assign(filters, 0.7);
  for (std::uint32_t step = first; step < last; ++step) {
    script.ticks.push_back({.stage = Walk, .step = step, .threshold = step % 5 == 4 ? 1 : 0.6, .neutral = step == 6});
    script.rows.push_back(step == 6 ? NAN : 2 * std::sin(step));
  }
  return script;
}

Values flattened(const Records& records, std::size_t filter = 0) {
  Values all;
  for (std::size_t tick = 0; tick < records.entries.size() / records.filters; ++tick) {
    const Records::Entry& entry = records.at(tick, filter);
    all.insert(all.end(), {entry.increment, entry.ess, entry.resampled ? 1.0 : 0.0});
    for (std::size_t k = 0; k < records.monitors; ++k) {
      all.insert(all.end(), {records.moments_at(tick, filter, k).mean, records.moments_at(tick, filter, k).sd});
    }
  }
  return all;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(populations)

BOOST_AUTO_TEST_CASE(very_small_likelihoods_keep_their_ratios) {
  for (const auto& backend : backend_variants()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const Filters filter(backend, 3);
    filter->write(1, Values{-1000, -1001, -1002});
    const Records records = filter.tick({{.stage = Weigh}});
    check_within(filter.weights(), {0.66524096, 0.24472847, 0.09003057}, 1e-8);
    check_within({records.at(0).ess}, {1.95869865}, 1e-8 + 8 * backend.epsilon());
    check_within({records.at(0).increment}, {-1000.69100632}, 1e-8 + 1000 * backend.epsilon());
  }
}

BOOST_AUTO_TEST_CASE(weights_multiply_until_a_resampling) {
  for (const auto& backend : backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const double tolerance = 1e-8 + 8 * backend.epsilon();
    const Filters filter(backend, 2);
    filter->write(1, logs_of({0.8, 0.2}));
    filter.tick({{.stage = Weigh}});
    filter->write(1, logs_of({0.1, 0.4}));
    BOOST_TEST(!filter.tick({{.stage = Weigh, .threshold = 0.7}}).at(0).resampled);  // the ESS is 1.47
    check_within({filter->tallies()[0].log_z()}, {-2.52572864}, tolerance);
    check_within(filter.weights(), {0.5, 0.5}, tolerance);

    filter->write(log_weights, logs_of({8, 2}));
    BOOST_TEST(filter.tick({{.stage = Stay}}).at(0).increment == 0);
    check_within(filter->read(1), logs_of({1.6, 0.4}), tolerance);
    BOOST_TEST(filter->parents() == (Parents{0, 1}));
    BOOST_TEST(filter.tick({{.stage = Stay, .threshold = 0.75}}).at(0).resampled);
    BOOST_TEST(filter->read(1) == (Values{0, 0}));

    filter->write(1, Values{-inf, std::log(1.0 / 32)});
    check_within({filter.tick({{.stage = Weigh}}).at(0).increment}, {std::log(1.0 / 64)}, tolerance);
    BOOST_TEST(filter.weights() == (Values{0, 1}));
  }
}

BOOST_AUTO_TEST_CASE(a_missing_observation_adds_exactly_nothing) {
  for (const auto& backend : backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const Filters filter(backend, 40'000);
    Script script = walk(0, 2);
    script.filters = {1}, script.rows = {NAN, 0}, script.ticks[0].neutral = true;
    BOOST_TEST(filter.run(script).at(0).increment == 0);
    // The weights' relative variance is 3 / sqrt(5) - 1, so this is five standard errors.
    check_within({filter->tallies()[0].log_z()}, {-1.468245}, 0.015);
  }
}

BOOST_AUTO_TEST_CASE(a_collapse_ends_only_its_own_filter) {
  for (const auto& backend : backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const Filters batch(backend, 300, 3), alone(backend, 300);
    Script script = walk(0, 5, 3);
    script.rows.insert(script.rows.end(), {0, 0, inf, 0, 0});
    script.data_sets = {0, 1, 0};
    const Records records = batch.run(script);
    BOOST_TEST((records.at(2, 1).increment == -inf && records.at(2, 1).ess == 0));
    BOOST_TEST((std::isnan(records.at(3, 1).increment) && std::isnan(records.moments_at(3, 1, 0).mean)));
    BOOST_TEST(batch->tallies()[1].collapsed_at.value_or(0) == 2U);
    BOOST_TEST(batch->tallies()[1].log_z() == -inf);
    BOOST_TEST(flattened(records) == flattened(alone.run(walk(0, 5))));
    BOOST_TEST(std::isnan(batch.run(walk(5, 6, 3)).at(0, 1).ess));
    BOOST_TEST(batch->tallies()[1].collapsed_at.value_or(0) == 2U);

    alone->write(log_weights, Values(300, -inf));
    BOOST_TEST(alone.run(walk(9, 10)).at(0).increment == -inf);
    alone->reset();
    BOOST_TEST(alone.tick({{.stage = Stay}}).at(0).ess == 300);
    BOOST_TEST(alone->tallies()[0].log_z() == 0);
  }
}

BOOST_AUTO_TEST_CASE(many_increments_lose_nothing_to_rounding) {
  for (const auto& backend : backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const Filters filter(backend, 2);
    filter->write(1, Values(2, -1.4189385));
    const Records records = filter.tick(std::vector<Tick>(100'000, {.stage = Weigh, .threshold = resample_always}));
    check_within({filter->tallies()[0].log_z()}, {1e5 * records.at(0).increment}, 1e-8);
    check_within({records.at(0).increment}, {-1.4189385}, 2 * backend.epsilon());
  }
}

BOOST_AUTO_TEST_CASE(equal_weights_have_a_full_sample_size) {
  for (const auto& backend : backend_variants()) {
    BOOST_TEST_INFO_SCOPE(backend);
    for (const std::size_t n : {1, 2, 255, 257, 991, 65537}) BOOST_TEST(Filters(backend, n).tick({{}}).at(0).ess == n);
  }
}

BOOST_AUTO_TEST_CASE(systematic_resampling_is_right_at_the_edges) {
  for (const auto& backend : backend_variants()) {
    BOOST_TEST_INFO_SCOPE(backend);
    BOOST_TEST(systematic(backend, logs_of({0.5, 0.5, 0, 0}), 1) == (Parents{0, 0, 1, 1}));
    BOOST_TEST(systematic(backend, logs_of({0, 0.5, 0.5, 0}), 0) == (Parents{1, 1, 2, 2}));
    BOOST_TEST(systematic(backend, logs_of({0, 0.25, 0, 0, 0, 0, 0.75, 0}), 0.3) == (Parents{1, 1, 6, 6, 6, 6, 6, 6}));
    for (const std::size_t n : {10, 49, 5000}) {
      Parents each(n);
      std::iota(each.begin(), each.end(), 0);
      for (const double u : {0.0, 1.0}) BOOST_TEST(systematic(backend, Values(n, -std::log(n)), u) == each);
    }
    for (const std::uint32_t heavy : {0, 4321, 9999}) {
      const Values logs = tabulate(10'000, [&](auto i) { return i == heavy ? 0 : -500; });
      BOOST_TEST(systematic(backend, logs, 0.5) == Parents(10'000, heavy));
    }

    const Filters filter(backend, 4);
    filter->write(0, Values{0, 1, 2, 3});
    filter->write(log_weights, logs_of({0.75, 0.25, 0, 0}));
    const Records records = filter.tick({{.stage = Stay, .threshold = resample_always, .uniform = 0.5}});
    BOOST_TEST(filter->read(0) == (Values{0, 0, 0, 1}));
    BOOST_TEST((records.at(0).ess == 4 && records.moments_at(0, 0, 0).mean == 0.25));
  }
}

BOOST_AUTO_TEST_CASE(systematic_resampling_counts_past_single_precision) {
  for (const auto& backend : backends()) {
    if (!backend.single()) continue;
    BOOST_TEST_INFO_SCOPE(backend);
    const Parents all = systematic(backend, Values((1 << 24) + 1, 0), 0.999);
    const auto skips = [](std::uint32_t a, std::uint32_t b) { return b != a + 1; };
    BOOST_TEST((all[0] == 0 && std::adjacent_find(all.data(), &all.back() + 1, skips) == &all.back() + 1));
    Values logs(5'000'000, 0);
    logs.resize(7'000'000, -inf);
    BOOST_TEST(systematic(backend, logs, 1).back() == 4'999'999U);
  }
}

BOOST_AUTO_TEST_CASE(resampling_and_moments_match_naive_sums) {
  for (const auto& backend : backend_variants()) {
    for (const double spread : {0.5, 3.0, 8.0}) {
      BOOST_TEST_INFO_SCOPE(backend << ", spread " << spread);
      const std::size_t n = 9001;
      std::mt19937 random(5);
      std::normal_distribution<> normal;
      const auto dead = [](std::size_t i) { return i % 7 == 0 || (i > 2000 && i < 3500); };
      const Filters filter(backend, n);
      filter->write(0, tabulate(n, [&](auto i) { return dead(i) ? NAN : 0.001 * i + normal(random); }));
      filter->write(1, tabulate(n, [&](auto i) { return dead(i) ? -inf : spread * normal(random) - 0.001 * i; }));
      const Records records = filter.tick({{.stage = Weigh}});

      const Values w = filter.weights(), x = filter->read(0);
      long double mean = 0, variance = 0, squares = 0;
      for (std::size_t i = 0; i < n; ++i) mean += dead(i) ? 0 : w[i] * x[i], squares += w[i] * w[i];
      for (std::size_t i = 0; i < n; ++i) variance += dead(i) ? 0 : w[i] * (x[i] - mean) * (x[i] - mean);
      // A block's weights are rounded to 2^-23 or 2^-48 of its largest.
      const double error = backend.single() ? 2e-5 : 1e-12;
      check_within(
          {records.moments_at(0, 0, 0).mean, records.moments_at(0, 0, 0).sd, double(records.at(0).ess * squares)},
          {double(mean), std::sqrt(double(variance)), 1}, error);

      filter.tick({{.stage = Stay, .threshold = resample_always, .uniform = 0.37}});
      const Parents parents = filter->parents();
      const Values moved = filter->read(0);
      Values through(n);
      std::partial_sum(w.begin(), w.end(), through.begin());
      int wrong = 0;
      for (std::size_t child = 0; child < n; ++child) {
        const std::size_t parent = parents[child];
        const double point = (child + 0.37) / n;
        wrong += dead(parent) || moved[child] != x[parent] || point > through[parent] + error / 10 ||
                 point < through[parent] - w[parent] - error / 10;
      }
      BOOST_TEST(wrong == 0);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_small_spread_far_from_zero_keeps_its_digits) {
  for (const auto& backend : backend_variants()) {
    BOOST_TEST_INFO_SCOPE(backend);
    for (const double base : {100.0, 1e6 + 100}) {
      for (const std::size_t n : {2, 1024}) {
        const Filters filter(backend, n);
        filter->write(0, tabulate(n, [&](auto i) { return i < n / 2 ? base : base + 2; }));
        filter->write(1, logs_of(tabulate(n, [&](auto i) { return i < n / 2 ? 0.9 : 0.1; })));
        const Records::Moments moments = filter.tick({{.stage = Weigh}}).moments_at(0, 0, 0);
        check_within({moments.mean - base, moments.sd}, {0.2, 0.6}, backend.single() ? 2e-6 : 1e-9);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(copies_of_one_particle_move_apart) {
  for (const auto& backend : backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const Filters filter(backend, 4);
    filter->write(log_weights, logs_of({1, 0, 0, 0}));
    filter.run(walk(4, 5));
    Values x = filter->read(0);
    std::ranges::sort(x);
    BOOST_TEST((std::ranges::adjacent_find(x) == x.end()));
  }
}

BOOST_AUTO_TEST_CASE(a_filter_can_be_stopped_copied_and_restored) {
  for (const auto& backend : backends()) {
    for (const std::size_t n : {100, 3001}) {
      BOOST_TEST_INFO_SCOPE(backend << ", " << n << " particles");
      const Filters whole(backend, n), stepped(backend, n), copy(backend, n, 2), restored(backend, n);
      const Values expected = flattened(whole.run(walk(0, 100)));
      Values found = flattened(stepped.run(walk(0, 40)));
      const Values at_40 = stepped.state();

      const Population::Transfer transfer = {.from = 0, .to = 1};
      copy->copy_filters(*stepped.population, {&transfer, 1});
      Script rest = walk(40, 100, 2);
      rest.streams = {5, 0}, rest.record = false;
      BOOST_TEST(copy.run(rest).entries.empty());
      BOOST_TEST(copy.state(1) == whole.state());
      BOOST_TEST(stepped.state() == at_40);

      for (const std::size_t k : {std::size_t{0}, std::size_t{1}, log_weights}) restored->write(k, stepped->read(k));
      restored->set_tallies(stepped->tallies());
      restored.run(walk(40, 100));
      BOOST_TEST(restored.state() == whole.state());

      for (std::uint32_t step = 40; step < 100; ++step) {
        std::ranges::copy(flattened(stepped.run(walk(step, step + 1))), std::back_inserter(found));
      }
      BOOST_TEST(found == expected);
      BOOST_TEST(stepped.state() == whole.state());
    }
  }
}

BOOST_AUTO_TEST_CASE(a_filter_is_the_same_in_any_batch) {
  for (const auto& backend : backends()) {
    for (const auto& [n, filters] : {std::pair(77, 300), std::pair(20'000, 3)}) {
      BOOST_TEST_INFO_SCOPE(backend << ", " << n << " particles");
      const Filters batch(backend, n, filters), alone(backend, n);
      Script script = walk(0, 20, filters), own = walk(0, 20);
      own.streams = {script.streams[2] = 1ULL << 40}, own.filters = {script.filters[2] = 1.5};
      for (double& y : own.rows) script.rows.push_back(y += 1);
      script.data_sets.resize(filters);
      script.data_sets[2] = 1;
      BOOST_TEST(flattened(batch.run(script), 2) == flattened(alone.run(own)));
      BOOST_TEST(batch.state(2) == alone.state());
      BOOST_TEST(batch.state(0) != batch.state(1));
    }
  }
}

BOOST_AUTO_TEST_CASE(the_thread_count_changes_no_bit) {
  for (const Precision precision : {Precision::Double, Precision::Single}) {
    Values expected;
    for (const std::size_t threads : {1, 2, 7, 16}) {
      const Filters filter({cpu_backend(precision, threads)}, 100'003);
      Values found = flattened(filter.run(walk(0, 25)));
      std::ranges::copy(filter.state(), std::back_inserter(found));
      if (threads == 1) expected = found;
      BOOST_TEST((found == expected), threads << " threads");
    }
  }
}

BOOST_AUTO_TEST_CASE(threads_may_share_a_backend) {
  for (const auto& backend : backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const Values expected = flattened(Filters(backend, 30'000).run(walk(0, 30)));
    std::vector<Values> found(8);
    std::vector<std::thread> threads;
    threads.reserve(found.size());
    for (Values& own : found) threads.emplace_back([&] { own = flattened(Filters(backend, 30'000).run(walk(0, 30))); });
    for (std::thread& thread : threads) thread.join();
    BOOST_TEST(std::ranges::count(found, expected) == 8);
  }
}

BOOST_AUTO_TEST_CASE(quantiles_are_those_of_a_sort) {
  for (const auto& backend : backend_variants()) {
    BOOST_TEST_INFO_SCOPE(backend);
    for (const std::size_t particles : {1, 2, 31, 100, 1025, 20'001}) check_quantiles(*backend, 1, particles);
    check_quantiles(*backend, 3, 777);
  }
  for (const std::size_t threads : {1, 3}) check_quantiles(*cpu_backend(Precision::Double, threads), 1, 400'000, 2);
}

BOOST_AUTO_TEST_CASE(quantiles_pass_by_what_has_no_weight) {
  for (const auto& backend : backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const auto population = backend->population({2, 300, 1});
    population->write(0, tabulate(600, [](std::size_t i) { return i == 7 ? NAN : static_cast<double>(i); }));
    const auto range = [&](const Values& shares) { return population->quantiles({{0}}, {{0, 1}}, shares); };
    BOOST_TEST((std::isnan(range({})[0]) && std::isnan(range({1, 1})[1]) && std::isnan(range({0, 0})[0])));
    BOOST_TEST(range({0, 1}) == (Values{300, 599}), boost::test_tools::per_element());
    population->write(log_weights, tabulate(600, [](std::size_t i) { return i < 10 || i >= 300 ? -inf : -1e30; }));
    BOOST_TEST(range({1, 1}) == (Values{10, 299}), boost::test_tools::per_element());
    BOOST_TEST(population->head(3) == (Values{0, 1, 2}), boost::test_tools::per_element());
    BOOST_CHECK_THROW(range({1}), InputError);
    BOOST_CHECK_THROW(population->quantiles({{1}}, {{0.5}}), InputError);
    BOOST_CHECK_THROW(population->quantiles({{0}}, {{1.5}}), InputError);
  }
}

BOOST_AUTO_TEST_CASE(any_run_of_places_is_read_and_written) {
  for (const auto& backend : backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const auto population = backend->population({5000, 3, 2});  // more than one piece of a device's, with its padding
    Values expected(15'000), found(14'000);
    std::iota(expected.begin() + 4, expected.end() - 2, 1);
    population->write_at(1, 4, std::span(expected).subspan(4, 14'994));
    BOOST_TEST((population->read(1) == expected && population->read(0) == Values(15'000)));
    population->read_at(1, 998, found);
    BOOST_TEST(std::ranges::equal(found, std::span(expected).subspan(998, 14'000)));
    check_error<InputError>([&] { population->read_at(1, 1001, found); }, {"no such particles"});
    check_error<InputError>([&] { population->write_at(log_weights, 4, Values{NAN}); }, {"particle 1"});
  }
}

BOOST_AUTO_TEST_CASE(the_head_has_the_start_of_each_column) {
  for (const auto& backend : backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    for (const Shape& shape : {Shape{1, 3, 1}, {2, 3, 4}, {1, 300, 5}, {1, 5000, 3}}) {
      const auto population = backend->population(shape);
      Values expected;
      for (std::size_t c = 0; c < shape.columns; ++c) {
        const Values column = tabulate(shape.filters * shape.particles, [&](std::size_t i) { return 10.0 * i + c; });
        population->write(c, column);
        expected.insert(expected.end(), column.begin(), column.begin() + 2);
      }
      BOOST_TEST(population->head(2) == expected, boost::test_tools::per_element());
    }
  }
}

BOOST_AUTO_TEST_CASE(bad_requests_are_refused) {
  for (const auto& backend : backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    check_error<InputError>([&] { backend->population({.particles = 0}); }, {"particles must be at least 1"});
    check_error<InputError>([&] { backend->population({1000, max_particles, 1000}); }, {"needs", "bytes", "available"});
    check_error<InputError>([&] { backend->history({1, 1 << 20, 1}, 1ULL << 40); }, {"needs", "bytes", "available"});
    const Filters filter(backend, 4);
    check_error<InputError>([&] { filter->write(log_weights, Values{0, NAN, 0, 0}); }, {"particle 1", "log weight"});
    check_error<InputError>([&] { filter->write(0, Values{1}); }, {"1 values were given for 4"});
    check_error<InputError>([&] { filter->read(2); }, {"no such column"});
    check_error<InputError>([&] { filter.tick({{.stage = 3}}); }, {"a stage that the plan lacks"});
    check_error<InputError>([&] { filter->copy_filters(*Filters(backend, 5).population, {}); }, {"same backend"});
    BOOST_TEST(filter.tick(std::vector<Tick>{}).entries.empty());
  }
}

BOOST_AUTO_TEST_SUITE_END()
