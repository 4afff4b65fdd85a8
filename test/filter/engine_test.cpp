// The bookkeeping of Sampler and of the filters, simulations and forecasts on it.

#include <random>
#include <shoal/backend/choice.hpp>
#include <thread>

#include "algorithm/common/picks.hpp"
#include "common/backends.hpp"
#include "common/messages.hpp"
#include "common/reference.hpp"
#include "filter/kalman.hpp"
#include "io/scratch.hpp"
#include "models/seir.hpp"
#include "models/sir.hpp"
#include "models/stochastic_volatility.hpp"

using namespace shoal;
using examples::LocalLevel;
using test::check_error;
using test::Sample;
using Values = std::vector<double>;
namespace tt = boost::test_tools;

namespace {

// A fixed state of 0 or 1, whose likelihoods and look-ahead are given by the data.
struct Coin : Model {
  State x = state("x");
  Input likelihood_0 = input("l0"), likelihood_1 = input("l1"), guess_0 = input("g0"), guess_1 = input("g1");

  Coin() { start_at(0); }
  void initial() override { draw(x, Bernoulli(0.5)); }
  void observe() override { factor(log(select(x == 0, likelihood_0, likelihood_1))); }
  void look_ahead() override { factor(log(select(x == 0, guess_0, guess_1))); }
};

struct Walk : Model {
  Parameter reach = parameter("reach", 100);
  State x = state("x");
  Observed y = observed("y");
  Derived twice = derived("twice");

