#include <numeric>

#include "inference/exact.hpp"
#include "models/stochastic_volatility.hpp"

using namespace shoal;
using examples::LocalLevel;
using test::bits_of;
using test::check_error;
using test::ExactWalk;
using test::first_flows;
using test::mentions;
using test::on_cpu;
namespace tt = boost::test_tools;
namespace utf = boost::unit_test;

namespace {

double log_normal(double x, double mean, double sd) {
  return -0.5 * std::pow((x - mean) / sd, 2) - std::log(sd * std::sqrt(2 * M_PI));
}

struct Moments {
  double mean, sd;
};

// The posterior of two parameters with normal priors, and of the first state, by a grid.
struct Grid {
  Grid(Moments first, Moments second, const std::function<ExactWalk(double, double)>& walk) {
    constexpr int steps = 40;
    constexpr double spacing = 0.1;
    std::array<double, 7> sums = {};
    for (int i = -steps; i <= steps; ++i) {
      for (int j = -steps; j <= steps; ++j) {
        const double a = first.mean + first.sd * spacing * i, b = second.mean + second.sd * spacing * j;
        const ExactWalk exact = walk(a, b);
        const double mass =
            std::exp(exact.log_likelihood + log_normal(spacing * i, 0, 1) + log_normal(spacing * j, 0, 1));
        const double x = exact.mean[0];
        const std::array terms = {1.0, a, a * a, b, b * b, x, x * x + exact.sd[0] * exact.sd[0]};
        for (std::size_t k = 0; k < sums.size(); ++k) sums[k] += mass * terms[k];
      }
    }
    log_evidence = std::log(sums[0] * spacing * spacing);
    for (std::size_t k = 0; k < 3; ++k) {
      const double mean = sums[2 * k + 1] / sums[0];
      moments[k] = {mean, std::sqrt(sums[2 * k + 2] / sums[0] - mean * mean)};
    }
  }

  double log_evidence;
  std::array<Moments, 3> moments;
};

Grid nile_grid(const std::vector<double>& flows) {
  return {{9, 2}, {7, 2}, [&](double r, double q) { return ExactWalk(flows, std::exp(r), std::exp(q)); }};
}

void check_draws(const DrawSummary& draws, Moments exact, double ess) {
  BOOST_TEST_INFO_SCOPE(draws.name << " with an ESS of " << ess);
  BOOST_TEST(ess > 100);
  BOOST_TEST(std::abs(draws.mean - exact.mean) < 4 * exact.sd / std::sqrt(ess));
  BOOST_TEST(std::abs(draws.sd - exact.sd) < 4 * exact.sd / std::sqrt(ess));
}

void check_draws(const DrawSummary& draws, Moments exact) {
  check_draws(draws, exact, std::min(draws.ess_bulk, draws.ess_tail));
}

void check_chains(const ChainResult& result, const Grid& exact) {
  check_draws(result.summary[0], exact.moments[0]);
  check_draws(result.summary[1], exact.moments[1]);
  std::vector<double> first;
  for (std::size_t at = 0; at < result["level"].size(); at += result.times.size()) first.push_back(result["level"][at]);
  const DrawSummary level = summarise_chains("level", first, result.chains);
  check_draws(level, exact.moments[2]);
  BOOST_TEST(result.states["level"].mean[0] == level.mean, tt::tolerance(1e-9));
}

// Only initial() reads `origin`, and the initial state comes before the first row.
struct Anchored : Model {
  Parameter origin = parameter("origin", 1000), log_r = parameter("log_r", 9.6);
  State level = state("level");
  Observed flow = observed("flow");

  Anchored() { start_at(0); }
  void prior() override {
    draw(origin, Normal(1000, 200));
    draw(log_r, Normal(9, 1));
  }
  void initial() override { draw(level, Normal(origin, 60)); }
  void move() override { draw(level, Normal(level, 50)); }
  void observe() override { draw(flow, Normal(level, exp(log_r / 2))); }

  static ExactWalk exact(const std::vector<double>& flows, double origin, double log_r) {
    return ExactWalk(flows, std::exp(log_r), 50 * 50, origin, 60 * 60 + 50 * 50);
  }
};

struct Pinned : Anchored {
  void initial() override { level = origin; }
};

// Each unit's origin is drawn around a shared one.
struct Towns : Anchored {
  Parameter centre = parameter("centre", 1000);
  void prior() override {
    draw(centre, Normal(1000, 200));
    draw(origin, Normal(centre, 80));
  }
};

// Three stretches of the Nile, of different lengths, with their rows mixed.
struct Panel {
  Panel() {
    std::vector<double> all;
    std::vector<std::string> labels;
    for (std::size_t row = 0; row < 12; ++row) {
      for (std::size_t u = 0; u < 3; ++u) {
        if (row < flows[u].size()) all.push_back(flows[u][row]), labels.push_back(names[u]);
      }
    }
    data.add("flow", all).add_text("town", labels);
  }

