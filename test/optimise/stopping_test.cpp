// Where iterated filtering stops, and what it says of that place.

#include "optimise/models.hpp"

using namespace shoal;
using namespace shoal::test;
namespace utf = boost::unit_test;

namespace {

// The slow tests take twenty seeds, with the default numbers of searches and particles.
void for_seeds(const std::function<void(If2Options)>& check) {
  const bool slow = std::getenv("SHOAL_SLOW_TESTS") != nullptr;
  for (std::uint64_t seed = 1; seed <= (slow ? 20 : 2); ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    const RunOptions run = on_cpu(seed, seed % 2 == 0 ? Precision::Single : Precision::Double);
    check(slow ? If2Options{.run = run} : If2Options{.starts = 3, .particles = 500, .run = run});
  }
}

// Reports of a share `rho` that is checked in a loop, and only where the loop's branch uses it.
struct LoopedReports : Reports {
  Parameter spare = parameter("spare", -1);
  void observe() override {
    Real share = 0;
    repeat(floor(infections / 1000) + 2, [&] {
      branch(infections >= 0, [&] { share = checked(rho, rho <= 1, "the share must be at most 1", rho); });
    });
    factor(select(infections < 0, log_density(Normal(0, spare), 0), 0));
    draw(cases, Binomial(infections, min(share, 1)));
  }
};

// An SIR epidemic with undercounted cases. Nothing declares that `rho` is at most 1. A plain particle filter over a
// grid gives a maximum of -155.5, on a ridge that passes through beta = 0.413 at rho = 0.5. There beta's standard error
// is 0.0085.
struct Outbreak : Model {
  Parameter beta = parameter("beta", 0.4, Support::positive()), rho = parameter("rho", 0.5, Support::positive());
  State s = state("S"), i = state("I"), infections = counter("infections");
  Observed cases = observed("cases");

  Outbreak() { start_at(0); }
  void prior() override { draw(beta, Uniform(0.1, option<double>("top", 1))); }
  void initial() override { s = 99980, i = 20; }
  void move() override {
    substeps(dt(), 0.25, [&](const Real& h) {
      const Real infected = draw(Binomial(s, -expm1(-beta * i / 1e5 * h)));
      const Real recovered = draw(Binomial(i, -expm1(-0.2 * h)));
      s -= infected, i += infected - recovered, infections += infected;
    });
  }
  void observe() override { draw(cases, NegativeBinomial(draw(Binomial(infections, rho)) + 0.1, 20)); }