  void initial() override { draw(x, Normal(0, 1)); }
  void move() override { draw(x, Normal(x, sqrt(dt()))); }
  void observe() override { draw(y, TruncatedNormal(x, 1, -reach, reach)); }
  void derive() override { twice = 2 * x; }
};

Data rows_of(const Data& data, std::size_t first, std::size_t last) {
  std::vector<std::size_t> places;
  while (first < last) places.push_back(first++);
  return data.select(places);
}

void check_same(const FilterResult& a, const FilterResult& b) {
  BOOST_TEST(a.log_likelihood == b.log_likelihood);
  BOOST_TEST((a.increments == b.increments && a.ess == b.ess && a.times == b.times));
  BOOST_TEST((a.filtered[0].mean == b.filtered[0].mean && a.filtered[0].quantiles == b.filtered[0].quantiles));
}

// Runs a job that is stopped at its first chance, and resumed, until it ends.
template <class Options, class Job>
auto with_interruptions(Options options, const std::string& path, Job job) {
  options.run.progress = [](const Progress&) { request_stop(); };
  for (int stops = 0;; ++stops, options.run.seed.reset()) {
    clear_stop_request();
    options.checkpoint = Checkpoint(path, 60, true);
    try {
      auto result = job(options);
      clear_stop_request();
      BOOST_TEST(stops > 0);
      return result;
    } catch (const Interrupted&) {
    }
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(engine)

BOOST_AUTO_TEST_CASE(a_sampler_keeps_weights_and_untouched_columns) {
  Sampler sampler({.particles = 2, .columns = {"place", "kept"}, .threshold = resample_never});
  const auto start = sampler.add_step([](Particle& p) { p["place"] = p.trace().particle(), p["kept"] = 7; });
  const auto weigh = sampler.add_step(
      [](Particle& p) {
        branch(
            p[0] == 0, [&] { p.weigh(log(p.trace().row_input(0))); }, [&] { p.weigh(log(p.trace().row_input(1))); });
      },
      {0});
  sampler.iterate(start);
  const Records records =
      sampler.run({{{.stage = weigh, .step = 1}, {.stage = weigh, .step = 2}}, 2, {0.8, 0.2, 0.1, 0.4}});
  BOOST_TEST(sampler.log_z() == -2.52572864, tt::tolerance(1e-8));
  BOOST_TEST(sampler.weights()[0] == 0.5, tt::tolerance(1e-12));
  BOOST_TEST(records.moments_at(0, 0, 0).mean == 0.2, tt::tolerance(1e-12));
  BOOST_TEST(sampler.read("kept") == Values({7, 7}), tt::per_element());
  check_error<InputError>([&] { sampler.read("x"); }, {"'x'", "place and kept"});
  check_error<InputError>([] { Sampler({.particles = 0}); }, {"at least 1"});
  check_error<InputError>([] { Sampler({.particles = 1, .threshold = 50}); }, {"threshold", "50"});
  check_error<InputError>(
      [] {
        filter(LocalLevel(), test::nile(), {.particles = 4'000'000'000, .replicates = 1000, .run = {.device = "cpu"}});
      },
      {"bytes", "available"});
}

BOOST_AUTO_TEST_CASE(copies_repeat_and_forks_do_not) {
  for (const auto& backend : test::backends()) BOOST_TEST_CONTEXT(backend) {
      if (!backend->name().starts_with("cpu") && !backend.single()) continue;
      Sampler original({.particles = 300, .columns = {"x"}, .filters = 2, .run = {.seed = 1, .backend = backend}});
      original.reserve_history(1, 2);
      const auto walk = original.add_step([](Particle& p) {
        p[0] += draw(Normal(0, 1));
        p.weigh(-square(p[0]));
        p.trace().keep(0, 1, p[0]);
      });
      Sampler whole = original, restored = original;
      whole.iterate(walk, 100);
      original.iterate(walk, 40);
      const Values before = original.read("x", 1);
      Archive saved;
      saved(original);
      Archive reading(saved.bytes());
      reading(restored);
      Sampler copy = original, fork = original.fork(), second_fork = original.fork();
      BOOST_TEST((restored.history().read(0, 1) == original.population().read(0)));
      BOOST_TEST((copy.history().read(0, 1) == original.population().read(0)));
      for (Sampler* sampler : {&copy, &restored, &fork, &second_fork}) sampler->iterate(walk, 60);
      BOOST_TEST((original.read("x", 1) == before && original.history().read(0, 1) == original.population().read(0)));
      BOOST_TEST((copy.read("x", 1) == whole.read("x", 1) && restored.read("x", 1) == whole.read("x", 1)));
      BOOST_TEST((copy.log_z(1) == whole.log_z(1) && restored.log_z(1) == whole.log_z(1)));
      BOOST_TEST(
          (fork.log_z() != whole.log_z() && fork.log_z() != second_fork.log_z() && fork.log_z() != fork.log_z(1)));
    }
}

BOOST_AUTO_TEST_CASE(auto_leaves_small_jobs_on_the_cpu) {
  const auto job = [](const Model& model, const Data& data, std::size_t filters, std::size_t particles) {
    const BatchFilter batch(BoundModel(model, data), {.particles = 1});
    const PlanCost cost = operations_of(batch.sampler().plan(), batch.sampler().options().typical_row);
    return JobSize{{filters, particles, 1}, static_cast<double>(data.rows()), cost};
  };
  const Data counts = {{"B", Values(100, 1)}};
  BOOST_TEST(!worth_a_gpu(job(LocalLevel(), test::nile(), 1, 1'000'000)));
  BOOST_TEST(worth_a_gpu(job(LocalLevel(), test::nile(), 1, 1 << 24)));
  BOOST_TEST(worth_a_gpu(job(examples::Sir(), counts, 1024, 1024)));
  BOOST_TEST(!worth_a_gpu({{1, 100, 1}, 1e9, {100}}));
  const Data weeks = simulate(examples::Seir(), {.paths = {.count = 1}, .rows = 520, .run = {.seed = 1}}).table();
  BOOST_TEST(!worth_a_gpu(job(examples::Seir(), weeks, 1, 10'000)));
  BOOST_TEST(worth_a_gpu(job(examples::Seir(), weeks, 1, 100'000)));
  Sampler spacious({.particles = 1, .columns = {"x"}});
  spacious.add_step([](Particle& p) {
    Vector values(10'000);
    repeat(10'000, [&](const Real& k) { values[k] = p["x"] * k; });
    p["x"] = values[p.trace().particle() % 10'000];
  });
  BOOST_TEST(!worth_a_gpu({{1, 10'000, 1}, 1e9, operations_of(spacious.plan())}));
  Sampler lengthy({.particles = 1, .columns = {"x"}});
  lengthy.add_step([](Particle& p) {
    for (int k = 0; k < 10'000; ++k) p["x"] = sin(p["x"]);
  });
  BOOST_TEST(worth_a_gpu({{1, 10'000, 1}, 100, {2e5}}));
  BOOST_TEST(!worth_a_gpu({{1, 10'000, 1}, 100, {2e5, operations_of(lengthy.plan()).in_text}}));
  BOOST_TEST(choose_backend({})->name().starts_with("cpu"));
  check_error<InputError>([] { choose_backend({.device = "no such card"}); }, {"no such card"});
}

BOOST_AUTO_TEST_CASE(a_missing_row_adds_exactly_nothing) {
  for (const Precision precision : {Precision::Double, Precision::Single}) {
    const FilterResult result =
        filter(Walk(), {{"y", {NAN, 0, NAN}}},
               {.particles = 20'000, .replicates = 16, .run = {.precision = precision, .seed = 1}});
    BOOST_TEST((result.increments[0] == 0 && result.increments[2] == 0));
    BOOST_TEST(std::abs(result.log_likelihood + 1.468245) < 5 * result.standard_error.value_or(0));
    BOOST_TEST(result.filtered["twice"].sd[1] == 2 * std::sqrt(2 / 3.0), tt::tolerance(0.01));
  }
}

BOOST_AUTO_TEST_CASE(a_collapse_names_its_step_and_spares_other_filters) {
  const Data data = {{"y", {0, 1, 4, 1, 0}}};
  const FilterResult result = filter(Walk(), data, {.set = {{"reach", 3}}, .quantiles = {0.5}, .run = {.seed = 1}});
  BOOST_TEST(result.log_likelihood == -INFINITY);
  BOOST_TEST(result.collapsed_at.value_or(0) == 2u);
  BOOST_TEST(result.warnings.back().find("step 2 (time 3)") != std::string::npos);
  BOOST_TEST((result.increments[2] == -INFINITY && std::isnan(result.increments[3])));
  BOOST_TEST((std::isnan(result.filtered[0].mean[2]) && std::isnan(result.filtered[0].quantiles[0][4])));

  const Walk model;
  BatchFilter three(BoundModel(model, data), {.particles = 500, .filters = 3}, {.seed = 1});
  const Values found = three.run(Values{9, 3, 5}, 10);
  BOOST_TEST(found[1] == -INFINITY);
  BatchFilter one = three.resized(1, 500);
  BOOST_TEST(found[0] == one.run(Values{9}, 10)[0]);
  BOOST_TEST(found[2] == one.run(Values{5}, 12)[0]);

  const FilterResult outlier = filter(Walk(), {{"y", {0, 1, 14, 13}}}, {.run = {.seed = 1}});
  BOOST_TEST(outlier.low_ess_steps.at(0) == 2u);
  BOOST_TEST(outlier.warnings.at(0).find("2 (time 3)") != std::string::npos);
  // A filter's warning may start with advice on another method.
  const Forecast ahead = forecast(Walk(), {{"y", {0, 1, 14, 13}}}, {.run = {.seed = 1}});
  const auto ends_with = [](const std::string& text, const std::string& end) { return text.ends_with(end); };
  BOOST_TEST(std::ranges::equal(outlier.warnings, ahead.warnings, ends_with));
  check_error<Error>([&] { forecast(Walk(), data, {.set = {{"reach", 3}}}); }, {"vanished at step 2"});
}

BOOST_AUTO_TEST_CASE(a_bad_look_ahead_biases_nothing) {
  Data data = {{"l0", {0.8}}, {"l1", {0.2}}, {"g0", {0.1}}, {"g1", {0.9}}};
  for (const double threshold : {resample_never, resample_always}) {
    const FilterResult many =
        filter(Coin(), data, {.particles = 4, .threshold = threshold, .replicates = 40'000, .run = {.seed = 1}});
    BOOST_TEST(std::abs(many.log_likelihood - std::log(0.5)) < 4 * many.standard_error.value_or(0));
    const FilterResult large = filter(Coin(), data, {.particles = 200'000, .threshold = threshold, .run = {.seed = 1}});
    BOOST_TEST(std::abs(large.filtered["x"].mean[0] - 0.2) < 0.005);
    BOOST_TEST(large.resampled[0] == threshold);
  }
  check_error<ParticleError>([&] { filter(Coin(), data.add("g0", {0})); }, {"look_ahead() must rule out no particle"});
}

BOOST_AUTO_TEST_CASE(units_have_their_own_rows_and_times) {
  Data panel = {{"t", {0, 5, 1, 6, 9}}, {"y", {1, 0, 2, -1, 3}}};
  panel.add_text("town", {"Hull", "York", "Hull", "York", "York"});
  const Walk model;
  for (const std::optional<double> start : {std::optional<double>(), std::optional(0.0)}) {
    BatchFilter both(BoundModel(model, panel, {.time = "t", .start = start, .unit = "town"}),
                     {.particles = 100'000, .filters = 2}, {.seed = 1});
    both.advance();
    for (const auto& [unit, rows] : {std::pair(0, panel.select({0, 2})), std::pair(1, panel.select({1, 3, 4}))}) {
      const FilterResult alone =
          filter(model, rows,
                 {.particles = 100'000, .replicates = 8, .data = {.time = "t", .start = start}, .run = {.seed = 2}});
      BOOST_TEST(std::abs(both.log_likelihoods()[unit] - alone.log_likelihood) <
                 6 * 3 * alone.standard_error.value_or(0));
    }
  }
}

BOOST_AUTO_TEST_CASE(threads_change_no_bit) {
  const LocalLevel model;
  const Data data = rows_of(test::nile(), 0, 10);
  const auto run = [&](std::size_t threads) {
    return filter(model, data, {.particles = 100'003, .run = {.seed = 1, .threads = threads}});
  };
  const FilterResult serial = run(1);
  std::vector<FilterResult> results(8);
  std::vector<std::jthread> team;
  for (std::size_t k = 0; k < results.size(); ++k) team.emplace_back([&, k] { results[k] = run(1 + 2 * k); });
  team.clear();
  for (const FilterResult& result : results) check_same(result, serial);
}

BOOST_AUTO_TEST_CASE(an_online_filter_gives_the_bits_of_a_whole_run) {
  const Data counts = {{"day", {1, 2, 3, 4, 5}}, {"B", {1, 6, NAN, 73, 222}}};
  const FilterOptions options = {.particles = 2000, .quantiles = {0.1}, .data = {.time = "day"}, .run = {.seed = 1}};
  const FilterResult whole = filter(examples::Sir(), counts, options);
  OnlineFilter online(examples::Sir(), options);
  online.update(rows_of(counts, 0, 2));
  OnlineFilter copy = online, fork = online.fork();
  check_error<InputError>([&] { online.update({{"day", {1}}, {"B", {5}}}); }, {"times must increase"});
  for (std::size_t r = 2; r < 5; ++r) {
    const FilterResult step = online.update(rows_of(counts, r, r + 1));
    BOOST_TEST(step.increments[0] == whole.increments[r]);
    BOOST_TEST(step.filtered["I"].quantiles[0][0] == whole.filtered["I"].quantiles[0][r]);
  }
  BOOST_TEST(copy.rows() == 2u);
  BOOST_TEST(copy.update(rows_of(counts, 2, 5)).log_likelihood == whole.log_likelihood);
  BOOST_TEST(fork.update(rows_of(counts, 2, 5)).log_likelihood != whole.log_likelihood);

  const Values infected = online.particles("I"), weights = online.weights();
  double mean = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) mean += weights[i] * infected[i];
  BOOST_TEST(mean == whole.filtered["I"].mean.back(), tt::tolerance(1e-12));
  online.set({{"gamma", 1000}});
  BOOST_TEST(online.update({{"day", {6}}, {"B", {NAN}}}).filtered["I"].mean[0] < mean / 10);
  check_error<InputError>([] { OnlineFilter{examples::StochasticVolatility()}; },
                          {"column(\"ret\")", "all of the data"});
}

BOOST_AUTO_TEST_CASE(quantiles_equal_those_of_a_sort) {
  std::mt19937_64 random(1);
  const Values levels = {0, 0.001, 0.25, 0.5, 0.975, 1};
  for (const std::size_t size : {1, 2, 17, 1000, 70'001}) {
    for (const bool ties : {false, true}) {
      Values values(size), weights(size);
      std::vector<std::pair<double, double>> sorted;
      double total = 0;
      for (std::size_t i = 0; i < size; ++i) {
        values[i] = i == 5 ? INFINITY : ties ? random() % 3 : std::cauchy_distribution<double>()(random);
        total += weights[i] = i == 0 ? 1 : random() % 4;
        if (weights[i] > 0) sorted.emplace_back(values[i], weights[i]);
      }
      std::ranges::sort(sorted);
      Values wanted;
      for (const double level : levels) {
        auto item = sorted.begin();
        for (double through = item->second; through < level * total;) through += (++item)->second;
        wanted.push_back(item->first);
      }
      BOOST_TEST(weighted_quantiles(values, weights, levels) == wanted, tt::per_element());
    }
  }
  const Data data = rows_of(test::nile(), 0, 20);
  const test::Kalman kalman(data.column("flow"));
  const FilterResult result =
      filter(LocalLevel(), data, {.particles = 50'000, .replicates = 2, .quantiles = {0.025}, .run = {.seed = 1}});
  for (std::size_t r = 0; r < 20; ++r) {
    // A normal's 2.5% point has a standard error of 2.67 sd / sqrt(n).
    const double error = 2.67 * kalman.sd[r] / std::sqrt(2 * result.ess[r]);
    BOOST_TEST(std::abs(result.filtered[0].quantiles[0][r] - (kalman.mean[r] - 1.959964 * kalman.sd[r])) < 6 * error);
  }
}

BOOST_AUTO_TEST_CASE(simulations_have_the_models_law) {
  const std::size_t count = 100'000;
  const SimulateOptions options = {.paths = {.count = count, .keep = 3}, .rows = 5, .run = {.seed = 1}};
  const Simulation fixed = simulate(LocalLevel(), options);
  const double sd = std::sqrt(500 * 500 + 4 * 1469.1 + 15099);
  BOOST_TEST(std::abs(fixed.estimates["flow"].mean.back() - 1000) < 4 * sd / std::sqrt(count));
  BOOST_TEST(std::abs(fixed.estimates["flow"].sd.back() - sd) < 4 * sd / std::sqrt(2 * count));

  SimulateOptions quick = options;
  quick.paths.quantiles.clear();
  BOOST_TEST((simulate(LocalLevel(), quick).paths == fixed.paths));
  for (const auto& backend : test::backends()) {  // more rows than the kept paths' history holds
    quick = {.paths = {.count = 3, .keep = 2, .quantiles = {}}, .rows = 600, .run = {.seed = 1, .backend = backend}};
    const Simulation few = simulate(LocalLevel(), quick);
    quick.paths.count = 2;
    BOOST_TEST((few.paths == simulate(LocalLevel(), quick).paths), backend);
  }

  const Simulation prior = simulate(
      LocalLevel(),
      {.paths = {.count = 4000, .keep = 4000}, .set = {{"log_r", 1}}, .prior = true, .rows = 2, .run = {.seed = 1}});
  Sample log_q, scaled_moves;
  for (std::size_t i = 0; i < prior.kept; ++i) {
    const Values& level = prior.paths[0].second;
    log_q.add(prior.parameters[1].second[i]);
    scaled_moves.add(std::pow(level[2 * i + 1] - level[2 * i], 2) / std::exp(prior.parameters[1].second[i]));
  }
  BOOST_TEST(prior.parameters[0].second == Values(4000, 1), tt::per_element());
  BOOST_TEST(std::abs(log_q.mean() - 7) < 4 * log_q.error());
  BOOST_TEST(std::abs(scaled_moves.mean() - 1) < 4 * scaled_moves.error());
  check_error<ModelError>([] { simulate(Walk(), {.prior = true, .rows = 1}); }, {"no prior"});
  check_error<ModelError>(
      [] {
        simulate(Coin(), {{"l0", {1}}, {"l1", {1}}, {"g0", {1}}, {"g1", {1}}});
      },
      {"factor()", "`observations = false`"});
}

BOOST_AUTO_TEST_CASE(a_simulation_names_its_first_failure_whatever_it_keeps) {
  struct Narrowing : Walk {
    void observe() override { draw(y, Normal(x, 2 - x)); }
  };
  const SimulateOptions options = {.paths = {.count = 500, .keep = 3, .quantiles = {}}, .rows = 50, .run = {.seed = 1}};
  check_error<ParticleError>([&] { simulate(Narrowing(), options); }, {"step 0"});
}

BOOST_AUTO_TEST_CASE(forecasts_match_the_kalman_filters) {
  const Data data = rows_of(test::nile(), 0, 30);
  const double q = 1469.1, r = 15099;
  const auto check = [](const Forecast& result, double mean, double variance) {
    // The paths and the filter's particles each add an error.
    BOOST_TEST(std::abs(result.estimates["flow"].mean.back() - mean) < 6 * std::sqrt(variance / 50'000));
    BOOST_TEST(std::abs(result.estimates["flow"].sd.back() - std::sqrt(variance)) < 6 * std::sqrt(variance / 50'000));
  };
  ForecastOptions options = {
      .horizon = 3, .paths = {.count = 50'000}, .particles = 100'000, .data = {.time = "year"}, .run = {.seed = 1}};
  const test::Kalman usual(data.column("flow")), rough(data.column("flow"), r, 10 * q);
  const double usual_variance = std::pow(usual.sd.back(), 2) + 3 * q + r,
               rough_variance = std::pow(rough.sd.back(), 2) + 30 * q + r;
  const Forecast plain = forecast(LocalLevel(), data, options);
  BOOST_TEST(plain.times == Values({1901, 1902, 1903}), tt::per_element());
  check(plain, usual.mean.back(), usual_variance);

  options.draws = {{"log_q", {std::log(q), std::log(10 * q)}}, {"weight", {3, 1}}};
  const double gap = rough.mean.back() - usual.mean.back();
  check(forecast(LocalLevel(), data, options), usual.mean.back() + gap / 4,
        0.75 * usual_variance + 0.25 * rough_variance + 0.1875 * gap * gap);

  Dataset fit;
  fit.group("posterior")
      .counter("chain", 1)
      .counter("draw", 2)
      .coordinates("time", {1899, 1900})
      .add("log_q", {"chain", "draw"}, {std::log(q), std::log(10 * q)})
      .add("level", {"chain", "draw", "time"}, {0, 700, 0, 900});
  options.draws = draws_of(fit);
  check(forecast(LocalLevel(), data, options), 800, 100 * 100 + 16.5 * q + r);
  BOOST_TEST(forecast(LocalLevel(), test::nile(), options).warnings.back().find("1900, but the data ends at 1970") !=
             std::string::npos);
  options.draws = {{"level", {700}}, {"(time)", {1900}}};
  check_error<InputError>([&] { forecast(LocalLevel(), test::nile(), options); }, {"1900", "1970"});
  options.draws = {{"other", {1}}};
  check_error<InputError>([&] { forecast(LocalLevel(), data, options); }, {"log_r and log_q", "level"});

  const Data uneven = {{"t", {1, 2, 4}}, {"y", {0, 0, 0}}};
  check_error<InputError>([&] { forecast(Walk(), uneven, {.data = {.time = "t"}}); }, {"evenly", "`future`"});
  const Forecast far = forecast(Walk(), uneven, {.future = {{"t", {404}}}, .data = {.time = "t"}, .run = {.seed = 1}});
  BOOST_TEST(far.estimates["x"].sd[0] == 20, tt::tolerance(0.03));
}

BOOST_AUTO_TEST_CASE(picks_are_systematic_and_the_first_few_are_fair) {
  const Values weights = {0, 5, 0, 0, 2, 1e-9, 3, 0}, places = {0, 1, 2, 3, 4, 5, 6, 7};
  for (const std::size_t count : {10, 1000, 300'000}) {
    const Picks picks(weights, count, 1, 0);
    Values all(count), last(3);
    picks.take<double>(places, 0, all);
    picks.take<double>(places, count - 3, last);
    BOOST_TEST(std::ranges::equal(last, std::span(all).last(3)));
    for (const double place : places) {
      const double expected = weights[static_cast<std::size_t>(place)] / 10 * static_cast<double>(count);
      BOOST_TEST(std::abs(static_cast<double>(std::ranges::count(all, place)) - expected) < 0.999);
    }
  }
  Sample second;
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    Values pick(1);
    Picks(weights, 3, seed, 0).take<double>(places, 1, pick);
    second.add(pick[0]);
  }
  BOOST_TEST(std::abs(second.mean() - 3.1) < 4 * std::sqrt(4.89 / 2000));
}

BOOST_AUTO_TEST_CASE(a_forecast_of_months_or_years_follows_the_calendar) {
  const auto second_ahead = [](const std::vector<std::string>& dates) {
    const Data data = Data({{"y", {0, 1, 0}}}).add_text("t", dates);
    return format_date(forecast(Walk(), data, {.horizon = 2, .data = {.time = "t"}, .run = {.seed = 1}}).times.back());
  };
  BOOST_TEST(second_ahead({"2020-01-15", "2020-02-15", "2020-03-15"}) == "2020-05-15");
  BOOST_TEST(second_ahead({"2019-02-28", "2019-05-31", "2019-08-31"}) == "2020-02-29");
  BOOST_TEST(second_ahead({"2017-01-01", "2018-01-01", "2019-01-01"}) == "2021-01-01");
  BOOST_TEST(second_ahead({"2021-02-01", "2021-03-01", "2021-03-29"}) == "2021-05-24");
}

BOOST_AUTO_TEST_CASE(resumed_runs_give_the_same_bits) {
  const test::Scratch scratch;
  const LocalLevel model;
  const Data data = test::nile(), early = rows_of(data, 0, 60);
  FilterOptions options = {.particles = 100'000, .run = {.seed = 1}};
  const auto filtering = [&](const FilterOptions& own) { return filter(model, early, own); };
  check_same(with_interruptions(options, scratch.path("filter"), filtering), filter(model, early, options));

  const FilterResult whole = filter(model, data, options);
  options.checkpoint = Checkpoint(scratch.path("filter"), 60, true);
  check_error<InputError>([&] { filter(model, test::nile("nile_missing"), options); }, {"other data"});
  check_error<InputError>([&] { filter(test::AdaptedLevel(), data, options); }, {"model"});
  check_same(filter(model, data, options), whole);
  options.set = {{"log_q", 1}};
  check_error<InputError>([&] { filter(model, data, options); }, {"parameters"});

  const FilterOptions lone = {.particles = 300'000, .resampler = Resampler::Multinomial, .run = {.seed = 1}};
  const auto briefly = [&](const FilterOptions& own) { return filter(model, rows_of(data, 0, 24), own); };
  BOOST_TEST(with_interruptions(lone, scratch.path("lines"), briefly).standard_error.value_or(NAN) ==
             briefly(lone).standard_error.value_or(NAN));
  OnlineFilter lined(model, {.resampler = Resampler::Multinomial});
  OnlineFilter bare(model, {.resampler = Resampler::Multinomial, .genealogy = false});
  Archive saved;
  saved(lined);
  check_error<InputError>([&] { Archive(saved.bytes())(bare); }, {"saved without `genealogy = false`"});

  const PathOptions paths = {.count = 100'000, .quantiles = {}};
  const SimulateOptions simulating = {.paths = paths, .prior = true, .rows = 60, .run = {.seed = 1}};
  const Simulation simulated = with_interruptions(simulating, scratch.path("simulate"),
                                                  [&](const SimulateOptions& own) { return simulate(model, own); });
  const Simulation straight = simulate(model, simulating);
  BOOST_TEST((simulated.paths == straight.paths && simulated.estimates[1].sd == straight.estimates[1].sd));

  const ForecastOptions forecasting = {.horizon = 50, .paths = paths, .particles = 100'000, .run = {.seed = 1}};
  const Forecast ahead = with_interruptions(forecasting, scratch.path("forecast"),
                                            [&](const ForecastOptions& own) { return forecast(model, early, own); });
  BOOST_TEST((ahead.estimates[1].sd == forecast(model, early, forecasting).estimates[1].sd));
}

BOOST_AUTO_TEST_SUITE_END()