  std::array<std::vector<double>, 3> flows = {first_flows(12), first_flows(7, 30), first_flows(10, 70)};
  std::array<std::string, 3> names = {"Hull", "York", "Bath"};
  Data data;
};

// The state plays no part, so the posterior is that of a static model.
struct Tosses : Model {
  Parameter trials = parameter("trials", 10), share = parameter("share", 0.5);
  State noise = state("noise");
  Observed heads = observed("heads");

  void prior() override { draw(trials, Poisson(4)); }
  void initial() override { noise = 0; }
  void move() override {}
  void observe() override { draw(heads, Binomial(trials, share)); }
};

struct Careless : Tosses {
  void prior() override { draw(share, Normal(0.5, 1)); }
};

struct Vague : LocalLevel {
  Parameter origin = parameter("origin", 0);
  void prior() override { draw(origin, Normal(0, 1e6)); }
  void initial() override { draw(level, Normal(origin, 10)); }
};

// Under one vague prior, each mean is seen ten times more sharply than the last, and on top of it.
struct Ladder : Model {
  Parameters means = parameters("mean", 6);
  State unused = state("unused");
  Observations y = observations("y", 6);

  void prior() override { draw(means, Normal(0, 1e4)); }
  void initial() override { draw(unused, Normal(0, 1)); }
  void move() override { draw(unused, Normal(0, 1)); }
  void observe() override {
    for (int k = 0; k < 6; ++k)
      draw(y[k], Normal(means[k] + (k == 0 ? Real(0) : Real(means[k - 1])), std::pow(0.1, k - 2)));
  }
};

struct Counts : Model {
  Parameter mu = parameter("mu"), rho = parameter("rho", 0.5), sigma = parameter("sigma", 0.5);
  State x = state("x");
  Observed y = observed("y");