  static Data data() {
    return {{"cases", {11,  7,   19,  10,  7,   26,  20,  32,  50,  42,   59,   66,  91,   117,  170,
                       178, 233, 220, 210, 286, 455, 513, 575, 792, 1567, 1235, 958, 1170, 1094, 857}}};
  }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(stopping)

BOOST_AUTO_TEST_CASE(a_search_that_is_still_climbing_goes_on) {
  for_seeds([](If2Options options) {
    options.parameters.estimate = {"mean", "noise"};
    const If2Result fit = if2(FarMean(), FarMean::data(1000), options);
    BOOST_TEST(FarMean::shortfall(fit, 1000) < 0.05);
    BOOST_TEST(fit.restarts > 0);
    BOOST_TEST(fit.on_bounds.empty());
  });
  const If2Result fit =
      if2(FarMean(), FarMean::data(-1e7),
          {.starts = 3, .particles = 500, .parameters = {.estimate = {"mean", "noise"}}, .run = on_cpu(1)});
  BOOST_TEST(FarMean::shortfall(fit, -1e7) < 0.05);
}

BOOST_AUTO_TEST_CASE(an_estimate_on_a_bound_is_said_to_be) {
  for_seeds([](const If2Options& options) {
    const If2Result confined = if2(Reports(20), Reports::data(), options);
    BOOST_TEST(confined.on_bounds == std::vector<std::string>{"rate"});
    BOOST_TEST(mentions(confined.warnings, "as far as 20, where its prior ends"));
    const If2Result free = if2(Reports(30), Reports::data(), options);
    BOOST_TEST(free.on_bounds.empty());
    BOOST_TEST(std::abs(free["rate"] - 24) < 0.5);
  });
}

BOOST_AUTO_TEST_CASE(a_particle_that_fails_has_no_weight_and_is_counted) {
  const auto check = [](const Model& model, If2Options options) {
    options.parameters = {.set = {{"rho", 0.9}}, .fix = {{"rate", 15}}, .estimate = {"rho"}};
    const If2Result fit = if2(model, Reports::data(), options);
    BOOST_TEST(std::abs(fit["rho"] - 0.8) < 0.025);  // A third of its standard error.
    BOOST_TEST(fit.failed_particles > 0);
    BOOST_TEST(mentions(fit.warnings, std::to_string(fit.failed_particles) + " of the searches' particles failed"));
  };
  for_seeds([&](const If2Options& options) { check(Reports(), options); });
  check(LoopedReports(), {.starts = 3, .particles = 500, .run = on_cpu(1)});
}

// From rho = 1, half of the first steps lead above it.
BOOST_AUTO_TEST_CASE(every_backend_counts_the_particles_that_fail) {
  for (const TestBackend& backend : backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const If2Result fit = if2(Reports(), {{"cases", {12}}},
                              {.starts = 2,
                               .iterations = 1,
                               .particles = 1000,
                               .replicates = 2,
                               .parameters = {.set = {{"rho", 1}}, .estimate = {"rho"}},
                               .run = {.seed = 1, .backend = backend}});
    BOOST_TEST(std::abs(static_cast<double>(fit.failed_particles) - 1000) < 4 * std::sqrt(500));
  }
}

BOOST_AUTO_TEST_CASE(a_box_gives_the_starts_and_does_not_confine_the_search) {
  If2Options options = {.starts = 3, .particles = 500, .box = {{"mean", 0, 50}, {"noise", 10, 20}}, .run = on_cpu(3)};
  const If2Result fit = if2(FarMean(), FarMean::data(300), options);
  for (const If2Result::Start& start : fit.starts) {
    BOOST_TEST((start.from[0] > 0 && start.from[0] < 50 && start.from[1] > 10 && start.from[1] < 20));
  }
  BOOST_TEST(FarMean::shortfall(fit, 300) < 0.05);
  options.box = {{"noise", -20, 1}};
  check_error<InputError>([&] { if2(FarMean(), FarMean::data(300), options); }, {"box", "noise"});
  options.box = {{"noise", 2, 1}};
  check_error<InputError>([&] { if2(FarMean(), FarMean::data(300), options); }, {"must rise"});
}

BOOST_AUTO_TEST_CASE(a_resumed_run_restarts_and_fails_in_the_same_places) {
  const Scratch scratch;
  const auto check = [&](const std::string& name, const Model& model, const Data& data, If2Options options) {
    const auto run = [&](const Checkpoint& checkpoint, const ProgressCallback& progress) {
      options.checkpoint = checkpoint, options.run = on_cpu(4), options.run.progress = progress;
      const If2Result fit = if2(model, data, options);
      BOOST_TEST(fit.restarts + fit.failed_particles > 0);
      return fingerprint_of(bits_of(fit.dataset()), fit.restarts, fit.failed_particles);
    };
    BOOST_TEST(with_stops(scratch.path(name), run) == run({}, {}));
  };
  check("far", FarMean(), FarMean::data(1000),
        {.starts = 1, .iterations = 50, .particles = 50, .parameters = {.estimate = {"mean", "noise"}}});
  check("failing", Reports(), Reports::data(),
        {.starts = 1, .iterations = 6, .particles = 50, .parameters = {.set = {{"rho", 0.9}}, .estimate = {"rho"}}});
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(outbreak, *utf::disabled())

BOOST_AUTO_TEST_CASE(a_prior_that_excludes_the_maximum_is_named) {
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    const If2Result fit = if2(make_model<Outbreak>({{"top", "0.35"}}), Outbreak::data(), {.run = on_cpu(seed)});
    BOOST_TEST(fit.on_bounds == std::vector<std::string>{"beta"});
    BOOST_TEST(mentions(fit.warnings, "as far as 0.35, where its prior ends"));
    BOOST_TEST_MESSAGE("beta " << fit["beta"] << " from " << fit.particles << " particles");
  }
}

BOOST_AUTO_TEST_CASE(shares_above_1_do_not_stop_the_searches) {
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    const If2Result fit =
        if2(Outbreak(), Outbreak::data(),
            {.parameters = {.set = {{"rho", 0.8}}, .estimate = {"beta", "rho"}}, .run = on_cpu(seed)});
    BOOST_TEST(std::abs(fit.log_likelihood + 155.5) < 0.3);
    BOOST_TEST(fit.failed_particles > 0);
    BOOST_TEST(mentions(fit.warnings, std::to_string(fit.failed_particles) + " of the searches' particles failed"));
    BOOST_TEST_MESSAGE(fit.log_likelihood << " at " << fit["beta"] << " and " << fit["rho"]);
  }
}

BOOST_AUTO_TEST_SUITE_END()
