// Every resampling scheme, inside a tick and into a population of another size.

#include <boost/test/unit_test.hpp>
#include <cmath>
#include <numeric>
#include <random>
#include <shoal/backend/cpu/backend.hpp>

#include "backend/common/quantiles.hpp"
#include "backend/harness.hpp"

using namespace shoal;

namespace {

using enum Resampler;
constexpr std::array schemes = {Systematic, Stratified, Multinomial, Residual, ResidualStratified, ResidualSystematic};

using Counts = std::vector<std::vector<double>>;  // [filter][parent]

// Each filter has `weights`, and its own stream. With `children` of 0 a tick resamples; otherwise resample_from().
Counts offspring(const Backend& backend, Resampler scheme, const std::vector<double>& weights, std::size_t filters,
                 std::size_t children = 0) {
  const std::size_t count = weights.size();
  std::unique_ptr<Population> population = backend.population({filters, count, 1});
  std::vector<double> log_weights, places;
  for (std::size_t i = 0; i < filters * count; ++i) {
    log_weights.push_back(std::log(weights[i % count]));
    places.push_back(static_cast<double>(i % count % 4096));
  }
  population->write(Population::log_weights, log_weights);
  population->write(0, places);
  Script script = test::script_of({{.threshold = resample_always}}, filters);
  script.keep_parents = true;
  if (children == 0) {
    const Stage copy = test::traced_stage(backend.precision(), [](Trace& trace) { trace.output(0, trace.column(0)); });
    population->advance(*backend.compile({{copy}, scheme}), script);
  } else {
    std::unique_ptr<Population> resized = backend.population({filters, children, 1});
    resized->resample_from(*population, scheme, script);
    population = std::move(resized);
  }

  const std::vector<std::uint32_t> parents = population->parents();
  const std::vector<double> copied = population->read(0);
  Counts counts(filters, std::vector<double>(count));
  std::size_t strays = 0;
  for (std::size_t i = 0; i < parents.size(); ++i) {
    ++counts[i / population->shape.particles].at(parents[i]);
    strays += copied[i] != parents[i] % 4096 || weights[parents[i]] == 0;
  }
  BOOST_TEST(strays == 0);
  return counts;
}

// No scheme's counts vary more than multinomial ones, so five of those standard errors bound each mean.
void check_unbiased(const Counts& counts, const std::vector<double>& weights, double children) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0), filters = std::ssize(counts);
  double worst = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const double expected = children * weights[i] / total;
    double sum = 0;
    for (const std::vector<double>& own : counts) sum += own[i];
    worst = std::max(worst, std::fabs(sum - expected * filters) / (std::sqrt(expected * filters) + 1));
  }
  BOOST_TEST(worst < 5);
}

// Blocks of very different mass, whole blocks of none, and a few heavy particles.
std::vector<double> uneven(std::size_t count) {
  std::mt19937 random(1);
  std::vector<double> weights(count);
  for (std::size_t i = 0; i < count; ++i) {
    const double level = i / 256 % 7 == 3 || (i > count / 2 && i < count * 3 / 4) ? 0 : std::exp2(i / 256 % 5);
    weights[i] = level * (random() % 1000) * (i % 1013 == 5 ? 300 : 1);
  }
  return weights;
}