  void prior() override {
    draw(mu, Normal(1, 0.7));
    draw(rho, Beta(4, 3));
    draw(sigma, Gamma(6, 0.08));
  }
  void initial() override { draw(x, Normal(mu, sigma / sqrt(1 - rho * rho))); }
  void move() override { draw(x, StudentT(5, mu + rho * (x - mu), sigma)); }
  void observe() override { draw(y, Poisson(5 * log1p_exp(x))); }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(fitting)

// The expected values are ArviZ 0.23's.
BOOST_AUTO_TEST_CASE(diagnostics_agree_with_arviz) {
  const auto check = [](std::size_t length, const std::vector<double>& expected) {
    std::vector<double> draws;
    double x = 0;
    for (std::uint64_t i = 0, state = 1; i < 4 * length; ++i) {
      state = state * 48271 % 2147483647;
      if (state % 3 == 0 || length == 5) x = 0.8 * x + static_cast<double>(state) / 2147483647 - 0.5;
      draws.push_back(x + (i < length ? 0.1 : 0));
    }
    const DrawSummary s = summarise_chains("x", draws, 4, std::vector{0.1}, length % 2 == 1 ? 4 : 1);
    const std::vector found = {s.r_hat, s.ess_bulk, s.ess_tail, s.standard_error, s.quantiles[0]};
    BOOST_TEST(found == expected, tt::tolerance(1e-9) << tt::per_element());
  };
  check(5, {2.519827851633, 19.26591972249, 19.26591972249, 0.1176364969810, -0.4075161782110});
  check(101, {1.485522238792, 8.576320102909, 46.35442164175, 0.1776319592103, -0.6272915418938});
  check(1000, {1.018126414661, 159.6738505246, 262.2585794435, 0.03704908019917, -0.6100305889744});
  check(20001, {1.009372686602, 2759.643757596, 5836.712204587, 0.009137382264834, -0.5985576303833});
  BOOST_TEST(std::isnan(summarise_chains("x", std::vector<double>(40, 1), 4).r_hat));
  BOOST_TEST(std::isnan(summarise_chains("x", std::vector{1.0, 2.0}, 1).ess_bulk));
  BOOST_TEST(summarise_weighted("x", std::vector{100.0, 102.0}, std::vector{9.0, 1.0}).sd == 0.6, tt::tolerance(1e-12));
}

BOOST_AUTO_TEST_CASE(bad_choices_are_refused_by_name) {
  const Data data = {{"flow", first_flows(5)}};
  const Panel panel;
  const auto refuses = [&](const Model& model, const PmmhOptions& options, const std::string& cause) {
    check_error<InputError>([&] { pmmh(model, options.data.unit.empty() ? data : panel.data, options); }, {cause});
  };
  refuses(LocalLevel(), {.parameters = {.fix = {{"log_q", 7}}, .estimate = {"log_q"}}}, "both fixed and estimated");
  refuses(LocalLevel(), {.parameters = {.fix = {{"log_q", 7}, {"log_r", 9}}}}, "nothing to estimate");
  refuses(LocalLevel(), {.parameters = {.estimate = {"q"}}}, "no parameter named 'q'");
  refuses(Towns(), {.parameters = {.estimate = {"log_r"}}}, "prior() does not draw it");
  refuses(LocalLevel(), {.chains = 0}, "number of chains");
  refuses(LocalLevel(), {.chains = 1000, .draws = 1'000'000}, "`thin`");
  refuses(LocalLevel(), {.per_unit = {"log_q"}}, "only in a panel");
  refuses(Towns(), {.per_unit = {"centre"}, .data = {.unit = "town"}}, "depends on one that is per unit (centre)");
  refuses(Towns(), {.per_unit = {"log_r"}, .data = {.unit = "town"}}, "not estimated");
  refuses(Towns(), {.keep_paths = true, .data = {.unit = "town"}}, "3 units");
  check_error<InputError>(
      [] {
        pmmh(Counts(), {{"y", {1}}}, {.parameters = {.set = {{"rho", 1.5}}}});
      },
      {"rho is 1.5"});
  check_error<ModelError>([&] { pgibbs(Pinned(), data); }, {"cannot estimate origin", "without a draw"});
  check_error<ModelError>([] { pgibbs(Tosses(), {{"heads", {1}}}); }, {"no transition density"});
  check_error<ModelError>([] { if2(Tosses(), {{"heads", {1}}}); }, {"trials", "whole number"});
  check_error<InputError>([&] { if2(LocalLevel(), data, {.profiles = {{"log_q", 9, 5}}}); }, {"must rise"});
  check_error<InputError>([&] { if2(Towns(), data, {.parameters = {.estimate = {"centre"}}}); },
                          {"does not depend on"});
  check_error<Error>([] { pmmh(Tosses(), {{"heads", {500}}}, {.chains = 1}); }, {"all weights vanished", "`set`"});
}

BOOST_AUTO_TEST_CASE(pmmh_matches_the_exact_posterior) {
  const std::vector<double> flows = first_flows(35);
  const Grid exact = nile_grid(flows);
  for (const Precision precision : {Precision::Double, Precision::Single}) {
    const PmmhResult result =
        pmmh(LocalLevel(), {{"flow", flows}},
             {.draws = 3000, .keep_paths = true, .method = FilterMethod::Bootstrap, .run = on_cpu(1, precision)});
    check_chains(result, exact);
    BOOST_TEST(result.warnings.empty());
  }
}

BOOST_AUTO_TEST_CASE(pmmh_is_exact_with_few_particles_and_many_chains) {
  const std::vector<double> flows = first_flows(8);
  const PmmhOptions options = {.chains = 64,
                               .draws = 300,
                               .warmup = 200,
                               .particles = 6,
                               .keep_paths = true,
                               .method = FilterMethod::Bootstrap,
                               .run = on_cpu(2)};
  check_chains(pmmh(Anchored(), {{"flow", flows}}, options),
               {{1000, 200}, {9, 1}, [&](double a, double b) { return Anchored::exact(flows, a, b); }});
}

BOOST_AUTO_TEST_CASE(the_warm_up_finds_a_narrow_posterior_under_a_vague_prior) {
  Data data;
  for (int k = 0; k < 6; ++k) data.add("y[" + std::to_string(k) + "]", {1});
  for (const std::uint64_t seed : {1, 2, 3}) {
    const PmmhResult result = pmmh(Ladder(), data, {.particles = 1, .run = on_cpu(seed)});
    BOOST_TEST_MESSAGE("the warm-up took " << result.warmup);
    for (std::size_t k = 0; k < 6; ++k) check_draws(result.summary[k], {k % 2 == 0 ? 1.0 : 0.0, 100.5});
    BOOST_TEST(result.warnings.empty());
  }
}

BOOST_AUTO_TEST_CASE(pmmh_chooses_particles_and_warns) {
  PmmhOptions options = {.draws = 20,
                         .warmup = 120,
                         .parameters = {.fix = {{"log_r", 8.5}}},
                         .method = FilterMethod::Bootstrap,
                         .run = on_cpu(3)};
  const Data data = {{"flow", first_flows(50)}};
  const PmmhResult result = pmmh(Anchored(), data, options);
  BOOST_TEST(result.estimation.estimated == std::vector<std::string>{"origin"});
  BOOST_TEST(result.particles > 256);
  const FilterResult check = filter(Anchored(), data,
                                    {.particles = result.particles,
                                     .set = {{"origin", result.summary[0].mean}, {"log_r", 8.5}},
                                     .replicates = 100,
                                     .run = on_cpu(4)});
  const double sd = summarise_weighted("", check.replicates, {}).sd;
  BOOST_TEST((sd > 0.5 && sd < 1.4), "the sd is " << sd);
  BOOST_TEST((mentions(result.warnings, "R-hat is above") && mentions(result.warnings, "sample size is below")));
  BOOST_TEST(draws_of(result.dataset()).column("log_r") == std::vector<double>(80, 8.5));
  options.particles = 5;
  BOOST_TEST(mentions(pmmh(Anchored(), data, options).warnings, "the chains will stick"));
}

BOOST_AUTO_TEST_CASE(impossible_proposals_are_rejected_and_counted) {
  const PmmhOptions options = {.draws = 4000, .particles = 1, .run = on_cpu(5)};
  // The tails are Poisson(2), whatever the heads.
  const PmmhResult whole = pmmh(Tosses(), {{"heads", {2}}}, options);
  check_draws(whole.summary["trials"], {4, std::sqrt(2.0)});
  BOOST_TEST((whole.outside_prior > 0 && whole.collapsed > 0 && whole.failed == 0));
  BOOST_TEST(std::ranges::min(whole["trials"]) == 2);

  const PmmhResult careless = pmmh(Careless(), {{"heads", {9}}}, options);
  BOOST_TEST((careless.failed > 0 && careless.collapsed == 0));
  BOOST_TEST(std::ranges::max(careless["share"]) < 1);
  BOOST_TEST((mentions(careless.warnings, "with share = ") && mentions(careless.warnings, "Binomial")));
}

// With so few particles, any flaw in the conditioning would show.
BOOST_AUTO_TEST_CASE(pgibbs_matches_the_exact_posterior) {
  const std::vector<double> flows = first_flows(8);
  PgibbsOptions options = {.chains = 16, .draws = 2500, .warmup = 300, .thin = 1, .particles = 3, .keep_paths = true};
  options.run = on_cpu(6);
  check_chains(pgibbs(Anchored(), {{"flow", flows}}, options),
               {{1000, 200}, {9, 1}, [&](double a, double b) { return Anchored::exact(flows, a, b); }});
  options.run = on_cpu(7, Precision::Single);
  options.particles = 8;
  const PgibbsResult result = pgibbs(LocalLevel(), {{"flow", flows}}, options);
  check_chains(result, nile_grid(flows));
  BOOST_TEST(result.renewal.front() > 0.2);

  options.draws = 5;
  options.parameters.fix = {{"origin", 1100}};
  BOOST_TEST(pgibbs(Pinned(), {{"flow", flows}}, options).parameters.size() == 1);
}

// Its draws are taken to be worth a third of their number, and its evidence to have an sd of 3 over their root.
// The held particle's ancestor is sought in the filter, for derive(), and again as a path comes back through it.
BOOST_AUTO_TEST_CASE(pgibbs_derives_from_the_ancestor_that_it_drew) {
  struct Growing : LocalLevel {
    Derived growth = derived("growth");
    void derive() override { growth = level - previous(level, 0); }
  };
  const PgibbsResult result = pgibbs(Growing(), {{"flow", first_flows(5)}},
                                     {.draws = 20, .warmup = 0, .particles = 3, .keep_paths = true, .run = on_cpu(8)});
  const std::vector<double>&levels = result["level"], &growths = result["growth"];
  for (std::size_t at = 0; at < levels.size(); ++at) {
    BOOST_TEST(growths[at] == levels[at] - (at % 5 == 0 ? 0 : levels[at - 1]));
  }
}

BOOST_AUTO_TEST_CASE(smc2_matches_the_exact_posterior_and_evidence) {
  const std::vector<double> flows = first_flows(40);
  const Grid exact = nile_grid(flows), halfway = nile_grid(first_flows(20));
  for (const std::size_t particles : {128, 2}) {
    const RunOptions run = on_cpu(8, particles == 2 ? Precision::Double : Precision::Single);
    const Smc2Result result =
        smc2(LocalLevel(), {{"flow", flows}}, {.particles = particles, .method = FilterMethod::Bootstrap, .run = run});
    check_draws(result.summary["log_r"], exact.moments[0], 666);
    check_draws(result.summary["log_q"], exact.moments[1], 666);
    BOOST_TEST(std::abs(result.log_evidence - exact.log_evidence) < 4 * 3 / std::sqrt(2000));
    BOOST_TEST(std::abs(result.log_evidences[19] - halfway.log_evidence) < 4 * 3 / std::sqrt(2000));
    BOOST_TEST(std::abs(result.sequence["log_q"].mean[19] - halfway.moments[1].mean) < 0.16 * halfway.moments[1].sd);
    BOOST_TEST(result.particles >= 16);
    BOOST_TEST(result.warnings.empty());
  }
}

BOOST_AUTO_TEST_CASE(smc2_survives_a_vague_prior) {
  const std::vector<double> flows = first_flows(5);
  const Smc2Result result = smc2(Vague(), {{"flow", flows}}, {.run = on_cpu(9)});
  const ExactWalk exact(flows, 15099, 1469.1, 0, 1e12 + 100);
  check_draws(result.summary["origin"], {exact.mean[0], std::hypot(exact.sd[0], 10)}, 666);
  BOOST_TEST(std::abs(result.log_evidence - exact.log_likelihood) < 0.4);
}

// Half of this prior lies beyond the largest double. It is Gamma for the precision, so the evidence is a Student-t's.
BOOST_AUTO_TEST_CASE(smc2_counts_a_prior_beyond_the_doubles_once) {
  static constexpr double shape = 0.001;
  struct Textbook : Tosses {
    Parameter variance = parameter("variance", 1), sharp = parameter("sharp", 0);
    Input counts = input("counts");
    void prior() override { draw(variance, InverseGamma(shape, shape)), draw(sharp, Normal(0, 1)); }
    void observe() override { draw(heads, Normal(sharp * (1 - counts), select(counts > 0, sqrt(variance), 0.1))); }
  };
  // The first row forces moves while the variance still has its prior.
  const Smc2Result result =
      smc2(Textbook(), {{"heads", {0, 1}}, {"counts", {0, 1}}}, {.draws = 50'000, .particles = 1, .run = on_cpu(19)});
  const double student = std::lgamma(shape + 0.5) - std::lgamma(shape) - std::log(2 * M_PI * shape) / 2 -
                         (shape + 0.5) * std::log1p(0.5 / shape);
  // About 200 of the draws bear the last row's weight.
  BOOST_TEST(std::abs(result.log_evidence - log_normal(0, 0, std::hypot(1, 0.1)) - student) < 4 / std::sqrt(200));
}

BOOST_AUTO_TEST_CASE(if2_finds_the_maximum_and_its_intervals) {
  const std::vector<double> flows = first_flows(25);
  const auto profile = [&](double log_r) {
    double best = -INFINITY;
    for (int origin = 900; origin < 1300; origin += 2)
      best = std::max(best, Anchored::exact(flows, origin, log_r).log_likelihood);
    return best;
  };
  double top = -INFINITY;
  for (int i = 900; i < 1050; i += 2) top = std::max(top, profile(i / 100.0));
  for (const Precision precision : {Precision::Double, Precision::Single}) {
    const If2Options options = {.starts = 4,
                                .particles = 500,
                                .slices = {{"origin", 800, 1400}},
                                .profiles = {{"log_r", 8.6, 10.8}},
                                .parameters = {.set = {{"origin", 300}}},
                                .run = on_cpu(10, precision)};
    const If2Result result = if2(Anchored(), {{"flow", flows}}, options);
    const double reached = Anchored::exact(flows, result["origin"], result["log_r"]).log_likelihood;
    BOOST_TEST(result.starts[0].initial_log_likelihood < top - 20);
    BOOST_TEST(reached > top - 0.1);
    BOOST_TEST(std::abs(result.log_likelihood - reached) < 5 * result.standard_error);
    for (const double end : {result.profiles[0].lower, result.profiles[0].upper}) {
      BOOST_TEST(std::abs(top - profile(end) - 1.92) < 0.3);
    }
    for (const double end : {result.slices[0].lower, result.slices[0].upper}) {
      BOOST_TEST(std::abs(top - Anchored::exact(flows, end, result["log_r"]).log_likelihood - 1.92) < 0.3);
    }
    BOOST_TEST(result.warnings.empty());
  }
}

// If every row moved it, the swarm would forget the little that the data says, and wander.
BOOST_AUTO_TEST_CASE(if2_perturbs_an_initial_parameter_only_at_the_start) {
  const If2Result result = if2(Anchored(), {{"flow", std::vector<double>(100, NAN)}},
                               {.starts = 200,
                                .iterations = 1,
                                .particles = 1,
                                .perturb = {{"origin", 1}, {"log_r", 0.01}},
                                .parameters = {.set = {{"origin", 0}, {"log_r", 0}}},
                                .run = on_cpu(11)});
  BOOST_TEST(summarise_weighted("", result.traces[0].second, {}).sd == 1, tt::tolerance(0.2));
  BOOST_TEST(summarise_weighted("", result.traces[1].second, {}).sd == 0.1, tt::tolerance(0.2));
}

BOOST_FIXTURE_TEST_CASE(a_panel_sums_its_units, Panel) {
  const PanelResult result = filter_panel(Anchored(), data,
                                          {.particles = 2000,
                                           .set = {{"origin[York]", 800}},
                                           .replicates = 20,
                                           .data = {.unit = "town"},
                                           .run = on_cpu(12)});
  double total = 0;
  for (std::size_t u = 0; u < 3; ++u) {
    const ExactWalk exact = Anchored::exact(flows[u], u == 1 ? 800 : 1000, 9.6);
    total += exact.log_likelihood;
    BOOST_TEST(result.units[u] == names[u]);
    BOOST_TEST(std::abs(result.filtered[0].mean[12 * u + flows[u].size() - 1] - exact.mean.back()) <
               0.05 * exact.sd.back());
  }
  BOOST_TEST(std::abs(result.log_likelihood - total) < 4 * result.standard_error.value_or(0));
  BOOST_TEST(std::isnan(result.increments[12 + 7]));
}

BOOST_FIXTURE_TEST_CASE(a_panel_has_shared_and_own_parameters, Panel) {
  // Each unit's likelihood is normal in its origin.
  std::array<Moments, 3> fits;
  for (std::size_t u = 0; u < 3; ++u) {
    const auto at = [&](double origin) { return Anchored::exact(flows[u], origin, 9.6).log_likelihood; };
    const double precision = (2 * at(1000) - at(900) - at(1100)) / 1e4;
    fits[u] = {1000 + (at(1100) - at(900)) / 200 / precision, 1 / std::sqrt(precision)};
  }
  const auto updated = [](Moments prior, Moments fit) {
    const double share = prior.sd * prior.sd / (prior.sd * prior.sd + fit.sd * fit.sd);
    return Moments{std::lerp(prior.mean, fit.mean, share), fit.sd * std::sqrt(share)};
  };
  const auto with_unit = [&](Moments centre, std::size_t u) {
    return updated(centre, {fits[u].mean, std::hypot(fits[u].sd, 80)});
  };
  const Moments others = with_unit(with_unit({1000, 200}, 0), 2);

  const DataOptions by_town = {.unit = "town"};
  const PmmhResult own =
      pmmh(Towns(), data, {.draws = 2000, .per_unit = {"origin"}, .data = by_town, .run = on_cpu(13)});
  check_draws(own.summary["centre"], with_unit(others, 1));
  check_draws(own.summary["origin[York]"], updated({others.mean, std::hypot(others.sd, 80)}, fits[1]));
  const PmmhResult shared = pmmh(
      Anchored(), data, {.draws = 1000, .parameters = {.estimate = {"origin"}}, .data = by_town, .run = on_cpu(14)});
  check_draws(shared.summary["origin"], updated(updated(updated({1000, 200}, fits[0]), fits[1]), fits[2]));

  const If2Result best = if2(
      Anchored(), data, {.starts = 4, .particles = 1000, .per_unit = {"origin"}, .data = by_town, .run = on_cpu(15)});
  const auto total = [&](double log_r, const std::function<double(std::size_t)>& origin) {
    double sum = 0;
    for (std::size_t u = 0; u < 3; ++u) sum += Anchored::exact(flows[u], origin(u), log_r).log_likelihood;
    return sum;
  };
  const double reached = total(best["log_r"], [&](std::size_t u) { return best[unit_name("origin", names[u])]; });
  for (const double log_r : {9.0, 9.2, 9.4, 9.6, 9.8, 10.0}) {
    BOOST_TEST(reached > total(log_r, [&](std::size_t u) { return fits[u].mean; }) - 0.1);
  }
}

BOOST_FIXTURE_TEST_CASE(a_unit_has_its_own_start_and_forecast, Panel) {
  If2Options options = {.starts = 2,
                        .iterations = 0,
                        .particles = 20,
                        .parameters = {.set = {{"origin[York]", 500}}},
                        .per_unit = {"origin"},
                        .data = {.unit = "town"},
                        .run = on_cpu(20)};
  const If2Result fit = if2(Anchored(), data, options);
  BOOST_TEST((fit.estimates ==
              ParameterValues{{"origin[Hull]", 1000}, {"origin[York]", 500}, {"origin[Bath]", 1000}, {"log_r", 9.6}}));

  ForecastOptions ahead = {.horizon = 1, .draws = draws_of(fit.dataset()), .run = on_cpu(21)};
  check_error<InputError>(
      [&] {
        forecast(Anchored(), {{"flow", flows[1]}}, ahead);
      },
      {"origin[York]", "`unit` and `only`"});
  ahead.data.unit = "town";
  check_error<InputError>([&] { forecast(Anchored(), data, ahead); }, {"`only` one of Bath, Hull and York"});
  ahead.only = "York";
  const ExactWalk exact = Anchored::exact(flows[1], 500, 9.6);
  const Forecast york = forecast(Anchored(), data, ahead);
  BOOST_TEST(std::abs(york.estimates["level"].mean[0] - exact.mean.back()) < 4 * exact.sd.back() / std::sqrt(500));
  BOOST_TEST(york.times[0] == 8);

  const auto refuses = [&](const ParameterChoice& choice, const std::string& cause) {
    options.parameters = choice;
    check_error<InputError>([&] { if2(Anchored(), data, options); }, {cause});
  };
  refuses({.set = {{"origin[Ely]", 500}}}, "names no unit");
  refuses({.set = {{"log_r[York]", 9}}}, "only where log_r is estimated per unit");
  refuses({.fix = {{"origin[York]", 500}}}, "every other unit");
}

BOOST_AUTO_TEST_CASE(a_forecast_uses_kept_states_only_with_their_data) {
  std::vector<double> flows = {1000, NAN, 1000};
  const PmmhResult fit =
      pmmh(LocalLevel(), {{"flow", flows}},
           {.draws = 25, .warmup = 0, .keep_paths = true, .parameters = {.fix = {{"log_r", 9}}}, .run = on_cpu(22)});
  const ForecastOptions options = {.horizon = 1, .draws = draws_of(fit.dataset()), .run = on_cpu(23)};
  const Forecast same = forecast(LocalLevel(), {{"flow", flows}}, options);
  BOOST_TEST(same.warnings.empty());
  flows = {1500, NAN, 1500};
  const Forecast revised = forecast(LocalLevel(), {{"flow", flows}}, options);
  BOOST_TEST(mentions(revised.warnings, "other observations"));
  BOOST_TEST(revised.estimates["level"].mean[0] > same.estimates["level"].mean[0] + 400);
  BOOST_TEST(mentions(forecast(LocalLevel(), {{"flow", flows}}, {.draws = {{"log_r", {9}}}}).warnings, "lack log_q"));
}

BOOST_AUTO_TEST_CASE(resumed_and_extended_runs_give_the_same_bits) {
  const test::Scratch scratch;
  const Data data = {{"flow", first_flows(12)}};
  // `grow` makes the job longer.
  const auto check = [&](const std::string& name, auto options, const auto& fit, const auto& grow) {
    BOOST_TEST_INFO_SCOPE(name);
    options.run = on_cpu(17);
    const auto run = [&](const Checkpoint& checkpoint, const ProgressCallback& progress) {
      auto own = options;
      own.checkpoint = checkpoint;
      own.run.progress = progress;
      if (checkpoint.resuming()) own.run.seed.reset();
      return bits_of(fit(own).dataset());
    };
    BOOST_TEST(test::with_stops(scratch.path(name), run) == run({}, {}));
    grow(options);
    BOOST_TEST(run(Checkpoint(scratch.path(name), 60, true), {}) == run({}, {}));
    options.parameters.fix = {{"log_r", 9}};
    check_error<InputError>([&] { run(Checkpoint(scratch.path(name), 60, true), {}); }, {name});
  };
  const auto more_draws = [](auto& options) { options.draws += 7; };
  check(
      "pmmh", PmmhOptions{.draws = 6, .warmup = 45, .thin = 2, .keep_paths = true, .method = FilterMethod::Bootstrap},
      [&](const auto& options) { return pmmh(LocalLevel(), data, options); }, more_draws);
  check(
      "pgibbs", PgibbsOptions{.draws = 3, .warmup = 25, .keep_paths = true},
      [&](const auto& options) { return pgibbs(LocalLevel(), data, options); }, more_draws);
  std::size_t rows = 8;
  check(
      "smc2", Smc2Options{.draws = 100, .particles = 2, .method = FilterMethod::Bootstrap},
      [&](const auto& options) {
        return smc2(LocalLevel(), {{"flow", first_flows(rows)}}, options);
      },
      [&](auto&) { rows = 14; });
  const Panel panel;
  check(
      "if2",
      If2Options{.starts = 2,
                 .iterations = 4,
                 .particles = 50,
                 .profiles = {{"log_r", 9, 10, 5}},
                 .per_unit = {"origin"},
                 .data = {.unit = "town"}},
      [&](const auto& options) { return if2(Anchored(), panel.data, options); },
      [](auto& options) { options.iterations += 3; });
}

// The random words are the same on every backend, so short runs agree to rounding.
BOOST_AUTO_TEST_CASE(every_algorithm_agrees_between_backends) {
  const Data data = {{"flow", first_flows(6)}};
  const auto numbers = [&](const test::TestBackend& backend) {
    const RunOptions run = {.seed = 18, .backend = backend};
    const LocalLevel model;
    const PmmhResult marginal = pmmh(model, data,
                                     {.chains = 2,
                                      .draws = 8,
                                      .warmup = 0,
                                      .particles = 64,
                                      .keep_paths = true,
                                      .method = FilterMethod::Bootstrap,
                                      .run = run});
    const PgibbsResult gibbs =
        pgibbs(model, data, {.chains = 2, .draws = 4, .warmup = 0, .keep_paths = true, .run = run});
    return std::vector{
        smooth(model, data, {.particles = 300, .method = FilterMethod::Bootstrap, .run = run}).smoothed[0].mean[0],
        marginal.summary[1].mean,
        marginal.states[0].mean[0],
        gibbs.summary[1].mean,
        gibbs.states[0].mean[0],
        smc2(model, data, {.draws = 20, .particles = 64, .method = FilterMethod::Bootstrap, .run = run}).log_evidence,
        if2(model, data, {.starts = 2, .iterations = 3, .particles = 64, .replicates = 2, .run = run})["log_r"]};
  };
  const std::vector<double> expected = numbers(test::backends().front());
  for (const test::TestBackend& backend : test::backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    if (!backend.single()) BOOST_TEST(numbers(backend) == expected, tt::tolerance(1e-7) << tt::per_element());
  }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(slow)

constexpr Moments nile_log_r = {9.620951, 0.200703}, nile_log_q = {7.200966, 0.750927};

void check_nile(const ChainResult& result) {
  check_draws(result.summary["log_r"], nile_log_r);
  check_draws(result.summary["log_q"], nile_log_q);
  BOOST_TEST(result.warnings.empty());
  if (result.paths.empty() || !test::has_references({})) return;
  const Data states = test::expected("nile_posterior_states");
  for (std::size_t row = 0; row < states.rows(); ++row) {
    const double error = states.column("sd")[row] / std::sqrt(result.summary["log_q"].ess_bulk);
    BOOST_TEST(std::abs(result.states["level"].mean[row] - states.column("mean")[row]) < 4 * error);
    BOOST_TEST(std::abs(result.states["level"].sd[row] - states.column("sd")[row]) < 4 * error);
  }
}

BOOST_AUTO_TEST_CASE(nile_by_default, *utf::disabled()) {
  for (const std::uint64_t seed : {1, 2, 3}) {
    check_nile(pmmh(LocalLevel(), test::nile(), {.keep_paths = seed == 1, .run = {.seed = seed}}));
    const Smc2Result result = smc2(LocalLevel(), test::nile(), {.run = {.seed = seed}});
    check_draws(result.summary["log_r"], nile_log_r, 666);
    check_draws(result.summary["log_q"], nile_log_q, 666);
    BOOST_TEST(std::abs(result.log_evidence + 643.217319) < 4 * 3 / std::sqrt(2000));
  }
  check_nile(
      pmmh(LocalLevel(), test::nile(), {.parameters = {.set = {{"log_r", 3}, {"log_q", 0}}}, .run = {.seed = 4}}));
  check_nile(pgibbs(LocalLevel(), test::nile(), {.keep_paths = true, .run = {.seed = 5}}));
}

BOOST_AUTO_TEST_CASE(volatility_by_default, *utf::disabled()) {
  constexpr double maximum = -918.652633;
  const examples::StochasticVolatility model;
  const Data data = test::reference_data("gbpusd_1981_85");
  const If2Result result = if2(model, data, {.run = {.seed = 6}});
  for (const If2Result::Start& start : result.starts) BOOST_TEST(start.initial_log_likelihood < maximum - 20);
  const FilterResult check =
      filter(model, data, {.particles = 100'000, .set = result.estimates, .replicates = 10, .run = {.seed = 7}});
  BOOST_TEST_MESSAGE("if2 is " << maximum - check.log_likelihood << " below the maximum");
  BOOST_TEST(check.log_likelihood > maximum - 0.2);
}

// Simulation-based calibration (Talts, Betancourt, Simpson, Vehtari and Gelman 2018): the rank of the truth among
// independent posterior draws is uniform. 27.9 is the 99.9% point of a chi-squared of 9.
BOOST_AUTO_TEST_CASE(calibration, *utf::disabled()) {
  constexpr std::size_t sets = 400, rows = 12;
  const Counts model;
  const Simulation truth =
      simulate(model, {.paths = {.count = sets, .keep = sets}, .prior = true, .rows = rows, .run = on_cpu(8)});
  for (const bool gibbs : {false, true}) {
    std::array<std::array<double, 10>, 4> bins = {};
    for (std::size_t set = 0; set < sets; ++set) {
      const Data data = truth.table(set);
      const RunOptions run = on_cpu(100 + set);
      const ChainResult fit =
          gibbs ? ChainResult(pgibbs(model, data,
                                     {.chains = 3,
                                      .draws = 13,
                                      .warmup = 150,
                                      .thin = 20,
                                      .particles = 16,
                                      .keep_paths = true,
                                      .run = run}))
                : ChainResult(
                      pmmh(model, data,
                           {.chains = 3, .draws = 13, .warmup = 300, .thin = 40, .keep_paths = true, .run = run}));
      for (std::size_t k = 0; k < bins.size(); ++k) {
        const double value = k < 3 ? truth.parameters[k].second[set] : truth.paths[0].second[set * rows];
        std::size_t rank = 0;
        for (std::size_t i = 0; i < 39; ++i) rank += (k < 3 ? fit.parameters[k].second[i] : fit["x"][i * rows]) < value;
        ++bins[k][rank / 4];
      }
    }
    for (const std::array<double, 10>& counts : bins) {
      double statistic = 0;
      for (const double count : counts) statistic += std::pow(count - sets / 10.0, 2) / (sets / 10.0);
      BOOST_TEST_MESSAGE((gibbs ? "pgibbs" : "pmmh") << ": chi-squared " << statistic);
      BOOST_TEST(statistic < 27.9);
    }
  }
}

BOOST_AUTO_TEST_CASE(nile_on_opencl_in_single_precision, *utf::disabled()) {
  const std::vector<double> flows = first_flows(8);
  const Data data = {{"flow", flows}};
  const Grid exact = nile_grid(flows);
  const RunOptions run = {.seed = 9, .backend = test::backends().back()};
  check_chains(pmmh(LocalLevel(), data, {.chains = 32, .draws = 200, .warmup = 200, .keep_paths = true, .run = run}),
               exact);
  check_chains(pgibbs(LocalLevel(), data,
                      {.chains = 32, .draws = 500, .warmup = 100, .thin = 1, .keep_paths = true, .run = run}),
               exact);
  BOOST_TEST(std::abs(smc2(LocalLevel(), data, {.run = run}).log_evidence - exact.log_evidence) <
             4 * 3 / std::sqrt(2000));
  const ExactWalk walk(flows);
  const Smoothing lagged = smooth(LocalLevel(), data, {.lag = 7, .run = run});
  BOOST_TEST(std::abs(lagged.smoothed[0].mean[0] - walk.mean[0]) < 4 * walk.sd[0] / std::sqrt(lagged.ancestors[0]));
}

BOOST_AUTO_TEST_SUITE_END()
