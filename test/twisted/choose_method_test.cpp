// The choice among filters, and the guards against a twisted filter that has lost a mode.

#include <boost/test/unit_test.hpp>
#include <shoal/algorithm/filter/choose_method.hpp>

#include "common/messages.hpp"
#include "models/sir.hpp"
#include "models/stochastic_volatility.hpp"
#include "twisted/models.hpp"

using namespace shoal;
using namespace shoal::test;

namespace {

MethodChoice choice_for(const Model& model, const Data& data, MethodChoiceOptions options, std::uint64_t seed = 1) {
  const BoundModel bound(model, data);
  options.run.seed = seed;
  return choose_method(bound, bound.outline().values(), options);
}

std::string name_in(const MethodChoice& choice) { return name_of(choice.method); }

}  // namespace

BOOST_AUTO_TEST_SUITE(choosing_a_method)

BOOST_AUTO_TEST_CASE(takes_the_twisted_filter_with_enough_particles) {
  const examples::StochasticVolatility model;
  const Data data = simulated(model, 600);
  const MethodChoice choice = choice_for(model, data, {.variance = 0.005, .passes = 1000});
  BOOST_TEST(name_in(choice) == "twisted");
  BOOST_TEST(choice.variance <= 1.5 * 0.005);
  BatchFilter batch(BoundModel(model, data), {.particles = choice.particles, .filters = 64, .method = choice.method},
                    {.device = "cpu", .seed = 5});
  batch.advance();
  // The logs of the two variances have errors of 0.37 and 0.18.
  BOOST_TEST(std::abs(std::log(sample_of(batch.log_likelihoods()).variance() / 0.005)) < 3 * 0.41);
}

BOOST_AUTO_TEST_CASE(passes_over_a_twisted_filter_that_loses_modes) {
  const Squared model;
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    const Data data = simulated(model, 200, seed);
    BOOST_TEST(name_in(choice_for(model, data, {.passes = 20'000}, seed)) == "bootstrap");
    BOOST_TEST(name_in(choice_for(model, data, {.particles = 10'000, .passes = 8}, seed)) == "bootstrap");
  }
}

// The state seldom comes near 0, and the observations are so sharp that bootstrap pilots say nothing.
BOOST_AUTO_TEST_CASE(sees_a_second_mode_that_no_pilot_could) {
  struct SeldomAmbiguous : Autoregression {
    SeldomAmbiguous() : Autoregression(2, 0.5) {}
    void observe() override { draw(y, Normal(x * x, 0.2)); }
  } model;
  for (std::uint64_t seed = 1; seed <= 3; ++seed) {
    BOOST_TEST(name_in(choice_for(model, simulated(model, 500, seed), {.particles = 10'000}, seed)) == "bootstrap");
  }
  const HeavyTails one_mode;
  BOOST_TEST(!choice_for(one_mode, simulated(one_mode, 200), {}).pilots.back().flaw.has_value());
}

// The modes come from the move, so each row's likelihood has just one. The twisted filter loses only log 2.
BOOST_AUTO_TEST_CASE(sees_a_mirror_image_of_the_whole_path) {
  struct Mirrored : Model {
    State root = state("root"), x = state("x");
    Observed y = observed("y");

    void initial() override {
      draw(root, Normal(0.3, 3));
      draw(x, Normal(9, 1));
    }
    void move() override {
      draw(x, Normal(root * root, 1));
      draw(root, Normal(root, 0.1));
    }
    void observe() override { draw(y, Normal(x, 1)); }
  } model;
  const Data data = {{"y", {9, 8.2, 9.9, 9.1, 8, 8.8, 10, 9.4}}};
  const std::vector methods = {FilterMethod::Bootstrap, FilterMethod::Twisted};
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    const MethodChoice choice = choice_for(model, data, {.particles = 10'000, .methods = methods}, seed);
    BOOST_TEST(name_in(choice) == "bootstrap");
    BOOST_TEST(choice.pilots.back().flaw.has_value());
  }
}

BOOST_AUTO_TEST_CASE(is_the_same_on_any_number_of_threads) {
  const HeavyTails model;
  const Data data = simulated(model, 100);
  const MethodChoice one = choice_for(model, data, {.passes = 5000, .run = {.threads = 1}});
  const MethodChoice two = choice_for(model, data, {.passes = 5000, .run = {.threads = 2}});
  BOOST_TEST(one.particles == two.particles);
  BOOST_TEST(one.variance == two.variance);
  BOOST_TEST(one.reason == two.reason);
}

BOOST_AUTO_TEST_CASE(runs_no_pilots_if_there_is_nothing_to_choose) {
  const examples::Sir model;
  const MethodChoice choice = choice_for(model, simulated(model, 10), {.particles = 500});
  BOOST_TEST(name_in(choice) == "bootstrap");
  BOOST_TEST(choice.particles == 500U);
  BOOST_TEST(choice.pilots.empty());
}

// Both models are finite, but the second's move has thousands of outcomes.
BOOST_AUTO_TEST_CASE(passes_over_an_exact_filter_that_costs_far_more) {
  const auto method_for = [](double population) {
    examples::Sir model;
    model.population = population;
    return name_in(choice_for(model, {{"time", {1, 2, 3, 4}}, {"B", {1, 2, 1, 0}}}, {.passes = 1000}));
  };
  BOOST_TEST(method_for(2) == "exact");
  BOOST_TEST(method_for(5) == "bootstrap");
}

BOOST_AUTO_TEST_CASE(serves_smooth) {
  const PoissonCounts counts;
  const Squared squared;
  const SmoothOptions options = {.particles = 2000, .run = {.device = "cpu", .seed = 1}};
  BOOST_TEST(name_of(smooth(counts, simulated(counts, 100), options).method) == "twisted");
  BOOST_TEST(name_of(smooth(squared, simulated(squared, 200), options).method) == "bootstrap");
  BOOST_TEST(name_of(smooth(counts, simulated(counts, 20), {.particles = 100, .lag = 3}).method) == "bootstrap");
}

BOOST_AUTO_TEST_CASE(a_twisted_filter_that_is_asked_for_warns_of_lost_modes) {
  const auto warns = [](const auto& result) { return mentions(result.warnings, "follows one mode"); };
  const auto check = [&](const Model& model, std::uint64_t seed, bool expected) {
    const Data data = simulated(model, 100, seed);
    const RunOptions run = {.device = "cpu", .seed = seed};
    BOOST_TEST(warns(filter(model, data, {.particles = 32, .method = FilterMethod::Twisted, .run = run})) == expected);
    BOOST_TEST(warns(smooth(model, data, {.particles = 32, .method = FilterMethod::Twisted, .run = run})) == expected);
    Data panel = data;
    panel.add_text("town", std::vector<std::string>(data.rows(), "Hull"));
    const FilterOptions options = {
        .particles = 32, .method = FilterMethod::Twisted, .data = {.unit = "town"}, .run = run};
    BOOST_TEST(warns(filter_panel(model, panel, options)) == expected);
  };
  for (std::uint64_t seed = 1; seed <= 3; ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    check(Squared(), seed, true);
    check(PoissonCounts(), seed, false);
    check(HeavyTails(), seed, false);
  }
}

BOOST_AUTO_TEST_SUITE_END()