template <class Check>
void for_schemes(Check check) {
  for (const auto& backend : test::backends()) {
    for (const Resampler scheme : schemes) {
      BOOST_TEST_INFO_SCOPE(backend << ", scheme " << static_cast<int>(scheme));
      check(*backend, scheme);
    }
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(resampling_schemes)

BOOST_AUTO_TEST_CASE(counts_are_unbiased) {
  for_schemes([](const Backend& backend, Resampler scheme) {
    check_unbiased(offspring(backend, scheme, {0.6, 0.3, 0.1}, 4000), {0.6, 0.3, 0.1}, 3);
    const std::vector<double> weights = uneven(9001);
    check_unbiased(offspring(backend, scheme, weights, 60), weights, 9001);
  });
}

BOOST_AUTO_TEST_CASE(each_scheme_has_its_own_spread) {
  // Of the middle count, whose expectation 1.5 lies from 0.75 to 2.25, worked out by hand for each scheme.
  const std::array variances = {0.25, 0.375, 0.75, 0.375, 0.375, 0.25};
  constexpr std::size_t filters = 4000;
  for_schemes([&](const Backend& backend, Resampler scheme) {
    double squares = 0;
    for (const std::vector<double>& own : offspring(backend, scheme, {0.25, 0.5, 0.25}, filters)) {
      squares += (own[1] - 1.5) * (own[1] - 1.5);
    }
    // A square lies between 0.25 and 2.25, so its sd is at most 1.
    BOOST_TEST(std::fabs(squares / filters - variances[static_cast<int>(scheme)]) < 4 / std::sqrt(filters));
  });
}

BOOST_AUTO_TEST_CASE(equal_weights_are_left_alone_unless_multinomial) {
  for_schemes([](const Backend& backend, Resampler scheme) {
    for (const std::size_t count : {1, 49, 70'001}) {
      const std::vector<double> counts = offspring(backend, scheme, std::vector(count, 1.0 / count), 1)[0];
      const double alone = std::ranges::count(counts, 1), expected = count * std::pow(1 - 1.0 / count, count - 1);
      BOOST_TEST(std::accumulate(counts.begin(), counts.end(), 0.0) == count);
      if (scheme == Multinomial) BOOST_TEST(std::fabs(alone - expected) < 2.5 * std::sqrt(count));
      if (scheme != Multinomial) BOOST_TEST(alone == count);
    }
  });
}

BOOST_AUTO_TEST_CASE(residual_schemes_give_the_whole_parts_outright) {
  const std::vector<double> weights = uneven(40'003);
  const double scale = 40'003 / std::accumulate(weights.begin(), weights.end(), 0.0);
  for (const auto& backend : test::backends()) {
    for (const Resampler scheme : {Residual, ResidualStratified}) {
      BOOST_TEST_INFO_SCOPE(backend << ", scheme " << static_cast<int>(scheme));
      const std::vector<double> counts = offspring(*backend, scheme, weights, 1)[0];
      double fewest = 0, most = 0;
      for (std::size_t i = 0; i < counts.size(); ++i) {
        // A single-precision weight is rounded to 2^-24 of the largest in its block, here of at most 200 children.
        fewest = std::min(fewest, counts[i] - std::floor(weights[i] * scale - 1e-3));
        most = std::max(most, counts[i] - std::floor(weights[i] * scale + 1e-3));
      }
      BOOST_TEST(fewest == 0);
      BOOST_TEST((most <= 2) == (scheme == ResidualStratified));  // a residual meets two strata at most
    }
  }
}

BOOST_AUTO_TEST_CASE(multinomial_counts_are_poisson_in_light_and_heavy_blocks) {
  for (const auto& backend : test::backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    // In turn, blocks expect 128, 384 and 640 children, which is more than a device counts in local memory.
    constexpr std::size_t parents = 256 * 3 * 100;
    std::vector<double> weights(parents);
    for (std::size_t i = 0; i < parents; ++i) weights[i] = 0.5 + static_cast<double>(i / 256 % 3);
    const std::vector<double> counts = offspring(*backend, Multinomial, weights, 1, parents * 3 / 2)[0];
    std::array<double, 3> dispersions = {};
    for (std::size_t i = 0; i < parents; ++i) {
      dispersions[i / 256 % 3] += std::pow(counts[i] - weights[i], 2) / weights[i] * 3 / parents;
    }
    // For a Poisson count of mean m, such a term has a mean of 1 and a variance of 2 + 1 / m.
    for (const double dispersion : dispersions)
      BOOST_TEST(std::fabs(dispersion - 1) < 4 * std::sqrt(4.0 * 3 / parents));
  }
}

BOOST_AUTO_TEST_CASE(one_particle_may_hold_all_the_weight) {
  for_schemes([](const Backend& backend, Resampler scheme) {
    std::vector<double> weights(20'000);
    weights[12'345] = 1;
    BOOST_TEST(offspring(backend, scheme, weights, 1)[0][12'345] == 20'000);
  });
}

BOOST_AUTO_TEST_CASE(a_block_may_have_more_children_than_16_bits_count) {
  std::vector<double> weights(200'000, 0.1);
  std::fill_n(&weights[1024], 256, 700.0);
  for_schemes([&](const Backend& backend, Resampler scheme) {
    for (const std::size_t children : {0, 200'000}) {
      check_unbiased(offspring(backend, scheme, weights, 1, children), weights, 200'000);
    }
  });
}

// A GPU's grid has at most 65,535 rows, so its driver must split the launch. This resizes, since a tick of such small
// filters runs in the resident kernel, which has one row.
BOOST_AUTO_TEST_CASE(a_batch_may_have_very_many_filters) {
  const auto& backend = test::backends().back();
  const Counts counts = offspring(*backend, Residual, {0.75, 0.25}, 66'000, 2);
  BOOST_TEST(std::ranges::all_of(counts, [](const std::vector<double>& own) { return own[0] >= 1; }));
  check_unbiased(Counts(counts.end() - 400, counts.end()), {0.75, 0.25}, 2);
}

BOOST_AUTO_TEST_CASE(a_population_grows_and_shrinks) {
  for_schemes([](const Backend& backend, Resampler scheme) {
    if (scheme != Multinomial)
      BOOST_CHECK((offspring(backend, scheme, {0.25, 0.75}, 1, 8)[0] == std::vector{2.0, 6.0}));
    const std::vector<double> weights = uneven(3001);
    for (const std::size_t children : {100, 20'011}) {
      check_unbiased(offspring(backend, scheme, weights, 20, children), weights, static_cast<double>(children));
    }
  });
}

// Column 0 is each particle's founder. Some ticks resample, some never do, and some find that they need not.
BOOST_AUTO_TEST_CASE(lines_of_descent_are_those_of_the_founders) {
  const auto check = [](const Backend& backend, std::size_t count, bool starts_uneven, Resampler scheme = Multinomial,
                        std::size_t size = 1) {
    const Stage stage = test::traced_stage(backend.precision(), [](Trace& trace) {
      trace.output(0, trace.column(0));
      trace.weigh(standard_uniform());
    });
    const auto program = backend.compile({{stage}, scheme});
    const auto population = backend.population({1, count, 1});
    population->write(0, test::tabulate(count, [&](std::size_t i) { return static_cast<double>(i - i % size); }));
    const std::vector<double> first = starts_uneven ? uneven(count) : std::vector<double>(count, 1);
    population->write(Population::log_weights,
                      test::tabulate(count, [&](std::size_t i) { return std::log(first[i]); }));
    Families families(count, size);
    std::uint32_t step = 0;
    for (const std::vector<double>& thresholds : {std::vector{0.0}, {1, 0.01, 1}, {0, 0.99, 1, 0}}) {
      Script script = test::script_of({});
      for (const double threshold : thresholds) script.ticks.push_back({.step = step++, .threshold = threshold});
      script.families = &families;
      population->advance(*program, script);

      const std::vector<double> founders = population->read(0), logs = population->read(Population::log_weights);
      std::vector<std::uint32_t> starts(families.starts.size());
      std::vector<double> masses(count);
      for (std::size_t i = 0; i < count; ++i) {
        if (i == 0 || founders[i] != founders[i - 1]) starts[i / 32] |= 1U << i % 32;
        masses[static_cast<std::size_t>(founders[i])] += std::exp(logs[i]);
      }
      const double squares = std::inner_product(masses.begin(), masses.end(), masses.begin(), 0.0);
      BOOST_CHECK(families.starts == starts);
      // Each particle's mass is cut to a whole number, and a square doubles a relative error.
      const double total = std::reduce(masses.begin(), masses.end());
      const double cut = static_cast<double>(count) * std::exp(std::ranges::max(logs)) / heaviest_mass(count) / total;
      BOOST_TEST(population->squared_shares(families) == squares / (total * total),
                 boost::test_tools::tolerance(2 * cut + (backend.precision() == Precision::Single ? 1e-6 : 1e-12)));
    }
    BOOST_CHECK_THROW(population->squared_shares(Families(count + 32)), InputError);
  };
  for (const auto& backend : test::backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    for (const std::size_t count : {1, 64, 333}) check(*backend, count, false);
    check(*backend, 20'011, true);
    check(*backend, 1500, true, Residual, 7);
    check(*backend, 1500, true, ResidualStratified, 40);
  }
  check(*cpu_backend(Precision::Double, 3), 200'003, true);
}

BOOST_AUTO_TEST_CASE(a_lone_child_falls_at_the_same_share_however_many_its_parents) {
  for_schemes([](const Backend& backend, Resampler scheme) {
    const auto parent_among = [&](std::size_t parents) {
      const auto all = backend.population({2, parents, 1}), one = backend.population({2, 1, 1});
      one->resample_from(*all, scheme, test::script_of({{}}, 2));
      return one->parents();
    };
    const std::vector<std::uint32_t> coarse = parent_among(1 << 20), fine = parent_among(3 << 20);
    for (const std::size_t filter : {0, 1}) BOOST_TEST(fine[filter] / 3 == coarse[filter]);
  });
}

BOOST_AUTO_TEST_CASE(threads_change_nothing_and_backends_agree_to_rounding) {
  const std::vector<double> weights = uneven(300'007);
  for_schemes([&](const Backend& backend, Resampler scheme) {
    const std::vector<double> counts = offspring(backend, scheme, weights, 1)[0];
    for (const InstructionSet instructions : instruction_sets()) {
      const auto alone = offspring(*cpu_backend(backend.precision(), 1, instructions), scheme, weights, 1)[0];
      const auto shared = offspring(*cpu_backend(backend.precision(), 5, instructions), scheme, weights, 1)[0];
      BOOST_CHECK(alone == shared);
      // Rounding may move a child to a neighbour, or a whole part to the residuals. Other draws would move hundreds.
      double ahead = 0, furthest = 0;
      for (std::size_t i = 0; i < counts.size(); ++i)
        furthest = std::max(furthest, std::fabs(ahead += counts[i] - alone[i]));
      BOOST_TEST(furthest <= 8);
    }
  });
}

BOOST_AUTO_TEST_SUITE_END()
